"""How a proposal becomes a pull request, on every forge.

A step may be repeated after a crash, or by another replica. So this looks before it writes, never sends a
write twice, and opens a pull request only after reading its branch back. An adapter supplies the single
operations, and none of those can merge.

Nor can any of them rewrite a title, a body or a comment. GitHub has no conditional write, so an edit that a
person made just before would be lost. What Warden learns after it opens a pull request goes in a new comment.
"""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

from cachetools import LRUCache

from warden.domain.errors import BranchTaken, ForgeError
from warden.domain.pull_requests import Proposal, PullRequest, RehearsalCheck
from warden.forge.call_lock import CallLock
from warden.forge.checks import MAX_BODY_CHARACTERS, check_commit, check_proposal, check_reviewer, check_text
from warden.forge.statuses import Status, latest_rehearsal
from warden.forge.trees import FILE_MODES, Entry, ReadTree, differs_only_by, find_file, is_free
from warden.forge.updates import branch_points, is_reapplied

T = TypeVar("T")

_log = logging.getLogger(__name__)

_NOT_A_DRAFT = (
    "**This was meant to be a draft**, and the forge opened it as an ordinary pull request. "
    "Read the reason in its description before you merge it."
)


class Unanswered(ForgeError):
    """A timeout, a broken connection or a 5xx: the request may or may not have taken effect."""


class Conflict(ForgeError):
    """The forge refused a write, perhaps because another replica had just made it."""


@dataclass(frozen=True, kw_only=True)
class Commit:
    tree: str
    parents: tuple[str, ...]


