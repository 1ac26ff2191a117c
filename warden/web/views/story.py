"""Everything on one incident's page: what was found, the evidence, the advice and the timeline.

The timeline is read from the incident's chain in the ledger, so the page shows what an auditor would see.
"""

from collections.abc import Sequence
from datetime import datetime
from itertools import zip_longest
from typing import Literal

from pydantic import BaseModel

from warden.assembly.service import Service
from warden.domain.changes import Commit
from warden.domain.incidents import Incident, Outcome, Stage
from warden.incidents.fleet import Fleet
from warden.ledger.chain import Entry
from warden.ledger.sentences import sentence_of
from warden.oversight.needs import has_fault_ended, needs
from warden.proposals.reports import Report, report
from warden.store.records import incident_lease
from warden.web.views.advice import Advice, advice_of, advice_once_ended, advice_once_replaced
from warden.web.views.alerts import ShownAlert
from warden.web.views.attention import Acknowledged, acknowledgement_of
from warden.web.views.calls import ToolCall, tool_call
from warden.web.views.claims import Line, Statement, claims_of
from warden.web.views.incidents import title_of
from warden.web.views.milestones import Milestone, milestones_of
from warden.web.views.paging import page_of
from warden.web.views.present import Present, later_recovery, present_of

State = Literal["running", "queued", "retrying", "halted", "waiting", "closed"]

_AGENTS = {
    Stage.TRIAGE: "triage",
    Stage.DIAGNOSE: "diagnostician",
    Stage.REMEDIATE: "remediator",
    Stage.REVERT: "verifier",
    Stage.VERIFY: "verifier",
}
_HELD_BY_A_PERSON = (Outcome.NOT_APPLIED, Outcome.AWAITING_RESTART, Outcome.REVERT_PROPOSED)
MAX_ALERTS = 200


class Moment(BaseModel):
    entry: int
    time: datetime
    offset_seconds: float  # since the incident opened
    lane: str  # an agent, `fleet`, or a person
    kind: str
    sentence: str
    call: ToolCall | None
    seconds: float | None  # of an allowed call, until the next entry. Unknown where that is a model's
    tokens: int  # of a model's turn. A call has those of the turn that asked for it, and 0 if code made it
    has_failed: bool = False  # an allowed call that failed. A later moment of the kind `failure` says why
    outcome: str | None = None  # the one that it announces
    news: str = ""  # what that announcement adds to the diagnosis


class Story(BaseModel):
    incident: Report
    title: str  # its workload, or else whatever the alert is about
    advice: Advice
    acknowledged: Acknowledged | None  # while its fault is still the one that was acknowledged
    present: Present | None
    reason: str | None  # why it ended, where the diagnosis alone doesn't say. The claims end with it too
    later_incident: str | None  # the latest that was opened for the same workload or alert
    revert_diff: str | None  # with secrets masked
    milestones: list[Milestone]
    has_more_alerts: bool  # than the milestones count
    alert: ShownAlert
    commit: Commit | None
    state: State
    active_lane: str | None  # whose turn it is
    claims: list[Statement]
    evidence: list[Line]
    timeline: list[Moment]
    # The span of time that this page of the timeline covers. The first has no start, and the last no end.
    timeline_since: datetime | None
    timeline_until: datetime | None
    next: int | None  # pass it as `skip` for the rest of the timeline


def story(service: Service, incident_id: str, limit: int = 500, skip: int = 0) -> Story | None:
    fleet = service.fleet
    if (incident := fleet.store.incident(incident_id)) is None:
        return None
    entries = fleet.ledger.of_incident(incident_id)
    shown, timeline = report(incident), _timeline(incident, entries)
    page, following = page_of(timeline, limit, skip)
    claims, evidence = claims_of(incident, shown.evidence)
    state, recovered = _state(incident, fleet), later_recovery(fleet.store, incident)
    present, alerts = present_of(incident, recovered), fleet.store.alerts_of(incident_id, MAX_ALERTS + 1)
    latest = fleet.store.latest(incident.key)
    later = latest.id if latest and latest.opened > incident.opened else None
    advice = advice_of(incident, is_halted=state == "halted", recovered=recovered)
    advice, acknowledged = _advice_now(fleet, incident, advice, has_later=later is not None)
    return Story(
        incident=shown,
        title=title_of(incident),
        advice=advice,
        acknowledged=acknowledged,
        present=present,
        reason=incident.reason,
        later_incident=later,
        revert_diff=_revert_diff(entries),
        milestones=milestones_of(incident, alerts[-MAX_ALERTS:], present.well_since if present else None),
        has_more_alerts=len(alerts) > MAX_ALERTS,
        alert=ShownAlert.model_validate(incident.alert, from_attributes=True),
        commit=incident.diagnosis.commit if incident.diagnosis else None,
        state=state,
        active_lane=_AGENTS.get(incident.stage),
        claims=claims,
        evidence=evidence,
        timeline=list(page),
        timeline_since=timeline[min(skip, len(timeline) - 1)].time if skip and timeline else None,
        timeline_until=timeline[following].time if following else None,
        next=following,
    )


