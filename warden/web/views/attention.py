"""What needs a person now: incidents, and whatever keeps Warden itself from working.

An item's id is a digest of its fault. So an acknowledgement lasts through the repeats of one fault, and an
item comes back under a new id when the fault changes.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from warden.assembly.service import Service
from warden.domain.errors import BadInput
from warden.domain.incidents import Incident
from warden.incidents.connections import connections
from warden.incidents.fleet import Fleet
from warden.oversight.acknowledgements import Acknowledgement, acknowledge, acknowledgements
from warden.oversight.needs import AttentionItem, Need, is_known_only_by_alert, needs
from warden.proposals.reports import Report, report
from warden.store.marks import verified
from warden.web.views.advice import advice_of
from warden.web.views.incidents import title_of
from warden.web.views.paging import page_of

_MEANWHILE = {
    "cluster": "Its alerts wait, and nothing there is investigated or verified.",
    "repository": "No change there can be blamed or patched.",
    "forge": "No pull request there can be opened or followed.",
}


class Wanted(BaseModel):
    id: str
    need: Need
    title: str
    advice: str
    incident: Report


class Trouble(BaseModel):
    id: str
    kind: Literal["outage", "ledger", "halt"]
    title: str
    summary: str
    since: datetime


class Acknowledged(BaseModel):
    id: str
    title: str
    incident: str | None
    by: str
    note: str
    time: datetime


class Attention(BaseModel):
    wanted: list[Wanted]
    total: int  # of `wanted`
    next: int | None  # pass it as `skip`
    troubles: list[Trouble]
    acknowledged: list[Acknowledged]  # their causes are still there. Newest first


@dataclass(frozen=True)
class _Item:
    id: str
    title: str
    cause: AttentionItem | Trouble

    @property
    def incident_id(self) -> str | None:
        return self.cause.incident.id if isinstance(self.cause, AttentionItem) else None

    @property
    def signatures(self) -> tuple[str, ...]:
        return self.cause.incident.signatures if isinstance(self.cause, AttentionItem) else ()

    def is_covered_by(self, said: Acknowledgement) -> bool:
        """Whether an acknowledgement still applies.

        It doesn't if the fault has ended and returned since, or has none of the errors that it had then.
        """
        ended = self.cause.last_ended if isinstance(self.cause, AttentionItem) else None
        if ended and ended > said.time:
            return False
        return not (said.signatures and self.signatures and set(said.signatures).isdisjoint(self.signatures))

    def shown_with(self, said: Acknowledgement) -> Acknowledged:
        return Acknowledged(
            id=self.id,
            title=self.title,
            incident=self.incident_id,
            by=said.by,
            note=said.note,
            time=said.time,
        )


def attention(service: Service, limit: int, skip: int = 0) -> Attention:
    by_item = acknowledgements(service.fleet.store)
    acknowledged, troubles, waiting = [], [], []
    for item in _items(service.fleet):
        if (said := by_item.get(item.id)) and item.is_covered_by(said):
            acknowledged.append(item.shown_with(said))
        elif isinstance(item.cause, Trouble):
            troubles.append(item.cause)
        else:
            waiting.append((item, item.cause))
    page, following = page_of(waiting, limit, skip)
    return Attention(
        wanted=[_wanted(item, needed) for item, needed in page],
        total=len(waiting),
        next=following,
        troubles=troubles,
        acknowledged=sorted(acknowledged, key=lambda each: each.time, reverse=True),
    )


def acknowledge_item(service: Service, item_id: str, *, by: str, note: str) -> Acknowledged:
    """Raises BadInput unless the item is still as the person saw it."""
    if (item := next((each for each in _items(service.fleet) if each.id == item_id), None)) is None:
        raise BadInput("That no longer needs a person, or its fault has changed. Look at the list again.")
    said = acknowledge(
        service.fleet,
        item.id,
        about=item.title,
        incident=item.incident_id,
        signatures=item.signatures,
        by=by,
        note=note,
    )
    return item.shown_with(said)


def acknowledgement_of(fleet: Fleet, needed: AttentionItem) -> Acknowledged | None:
    item = _item_of(needed)
    said = acknowledgements(fleet.store).get(item.id)
    return item.shown_with(said) if said and item.is_covered_by(said) else None


def _wanted(item: _Item, needed: AttentionItem) -> Wanted:
    advice = advice_of(needed.incident).sentence
    return Wanted(
        id=item.id, need=needed.need, title=item.title, advice=advice, incident=report(needed.incident)
    )


def _items(fleet: Fleet) -> list[_Item]:
    return [_Item(each.id, each.title, each) for each in _troubles(fleet)] + list(map(_item_of, needs(fleet)))


def _item_of(needed: AttentionItem) -> _Item:
    return _Item(_fault_id(needed.need, needed.incident), title_of(needed.incident), needed)


def _troubles(fleet: Fleet) -> Iterator[Trouble]:
    for each in connections(fleet):
        if each.down_since:
            yield Trouble(
                id=_digest(each.estate, each.system, each.down_since.timestamp()),
                kind="outage",
                title=f"Warden can't use the {each.system} of {each.estate}",
                summary=f"{_MEANWHILE[each.system]} {each.error}",
                since=each.down_since,
            )
    if (halts := fleet.halts()) and (fleet.store.unrouted(None, 1) or fleet.store.open_incidents()):
        yield Trouble(
            id=_digest(halts.id),
            kind="halt",
            title="Work is waiting for Warden to be resumed",
            summary="While it is halted, no alert is investigated and no fix is verified.",
            since=halts.first.time,
        )
    if (check := verified(fleet.store)) and check.fault:
        summary = f"A check found that {check.fault}. Compare the ledger with a backup."
        yield Trouble(
            id=_digest(check.fault),
            kind="ledger",
            title="The ledger is damaged",
            summary=summary,
            since=check.time,
        )


def _fault_id(need: Need, incident: Incident) -> str:
    """An id that stays the same while the fault does, even across incidents.

    An incident's `situation` holds the kinds of failure and a digest of the workload's spec.
    """
    rule = incident.alert.name if is_known_only_by_alert(incident) else None
    pull_request = incident.followed.url if incident.followed else None
    return _digest(incident.key, need, incident.situation or incident.id, rule, pull_request)


def _digest(*parts: str | float | None) -> str:
    return hashlib.sha256(repr(parts).encode(errors="replace")).hexdigest()[:16]
