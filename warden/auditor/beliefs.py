"""Reads a belief, and checks that it claims no more than its origin allows.

For example, a belief that was read in a log may inform people, and may never suppress an alert.
"""

import hashlib
import re
from dataclasses import dataclass
from datetime import datetime

from warden.auditor.entries import Entry
from warden.auditor.fields import Fields
from warden.auditor.findings import Broken, Check

MEMORY = "memory-"
BELIEF_ID = re.compile("[0-9a-f]{16}-[1-9][0-9]{0,9}")

# Both run from least to most.
RANKS = ("read", "inferred", "verified", "confirmed")
INFLUENCES = ("inform", "suppress", "support")

_RANK_BY_ORIGIN = {
    "alert": "read",
    "log": "read",
    "agent": "inferred",
    "tool": "verified",
    "review": "confirmed",
    "operator": "confirmed",
}
_LEAST_RANK_TO = {"inform": "read", "suppress": "verified", "support": "confirmed"}
_MOST_BY_CLAIM = {"known": "suppress", "fixed": "support", "rejected": "inform", "note": "inform"}


@dataclass(frozen=True, kw_only=True)
class Belief:
    id: str
    claim: str
    about: frozenset[str]
    origin: str
    rank: str
    ceiling: str
    until: datetime | None

    @classmethod
    def read(cls, belief_id: str, body: Fields) -> "Belief":
        return cls(
            id=belief_id,
            claim=body.choice("claim", _MOST_BY_CLAIM),
            about=frozenset(body.texts("about")),
            origin=body.choice("origin", _RANK_BY_ORIGIN),
            rank=body.choice("rank", RANKS),
            ceiling=body.choice("ceiling", INFLUENCES),
            until=body.time("until") if body.has("until") else None,
        )

    def has_rank_to(self, influence: str) -> bool:
        return RANKS.index(self.rank) >= RANKS.index(_LEAST_RANK_TO[influence])

    def has_lapsed(self, time: datetime) -> bool:
        return self.until is not None and self.until <= time


def admitted(entry: Entry) -> Belief:
    """The belief in a `belief` entry. Raises Broken if it claims too much."""
    body = entry.body
    belief = Belief.read(f"{entry.incident.removeprefix(MEMORY)}-{entry.position}", body)
    service = f"{body.name('estate')} {body.name('workload')}"
    if entry.incident != MEMORY + hashlib.sha256(service.encode()).hexdigest()[:16]:
        raise Broken(Check.BELIEF, "it is in another service's memory")
    if excess := _excess(belief) or _false_origin(belief, entry):
        raise Broken(Check.BELIEF, excess)
    return belief


def is_above(influence: str, other: str) -> bool:
    return INFLUENCES.index(influence) > INFLUENCES.index(other)


def ids_in(body: Fields, key: str) -> list[str]:
    ids = body.texts(key)
    if not all(map(BELIEF_ID.fullmatch, ids)) or len(set(ids)) < len(ids):
        raise Broken(Check.FORMAT, f"`{key}` isn't a list of different beliefs' ids")
    return ids


def chain_of(belief_id: str) -> str:
    return MEMORY + belief_id.partition("-")[0]


def _excess(belief: Belief) -> str | None:
    if belief.rank != (due := _RANK_BY_ORIGIN[belief.origin]):
        return f"it is ranked {belief.rank}, though its origin, {belief.origin}, makes it {due}"
    if not belief.has_rank_to(belief.ceiling):
        return f"it claims to {belief.ceiling}, though it is only {belief.rank}"
    if is_above(belief.ceiling, _MOST_BY_CLAIM[belief.claim]):
        return f"it claims to {belief.ceiling}, which no `{belief.claim}` belief may"
    if belief.ceiling != "inform" and not belief.about:
        return f"it claims to {belief.ceiling}, and doesn't say what"
    if belief.ceiling == "suppress" and belief.until is None:
        return "it claims to suppress for ever"
    return None


def _false_origin(belief: Belief, entry: Entry) -> str | None:
    if (belief.origin == "operator") != entry.is_by_person:
        return "a person's belief, and no other, has the origin `operator`"
    if belief.origin in ("tool", "review") and entry.is_by_agent:
        return f"an agent wrote it, and gave it the origin `{belief.origin}`"
    if belief.origin == "review" and not all(map(entry.body.values.get, ("incident", "pull_request"))):
        return "it comes from a review, and doesn't name the incident and the pull request"
    return None