def _advice_now(
    fleet: Fleet, incident: Incident, advice: Advice, *, has_later: bool
) -> tuple[Advice, Acknowledged | None]:
    """Corrects the advice by what has happened since, and finds any acknowledgement.

    The incident's page must ask for a person only while the overview's list does.
    """
    if not advice.needs_person:
        return advice, None
    if needed := next((each for each in needs(fleet) if each.incident.id == incident.id), None):
        return advice, acknowledgement_of(fleet, needed)
    if has_fault_ended(fleet, incident):
        return advice_once_ended(incident), None
    if has_later and incident.stage is Stage.CLOSED and not (incident.signs or incident.correction):
        return advice_once_replaced(), None
    return advice, None


def _revert_diff(entries: Sequence[Entry]) -> str | None:
    """A revert is the only pull request that the verifier opens."""
    opened = (each for each in entries if each.kind == "effect" and each.actor_name == "verifier")
    return next((each.body.get("diff") for each in opened), None)


def _state(incident: Incident, fleet: Fleet) -> State:
    if incident.stage is Stage.CLOSED:
        return "closed"
    if fleet.halts():
        return "halted"
    if incident.setback:
        return "retrying"
    if incident.stage is Stage.AWAIT_MERGE:
        return "waiting"
    if incident.stage is Stage.VERIFY:  # it is being watched, though no lease is held between two looks
        return "waiting" if incident.outcome in _HELD_BY_A_PERSON else "running"
    return "running" if fleet.store.is_held(incident_lease(incident.id)) else "queued"


def _timeline(incident: Incident, entries: Sequence[Entry]) -> list[Moment]:
    moments, unspent, failed = [], dict[str, int](), _failed_calls(entries)
    for entry, following in zip_longest(entries, entries[1:]):
        time, is_call = datetime.fromisoformat(entry.time), entry.kind in ("allow", "deny")
        tokens = unspent.pop(entry.actor, 0) if is_call else 0
        if entry.kind == "model":
            tokens = sum(entry.body[f"{part}_tokens"] for part in ("input", "output", "thinking"))
            unspent[entry.actor] = tokens
        # A model's entry is written after its reply, so the gap before it isn't the tool's alone.
        is_timed = entry.kind == "allow" and following and following.kind != "model"
        moments.append(
            Moment(
                entry=entry.position,
                time=time,
                offset_seconds=round((time - incident.opened).total_seconds(), 3),
                lane=entry.actor_name,
                kind=entry.kind,
                sentence=sentence_of(entry),
                call=tool_call(entry) if is_call else None,
                seconds=(datetime.fromisoformat(following.time) - time).total_seconds() if is_timed else None,
                tokens=tokens,
                has_failed=entry.position in failed,
                outcome=entry.body.get("outcome") if entry.kind == "outcome" else None,
                news=_news(incident, entry) if entry.kind == "outcome" else "",
            )
        )
    return moments


def _failed_calls(entries: Sequence[Entry]) -> set[int]:
    """The position of each `allow` that a `failure` follows. An incident's calls run one at a time."""
    failed, running = set(), 0
    for entry in entries:
        if entry.kind == "allow":
            running = entry.position
        elif entry.kind == "failure":
            failed.add(running)
    return failed


def _news(incident: Incident, outcome: Entry) -> str:
    """An outcome's summary without the diagnosis that it starts with, which may no longer hold."""
    cause = incident.diagnosis.summary if incident.diagnosis else ""
    return f"{outcome.body.get('reading', '')} {outcome.body.get('summary', '').removeprefix(cause)}".strip()
