"""Chooses the chains that an export holds, by time or by incident.

A chain is always exported whole, since its hashes can't be checked otherwise. The memory that an exported
decision cites comes along too.
"""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from operator import attrgetter

from warden.domain.errors import BadInput
from warden.ledger.chain import entry_of
from warden.ledger.names import is_memory
from warden.store.chains import ChainLink, Chains


@dataclass(frozen=True, kw_only=True)
class Selection:
    since: datetime | None = None
    until: datetime | None = None
    incident: str | None = None

    def __post_init__(self) -> None:
        if self.since and self.until and self.since >= self.until:
            raise BadInput("--since must be before --until, which is the first moment that is left out.")

    def refuse_unknown_incident(self, chains: Chains) -> None:
        """Raises BadInput for a mistyped id.

        An incident that retention removed is still known, since a checkpoint names it. Its export proves that
        it was removed properly.
        """
        if self.incident is None:
            return
        mention = f'"incident":{json.dumps(self.incident)}'
        is_stored = self.incident.isprintable() and chains.of_incident(self.incident)
        if not is_stored and not any(mention in str(each.content) for each in chains.checkpoints()):
            raise BadInput(f"The ledger has no incident {self.incident!r}. Check its id.")

    def chains_of(self, chains: Chains) -> Iterator[tuple[str, Iterable[ChainLink]]]:
        """Each selected chain, with its name.

        Memories are read last, so that they hold every belief that a decision cites, even while Warden
        writes.
        """
        memories: set[str] = set()
        for incident, links in self._selected(chains):
            if is_memory(incident):
                memories.add(incident)
            else:
                yield incident, _noting_memories(links, memories)
        for name in sorted(memories):
            if links := chains.of_incident(name):
                yield name, links

    def _selected(self, chains: Chains) -> Iterator[tuple[str, Iterable[ChainLink]]]:
        links = chains.links() if self.incident is None else chains.of_incident(self.incident)
        for incident, chain in groupby(links, attrgetter("incident")):
            if not (self.since or self.until):
                yield incident, chain
                continue
            whole = list(chain)
            if any(map(self._is_in_range, whole)):
                yield incident, whole

    def _is_in_range(self, link: ChainLink) -> bool:
        """A damaged entry counts as in range, so that an export never hides it."""
        if (entry := entry_of(link)) is None:
            return True
        try:
            time = datetime.fromisoformat(entry.time)
            return (not self.since or self.since <= time) and (not self.until or time < self.until)
        except (ValueError, TypeError):
            return True


def _noting_memories(links: Iterable[ChainLink], memories: set[str]) -> Iterator[ChainLink]:
    """Passes the entries through, and adds to `memories` each chain that a decision among them cites."""
    for link in links:
        if link.kind == "decision" and (entry := entry_of(link)):
            memory = entry.body.get("memory")
            if isinstance(memory, dict) and is_memory(name := memory.get("chain", "")) and name.isprintable():
                memories.add(name)
        yield link
