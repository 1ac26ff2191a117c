"""One incident: what it found, why to believe it, and everything that it did."""

from collections.abc import Sequence
from datetime import datetime
from itertools import zip_longest
from typing import Literal

from pydantic import BaseModel

from warden.assembly.service import Service
from warden.domain.changes import Commit
from warden.domain.incidents import Incident, Outcome, Stage
from warden.fleet.fleet import Fleet
from warden.fleet.reports import Report, report
from warden.ledger.chain import Entry
from warden.ledger.sentences import sentence_of
from warden.store.records import incident_lease
from warden.web.views.alerts import ShownAlert
from warden.web.views.calls import ToolCall, tool_call
from warden.web.views.claims import Line, Statement, claims_of
from warden.web.views.paging import page_of

State = Literal["running", "queued", "retrying", "halted", "waiting", "closed"]

_AGENTS = {
    Stage.TRIAGE: "triage",
    Stage.DIAGNOSE: "diagnostician",
    Stage.REMEDIATE: "remediator",
    Stage.REVERT: "verifier",
    Stage.VERIFY: "verifier",
}
_HELD_BY_A_PERSON = (Outcome.NOT_APPLIED, Outcome.AWAITING_RESTART, Outcome.REVERT_PROPOSED)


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


class Story(BaseModel):
    incident: Report
    alert: ShownAlert
    commit: Commit | None
    state: State
    active_lane: str | None  # whose turn it is
    claims: list[Statement]
    evidence: list[Line]
    timeline: list[Moment]
    next: int | None  # pass it as `skip` for the rest of the timeline


def story(service: Service, incident_id: str, limit: int = 500, skip: int = 0) -> Story | None:
    fleet = service.fleet
    if (incident := fleet.store.incident(incident_id)) is None:
        return None
    shown, timeline = report(incident), _timeline(incident, fleet.ledger.of_incident(incident_id))
    page, following = page_of(timeline, limit, skip)
    claims, evidence = claims_of(incident, shown.evidence)
    return Story(
        incident=shown,
        alert=ShownAlert.model_validate(incident.alert, from_attributes=True),
        commit=incident.diagnosis.commit if incident.diagnosis else None,
        state=_state(incident, fleet),
        active_lane=_AGENTS.get(incident.stage),
        claims=claims,
        evidence=evidence,
        timeline=list(page),
        next=following,
    )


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
    moments, unspent = [], dict[str, int]()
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
            )
        )
    return moments
