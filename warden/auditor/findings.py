"""The result of an audit: its faults, and what it couldn't check.

Faults are all counted, but only the first few are kept, so that a hostile file can't fill memory with them.
"""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum

LISTED = 20
_QUOTED = 100


class Check(StrEnum):
    FORMAT = "format"
    HASH = "hash"
    CHAIN = "chain"
    PARENT = "parent"
    ACTOR = "actor"
    SIGNATURE = "signature"
    CHECKPOINT = "checkpoint"
    COVERAGE = "coverage"
    TRAILER = "trailer"
    RULES = "rules"
    VERDICT = "verdict"
    BOUNDARY = "boundary"
    MANIFEST = "manifest"
    RULING = "ruling"
    UNDO = "undo"
    LIMITS = "limits"
    EFFECT = "effect"
    RECEIPT = "receipt"
    BELIEF = "belief"
    SETTLEMENT = "settlement"
    CITATION = "citation"
    RANK = "rank"
    STANDING = "standing"
    DECISION = "decision"


class Broken(Exception):
    """Raised by a check. Whoever knows the place turns it into a Fault."""

    def __init__(self, check: Check, reason: str) -> None:
        super().__init__(reason)
        self.check, self.reason = check, reason


@dataclass(frozen=True, kw_only=True)
class Fault:
    check: Check
    reason: str
    line: int | None = None
    incident: str | None = None
    position: int | None = None


@dataclass(frozen=True, kw_only=True)
class Unsettled:
    """A write that was allowed, with no entry to say whether it opened a pull request."""

    incident: str
    position: int  # of the `allow`
    branch: str | None  # where to look on the forge, if its plan says


@dataclass(frozen=True, kw_only=True)
class Replay:
    incident: str
    entry: int
    question: str
    was: str | None
    would_be: str | None
    would_change: bool


@dataclass
class Rewind:
    belief: str
    decisions: list[Replay] = field(default_factory=list)
    gone: list[str] = field(default_factory=list)  # incidents that cited it, and have no entries now
    left_out: list[str] = field(default_factory=list)  # those that a partial export doesn't hold


@dataclass
class AuditResult:
    faults: list[Fault] = field(default_factory=list)
    fault_count: int = 0
    unsettled: list[Unsettled] = field(default_factory=list)
    unsettled_count: int = 0
    is_finished: bool = False
    entries: int = 0
    chains: int = 0
    latest_checkpoint: str | None = None
    signers: set[str] = field(default_factory=set)
    caveats: list[str] = field(default_factory=list)
    gaps: Counter[str] = field(default_factory=Counter)  # what went unchecked, and how often
    unknown_kinds: set[str] = field(default_factory=set)
    rewind: Rewind | None = None

    @property
    def is_sound(self) -> bool:
        return self.is_finished and not self.fault_count

    def add(self, fault: Fault) -> None:
        self.fault_count += 1
        if len(self.faults) < LISTED:
            self.faults.append(fault)

    def add_unsettled(self, write: Unsettled) -> None:
        self.unsettled_count += 1
        if len(self.unsettled) < LISTED:
            self.unsettled.append(write)


def remember(names: set[str], name: str) -> None:
    if len(names) < LISTED:
        names.add(cut(name))


def cut(text: str) -> str:
    return text if len(text) <= _QUOTED else f"{text[:_QUOTED]}..."
