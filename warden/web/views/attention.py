"""What needs a person now."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Literal

from pydantic import BaseModel

from warden.assembly.service import Service
from warden.domain.incidents import Incident, Outcome, Stage
from warden.fleet.fleet import Fleet
from warden.fleet.reports import Report, report
from warden.web.views.paging import page_of

Need = Literal["review", "revert", "apply", "restart", "held_up", "escalation"]

RECENT = timedelta(days=1)
_WHILE_OPEN: dict[str | None, Need] = {
    Outcome.NOT_APPLIED: "apply",
    Outcome.AWAITING_RESTART: "restart",
    Outcome.REVERT_PROPOSED: "revert",
}
_ONCE_CLOSED: dict[str | None, Need] = {
    Outcome.REVERT_PROPOSED: "revert",
    Outcome.ESCALATED: "escalation",
    Outcome.FAILED: "escalation",
    Outcome.PARTLY_RECOVERED: "escalation",
}


class Wanted(BaseModel):
    need: Need
    incident: Report


class Attention(BaseModel):
    wanted: list[Wanted]
    total: int
    next: int | None  # pass it as `skip`


def attention(service: Service, limit: int, skip: int = 0) -> Attention:
    """Open incidents that wait for a person, and then each workload's last word of the past day."""
    fleet = service.fleet
    waiting = {each.id: each for each in reversed(fleet.store.open_incidents())}
    needs = {name: need for name, each in waiting.items() if (need := _need_of_open(each))}
    needs |= _last_words(fleet)
    page, following = page_of(list(needs.items()), limit, skip)
    return Attention(
        wanted=[
            Wanted(need=need, incident=report(incident))
            for name, need in page
            if (incident := waiting.get(name) or fleet.store.incident(name))
        ],
        total=len(needs),
        next=following,
    )


def _need_of_open(incident: Incident) -> Need | None:
    if incident.setback and incident.setback.is_reported:
        return "held_up"
    return "review" if incident.stage is Stage.AWAIT_MERGE else _WHILE_OPEN.get(incident.outcome)


def _last_words(fleet: Fleet) -> Iterator[tuple[str, Need]]:
    seen = {""}
    for each in fleet.store.digests(fleet.clock() - RECENT):
        # A duplicate says nothing new, and must not hide what it repeats.
        if each.outcome != Outcome.DISMISSED and each.key not in seen:
            seen.add(each.key)
            if need := _ONCE_CLOSED.get(each.outcome):
                yield each.id, need
