"""Facts that Warden learns too late, and the corrections that earlier incidents then need.

For example, a person marks an image as bad after Warden's fix has rolled a workload back to it. That is a
`LateFact`. Each incident that relied on the image gets a new incident with a `Correction`, and its own record
is never rewritten.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from warden.domain.changes import Delta
from warden.domain.objects import Ref
from warden.domain.pull_requests import PullRequest

# How an incident relied on the thing that turned out to be bad, the most serious first.
Leaning = Literal["brought_in", "decided", "dismissed", "mentioned"]


@dataclass(frozen=True, kw_only=True)
class LateFact:
    id: str
    about: Literal["image", "change", "belief"]
    subject: str  # an image, a commit, a pull request's URL, or a belief's id
    by: str
    reason: str
    time: datetime
    # Of a change:
    estates: tuple[str, ...] = ()  # those whose repository has it
    commit: str | None = None  # on the base branch, once it is merged
    branch: str | None = None  # of its pull request

    def __str__(self) -> str:
        what = f"{self.about} {self.subject[:10] if self.subject == self.commit else self.subject}"
        verb = f"revoked {what}" if self.about == "belief" else f"marked {what} as bad"
        why = f": {self.reason.rstrip('.')}" if self.reason else ""
        return f"{self.by} {verb} on {self.time:%d %b %H:%M} UTC{why}."


@dataclass(frozen=True, kw_only=True)
class Correction:
    """Makes an incident the correction of an earlier one, whose own record is left as it was."""

    fact: LateFact
    incident: str
    leaning: Leaning
    pull_request: PullRequest | None = None  # the earlier one
    commit: str | None = None  # Warden's own, on that pull request's branch
    updated_head: str | None = None  # a later head that makes the same change, after "Update branch"
    deltas: tuple[Delta, ...] = ()  # the part of its change that is bad
    affected: tuple[Ref, ...] = ()  # the workloads that its change reached, and their callers
    environments: tuple[str, ...] = ()  # the others that it changed
    after: tuple[str, ...] = ()  # corrections whose reverts must recover first
    disclosure: tuple[str, ...] = ()  # what is done, and what can't be taken back. Empty until it is told

    @property
    def is_merged(self) -> bool:
        return bool(self.pull_request and self.pull_request.state == "merged")

    @property
    def is_touched(self) -> bool:
        """Whether a person has changed what the earlier pull request does."""
        return bool(self.pull_request and self.pull_request.head != (self.updated_head or self.commit))

    @property
    def has_leaned(self) -> bool:
        """Whether the earlier change itself is in question, and not only what was said."""
        return self.leaning in ("brought_in", "decided")

    @property
    def is_to_revert(self) -> bool:
        return self.leaning == "brought_in" and self.is_merged and not self.is_touched
