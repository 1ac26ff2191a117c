"""A repository's files as text, and the edits that cases make to them."""

import difflib
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from warden.domain.errors import LabError
from warden.lab.git import git
from warden.lab.template import Edit

Files = Mapping[str, str]

# In files, edits and commands, this stands for the namespace that the case runs in.
NAMESPACE = "@NAMESPACE@"
# A stack of real programs has its data tier in a second one.
DATA_NAMESPACE = f"{NAMESPACE}-data"


@dataclass(frozen=True)
class File:
    """Makes edits to one file. The text that an edit looks for must occur exactly once."""

    path: str

    def swap(self, old: str, new: str) -> Edit:
        return Edit(self.path, old, new)

    def after(self, anchor: str, lines: str) -> Edit:
        """Add lines below the one that ends with `anchor`."""
        return self.swap(f"{anchor}\n", f"{anchor}\n{lines}\n")

    def drop(self, lines: str, *, after: str) -> Edit:
        return undo(self.after(after, lines))

    def create(self, text: str) -> Edit:
        return self.swap("", text)

    def delete(self, text: str) -> Edit:
        """`text` is all that the file holds."""
        return self.swap(text, "")


def undo(edit: Edit) -> Edit:
    return Edit(edit.path, edit.new, edit.old)


def edited(files: Files, edits: Iterable[Edit], namespace: str) -> Files:
    result = dict(files)
    for edit in edits:
        old, new = (text.replace(NAMESPACE, namespace) for text in (edit.old, edit.new))
        text = result.get(edit.path, "")
        if text.count(old) != 1:
            raise LabError(f"{edit.path} holds {old!r} {text.count(old)} times: give text that occurs once")
        result[edit.path] = text.replace(old, new)
        if not result[edit.path]:
            del result[edit.path]
    return result


def read(folder: Path) -> Files:
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_text() for path in paths}


@contextmanager
def on_disk(files: Files) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="warden-bench-") as scratch:
        folder = Path(scratch) / "files"
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        yield folder


def as_diff(before: Files, after: Files) -> str:
    lines: list[str] = []
    for name in {**after, **before}:
        origin = f"a/{name}" if name in before else "/dev/null"
        target = f"b/{name}" if name in after else "/dev/null"
        old, new = (files.get(name, "").splitlines(keepends=True) for files in (before, after))
        lines += difflib.unified_diff(old, new, origin, target)
    return "".join(lines)


def patched(files: Files, diff: str) -> Files:
    with on_disk(files) as folder:
        patch = folder.with_name("patch")
        patch.write_text(diff)
        # Inside some other repository, git would skip these paths and report success.
        result = git(
            folder, "apply", str(patch), env={"GIT_CEILING_DIRECTORIES": str(folder.parent)}, check=False
        )
        if result.returncode:
            raise LabError(f"git apply refuses it ({' '.join(result.stderr.split())})")
        return read(folder)
