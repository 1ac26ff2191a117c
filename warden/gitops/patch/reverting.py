"""Builds the `git revert` command for a fix's culprits, which a person can run instead of merging a patch."""

from collections.abc import Sequence

from warden.common.revert_command import revert_command
from warden.gitops.git.tree import Tree

_MAX_DISTANCE = 5000


def command_to_revert(culprits: Sequence[str], head: Tree) -> str | None:
    repository = head.repository

    def distance(commit: str) -> int:
        return len(repository.between(commit, head.commit, (), _MAX_DISTANCE))

    commits = list(dict.fromkeys(culprits))
    if len(commits) > 1:
        commits.sort(key=distance)  # an older commit's revert would conflict with the newer ones
    has_merge = any(len(repository.parents(commit)) > 1 for commit in commits)
    return revert_command(commits, has_merge=has_merge) if commits else None
