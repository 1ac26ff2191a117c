"""Records that a person has seen an item on the list of what needs attention, with their note.

The ledger keeps every acknowledgement for good. The store keeps the latest for each item, which takes it off
the list.
"""

from dataclasses import dataclass
from datetime import datetime

from warden.incidents.fleet import Fleet
from warden.ledger.actors import person
from warden.ledger.names import ACKNOWLEDGEMENTS
from warden.redaction import redact_line
from warden.store.marks import Marks
from warden.store.protocol import Store

LONGEST_NOTE = 500


@dataclass(frozen=True, kw_only=True)
class Acknowledgement:
    by: str
    note: str
    time: datetime
    signatures: tuple[str, ...] = ()  # the patterns of the fault's errors at that time


_ACKNOWLEDGED = Marks("acknowledged", Acknowledgement)  # by the item's id


def acknowledge(
    fleet: Fleet,
    item: str,
    *,
    about: str,
    incident: str | None,
    signatures: tuple[str, ...],
    by: str,
    note: str,
) -> Acknowledgement:
    said = Acknowledgement(
        by=by, note=redact_line(note)[:LONGEST_NOTE], time=fleet.clock(), signatures=signatures
    )
    body = {"item": item, "about": about, "incident": incident, "note": said.note}
    # The ledger comes first, so that nothing leaves the list without a record.
    fleet.ledger.append(ACKNOWLEDGEMENTS, actor=person(by), kind="acknowledgement", body=body)
    _ACKNOWLEDGED.set(fleet.store, item, said)
    return said


def acknowledgements(store: Store) -> dict[str, Acknowledgement]:
    return _ACKNOWLEDGED.all(store)


def prune_acknowledgements(store: Store, before: datetime) -> None:
    _ACKNOWLEDGED.prune(store, lambda said: said.time < before)
