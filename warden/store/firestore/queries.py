"""Every query that Warden makes of Firestore, as data.

The emulator needs no index and the real service does, so the indexes are derived from this table.
"""

from dataclasses import dataclass
from enum import Enum, StrEnum
from typing import Literal

Direction = Literal["ASCENDING", "DESCENDING"]


class Collection(StrEnum):
    """An index covers every collection of its name in the database, so the names are Warden's own."""

    ALERTS = "warden_alerts"
    INCIDENTS = "warden_incidents"
    LATEST = "warden_latest"
    OFFERS = "warden_offers"
    TURNS = "warden_turns"
    LEASES = "warden_leases"
    NOTICES = "warden_notices"
    MARKS = "warden_marks"
    ENTRIES = "warden_entries"
    HEADS = "warden_heads"
    CHECKPOINTS = "warden_checkpoints"
    RULES = "warden_rules"
    FORMAT = "warden_format"


@dataclass(frozen=True)
class Shape:
    collection: Collection
    equal: tuple[str, ...] = ()
    order: tuple[str, ...] = ()  # only the first may be given a range
    direction: Direction = "ASCENDING"


class Query(Enum):
    ALERTS = Shape(Collection.ALERTS, order=("order",), direction="DESCENDING")
    ALERTS_BY_STATE = Shape(Collection.ALERTS, ("is_waiting",), ("order",))
    ALERTS_OF_ESTATE = Shape(Collection.ALERTS, ("is_waiting", "estate"), ("order",))
    ALERTS_BY_CONTENT = Shape(Collection.ALERTS, ("holds_alert",))
    ALERTS_OF_INCIDENT = Shape(Collection.ALERTS, ("incident",))
    INCIDENTS = Shape(Collection.INCIDENTS, order=("order",), direction="DESCENDING")
    INCIDENTS_BY_STATE = Shape(Collection.INCIDENTS, ("is_open",), ("order",))
    DUE_INCIDENTS = Shape(Collection.INCIDENTS, ("estate",), ("due",))
    LATEST_OF_INCIDENT = Shape(Collection.LATEST, ("incident",))
    OFFERS_OF_ESTATE = Shape(Collection.OFFERS, ("estate",))
    OFFERS_OF_CAUSE = Shape(Collection.OFFERS, ("cause",))
    OFFERS_OF_INCIDENT = Shape(Collection.OFFERS, ("incident",))
    LEASES = Shape(Collection.LEASES)
    DUE_NOTICES = Shape(Collection.NOTICES, order=("due",))
    MARKS = Shape(Collection.MARKS, order=("name",))
    ENTRIES = Shape(Collection.ENTRIES, order=("incident", "position"))
    ENTRIES_OF_INCIDENT = Shape(Collection.ENTRIES, ("incident",), ("position",), "DESCENDING")
    ENTRIES_OF_KIND = Shape(Collection.ENTRIES, ("kind",), ("written",), "DESCENDING")
    CALLS = Shape(Collection.ENTRIES, order=("turn",), direction="DESCENDING")
    CALLS_OF_KIND = Shape(Collection.ENTRIES, ("kind",), ("turn",), "DESCENDING")
    CALLS_OF_AGENT = Shape(Collection.ENTRIES, ("agent",), ("turn",), "DESCENDING")
    CALLS_OF_TOOL = Shape(Collection.ENTRIES, ("tool",), ("turn",), "DESCENDING")
    CALLS_OF_RULE = Shape(Collection.ENTRIES, ("rule",), ("turn",), "DESCENDING")
    CALLS_OF_ESTATE = Shape(Collection.ENTRIES, ("estate",), ("turn",), "DESCENDING")
    HEADS = Shape(Collection.HEADS, order=("incident",))
    HEADS_BY_STATE = Shape(Collection.HEADS, ("is_signed",))
    CLOSED_HEADS = Shape(Collection.HEADS, order=("closed",))
    CHECKPOINTS = Shape(Collection.CHECKPOINTS, order=("number",))
    NEWEST_CHECKPOINTS = Shape(Collection.CHECKPOINTS, order=("number",), direction="DESCENDING")


@dataclass(frozen=True)
class Index:
    """Its query scope is COLLECTION."""

    collection: str
    fields: tuple[tuple[str, Direction], ...]


def _index(shape: Shape) -> Index:
    equal: list[tuple[str, Direction]] = [(name, "ASCENDING") for name in shape.equal]
    return Index(shape.collection.value, (*equal, *((name, shape.direction) for name in shape.order)))


# Firestore indexes each single field by itself.
COMPOSITE_INDEXES = tuple(index for query in Query if len((index := _index(query.value)).fields) > 1)
