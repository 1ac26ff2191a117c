"""The `rules` engine, which decides each agent's calls in plain code, with no model and no tokens.

Each agent has a playbook: a function from the results so far to the next calls, where no calls means that it
has finished. The playbooks are short because the tools do the work. The diagnostician's, for example, only
reports the suspects that `inspect_workload` found.
"""

from collections.abc import Callable, Mapping
from typing import Any

Json = Mapping[str, Any]
Calls = list[tuple[str, dict[str, Any]]]
# From the request, and the latest result of each tool so far, to the next calls.
Playbook = Callable[[Json, Mapping[str, Json]], Calls]


def _triage(request: Json, results: Mapping[str, Json]) -> Calls:
    # An alert with a subject was accepted by the task's opening call, so only one without gets this far.
    return [] if results else [("dismiss_alert", {})]


def _diagnostician(request: Json, results: Mapping[str, Json]) -> Calls:
    found = results["inspect_workload"]
    if "suspects" not in found or "report_diagnosis" in results:
        return []
    # Where suspects are tied, name none, since to choose one would be a guess.
    suspects = [] if any(suspect["has_rival"] for suspect in found["suspects"]) else found["suspects"]
    report = {
        "suspects": [suspect["id"] for suspect in suspects],
        "commit": suspects[0]["commit"] if suspects else None,
        "evidence": [name for suspect in suspects[:1] for name in suspect["evidence"]],
    }
    return [("report_diagnosis", report)]


def _remediator(request: Json, results: Mapping[str, Json]) -> Calls:
    patch = results["preview_patch"].get("patch")
    if not patch or "propose_pull_request" in results:
        return []
    return [("propose_pull_request", {"patch": patch})]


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
