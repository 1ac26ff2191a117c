"""The list of the alerts that Warden received, with what became of each.

A storm can bring thousands, so the alerts that fared alike can be folded into one row.
"""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from warden.assembly.service import Service
from warden.domain.alerts import Subject
from warden.domain.incidents import Outcome
from warden.incidents.connections import connections
from warden.store.records import ReceivedAlert
from warden.store.search import NO_INCIDENT, OPEN, WAITING
from warden.web.views.filters import ListSearch, Word, flag, one_of

_MOST_FOLDED = 5000  # on one page
_BATCH = 250


class AlertSearch(ListSearch):
    outcome: Annotated[Word, one_of((*Outcome, OPEN, WAITING, NO_INCIDENT))] = Field(
        default=None, description="The outcome of its incident, or `open`, `waiting` or `no_incident`"
    )
    incident: Word = None
    fold: Annotated[bool, flag(False)] = Field(
        default=False, description="One row for the alerts that fared alike"
    )
    limit: int = Field(default=100, ge=1, le=500)


class ShownAlert(BaseModel):
    """What the sender said, and what Warden takes it to be about."""

    key: str
    status: Literal["firing", "resolved"]
    name: str | None
    text: str
    cluster: str | None
    namespace: str | None
    subject: Subject | None


class ListedAlert(BaseModel):
    id: str
    time: datetime
    source: str | None
    alert: ShownAlert | None  # None for a body that was refused, or that held none
    estate: str | None
    disposition: str
    incident: str | None
    count: int  # above 1 where earlier alerts are folded into this one
    first: datetime  # the time of the earliest of them
    subjects: int  # how many different things they are about


class Alerts(BaseModel):
    alerts: list[ListedAlert]
    next: str | None


def alerts(service: Service, search: AlertSearch) -> Alerts:
    rows: dict[object, list[ReceivedAlert]] = {}
    last, following = None, None
    for taken, received in enumerate(_matching(service, search)):
        row = _storm_of(received) if search.fold else received.id
        if taken == _MOST_FOLDED or (len(rows) == search.limit and row not in rows):
            following = last
            break
        rows.setdefault(row, []).append(received)
        last = received.id
    down = {each.estate for each in connections(service.fleet) if each.system == "cluster" and each.error}
    return Alerts(alerts=[_listed(each, down) for each in rows.values()], next=following)


def _matching(service: Service, search: AlertSearch) -> Iterator[ReceivedAlert]:
    conditions, before = replace(search.for_store(service), incident=search.incident), search.before
    size = search.limit + 1
    while True:
        page = service.fleet.store.alerts(size, before, conditions)
        yield from page
        if len(page) < size:
            return
        before, size = page[-1].id, _BATCH


def _storm_of(received: ReceivedAlert) -> object:
    """The key by which alerts share a row: their incident, or else their name and what became of them."""
    alert = received.alert
    if received.incident:
        return received.incident, alert and alert.status
    return received.estate, received.source, received.disposition, alert and (alert.name, alert.status)


def _listed(storm: list[ReceivedAlert], down: set[str]) -> ListedAlert:
    newest, earliest = storm[0], storm[-1]
    waiting = "Waiting for its cluster to answer." if newest.estate in down else "Waiting to be routed."
    folded = {
        "disposition": earliest.disposition or waiting,
        "count": len(storm),
        "first": earliest.time,
        "subjects": len({each.alert.subject for each in storm if each.alert and each.alert.subject}),
    }
    return ListedAlert.model_validate(vars(newest) | folded, from_attributes=True)
