"""Reads the kill switch: whether Warden is halted, by whom and why.

A halt is kept twice, in the store and in the ledger, and either copy is enough. So losing one of them, or
restoring it from an older backup, doesn't resume Warden.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from warden.domain.errors import StorageError
from warden.ledger.chain import Ledger, entry_of
from warden.ledger.hashing import hash_of, matches
from warden.ledger.names import KILL_SWITCH
from warden.store.chains import ChainLink
from warden.store.marks import UNREADABLE_HALT, Halt, marked_halts
from warden.store.protocol import Store


@dataclass(frozen=True)
class Halts:
    """Every halt since the last resume, oldest first."""

    every: tuple[Halt, ...]

    @property
    def first(self) -> Halt:
        return self.every[0]

    @property
    def id(self) -> str:
        """A digest of all the halts. Whoever resumes with it can't lift a halt that they haven't seen."""
        return hash_of("\n".join(f"{each.time.isoformat()} {each}" for each in self.every))[:12]

    def __str__(self) -> str:
        return ", and ".join(map(str, self.every))


def halts_of(store: Store, ledger: Ledger) -> Halts | None:
    """Raises StorageError where a copy can't be read and might hold a halt, which stops the caller too."""
    marked = marked_halts(store).values()
    try:
        entered, _ = entered_halts(ledger)
    except StorageError:
        if not marked:
            raise
        entered = []
    return joined(marked, entered)


def entered_halts(ledger: Ledger) -> tuple[list[Halt], int]:
    """Those that follow the ledger's last resume, and the length of the chain that was read."""
    last = ledger.chains.last(KILL_SWITCH)
    if last is None or _halt_in(last) is None:  # the usual case, which every tool call pays for
        return [], last.position if last else 0
    halts: list[Halt] = []
    for last in ledger.chains.of_incident(KILL_SWITCH):
        if halt := _halt_in(last):
            halts.append(halt)
        else:
            halts.clear()
    return halts, last.position


def joined(marked: Iterable[Halt], entered: Iterable[Halt]) -> Halts | None:
    """Merges the two copies. They differ a little in their times, and the store's is used."""
    halts = {(each.by, each.reason): each for each in (*entered, *marked)}
    return Halts(tuple(sorted(halts.values(), key=lambda each: each.time))) if halts else None


def _halt_in(link: ChainLink) -> Halt | None:
    """The halt that an entry records, or None for a resume. A damaged entry counts as a halt."""
    entry = entry_of(link)
    if not (entry and matches(link.content, link.hash)):
        return UNREADABLE_HALT
    if entry.body.get("halted") is False:
        return None
    try:
        return Halt(by=entry.actor_name, reason=entry.body["reason"], time=datetime.fromisoformat(entry.time))
    except (KeyError, ValueError):
        return UNREADABLE_HALT
