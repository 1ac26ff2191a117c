"""The demo, from top to bottom.

Nothing that it prints about Warden's work is scripted. It is all read back from Warden's API, so a wrong
diagnosis would show.
"""

import os
import sys
import threading

from warden.lab.demo import scenario
from warden.lab.demo.backend import Backend
from warden.lab.demo.service import Json, Service
from warden.lab.demo.transcript import Transcript

_REVIEW_SECONDS = 4 * 3600


def play(backend: Backend, *, asks: bool) -> Json:
    """Return the incident as Warden stored it last. With `asks`, a person decides on the merge."""
    out = Transcript(is_recorded=backend.is_recorded)
    out.step("Three commits land, and one holds a typo")
    out.say(backend.introduction)
    backend.release_typo()
    for line in scenario.commit_lines(backend.checkout):
        out.fact("commit", line)

    with backend.warden.serving() as service:
        pod = backend.failing_pod()
        out.step("A pod crashes, and an alert arrives through Pub/Sub")
        service.post("/pubsub/push", scenario.push_envelope(backend.namespace, pod))
        out.fact("alert", f"pod {pod} keeps restarting")
        out.fact("dashboard", service.url, "cyan")
        incident = service.wait_for("Warden is investigating", lambda incident: incident["outcome"])
        _show_investigation(out, backend, incident, service.calls())
        if not incident["pull_request"]:
            return incident

        if backend.why_no_rehearsal:
            out.say(backend.why_no_rehearsal)
        else:
            _rehearse(out, backend, service, incident["pull_request"])

        out.step("A person decides, because Warden can't merge")
        out.say(backend.how_to_review)
        incident = _review(out, backend, service, incident["pull_request"], asks=asks)
        if incident["pull_request"]["state"] != "merged":
            out.say("The pull request was closed without a merge, so Warden stops.")
            return incident
        out.fact("merged by", incident["pull_request"]["merged_by"] or "a fast-forward")
        out.say(backend.apply())

        out.step("The verifier reads the cluster until the result has held")
        incident = service.wait_for("Warden is watching the pods", lambda _: False)
        out.calls(service.calls(), "verifier")
        out.fact("result", incident["verification"]["summary"], "bold")
        if incident["revert"]:
            out.fact("revert", incident["revert"]["url"], "cyan")
        if incident["receipt"]:
            out.fact("receipt", incident["receipt"]["digest"])
        usage = "{tool_calls} tool calls, {denials} denied, {tokens} tokens".format(**incident["usage"])
        out.fact("used", f"{usage}, engine {incident['engine']}")
        return incident


def _show_investigation(out: Transcript, backend: Backend, incident: Json, calls: list[Json]) -> None:
    out.step("Triage reads the alert, and nothing else")
    out.calls(calls, "triage")

    out.step("The diagnostician links the symptom to a change")
    out.calls(calls, "diagnostician")
    if commit := incident["cause"]["commit"]:
        out.fact("commit", backend.checkout.git("log", "--max-count=1", "--format=%h %s", commit), "bold")
    for citation in incident["evidence"][:1]:
        out.fact("evidence", citation["quote"], "bold")
        out.fact("from", citation["source"])
    out.fact("cause", incident["cause"]["summary"])

    if incident["pull_request"]:
        out.step("The remediator opens a pull request")
        out.calls(calls, "remediator")
        out.diff(incident["readable_diff"])
        out.fact("review", incident["pull_request"]["url"], "cyan")


def _rehearse(out: Transcript, backend: Backend, service: Service, pull_request: Json) -> None:
    out.step("CI rehearses the pull request, with a credential that Warden doesn't have")
    out.say("scripts/rehearse.sh runs the base and the head side by side, in scratch namespaces.")
    backend.rehearse(pull_request)
    incident = service.wait_for(
        "Warden is reading the check",
        lambda each: each["rehearsal"] or each["pull_request"]["state"] != "open",
    )
    if check := incident["rehearsal"]:
        out.fact("rehearsal", f"{check['verdict']}: {check['summary']}", "bold")
    out.say("The lab doesn't enforce the NetworkPolicy that denies those namespaces egress.", "dim")


def _review(out: Transcript, backend: Backend, service: Service, pull_request: Json, *, asks: bool) -> Json:
    def is_decided(incident: Json) -> bool:
        return bool(incident["pull_request"]["state"] != "open")

    if asks:
        out.say("Press Enter to merge it.", "bold")
        entered = _enter_key()
        incident = service.wait_for(
            "Waiting for you", lambda each: entered.is_set() or is_decided(each), seconds=_REVIEW_SECONDS
        )
        if is_decided(incident):
            return incident
    backend.merge(pull_request)
    return service.wait_for("Warden is reading the pull request", is_decided)


def _enter_key() -> threading.Event:
    entered = threading.Event()

    def listen() -> None:
        # Not sys.stdin: a thread that holds its lock makes Python abort on exit.
        os.read(sys.stdin.fileno(), 1024)
        entered.set()

    threading.Thread(target=listen, daemon=True).start()
    return entered
