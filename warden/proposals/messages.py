"""Decides whether a step is worth a message, and writes that message.

There are three events: a new outcome, a setback that has lasted too long, and a correction. The `Message` is
the same for every channel, and `notify` lays it out for each.
"""

from datetime import datetime
from typing import Literal
from urllib.parse import quote

from warden.common.text import printable
from warden.domain.evidence import Citation
from warden.domain.incidents import Incident, Outcome, Stage
from warden.domain.pull_requests import PullRequest
from warden.investigation import timeline_rows
from warden.investigation.alert_groups import OUTAGE
from warden.notify.protocol import LinkName, Message
from warden.proposals.reports import report
from warden.redaction import redact_text

Event = Literal["outcome", "setback", "correction"]

_HEADLINES = {
    Outcome.PROPOSED: "Fix proposed",
    Outcome.ESCALATED: "Needs a person",
    Outcome.NO_ACTION: "Nothing to fix",
    Outcome.DISMISSED: "Alert dismissed",
    Outcome.FAILED: "Warden couldn't finish",
    Outcome.REJECTED: "Fix rejected",
    Outcome.WITHDRAWN: "Fix withdrawn",
    Outcome.EXPIRED: "No longer followed",
    Outcome.NOT_APPLIED: "Merged, but not applied",
    Outcome.AWAITING_RESTART: "Merged, and needs a restart",
    Outcome.RECOVERED: "Recovered",
    Outcome.PARTLY_RECOVERED: "Partly recovered",
    Outcome.REVERT_PROPOSED: "Still failing, revert proposed",
    Outcome.REVERTED: "Recovered after the revert",
    Outcome.OVERTAKEN: "Overtaken by another change",
}
_HELD_UP = {
    Stage.CORRECT: "correct an earlier incident",
    Stage.REVERT: "open a revert",
    Stage.AWAIT_MERGE: "see whether its fix is merged",
}


def event_between(before: Incident, after: Incident) -> Event | None:
    if before.stage is Stage.CORRECT and after.correction and after.correction.disclosure:
        return "correction"
    if after.news_since(before):
        return "outcome"
    was_reported = before.setback and before.setback.is_reported
    return "setback" if after.setback and after.setback.is_reported and not was_reported else None


def message_of(
    incident: Incident, event: Event, *, message_id: str, now: datetime, public_url: str | None
) -> Message:
    shown, seen, alert = report(incident), incident.verification, incident.alert
    changes: tuple[str, ...] = ()
    if event == "correction":
        headline, cause, citation, command = "Correction", incident.summary, None, None
        if incident.outcome is Outcome.ESCALATED:
            headline += ", which needs a person"
    elif event == "outcome" and incident.outcome:
        headline = _HEADLINES[incident.outcome]
        headline = headline.replace("Fix", "Revert") if incident.correction else headline
        if incident.outcome is Outcome.PROPOSED and not incident.pull_request:
            headline = "Fix found, but no forge is set to open it"
        # After a merge, the news is how the workload is now, and no longer why it failed.
        cause = f"{seen.summary} {incident.reason or ''}" if seen and seen.summary else incident.summary
        cited = tuple(Citation(each.source, each.quote) for each in shown.evidence)
        citation = _most_telling(seen.evidence if seen else cited)
        command = shown.next_command
        if not seen and incident.outcome in (Outcome.PROPOSED, Outcome.ESCALATED):
            changes = tuple(map(_change, timeline_rows.suspected_first(shown.what_changed)))
    else:
        what = _HELD_UP.get(incident.stage, "verify its fix")
        headline, citation, command = "Warden is held up", None, None
        cause = f"Warden can't {what}, and keeps trying. {shown.setback}"
    if incident.fallback:  # first, since a long cause is cut short
        cause = f"(By rules, since {incident.fallback.engine} failed: {incident.fallback.failure}.) {cause}"
    subject = incident.workload or (alert.subject.name if alert.subject else alert.name or alert.key)
    if incident.situation == OUTAGE and not incident.workload:
        subject = f"the cluster of {incident.estate}"
    if incident.evidence_kind == "recorded":
        headline += " (recorded cluster)"
    return Message(
        id=message_id,
        event=event,
        time=now,
        incident=incident.id,
        estate=incident.estate,
        headline=headline,
        subject=_tidy(str(subject)),
        cause=_tidy(cause),
        quote=citation,
        next_command=command,
        links=_links(incident, public_url),
        report=shown.model_dump(mode="json"),
        changes=changes,
    )


def _change(row: timeline_rows.ChangeRow) -> str:
    return _tidy(
        f"{timeline_rows.origin(row)}  [{timeline_rows.standing(row)}]\n  {timeline_rows.change(row)}"
    )


def _most_telling(evidence: tuple[Citation, ...]) -> Citation | None:
    """The first log line if there is one, since that says more than a status. Else the first citation."""
    logs = [each for each in evidence if each.source.startswith("log ")]
    return next(iter(logs or evidence), None)


def _links(incident: Incident, public_url: str | None) -> dict[LinkName, str]:
    pull_requests: dict[LinkName, PullRequest | None] = {
        "revert": incident.revert,
        "pull_request": incident.pull_request,
        "corrected": incident.correction.pull_request if incident.correction else None,
        "refuted": incident.refuted.pull_request if incident.refuted else None,
    }
    links = {name: each.url for name, each in pull_requests.items() if each}
    if public_url:
        links["dashboard"] = f"{public_url.rstrip('/')}/incidents/{quote(incident.id, safe='')}"
    return links


def _tidy(text: str) -> str:
    return redact_text(printable(text)).strip()