class ProposingForge(ABC):
    def __init__(self, repository: str) -> None:
        self._repository = repository
        self._call_lock = CallLock()
        self._compared: LRUCache[tuple[object, ...], bool] = LRUCache(1000)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._repository!r})"

    def propose(self, proposal: Proposal) -> PullRequest:
        check_proposal(proposal)
        with self._call_lock.held():
            if proposal.reviewer:
                check_reviewer(proposal.reviewer, bot=self._bot)
            found = self._find_pull(proposal.branch, proposal.base_branch)
            pull = self._without_duplicates(proposal, found or self._offer(proposal))
            if proposal.reviewer and pull.state == "open":
                self._ask_once(pull.number, proposal.reviewer)
            return pull

    def pull_request(self, number: int) -> PullRequest:
        with self._call_lock.held():
            return self._existing_pull(number)

    def pull_request_from(self, branch: str, base_branch: str) -> PullRequest | None:
        with self._call_lock.held():
            return self._find_pull(branch, base_branch)

    def is_only_updated(self, pull: PullRequest, commit: str) -> bool:
        if pull.head in (None, commit):
            return pull.head == commit
        with self._call_lock.held():
            # Asked again at each change of state, in case the forge's list of commits lagged behind a push.
            key = (pull.number, pull.state, pull.head, commit)
            if key not in self._compared:
                self._compared[key] = self._makes_same_change(pull, commit)
            return self._compared[key]

    def request_review(self, number: int, reviewer: str) -> None:
        with self._call_lock.held():
            self._ask_once(number, reviewer)

    def parents_of(self, commit: str) -> tuple[str, ...]:
        check_commit("commit", commit)
        with self._call_lock.held():
            found = self._commit(commit)
            return found.parents if found else ()

    def comment(self, number: int, text: str) -> None:
        check_text("comment", text, MAX_BODY_CHARACTERS)
        with self._call_lock.held():
            self._existing_pull(number)  # issues share these numbers, and would take the comment
            self._comment_once(number, text)

    def close(self, number: int, note: str) -> PullRequest:
        check_text("note", note, MAX_BODY_CHARACTERS)
        with self._call_lock.held():
            pull = self._existing_pull(number)
            if pull.state != "open":
                return pull
            self._close_with(number, note)
            return self._existing_pull(number)

    def rehearsal(self, commit: str) -> RehearsalCheck | None:
        check_commit("rehearsed commit", commit)
        with self._call_lock.held():
            return latest_rehearsal(self._statuses(commit), bot=self._bot)

    def _offer(self, proposal: Proposal) -> PullRequest:
        """Makes the branch unless it exists, checks that it holds just this change, and opens the pull
        request.
        """
        read = cache(self._tree)
        base = self._base(proposal)
        entries = _files_to_write(read, base, proposal)
        head = self._proposed_head(proposal) or send_once(
            lambda: self._publish(proposal, base, entries),
            look_up=lambda: self._proposed_head(proposal),
        )
        commit = self._commit(head)
        if (
            commit is None
            or commit.parents != (proposal.base_commit,)
            or not differs_only_by(read, base.tree, commit.tree, proposal.files)
        ):
            raise BranchTaken(
                f"The branch {proposal.branch} in {self._repository} holds other work than this "
                "proposal, so it was left alone: open a pull request from it, or delete it"
            )
        pull = send_once(
            lambda: self._open(proposal, head),
            look_up=lambda: self._find_pull(proposal.branch, proposal.base_branch),
        )
        if proposal.is_draft and not pull.draft:
            self._comment_once(pull.number, _NOT_A_DRAFT)
        return pull

    def _makes_same_change(self, pull: PullRequest, commit: str) -> bool:
        if pull.head is None:
            return False
        own, head = self._commit(commit), self._commit(pull.head)
        parent = self._commit(own.parents[0]) if own and len(own.parents) == 1 else None
        if not (own and head and parent):
            return False
        read = cache(self._tree)
        bases = map(self._commit, branch_points(pull.head, self._commits_of(pull)))
        return any(
            base and is_reapplied(read, self._blob, (parent.tree, own.tree), base.tree, head.tree)
            for base in bases
        )

    def _ask_once(self, number: int, reviewer: str) -> None:
        try:
            ensure(
                lambda: self._request_review(number, reviewer),
                is_done=lambda: self._was_requested(number, reviewer),
            )
        except ForgeError as error:
            # The cause stays out of the comment: it names addresses, and would differ on each attempt.
            _log.warning("Could not request %s's review of pull request %d: %s", reviewer, number, error)
            self._comment_once(
                number,
                f"**Warden could not request a review from `{reviewer}`.** Ask them before you merge this, "
                "and check that they have access to this repository.",
            )

    def _close_with(self, number: int, note: str) -> None:
        # The note goes first: after a crash in between, the next attempt still finds work to do.
        self._comment_once(number, note)
        ensure(lambda: self._close(number), is_done=lambda: self._existing_pull(number).state != "open")

    def _comment_once(self, number: int, text: str) -> None:
        ensure(
            lambda: self._comment(number, text),
            is_done=lambda: text.strip() in map(str.strip, self._own_comments(number)),
        )

    def _existing_pull(self, number: int) -> PullRequest:
        pull = self._pull(number)
        if pull is None:
            raise ForgeError(
                f"Found no pull request {number} in {self._repository}: "
                "check forge.repository, and that Warden has access to it"
            )
        return pull

    def _base(self, proposal: Proposal) -> Commit:
        tip = self._head(proposal.base_branch)
        if tip is None:
            raise ForgeError(
                f"Found no branch {proposal.base_branch} in {self._repository}: "
                "check the branch's name and forge.repository, and that Warden has access to it"
            )
        base = self._commit(proposal.base_commit)
        # A commit from another branch would carry changes into the pull request that the gate never saw.
        if base is None or (tip != proposal.base_commit and not self._contains(tip, proposal.base_commit)):
            raise ForgeError(
                f"The commit {proposal.base_commit[:12]} is not on {proposal.base_branch} in "
                f"{self._repository}: investigate again from that branch as the forge has it"
            )
        return base

    def _proposed_head(self, proposal: Proposal) -> str | None:
        """The tip of the proposal's branch, or None if `_publish` has yet to make it."""
        return self._head(proposal.branch)

    def _without_duplicates(self, proposal: Proposal, pull: PullRequest) -> PullRequest:
        """The branch's one pull request, for a forge that can let a race open two."""
        return pull

    @property
    @abstractmethod
    def _bot(self) -> str:
        """The login that the forge knows this credential by."""

    @abstractmethod
    def _head(self, branch: str) -> str | None: ...

    @abstractmethod
    def _commit(self, sha: str) -> Commit | None: ...

    @abstractmethod
    def _contains(self, tip: str, ancestor: str) -> bool: ...

    @abstractmethod
    def _tree(self, sha: str) -> Mapping[str, Entry]: ...

    @abstractmethod
    def _blob(self, sha: str) -> bytes: ...

    @abstractmethod
    def _commits_of(self, pull: PullRequest) -> Mapping[str, Sequence[str]]:
        """Each commit that it brings, or brought, to its base branch, with that commit's parents."""

    @abstractmethod
    def _publish(self, proposal: Proposal, base: Commit, entries: Mapping[str, Entry]) -> str:
        """Create the branch with its one commit, and return that commit.

        `entries` are the files as the base has them. One that is to be created has no `sha`.
        """

    @abstractmethod
    def _find_pull(self, branch: str, base_branch: str) -> PullRequest | None: ...

    @abstractmethod
    def _open(self, proposal: Proposal, head: str) -> PullRequest: ...

    @abstractmethod
    def _pull(self, number: int) -> PullRequest | None: ...

    @abstractmethod
    def _comment(self, number: int, text: str) -> None: ...

    @abstractmethod
    def _own_comments(self, number: int) -> Iterable[str]: ...

    @abstractmethod
    def _close(self, number: int) -> None: ...

    @abstractmethod
    def _request_review(self, number: int, reviewer: str) -> None: ...

    @abstractmethod
    def _was_requested(self, number: int, reviewer: str) -> bool:
        """Ever, and not only now: someone who has reviewed, or was taken off, isn't asked again."""

    @abstractmethod
    def _statuses(self, commit: str) -> Iterable[Status]: ...


def send_once(create: Callable[[], T], *, look_up: Callable[[], T | None]) -> T:
    """Create something. If that ends in doubt, look for it instead of sending it again."""
    try:
        return create()
    except (Unanswered, Conflict):
        found = look_up()
        if found is None:
            raise
        return found


def ensure(write: Callable[[], None], *, is_done: Callable[[], bool]) -> None:
    """Write, unless it is done already. If that ends in doubt, look again instead of sending it again."""
    if is_done():
        return
    try:
        write()
    except (Unanswered, Conflict):
        if not is_done():
            raise


def _files_to_write(read: ReadTree, base: Commit, proposal: Proposal) -> dict[str, Entry]:
    entries = {}
    for path, content in proposal.files.items():
        if mode := proposal.new_files.get(path):
            if mode not in FILE_MODES or not is_free(read, base.tree, path):
                raise ForgeError(
                    f"{path!r} can't be created as a regular file at {proposal.base_commit[:12]}: "
                    "investigate again"
                )
            entries[path] = Entry(mode=mode, sha="")
            continue
        entry = find_file(read, base.tree, path)
        if entry is None:
            raise ForgeError(
                f"{path!r} is not a regular file at {proposal.base_commit[:12]}: "
                "propose changes only to files that exist"
            )
        if entry.holding(content) != entry:
            entries[path] = entry
    if not entries:
        raise ForgeError(f"The proposal changes nothing at {proposal.base_commit[:12]}: investigate again")
    return entries
