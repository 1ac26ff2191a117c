"""Reads and changes the memory of every service: remember, note, confirm and revoke.

Each change is one ledger entry. It is written only if the chain hasn't grown since it was read, and is worked
out again otherwise, so replicas need no lock.
"""

import re
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cache
from typing import Any

from cachetools import LRUCache

from warden.domain.beliefs import MOST_OF_CLAIM, Belief, Claim, Origin, Rank
from warden.domain.errors import BadInput, DamagedMemory, StorageError
from warden.ledger import actors
from warden.ledger.chain import EntryKind, Ledger, Overtaken
from warden.ledger.names import MEMORY_PREFIX
from warden.memory.admission import LONGEST_TEXT, objection, settlement
from warden.memory.history import (
    BeliefHistory,
    body_of,
    chain_of_belief,
    chain_of_service,
    with_entries,
)
from warden.redaction import redact_line

KNOWN_FOR = timedelta(days=7)
_MOST_ATTEMPTS = 30
_MOST_CACHED_BELIEFS = 20_000
_FIELD = re.compile(r"[A-Z]\w*/\S+ \S.*")


@dataclass(frozen=True, kw_only=True)
class Revocation:
    belief: str
    ids: tuple[str, ...]  # all that the belief has had
    by: str
    reason: str
    time: datetime


