"""What the rest of Warden may ask of a forge. There is deliberately no way to merge.

A step can be repeated after a crash, so every write here is safe to call twice.
"""

from typing import Protocol

from warden.domain.pull_requests import Proposal, PullRequest, RehearsalCheck

PERSONAL_TOKEN_PREFIXES = ("ghp_", "github_pat_", "gho_", "ghu_", "ghr_")
PERSONAL_TOKEN_REFUSAL = (
    "A GitHub personal token is refused, because it carries its owner's right to bypass branch rules: "
    "create a GitHub App, and set forge.app_id and forge.private_key"
)


class Forge(Protocol):
    """Every method has a deadline, and raises ForgeError with the cause and the remedy."""

    kind: str

    def propose(self, proposal: Proposal) -> PullRequest:
        """Open the pull request, or return the one that this branch already has, in whatever state.

        The reviewer is asked once. If that fails, a comment on the pull request says so.
        """

    def pull_request(self, number: int) -> PullRequest: ...

    def pull_request_from(self, branch: str, base_branch: str) -> PullRequest | None:
        """The one that `propose` would return without writing anything."""

    def is_only_updated(self, pull: PullRequest, commit: str) -> bool:
        """Whether its head makes the change of `commit` and no other, perhaps on a newer base."""

    def request_review(self, number: int, reviewer: str) -> None:
        """Asks the reviewer once, as `propose` does. It completes a proposal that was interrupted."""

    def parents_of(self, commit: str) -> tuple[str, ...]:
        """Empty if the forge doesn't have the commit."""

    def comment(self, number: int, text: str) -> None:
        """Post it, unless the bot has already posted this text there."""

    def close(self, number: int, note: str) -> PullRequest:
        """Comment on an open pull request and close it. Return it as it then is, which may be merged."""

    def rehearsal(self, commit: str) -> RehearsalCheck | None:
        """What CI last reported about the commit, or None if it has not started or is still running."""

    def git_authorization(self) -> str | None:
        """An Authorization header's value with which git can fetch the repository."""


def updated_head(forge: Forge, pull: PullRequest, commit: str | None) -> str | None:
    """The head, if it is no longer Warden's `commit` and yet makes the same change."""
    is_updated = commit and pull.head != commit and forge.is_only_updated(pull, commit)
    return pull.head if is_updated else None
