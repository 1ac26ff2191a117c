"""The `rules` engine: each agent's calls follow from its earlier results, with no model and no tokens."""

from collections.abc import Callable, Mapping
from typing import Any

Json = Mapping[str, Any]
Calls = list[tuple[str, dict[str, Any]]]
# From the request, and the latest result of each tool so far, to the next calls.
Playbook = Callable[[Json, Mapping[str, Json]], Calls]


def _triage(request: Json, results: Mapping[str, Json]) -> Calls:
    return [] if results else [("dismiss_alert", {})]  # one with a subject is accepted before it gets here


def _diagnostician(request: Json, results: Mapping[str, Json]) -> Calls:
    found = results["inspect_workload"]
    if "suspects" not in found or "report_diagnosis" in results:
        return []
    # Between rivals, rules can only guess.
    suspects = [] if any(suspect["has_rival"] for suspect in found["suspects"]) else found["suspects"]
    report = {
        "suspects": [suspect["id"] for suspect in suspects],
        "commit": suspects[0]["commit"] if suspects else None,
        "evidence": [name for suspect in suspects[:1] for name in suspect["evidence"]],
    }
    return [("report_diagnosis", report)]


def _remediator(request: Json, results: Mapping[str, Json]) -> Calls:
    patch = results["preview_patch"].get("patch")
    return (
        [("propose_pull_request", {"patch": patch})]
        if patch and "propose_pull_request" not in results
        else []
    )


def _verifier(request: Json, results: Mapping[str, Json]) -> Calls:
    patch = results["read_health"].get("revert")
    return [("propose_revert", {"patch": patch})] if patch and "propose_revert" not in results else []


PLAYBOOKS: Mapping[str, Playbook] = {
    "triage": _triage,
    "diagnostician": _diagnostician,
    "remediator": _remediator,
    "verifier": _verifier,
}


class RulesEngine:
    name = "rules"
    is_metered = False

    def __init__(self, playbooks: Mapping[str, Playbook] = PLAYBOOKS) -> None:
        self.playbooks = playbooks

    def model_name(self, agent: str) -> str:
        return self.name
