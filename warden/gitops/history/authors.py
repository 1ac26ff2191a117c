"""Finds the commit that wrote a change, which isn't always the one that put it into effect.

A merge deploys what a commit on its branch wrote. And a commit that doesn't render takes effect only with the
later one that repairs the build.
"""

import re
from collections.abc import Callable, Iterable, Sequence

from warden.domain.changes import Commit, Delta, text_of
from warden.gitops.git.repository import Repository, Revision
from warden.gitops.git.tree import Tree

_MAX_BRANCH_COMMITS = 40
_MAX_NESTED_MERGES = 3


def author_on_branch(
    revision: Revision, holds_at: Callable[[str], bool | None], repository: Repository, paths: Sequence[str]
) -> Commit:
    """For a merge, the commit on the merged branch that introduced a change. Otherwise the commit itself.

    `holds_at` says whether a commit has the change, or gives None if that commit doesn't render.
    """
    for _ in range(_MAX_NESTED_MERGES):
        found = None
        for tip in revision.parents[1:]:
            for candidate in repository.between(revision.parents[0], tip, paths, _MAX_BRANCH_COMMITS):
                holds = holds_at(candidate.commit.sha)
                if holds is False:
                    break
                found = candidate if holds else found
        if found is None:
            break  # the merge itself made it
        revision = found
    return revision.commit


def author_among(revisions: Sequence[Revision], delta: Delta, head: Tree, files: Iterable[str]) -> Revision:
    """Picks the author of a change among commits that could only be rendered together.

    It is the newest commit that added the new value's words to the files, or else removed the old value's.
    """
    if len(revisions) == 1:
        return revisions[0]
    old, new = (set(re.findall(r"\w+", text_of(side))) for side in (delta.old, delta.new))
    added_words = new - old
    words = added_words or old - new

    def count(commit: str) -> int:
        tree = head.at(commit)
        texts = (tree.searchable(path) for path in files if tree.is_file(path))
        return sum(word in words for text in texts for word in re.findall(r"\w+", text))

    for revision in revisions:
        after, before = count(revision.commit.sha), count(revision.parents[0])
        made_the_change = after > before if added_words else after < before
        if made_the_change:
            return revision
    return revisions[0]
