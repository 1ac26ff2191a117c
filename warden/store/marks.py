"""Small facts that outlast one incident, such as a halt, a silence, or that an alert was resolved.

Each is JSON in a mark: a text that the store keeps under a name. The names are part of the stored format, so
they must not change.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Generic, Literal, TypeVar

from pydantic import TypeAdapter, ValidationError

from warden.domain.errors import StorageError
from warden.store.protocol import Store

Record = TypeVar("Record")


class Marks(Generic[Record]):
    """The records of one kind. `Marks("judged", Judged)` keeps each in a mark called "judged NAME".

    So a new kind of record needs no new table, and no change to either store.
    """

    def __init__(self, kind: str, record: type[Record]) -> None:
        self._prefix, self._record = f"{kind} ", record

    @cached_property
    def _shape(self) -> TypeAdapter[Record]:
        """Built at first use, since it is slow to build and many commands read no mark."""
        return TypeAdapter(self._record)

    def get(self, store: Store, name: str) -> Record | None:
        text = store.mark(self._prefix + name)
        return _read(self._shape, text) if text else None

    def all(self, store: Store) -> dict[str, Record]:
        texts = store.marks(self._prefix).items()
        return {name.removeprefix(self._prefix): _read(self._shape, text) for name, text in texts}

    def set(self, store: Store, name: str, record: Record) -> None:
        store.set_mark(self._prefix + name, self._shape.dump_json(record).decode())

    def remove(self, store: Store, name: str) -> None:
        store.set_mark(self._prefix + name, None)

    def prune(self, store: Store, is_old: Callable[[Record], bool]) -> None:
        for name, record in self.all(store).items():
            if is_old(record):
                self.remove(store, name)


@dataclass(frozen=True, kw_only=True)
class Halt:
    by: str
    reason: str
    time: datetime

    def repeats(self, other: "Halt") -> bool:
        return (self.by, self.reason) == (other.by, other.reason)

    def __str__(self) -> str:
        why = f" ({self.reason})" if self.reason else ""
        return f"by {self.by} at {self.time:%F %T} UTC{why}"


# A record that can't be read may have been a halt, so it counts as one until a person lifts it.
UNREADABLE_HALT = Halt(
    by="an unknown person", reason="The kill switch has a damaged record", time=datetime.fromtimestamp(0, UTC)
)


@dataclass(frozen=True, kw_only=True)
class Silence:
    workload: str
    estate: str | None  # None is every estate
    until: datetime
    by: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class TakenBack:
    """What a correction did with a pull request, for the incidents that still follow it."""

    correction: str
    reason: str
    time: datetime


@dataclass(frozen=True, kw_only=True)
class Judged:
    """The incidents that were opened before `until` have all been judged by these facts."""

    facts: str  # a digest
    until: datetime


@dataclass(frozen=True, kw_only=True)
class Verified:
    """The ledger's latest check, from the dashboard or from `warden ledger`."""

    by: str
    time: datetime
    entries: int
    uncovered: int  # by any checkpoint
    fault: str | None
    signed: bool


Fate = Literal["withdrawn", "reverted"]

_SILENCES, _TAKEN_BACK = Marks("silence", Silence), Marks("taken", TakenBack)
_RESOLVED, _WOKEN = Marks("resolved", datetime), Marks("woken", datetime)
_JUDGED = Marks("judged", Judged)
# These two have a mark whose name is the kind alone.
_HALT, _VERIFIED = TypeAdapter(Halt), TypeAdapter(Verified)


def marked_halts(store: Store) -> dict[str, Halt]:
    """The halts in the store, by their marks' names.

    The ledger may know of more, so ask `halts_of` whether Warden is halted.
    """
    halts = {}
    for name, text in store.marks("halt").items():
        try:
            halts[name] = _HALT.validate_json(text)
        except ValidationError:
            halts[name] = UNREADABLE_HALT
    return halts


def mark_halt(store: Store, halt: Halt, *, is_first: bool) -> None:
    """Stores a halt. Each after the first has a mark of its own, so that it overwrites no other."""
    name = "halt" if is_first else f"halt {halt.time.isoformat()} {halt.by}"
    store.set_mark(name, _HALT.dump_json(halt).decode())


def silences(store: Store, now: datetime) -> list[Silence]:
    return [each for each in _SILENCES.all(store).values() if each.until > now]


def set_silence(store: Store, silence: Silence) -> None:
    """Replaces the workload's silence. To lift one, set one that has already ended."""
    _SILENCES.set(store, f"{silence.workload} {silence.estate or ''}", silence)


def resolved_at(store: Store, key: str) -> datetime | None:
    """When a sender last said that an alert under this incident key had ended."""
    return _RESOLVED.get(store, key)


def set_resolved(store: Store, key: str, time: datetime) -> None:
    _RESOLVED.set(store, key, time)


def resolutions(store: Store) -> dict[str, datetime]:
    """Each `resolved_at`, by the incident key."""
    return _RESOLVED.all(store)


def forget_resolved(store: Store, key: str) -> None:
    """The alert is firing again."""
    if resolved_at(store, key):
        _RESOLVED.remove(store, key)


def wake(store: Store, incident_id: str, now: datetime) -> None:
    """Makes the incident due now.

    A step that is under way will overwrite that time when it saves, so this also leaves a mark for it to
    find.
    """
    _WOKEN.set(store, incident_id, now)
    store.hasten(incident_id, now)


def consume_wakeup(store: Store, incident_id: str) -> bool:
    """Whether `wake` was called since this was last asked. Ask after saving the incident."""
    name = f"woken {incident_id}"
    if store.mark(name) is None:
        return False
    store.set_mark(name, None)
    return True


def taken_back(store: Store, fate: Fate, url: str) -> TakenBack | None:
    return _TAKEN_BACK.get(store, f"{fate} {url}")


def set_taken_back(store: Store, fate: Fate, url: str, record: TakenBack) -> None:
    _TAKEN_BACK.set(store, f"{fate} {url}", record)


def judged(store: Store, estate: str) -> Judged | None:
    return _JUDGED.get(store, estate)


def set_judged(store: Store, estate: str, record: Judged) -> None:
    _JUDGED.set(store, estate, record)


def verified(store: Store) -> Verified | None:
    text = store.mark("verified")
    return _read(_VERIFIED, text) if text else None


def set_verified(store: Store, record: Verified) -> None:
    store.set_mark("verified", _VERIFIED.dump_json(record).decode())


def prune_marks(store: Store, before: datetime) -> None:
    _RESOLVED.prune(store, lambda time: time < before)
    _WOKEN.prune(store, lambda time: time < before)
    _SILENCES.prune(store, lambda silence: silence.until < before)
    _TAKEN_BACK.prune(store, lambda record: record.time < before)


def _read(shape: TypeAdapter[Record], text: str) -> Record:
    try:
        return shape.validate_json(text)
    except ValidationError as error:
        raise StorageError("The store holds a damaged record. Restore it from a backup.") from error
