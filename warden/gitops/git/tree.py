"""The files of one commit, with any trial edits laid over them in memory.

Renderers read only through a `Tree`, so an old commit or a candidate patch can be rendered without a
checkout. No path or symbolic link can lead outside the repository.
"""

import hashlib
import posixpath
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import NamedTuple

from warden.common.text import decode
from warden.domain.errors import Declined, OverLimit, RenderError
from warden.gitops.git.blobs import Listing
from warden.gitops.git.repository import Repository

_FOLDER, _LINK, _SUBMODULE = "40000", "120000", "160000"
_MAX_LINKS = 8


def joined(folder: str, path: str) -> str:
    """Joins and normalises a path, and refuses one that leaves the repository. The root is ""."""
    result = posixpath.normpath(f"{folder}/{path}" if folder else path)
    if path.startswith("/") or result == ".." or result.startswith("../"):
        raise Declined(f"{path} is outside the repository, where rendering reads nothing. Move it inside.")
    return "" if result == "." else result


def is_within(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(f"{folder}/")


def parent_of(path: str) -> str:
    return path.rpartition("/")[0]


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


class _Node(NamedTuple):
    path: str  # with links followed
    mode: str
    object_id: str


@dataclass(frozen=True)
class Tree:
    repository: Repository
    commit: str
    edits: Mapping[str, bytes] = field(default_factory=dict)
    added: Mapping[str, str] = field(default_factory=dict)  # the mode of each file that the commit lacks
    _nodes: dict[str, _Node | None] = field(default_factory=dict, repr=False, compare=False)

    def at(self, commit: str) -> "Tree":
        return Tree(self.repository, commit)

    def edited(self, edits: Mapping[str, bytes]) -> "Tree":
        return replace(self, edits={**self.edits, **edits})

    def with_file(self, path: str, mode: str, content: bytes) -> "Tree":
        return Tree(self.repository, self.commit, {**self.edits, path: content}, {**self.added, path: mode})

    def without_files(self, paths: Collection[str]) -> "Tree":
        """Takes back some of the files that were added."""
        edits = {path: content for path, content in self.edits.items() if path not in paths}
        added = {path: mode for path, mode in self.added.items() if path not in paths}
        return Tree(self.repository, self.commit, edits, added)

    def is_folder(self, path: str) -> bool:
        return self.mode(path) == _FOLDER

    def is_file(self, path: str) -> bool:
        return (self.mode(path) or "").startswith("100")

    def mode(self, path: str) -> str | None:
        node = self._find(path)
        return node.mode if node else None

    def real(self, path: str) -> str:
        """The path with its links followed."""
        node = self._find(path)
        return node.path if node else path

    def identity(self, path: str) -> str:
        """A hash of the file's content, for cache keys. It is git's object id unless the file was edited."""
        node = self._file(path)
        return (
            hashlib.sha256(self.edits[node.path]).hexdigest() if node.path in self.edits else node.object_id
        )

    def read(self, path: str) -> bytes:
        node = self._file(path)
        if node.path in self.edits:
            return self.edits[node.path]
        return self.repository.blobs.read(node.object_id, path)

    def searchable(self, path: str) -> str:
        """A file's text, for searching. An oversized file reads as empty here, and rendering reports it."""
        try:
            return decode(self.read(path))
        except OverLimit:
            return ""

    def children(self, folder: str) -> list[str]:
        node = self._find(folder)
        names = self._listing(node) if node else {}
        return [f"{folder}/{name}" if folder else name for name in names]

    def subfolders(self, folder: str) -> list[str]:
        """Links to folders are passed over, since they can loop."""
        real = self.real(folder)
        folders = filter(self.is_folder, self.children(folder))
        return [path for path in folders if self.real(path) == posixpath.join(real, name_of(path))]

    def walk(self, folder: str) -> Iterator[str]:
        pending = [folder]
        for each in pending:
            yield from filter(self.is_file, self.children(each))
            pending += self.subfolders(each)

    def glob(self, pattern: str) -> list[str]:
        """`*` stays within a name, and `**` stands for any number of folders."""
        paths = [""]
        for step in pattern.split("/"):
            if step == "**":
                for path in paths:
                    paths += self.subfolders(path)
            else:
                children = (path for folder in dict.fromkeys(paths) for path in self.children(folder))
                paths = [path for path in children if fnmatchcase(name_of(path), step)]
        return paths

    def _file(self, path: str) -> _Node:
        node = self._find(path)
        if node and node.mode.startswith("100"):
            return node
        if node and node.mode == _SUBMODULE:
            raise Declined(f"{path} is in a submodule. Give that repository as --repo.")
        raise RenderError(
            f"{path} is not a file in the repository at {self.commit[:7]}. Commit it, or correct the path."
        )

    def _find(self, path: str, links: int = 0) -> _Node | None:
        if path in self._nodes:
            return self._nodes[path]
        node: _Node | None = self._nodes.get(parent_of(path))
        steps = [name_of(path)] if node else path.split("/")
        node = node or _Node("", _FOLDER, f"{self.commit}^{{tree}}")
        for step in filter(None, steps):
            if node and node.mode != _SUBMODULE:
                node = self._child(node, step, links)
        if node or not links:
            self._nodes[path] = node
        return node

    def _listing(self, folder: _Node) -> Listing:
        """A folder's committed entries and added files. Where both have a name, the committed one wins."""
        if folder.mode != _FOLDER:
            return {}
        committed = self.repository.blobs.listing(folder.object_id) if folder.object_id else {}
        added: Listing = {}
        for path, mode in self.added.items():
            if path != folder.path and is_within(path, folder.path):
                name, is_deeper, _ = path[len(folder.path) :].lstrip("/").partition("/")
                added[name] = (_FOLDER if is_deeper else mode, "")
        return dict(sorted((added | committed).items())) if added else committed

    def _child(self, folder: _Node, name: str, links: int) -> _Node | None:
        entry = self._listing(folder).get(name)
        if entry is None:
            return None
        path = f"{folder.path}/{name}" if folder.path else name
        if entry[0] != _LINK:
            return _Node(path, *entry)
        target = self.repository.blobs.read(entry[1], path).decode(errors="surrogateescape")
        onward = posixpath.normpath(posixpath.join(folder.path, target))
        if links == _MAX_LINKS or onward.startswith("/"):
            return None
        return self._find("" if onward == "." else onward, links + 1)