class Memory:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self._cache: LRUCache[str, BeliefHistory] = LRUCache(
            _MOST_CACHED_BELIEFS, lambda history: 1 + len(history.beliefs)
        )
        self._cache_lock = threading.Lock()

    def of_service(self, estate: str, workload: str) -> BeliefHistory:
        return self.read(chain_of_service(estate, workload))

    def of_belief(self, belief_id: str) -> BeliefHistory:
        history = self.read(chain_of_belief(belief_id))
        if belief_id not in history.beliefs:
            raise BadInput(f"There is no belief {belief_id}. `warden memory list --all` shows them.")
        return history

    def belief(self, belief_id: str) -> Belief:
        """As it is now, by any of its ids."""
        return self.of_belief(belief_id).current(belief_id)

    def chains(self) -> list[str]:
        """The name of each service's chain, most recently changed first."""
        heads = sorted(self.ledger.chains.heads(MEMORY_PREFIX), key=lambda head: head.time, reverse=True)
        return [head.incident for head in heads]

    def everything(self) -> tuple[list[Belief], list[DamagedMemory]]:
        """Newest first. One service's damaged memory doesn't hide the others'."""
        beliefs: list[Belief] = []
        damage = []
        for chain in self.chains():
            try:
                beliefs += self.read(chain).listed
            except DamagedMemory as error:
                damage.append(error)
        return sorted(beliefs, key=lambda each: each.seen, reverse=True), damage

    def revoked(self, limit: int) -> list[Revocation]:
        """Newest first, and one for each belief."""
        read = cache(self.read)
        found: dict[tuple[str, ...], Revocation] = {}
        for entry in reversed(self.ledger.newest(["revocation"], limit)):
            named, time = entry.body["belief"], datetime.fromisoformat(entry.time)
            try:
                ids = read(entry.incident).ids_of(named)
            except DamagedMemory:  # which mustn't hold up the other services' corrections
                ids = (named,)
            revocation = Revocation(
                belief=named, ids=ids, by=entry.actor, reason=entry.body["reason"], time=time
            )
            found.setdefault(ids, revocation)
        return list(reversed(found.values()))

    def remember(self, belief: Belief, *, actor: str, confirms: str | None = None) -> Belief:
        """Raises BadInput, with nothing written, if it claims too much. Saying it twice writes it once."""
        belief = replace(belief, text=redact_line(belief.text), about=tuple(map(redact_line, belief.about)))
        if refusal := objection(belief, actor):
            raise BadInput(refusal)

        def entry(history: BeliefHistory) -> Mapping[str, Any] | None:
            confirmed = _to_confirm(history, confirms).id if confirms else None
            if not confirmed and _already_stored(history, belief):
                return None
            replaces, overruled_by = settlement(belief, history.held)
            replaces += [each.id for each in history.held if each.id == confirmed]
            return body_of(belief) | {
                "replaces": replaces,
                "overruled_by": overruled_by,
                "confirms": confirmed,
            }

        chain = chain_of_service(belief.estate, belief.workload)
        history, written = self._write(chain, actor, "belief", entry)
        if not written and (same := _already_stored(history, belief)):
            return same
        return self.belief(history.id_at(history.position + 1))

    def note(
        self, estate: str, workload: str, text: str, fields: Sequence[str] = (), *, person: str, now: datetime
    ) -> Belief:
        """With `fields`, the person vouches that restoring them is the fix."""
        if not all(_FIELD.fullmatch(each) for each in fields):
            raise BadInput("Write a field as KIND/NAME FIELD, such as 'ConfigMap/settings CODEC'.")
        claim = Claim.FIXED if fields else Claim.NOTE
        belief = Belief(
            estate=estate,
            workload=workload,
            claim=claim,
            about=tuple(sorted(set(fields))),
            text=text,
            origin=Origin.OPERATOR,
            rank=Rank.CONFIRMED,
            ceiling=MOST_OF_CLAIM[claim],
            seen=now,
        )
        return self.remember(belief, actor=actors.person(person))

    def confirm(self, belief_id: str, *, person: str, now: datetime) -> Belief:
        """A person vouches for it. It gains an id, and its earlier ones still name it."""
        old = self.belief(belief_id)
        new = replace(
            old,
            origin=Origin.OPERATOR,
            rank=Rank.CONFIRMED,
            ceiling=MOST_OF_CLAIM[old.claim if old.about else Claim.NOTE],
            seen=now,
            until=now + KNOWN_FOR if old.claim is Claim.KNOWN and old.about else None,
        )
        return self.remember(new, actor=actors.person(person), confirms=belief_id)

    def revoke(self, belief_id: str, *, person: str, reason: str) -> Belief:
        if not 0 < len(reason := redact_line(reason)) <= LONGEST_TEXT:
            raise BadInput(f"Give a reason of 1 to {LONGEST_TEXT} characters.")

        def entry(history: BeliefHistory) -> Mapping[str, Any]:
            if (belief := history.current(belief_id)).standing == "revoked":
                raise BadInput(f"Belief {belief_id} is already revoked.")
            return {"belief": belief.id, "reason": reason}

        self._write(self.of_belief(belief_id).chain, actors.person(person), "revocation", entry)
        return self.belief(belief_id)

    def read(self, chain: str) -> BeliefHistory:
        """A chain grows with every incident, so only what is new is read."""
        with self._cache_lock:
            history = self._cache.get(chain, BeliefHistory(chain))
        chains = self.ledger.chains
        links = chains.of_incident(chain, history.position)
        if history.position and links and links[0].hash == history.hash:
            links = links[1:]  # the first is the last one that was read before
        elif history.position:  # the chain is no longer the cached one, as after a restore from a backup
            history, links = BeliefHistory(chain), chains.of_incident(chain)
        history = with_entries(history, links)
        with self._cache_lock, suppress(ValueError):  # too large to keep
            self._cache[chain] = history
        return history

    def _write(
        self,
        chain: str,
        actor: str,
        kind: EntryKind,
        entry: Callable[[BeliefHistory], Mapping[str, Any] | None],
    ) -> tuple[BeliefHistory, bool]:
        """Appends the body that `entry` makes, unless that is None.

        Returns the memory as it was before, and whether anything was written.
        """
        for _ in range(_MOST_ATTEMPTS):
            history = self.read(chain)
            with suppress(Overtaken):
                if (body := entry(history)) is not None:
                    self.ledger.append(chain, actor=actor, kind=kind, body=body, after=history.position)
                return history, body is not None
        raise StorageError(f"Others kept writing to {chain}. Try again.")


def _to_confirm(history: BeliefHistory, belief_id: str) -> Belief:
    belief = history.current(belief_id)
    if belief.standing == "revoked":
        raise BadInput(f"Belief {belief_id} was revoked. Add a new one.")
    if belief.rank is Rank.CONFIRMED and belief.standing == "held":
        raise BadInput(f"Belief {belief_id} is already confirmed.")
    return belief


def _already_stored(history: BeliefHistory, belief: Belief) -> Belief | None:
    """The stored belief that says the same, if there is one.

    Repeats are common: a step may run again after a crash, and a log says the same thing in every incident.
    """
    # Only a person may say again what was revoked or replaced.
    known = history.held if belief.origin is Origin.OPERATOR else history.beliefs.values()
    return next((each for each in known if _identity(each) == _identity(belief)), None)


def _identity(belief: Belief) -> tuple[object, ...]:
    if belief.origin in (Origin.TOOL, Origin.REVIEW):
        return belief.origin, belief.claim, belief.incident
    return belief.origin, belief.claim, belief.about, belief.text, belief.until
