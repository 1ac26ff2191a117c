"""Tells a branch that was only brought up to date from one that a person changed.

"Update branch" merges the base into a pull request, or rebases it, and either gives it a new head. Who made
that head proves nothing, so the contents decide: the head must hold exactly what git would get by applying
Warden's commit to the newer base. Where that can't be shown, as after a conflict, it counts as changed.
"""

import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from warden.domain.errors import ForgeError, MissingProgram
from warden.forge.call_lock import REQUEST_SECONDS
from warden.forge.trees import ReadTree, changed_paths, differs_only_by, find_file


def branch_points(head: str, parents: Mapping[str, Sequence[str]]) -> list[str]:
    """The base's newest commits that the head builds on. `parents` has the pull request's own commits."""
    commit = head
    while parents.get(commit):
        if outside := [parent for parent in parents[commit] if parent not in parents]:
            return outside
        commit = parents[commit][0]
    return []


def is_reapplied(
    read: ReadTree, read_blob: Callable[[str], bytes], change: tuple[str, str], onto: str, result: str
) -> bool:
    """Whether the tree `result` is the tree `onto` with the change between the two trees of `change`."""
    files = {}
    for path in changed_paths(read, *change):
        old, ours, theirs = (find_file(read, tree, path) for tree in (*change, onto))
        if ours and theirs in (old, ours):
            merged: bytes | None = read_blob(ours.sha)
        elif old and ours and theirs:
            merged = _merged(read_blob(ours.sha), read_blob(old.sha), read_blob(theirs.sha))
        else:
            merged = None
        if merged is None:
            return False
        files[path] = merged
    return differs_only_by(read, onto, result, files)


def _merged(ours: bytes, old: bytes, theirs: bytes) -> bytes | None:
    """None where the two edits conflict, or the file is binary."""
    sides = {"ours": ours, "old": old, "theirs": theirs}
    try:
        with tempfile.TemporaryDirectory(prefix="warden-merge-") as folder:
            for name, content in sides.items():
                Path(folder, name).write_bytes(content)
            command = ["git", "merge-file", "--stdout", *sides]
            done = subprocess.run(command, cwd=folder, capture_output=True, timeout=REQUEST_SECONDS)
    except FileNotFoundError:
        raise MissingProgram("git is not on the PATH: install it") from None
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ForgeError(f"git merge-file failed ({error}): check the temporary folder") from None
    return done.stdout if done.returncode == 0 else None
