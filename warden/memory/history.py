"""One service's memory, rebuilt by replaying its ledger chain from the start.

A belief's id is its chain's key and its entry's position, so finding one needs no index. When a person
confirms a belief, that is another entry with another id. The old id and the new one then name the same
belief.
"""

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from pydantic import TypeAdapter

from warden.domain.beliefs import Belief, Influence, Origin, Standing
from warden.domain.errors import BadInput, DamagedMemory
from warden.ledger.chain import Entry, entry_of
from warden.ledger.hashing import GENESIS, hash_of
from warden.ledger.names import MEMORY_PREFIX
from warden.memory.admission import objection
from warden.store.chains import ChainLink

_BELIEF = TypeAdapter(Belief)
_FILLED_IN = {"id", "by", "standing", "earlier_ids"}


def chain_of_service(estate: str, workload: str) -> str:
    return MEMORY_PREFIX + hashlib.sha256(f"{estate} {workload}".encode()).hexdigest()[:16]


def chain_of_belief(belief_id: str) -> str:
    if not (parts := re.fullmatch(r"([0-9a-f]{16})-[1-9][0-9]{0,9}", belief_id)):
        raise BadInput("That is not a belief's id. `warden memory list` shows them.")
    return MEMORY_PREFIX + parts[1]


def body_of(belief: Belief) -> dict[str, Any]:
    body: dict[str, Any] = _BELIEF.dump_python(belief, mode="json", exclude=_FILLED_IN)
    return body


@dataclass
class BeliefHistory:
    """Every belief that one service has had, with its standing now."""

    chain: str
    position: int = 0  # of the last entry that was read
    hash: str = GENESIS  # and its hash
    beliefs: dict[str, Belief] = field(default_factory=dict)  # as each entry said it, oldest first
    citers: dict[str, tuple[str, ...]] = field(default_factory=dict)  # incidents, by the id that they cited
    renamed: dict[str, str] = field(default_factory=dict)  # from each earlier id to the latest
    revocations: dict[str, Entry] = field(default_factory=dict)  # the first of each belief, by all its ids

    def current(self, belief_id: str) -> Belief:
        """The belief as it is now, by any of its ids."""
        return self.beliefs[self.renamed.get(belief_id, belief_id)]

    def ids_of(self, belief_id: str) -> tuple[str, ...]:
        belief = self.current(belief_id)
        return (*belief.earlier_ids, belief.id)

    def cited_by(self, belief_id: str) -> set[str]:
        return {incident for each in self.ids_of(belief_id) for incident in self.citers.get(each, ())}

    @property
    def listed(self) -> list[Belief]:
        """Each belief once, whatever its standing, newest first."""
        return [each for each in reversed(self.beliefs.values()) if each.id not in self.renamed]

    @property
    def held(self) -> list[Belief]:
        """Newest first."""
        return [each for each in reversed(self.beliefs.values()) if each.standing == "held"]

    def recall(self, influence: Influence, now: datetime) -> list[Belief]:
        return [each for each in self.held if each.may(influence, now)]

    def id_at(self, position: int) -> str:
        return f"{self.chain.removeprefix(MEMORY_PREFIX)}-{position}"


def with_entries(earlier: BeliefHistory, links: Sequence[ChainLink]) -> BeliefHistory:
    """Returns the memory with these further entries applied.

    Each entry is put through the admission rules again, since someone with access to the store could have
    written it directly.
    """
    if not links:
        return earlier
    chain, previous = earlier.chain, earlier.hash
    history = replace(
        earlier,
        beliefs=dict(earlier.beliefs),
        citers=dict(earlier.citers),
        renamed=dict(earlier.renamed),
        revocations=dict(earlier.revocations),
    )
    for position, link in enumerate(links, start=earlier.position + 1):
        entry = entry_of(link)
        try:
            if not entry or (entry.incident, entry.position, entry.previous) != (chain, position, previous):
                raise ValueError("it is out of place")
            if (previous := hash_of(link.content)) != link.hash:
                raise ValueError("it was edited")
            _apply(history, entry)
        except (ValueError, KeyError, TypeError) as error:
            raise DamagedMemory(
                f"Entry {position} of {chain} can't be trusted, so this service's memory isn't used. "
                "Run `warden ledger verify`."
            ) from error
        history.position, history.hash = position, previous
    return history


def _apply(history: BeliefHistory, entry: Entry) -> None:
    body = entry.body
    if entry.kind == "belief":
        belief = replace(
            _BELIEF.validate_python(body),
            id=history.id_at(entry.position),
            by=entry.actor,
            standing="overruled" if body["overruled_by"] else "held",
        )
        if refusal := objection(belief, entry.actor):
            raise ValueError(refusal)
        if confirmed := _confirmed_by(belief, body, history):
            ids = history.ids_of(confirmed.id)
            standing = "revoked" if confirmed.standing == "revoked" else belief.standing
            belief = replace(belief, earlier_ids=ids, standing=standing)
            history.renamed |= dict.fromkeys(ids, belief.id)
        _end(history, (*body["replaces"], *belief.earlier_ids), "replaced")
        history.beliefs[belief.id] = belief
    elif entry.kind == "revocation":
        _end(history, history.ids_of(body["belief"]), "revoked")
        for each in history.ids_of(body["belief"]):
            history.revocations.setdefault(each, entry)
    elif entry.kind == "citation":
        for each in body["beliefs"]:
            history.citers[each] = (*history.citers.get(each, ()), body["incident"])


def _end(history: BeliefHistory, ids: Iterable[str], standing: Standing) -> None:
    for each in ids:
        if history.beliefs[each].standing != "revoked":  # which is final
            history.beliefs[each] = replace(history.beliefs[each], standing=standing)


def _confirmed_by(belief: Belief, body: Mapping[str, Any], history: BeliefHistory) -> Belief | None:
    if belief.origin is not Origin.OPERATOR:
        return None
    if "confirms" in body:
        return history.current(body["confirms"]) if body["confirms"] else None
    # Release 0.1.0 wrote a confirmation as a copy, which named its original only if that was still held.
    for each in body["replaces"]:
        if history.beliefs[each].claim is belief.claim:
            return history.current(each)
    original = next((each for each in history.listed if _words(each) == _words(belief)), None)
    if original and original.standing == "revoked" and not belief.incident:
        return None  # a person added a revoked note again, which makes a new belief
    return original


def _words(belief: Belief) -> tuple[object, ...]:
    return belief.claim, {*belief.about}, belief.text, belief.incident
