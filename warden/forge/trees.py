"""Looks up and compares git trees, through any forge's way of listing one folder.

Only the folders that differ are read, so the cost depends on the size of the patch and not of the repository.
"""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

FOLDER_MODE = "040000"
FILE_MODES = ("100644", "100755")


@dataclass(frozen=True, kw_only=True)
class Entry:
    mode: str
    sha: str  # empty for a file that is yet to be created

    def holding(self, content: bytes) -> "Entry":
        """This entry with new content, hashed as its repository hashes."""
        algorithm = "sha1" if len(self.sha) == 40 else "sha256"
        blob = b"blob %d\0%b" % (len(content), content)
        return replace(self, sha=hashlib.new(algorithm, blob, usedforsecurity=False).hexdigest())


ReadTree = Callable[[str], Mapping[str, Entry]]


def find_file(read: ReadTree, tree: str, path: str) -> Entry | None:
    """The regular file at this path: never a folder, a symlink or a submodule."""
    name, slash, rest = path.partition("/")
    entry = read(tree).get(name)
    if entry is None:
        return None
    if slash:
        return find_file(read, entry.sha, rest) if entry.mode == FOLDER_MODE else None
    return entry if entry.mode in FILE_MODES else None


def is_free(read: ReadTree, tree: str, path: str) -> bool:
    """Whether a file can be created at this path without replacing anything."""
    if {"", ".", "..", ".git"} & set(path.lower().split("/")):
        return False
    name, slash, rest = path.partition("/")
    entry = read(tree).get(name)
    return entry is None or (bool(slash) and entry.mode == FOLDER_MODE and is_free(read, entry.sha, rest))


def changed_paths(read: ReadTree, before: str | None, after: str | None) -> Iterator[str]:
    """The paths of the files that differ. `before` or `after` is None where that side has no such folder."""
    old, new = read(before) if before else {}, read(after) if after else {}
    for name in sorted(old.keys() | new.keys()):
        sides = (old.get(name), new.get(name))
        if sides[0] == sides[1]:
            continue
        if any(entry and entry.mode != FOLDER_MODE for entry in sides):
            yield name
        folders = (entry.sha if entry and entry.mode == FOLDER_MODE else None for entry in sides)
        yield from (f"{name}/{path}" for path in changed_paths(read, *folders))


def differs_only_by(read: ReadTree, before: str | None, after: str, files: Mapping[str, bytes]) -> bool:
    """Whether `after` is `before` with these contents, and every other byte and mode the same.

    `before` is None for a folder that is new. A new file may have either mode, since Gitea can't set one.
    """
    old, new = read(before) if before else {}, read(after)
    if new.keys() != old.keys() | {path.partition("/")[0] for path in files}:
        return False
    for name, entry in new.items():
        folder, was = f"{name}/", old.get(name)
        inside = {path.removeprefix(folder): files[path] for path in files if path.startswith(folder)}
        if inside:
            earlier = was.sha if was else None
            same = entry.mode == FOLDER_MODE and differs_only_by(read, earlier, entry.sha, inside)
        elif name in files:
            same = entry.mode in FILE_MODES and entry == (was or entry).holding(files[name])
        else:
            same = entry == was
        if not same:
            return False
    return True
