"""A pull request, as Warden proposes it and as a forge reports it, in a form that is the same for every
forge.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

BRANCH_PREFIX = "warden/"
# The commit status in which the repository's CI reports a rehearsal. Its description starts with the verdict.
REHEARSAL_CHECK = "warden/rehearsal"
# Trailers of a fix's commit, which tell that rehearsal what to reproduce.
WORKLOAD_TRAILER = "Warden-Workload"
SYMPTOM_TRAILER = "Warden-Symptom"

RehearsalVerdict = Literal["healed", "not_healed", "inconclusive"]


@dataclass(frozen=True, kw_only=True)
class Proposal:
    """One commit on a new branch, and the pull request that offers it."""

    branch: str  # stable for one cause, so that proposing twice opens one pull request
    base_branch: str
    base_commit: str
    title: str
    body: str
    commit_message: str
    files: Mapping[str, bytes] = field(repr=False)  # the whole new content of each file
    new_files: Mapping[str, str] = field(default_factory=dict)  # those that it creates, with their modes
    is_draft: bool = False
    reviewer: str | None = None  # a login, or ORGANISATION/TEAM


@dataclass(frozen=True, kw_only=True)
class PullRequest:
    number: int
    url: str
    branch: str
    state: Literal["open", "merged", "closed"]
    merged_by: str | None = None
    merge_commit: str | None = None
    head: str | None = None  # the branch's last commit
    draft: bool = False


@dataclass(frozen=True, kw_only=True)
class RehearsalCheck:
    """What the repository's CI reported about one commit."""

    verdict: RehearsalVerdict
    summary: str
    url: str | None = None
