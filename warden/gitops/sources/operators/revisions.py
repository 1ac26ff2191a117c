"""An operator may deploy something other than the branch that Warden reads."""

from warden.gitops.git.tree import Tree

_DEFAULT_BRANCHES = ("", "HEAD", "main", "master")


def why_pinned(revision: object, tree: Tree) -> str | None:
    name = str(revision or "").removeprefix("refs/heads/")
    if name in _DEFAULT_BRANCHES or name == tree.repository.branch_if_any():
        return None
    return f"It deploys revision {name}, which a merge here wouldn't move. If that is a branch, use --branch."
