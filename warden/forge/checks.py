"""Validates a proposal's branch, commit, reviewer and texts.

This happens before any request, so that a bad proposal can't leave a branch behind with no pull request.
"""

import re

from warden.domain.errors import ForgeError
from warden.domain.pull_requests import BRANCH_PREFIX, Proposal

# The stricter of GitHub's and Gitea's limits, so that a proposal fits every forge or none.
MAX_TITLE_CHARACTERS = 255
MAX_BODY_CHARACTERS = 65_536

_COMMIT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_REVIEWER = re.compile(r"\w[\w.-]{0,99}(/\w[\w.-]{0,99}|\[bot\])?", re.ASCII | re.IGNORECASE)
# The rules of git-check-ref-format. They also keep a name from climbing out of a URL's path.
_NOT_IN_A_BRANCH = re.compile(r"[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|(^|/)\.|\.lock(/|$)|^[/-]|[/.]$|^$")


def is_branch_name(name: str) -> bool:
    return not _NOT_IN_A_BRANCH.search(name)


def is_commit_id(text: str) -> bool:
    return bool(_COMMIT_ID.fullmatch(text))


def check_proposal(proposal: Proposal) -> None:
    branch = proposal.branch
    if not branch.startswith(BRANCH_PREFIX):
        raise ForgeError(f"Warden won't write to {branch!r}: use a branch that starts with {BRANCH_PREFIX}")
    if branch == proposal.base_branch:
        raise ForgeError(f"Warden won't write to the base branch {branch!r}: use another branch")
    for name in (branch, proposal.base_branch):
        if not is_branch_name(name):
            raise ForgeError(f"{name!r} is not a valid branch name: see `git help check-ref-format`")
    check_commit("base commit", proposal.base_commit)
    if proposal.reviewer is not None and not _REVIEWER.fullmatch(proposal.reviewer):
        raise ForgeError(f"{proposal.reviewer!r} is not a reviewer: write a login, or ORGANISATION/TEAM")
    check_text("title", proposal.title, MAX_TITLE_CHARACTERS)
    check_text("body", proposal.body, MAX_BODY_CHARACTERS)
    check_text("commit message", proposal.commit_message, MAX_BODY_CHARACTERS)


def check_reviewer(reviewer: str, *, bot: str) -> None:
    if reviewer.casefold().removesuffix("[bot]") == bot.casefold().removesuffix("[bot]"):
        raise ForgeError(f"The reviewer {reviewer} is Warden's own account: name a person or a team")


def check_commit(what: str, commit: str) -> None:
    if not is_commit_id(commit):
        raise ForgeError(f"The {what} {commit!r} is not a commit id: give it in full")


def check_text(what: str, text: str, limit: int) -> None:
    if not text.strip():
        raise ForgeError(f"The {what} is empty: give it some text")
    if len(text) > limit:
        raise ForgeError(f"The {what} has {len(text):,} characters: shorten it to {limit:,}")
