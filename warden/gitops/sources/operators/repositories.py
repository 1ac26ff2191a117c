"""Decides whether the repository and revision that a declaration names are the ones that Warden reads.

Its address often differs from Warden's: SSH for HTTPS, a mirror, a name from before a move. A checkout may
have no remote at all. So where no address matches, the one whose declared paths exist here is taken.
"""

import re
import threading
from collections import Counter
from collections.abc import Iterator

from cachetools import LRUCache, cached

from warden.gitops.git.tree import Tree

_FIELD = re.compile(r"""(?m)^([ -]*)(repoURL|path|chart): *["']?([^\s"']+)""")
_LOOPBACK = re.compile(r"[/@](localhost|127\.\d+\.\d+\.\d+|\[::1\])[:/]")
_ENOUGH_PATHS = 2  # one folder of the same name may be chance
_DEFAULT_BRANCHES = ("", "HEAD", "main", "master")


def is_this_repository(url: object, tree: Tree) -> bool:
    name, remotes = _name(url), _remotes(tree)
    if name in remotes or "/" not in name or re.search(r"\$\{|\{\{", name):
        return True
    if name not in (scores := _scores(tree)):  # a template or a patch sets it
        return not remotes or _is_copy(name, remotes)
    if not remotes.isdisjoint(scores):
        return False
    is_best = scores[name] == max(scores.values())
    return is_best and (not remotes or _is_copy(name, remotes) or scores[name] >= _ENOUGH_PATHS)


def why_pinned(revision: object, tree: Tree) -> str | None:
    """The reason to decline if the operator deploys a tag, a commit or another branch. Otherwise None."""
    name = str(revision or "").removeprefix("refs/heads/")
    if name in _DEFAULT_BRANCHES or name == tree.repository.branch_if_any():
        return None
    return f"It deploys revision {name}, which a merge here wouldn't move. If that is a branch, use --branch."


def _name(url: object) -> str:
    """The owner and the name, which stay the same over SSH and HTTPS."""
    steps = re.split(r"[/:]", str(url or "").lower().rstrip("/").removesuffix(".git"))
    return "/".join(steps[-2:])


def _remotes(tree: Tree) -> set[str]:
    """The names of this repository's remotes. Local ones are skipped, since a copy may be called anything."""
    urls = tree.repository.addresses()
    return {_name(url) for url in urls if not (url.startswith("file:") or _LOOPBACK.search(url))}


def _is_copy(name: str, remotes: set[str]) -> bool:
    return any(name.partition("/")[2] == remote.partition("/")[2] for remote in remotes)


@cached(LRUCache(1000), key=lambda tree: tree.commit, lock=threading.Lock())
def _scores(tree: Tree) -> Counter[str]:
    """For each address, how many of its paths are here, less how many are not."""
    committed = tree.at(tree.commit)
    files = tree.repository.grep(tree.commit, "repoURL")
    scores: Counter[str] = Counter()
    for name, path in {pair for file in files for pair in _declared(committed.searchable(file))}:
        is_telling = path not in ("", ".") and "{" not in path and "*" not in path
        scores[name] += (1 if committed.mode(path) else -1) if is_telling else 0
    return scores


def _declared(text: str) -> Iterator[tuple[str, str]]:
    """By indentation alone, since the file may be a template. A source with a `chart` is not in git."""
    sources: list[dict[str, str]] = []
    depth = -1
    for margin, key, value in _FIELD.findall(text):
        if len(margin) != depth or "-" in margin or key in sources[-1]:
            sources.append({})
        sources[-1][key], depth = value, len(margin)
    for source in sources:
        if "repoURL" in source and "chart" not in source:
            yield _name(source["repoURL"]), source.get("path", "").removeprefix("./").strip("/")
