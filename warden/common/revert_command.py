"""The `git revert` command that an escalation offers, where no patch within the limits undoes a commit.

The command travels inside the escalation's reason, so the sentence and the pattern that finds it again are
kept together here.
"""

import re
from collections.abc import Sequence

_IN_A_REASON = re.compile(r"run `(git revert( -m 1)?( [0-9a-f]{7,64})+)`")


def revert_command(commits: Sequence[str], *, has_merge: bool) -> str:
    """The commits are given newest first. git takes `-m 1` for an ordinary commit too."""
    words = ["git", "revert", "-m 1"] if has_merge else ["git", "revert"]
    return " ".join([*words, *(commit[:12] for commit in commits)])


def revert_advice(command: str) -> str:
    """A sentence for an escalation's reason, without its full stop."""
    return f"To undo it by hand, run `{command}`"


def revert_command_in(reason: str | None) -> str | None:
    match = _IN_A_REASON.search(reason or "")
    return match[1] if match else None
