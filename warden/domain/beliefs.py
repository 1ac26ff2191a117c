"""What Warden remembers about a service, and how far each memory may be trusted.

A belief's origin gives it a rank, and the rank caps its influence. Something read in a log can only be shown
to people, while a person's merge can support a later fix. So text that is planted in a log can't steer a
later incident.
"""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Literal


class Claim(StrEnum):
    KNOWN = "known"  # this failure has been reported. It is about one fingerprint
    FIXED = "fixed"  # changing these fields is the right fix
    REJECTED = "rejected"  # changing these fields is not
    NOTE = "note"


class Origin(StrEnum):
    ALERT = "alert"
    LOG = "log"
    AGENT = "agent"
    TOOL = "tool"
    REVIEW = "review"  # a person merged or closed a pull request
    OPERATOR = "operator"


class Rank(StrEnum):
    """Lowest first."""

    READ = "read"
    INFERRED = "inferred"
    VERIFIED = "verified"
    CONFIRMED = "confirmed"

    def outranks(self, other: "Rank") -> bool:
        return list(Rank).index(self) > list(Rank).index(other)


class Influence(StrEnum):
    """Least first."""

    INFORM = "inform"
    SUPPRESS = "suppress"  # a duplicate
    SUPPORT = "support"  # a fix

    def exceeds(self, other: "Influence") -> bool:
        return list(Influence).index(self) > list(Influence).index(other)


RANK_OF = {
    Origin.ALERT: Rank.READ,
    Origin.LOG: Rank.READ,
    Origin.AGENT: Rank.INFERRED,
    Origin.TOOL: Rank.VERIFIED,
    Origin.REVIEW: Rank.CONFIRMED,
    Origin.OPERATOR: Rank.CONFIRMED,
}
MOST_OF_RANK = {
    Rank.READ: Influence.INFORM,
    Rank.INFERRED: Influence.INFORM,
    Rank.VERIFIED: Influence.SUPPRESS,
    Rank.CONFIRMED: Influence.SUPPORT,
}
MOST_OF_CLAIM = {
    Claim.KNOWN: Influence.SUPPRESS,
    Claim.FIXED: Influence.SUPPORT,
    Claim.REJECTED: Influence.INFORM,
    Claim.NOTE: Influence.INFORM,
}

Standing = Literal["held", "replaced", "overruled", "revoked"]


@dataclass(frozen=True, kw_only=True)
class Belief:
    estate: str
    workload: str
    claim: Claim
    about: tuple[str, ...] = ()
    text: str
    origin: Origin
    rank: Rank
    ceiling: Influence
    seen: datetime
    until: datetime | None = None  # after this it only informs
    incident: str | None = None
    pull_request: int | None = None
    # The failure that it was learned from. An operator's note has neither, nor has an older release's belief.
    symptoms: tuple[str, ...] = ()  # their kinds
    signatures: tuple[str, ...] = ()  # digests of the patterns of its errors
    # Memory fills these in.
    id: str = ""
    by: str = ""
    standing: Standing = "held"
    earlier_ids: tuple[str, ...] = ()  # what it was called before a person confirmed it

    def may(self, influence: Influence, now: datetime) -> bool:
        """Whether it may have this much influence now. This is the one check that every use goes through."""
        has_lapsed = self.until is not None and self.until <= now
        caps = (MOST_OF_RANK[self.rank], Influence.INFORM if has_lapsed else self.ceiling)
        return not any(influence.exceeds(cap) for cap in caps)

    def reach(self, now: datetime) -> Influence:
        """The most influence that it may have now."""
        return next(each for each in reversed(Influence) if self.may(each, now))

    @property
    def headline(self) -> str:
        """When and how it was learned. This has none of the belief's text, so it is safe to show anywhere."""
        day = f"{self.seen.day} {self.seen:%b}"
        if self.origin is Origin.REVIEW:
            verb = "fixed by" if self.claim is Claim.FIXED else "when a person rejected"
            return f"seen on {day}, {verb} #{self.pull_request}"
        return {
            Origin.TOOL: f"failed on {day}",
            Origin.OPERATOR: f"an operator noted on {day}",
            Origin.AGENT: f"unconfirmed, from a model on {day}",
            Origin.ALERT: f"unconfirmed, from an alert on {day}",
            Origin.LOG: f"unconfirmed, from a log on {day}",
        }[self.origin]
