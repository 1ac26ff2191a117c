"""Small facts that outlast one incident, such as a halt, a silence, or that an alert was resolved.

Each is JSON in a mark: a text that the store keeps under a name. The names are part of the stored format, so
they must not change.
"""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal, TypeVar

from pydantic import TypeAdapter, ValidationError

from warden.domain.errors import StorageError
from warden.store.protocol import Store

Mark = TypeVar("Mark")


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

_TAKEN_BACK, _JUDGED, _VERIFIED = TypeAdapter(TakenBack), TypeAdapter(Judged), TypeAdapter(Verified)
_HALT, _SILENCE, _TIME = TypeAdapter(Halt), TypeAdapter(Silence), TypeAdapter(datetime)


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
    every = (read_mark(_SILENCE, text) for text in store.marks("silence ").values())
    return [each for each in every if each.until > now]


def set_silence(store: Store, silence: Silence) -> None:
    """Replaces the workload's silence. To lift one, set one that has already ended."""
    name = f"silence {silence.workload} {silence.estate or ''}"
    store.set_mark(name, _SILENCE.dump_json(silence).decode())


def resolved_at(store: Store, key: str) -> datetime | None:
    """When a sender last said that an alert under this incident key had ended."""
    text = store.mark(f"resolved {key}")
    return read_mark(_TIME, text) if text else None


def set_resolved(store: Store, key: str, time: datetime) -> None:
    store.set_mark(f"resolved {key}", _TIME.dump_json(time).decode())


def resolutions(store: Store) -> dict[str, datetime]:
    """Each `resolved_at`, by the incident key."""
    texts = store.marks("resolved ").items()
    return {name.removeprefix("resolved "): read_mark(_TIME, text) for name, text in texts}


def forget_resolved(store: Store, key: str) -> None:
    """The alert is firing again."""
    if resolved_at(store, key):
        store.set_mark(f"resolved {key}", None)


def wake(store: Store, incident_id: str, now: datetime) -> None:
    """Makes the incident due now.

    A step that is under way will overwrite that time when it saves, so this also leaves a mark for it to
    find.
    """
    store.set_mark(f"woken {incident_id}", _TIME.dump_json(now).decode())
    store.hasten(incident_id, now)


def consume_wakeup(store: Store, incident_id: str) -> bool:
    """Whether `wake` was called since this was last asked. Ask after saving the incident."""
    name = f"woken {incident_id}"
    if store.mark(name) is None:
        return False
    store.set_mark(name, None)
    return True


def taken_back(store: Store, fate: Fate, url: str) -> TakenBack | None:
    text = store.mark(f"taken {fate} {url}")
    return read_mark(_TAKEN_BACK, text) if text else None


def set_taken_back(store: Store, fate: Fate, url: str, record: TakenBack) -> None:
    store.set_mark(f"taken {fate} {url}", _TAKEN_BACK.dump_json(record).decode())


def judged(store: Store, estate: str) -> Judged | None:
    text = store.mark(f"judged {estate}")
    return read_mark(_JUDGED, text) if text else None


def set_judged(store: Store, estate: str, record: Judged) -> None:
    store.set_mark(f"judged {estate}", _JUDGED.dump_json(record).decode())


def verified(store: Store) -> Verified | None:
    text = store.mark("verified")
    return read_mark(_VERIFIED, text) if text else None


def set_verified(store: Store, record: Verified) -> None:
    store.set_mark("verified", _VERIFIED.dump_json(record).decode())


def prune_marks(store: Store, before: datetime) -> None:
    times = store.marks("resolved ") | store.marks("woken ")
    ends = {name: read_mark(_TIME, text) for name, text in times.items()}
    ends |= {name: read_mark(_SILENCE, text).until for name, text in store.marks("silence ").items()}
    ends |= {name: read_mark(_TAKEN_BACK, text).time for name, text in store.marks("taken ").items()}
    for name in (name for name, end in ends.items() if end < before):
        store.set_mark(name, None)


def read_mark(shape: TypeAdapter[Mark], text: str) -> Mark:
    try:
        return shape.validate_json(text)
    except ValidationError as error:
        raise StorageError("The store holds a damaged record. Restore it from a backup.") from error
