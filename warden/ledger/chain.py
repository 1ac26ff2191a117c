"""Appends entries to the ledger, and reads them back.

Each incident's entries form a chain: an entry's hash covers the hash of the one before, so an edit anywhere
breaks all that follows. Separate chains let incidents be written at the same time, and be removed one by one
when they expire.
"""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

from warden.domain.errors import StorageError
from warden.ledger.actors import short_name
from warden.ledger.hashing import GENESIS, VERSION, hash_of, text_of
from warden.store.calls import CallFilter
from warden.store.chains import ChainLink, Chains, Head

EntryKind = Literal[
    "allow",
    "deny",
    "failure",
    "plan",
    "undo",
    "effect",
    "rehearsal",
    "abandonment",
    "comment",
    "withdrawal",
    "outcome",
    "receipt",
    "switch",
    "silence",
    "flag",
    "model",
    "fallback",
    "belief",
    "revocation",
    "citation",
    "decision",
    "sign",
    "fact",
    "correction",
    "verification",
    "acknowledgement",
]
CLOSING: EntryKind = "receipt"
# These may follow a receipt, as the comment that posts it does, and the chain stays closed.
_POSTSCRIPTS = ("comment", "abandonment")
_EVERY_CALL = CallFilter()


class Overtaken(StorageError):
    """Another entry was added first."""


@dataclass(frozen=True, kw_only=True)
class Entry:
    version: int
    incident: str
    position: int
    previous: str
    time: str
    actor: str
    parent: int | None  # the position of the entry that led to this one
    rules: str | None  # their hash
    kind: EntryKind
    body: Mapping[str, Any]

    @property
    def actor_name(self) -> str:
        return short_name(self.actor)


class Ledger:
    def __init__(self, chains: Chains, observe: Callable[[Entry], None] = lambda _: None) -> None:
        """`observe` is given each entry once it is stored."""
        self.chains, self._observe = chains, observe
        self._rule_hashes: dict[str, str] = {}

    def append(
        self,
        incident: str,
        *,
        actor: str,
        kind: EntryKind,
        body: Mapping[str, Any],
        parent: int | None = None,
        rules: str | None = None,
        after: int | None = None,
    ) -> None:
        """Returns once the entry is on disk.

        `rules` is their text. By default the parent is the entry before, and the rules are that entry's.
        With `after`, it raises Overtaken, and writes nothing, unless the chain has just that many entries.
        """
        rules_hash = self._store_rules(rules) if rules else None
        written: list[Entry] = []
        is_closed = has_ended(self.chains.of_incident(incident)) if kind in _POSTSCRIPTS else kind == CLOSING

        def following(last: ChainLink | None) -> tuple[ChainLink, Head]:
            if after not in (None, last.position if last else 0):
                raise Overtaken(f"Another writer added to {incident} first.")
            before = entry_of(last) if last and not rules_hash else None
            entry = Entry(
                version=VERSION,
                incident=incident,
                position=last.position + 1 if last else 1,
                previous=last.hash if last else GENESIS,
                time=datetime.now(UTC).isoformat(),
                actor=actor,
                parent=parent or (last.position if last else None),
                rules=before.rules if before else rules_hash,
                kind=kind,
                body=body,
            )
            written.append(entry)
            content = text_of(vars(entry))
            link = ChainLink(incident, entry.position, kind, content, hash_of(content))
            return link, Head(incident, link.position, link.hash, entry.time, is_closed=is_closed)

        self.chains.append(incident, following)
        self._observe(written[-1])

    def of_incident(self, incident: str) -> list[Entry]:
        return _entries(self.chains.of_incident(incident))

    def newest(self, kinds: Collection[EntryKind], limit: int) -> list[Entry]:
        return _entries(self.chains.newest(kinds, limit))

    def verdicts(self, *, limit: int, matching: CallFilter = _EVERY_CALL) -> list[Entry]:
        """Newest first."""
        return _entries(self.chains.calls(matching, limit))

    def permit(self, incident: str, *, actor: str, patch: str) -> int | None:
        """The position of the latest verdict that allowed the actor to propose this patch."""
        for entry in reversed(self.of_incident(incident)):
            is_allowed = entry.kind == "allow" and entry.actor == actor
            if is_allowed and entry.body.get("patch", {}).get("id") == patch:
                return entry.position
        return None

    def _store_rules(self, rules: str) -> str:
        """Stores the text of the gate's rules once, and returns the hash by which entries name it."""
        if rules not in self._rule_hashes:
            self.chains.keep_rules(digest := hash_of(rules), rules)
            self._rule_hashes[rules] = digest
        return self._rule_hashes[rules]


def has_ended(links: Sequence[ChainLink]) -> bool:
    """Whether the chain ends with a receipt, or with a receipt and its postscripts."""
    kinds = [link.kind for link in links if link.kind not in _POSTSCRIPTS]
    return kinds[-1:] == [CLOSING]


def entry_of(link: ChainLink) -> Entry | None:
    """None if it is malformed."""
    try:
        entry = Entry(**json.loads(link.content))
    except (ValueError, TypeError, RecursionError):
        return None
    is_typed = (
        isinstance(entry.actor, str)
        and isinstance(entry.time, str)
        and isinstance(entry.parent, int | None)
        and isinstance(entry.rules, str | None)
        and isinstance(entry.body, dict)
    )
    return entry if is_typed else None


def _entries(links: list[ChainLink]) -> list[Entry]:
    entries = [entry for link in links if (entry := entry_of(link))]
    if len(entries) < len(links):
        raise StorageError("The ledger holds a damaged record. Run `warden ledger verify`.")
    return entries
