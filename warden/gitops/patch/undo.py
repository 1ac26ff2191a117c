"""Proves that a patch can be taken back.

Real `git apply` runs the inverse diff, exactly as it will be recorded, on the patched files in a temporary
folder. The result is rendered, and its digest is recorded beside the original's for the gate to compare.
"""

import hashlib
import json
import os
import subprocess
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from warden.comparison.text_diffs import applicable_diff, drops_secret, readable_diff
from warden.domain.env_order import envs_of
from warden.domain.errors import RenderError
from warden.domain.objects import Object, Ref
from warden.domain.patches import Patch, Undo
from warden.gitops.git.tree import Tree
from warden.gitops.sources.environments import Environment

_SECONDS = 20


def undo_of(patch: Patch, head: Tree, environments: Sequence[Environment]) -> Undo:
    inverse = replace(patch, files=tuple(file.inverse() for file in patch.files))
    diff = "" if patch.changes_secrets or any(map(drops_secret, patch.files)) else applicable_diff(inverse)
    return Undo(
        diff=diff,
        readable_diff=readable_diff(inverse),
        original_digest=_digest(environments, head),
        undone_digest=digest_after(diff, patch, head, environments),
    )


def digest_after(diff: str, patch: Patch, head: Tree, environments: Sequence[Environment]) -> str | None:
    """The digest of the renders after applying the patch and then this diff. None if that fails."""
    try:
        files = _applied(diff, patch)
        if files.keys() != {file.path for file in patch.files if file.status != "added"}:
            return None  # it left a file that the patch added, or deleted another
        # Renders are cached by content, so a file that is as it was costs nothing.
        tree = head.edited({path: content for path, content in files.items() if content != head.read(path)})
        is_hiding = any(each.render(tree).masked != each.render(head).masked for each in environments)
        return None if is_hiding else _digest(environments, tree)
    except (RenderError, OSError, subprocess.SubprocessError):
        return None


def _applied(diff: str, patch: Patch) -> dict[str, bytes]:
    with TemporaryDirectory(prefix="warden-undo-") as scratch:
        folder = Path(scratch).resolve()
        for file in patch.files:
            if {"", "..", ".git"} & set(file.path.lower().split("/")):
                raise RenderError(f"{file.path} is no path that git would check out. Rename it.")
            (folder / file.path).parent.mkdir(parents=True, exist_ok=True)
            (folder / file.path).write_bytes(file.after)
        if len(patch.base_commit) == 64:  # a binary delta names its files by the repository's kind of hash
            _git(folder, "init", "--object-format=sha256")
        _git(folder, "apply", "--whitespace=nowarn", text=diff)
        left = (file.path for file in patch.files if (folder / file.path).exists())
        return {path: (folder / path).read_bytes() for path in left}


def _git(folder: Path, *arguments: str, text: str = "") -> None:
    """Runs git without the user's configuration, and without finding any repository above the folder."""
    environment = {
        "PATH": os.environ.get("PATH", os.defpath),
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_CEILING_DIRECTORIES": str(folder.parent),
    }
    subprocess.run(
        ["git", *arguments],
        cwd=folder,
        env=environment,
        input=text.encode(errors="surrogateescape"),
        capture_output=True,
        timeout=_SECONDS,
        check=True,
    )


def _digest(environments: Sequence[Environment], tree: Tree) -> str:
    """Hashes the redacted objects. A hash of the real ones could give a weak secret away."""
    renders = [
        {str(ref): (obj, _variable_order(ref, obj)) for ref, obj in each.render(tree).objects.items()}
        for each in environments
    ]
    return hashlib.sha256(json.dumps(renders, sort_keys=True, default=str).encode()).hexdigest()


def _variable_order(ref: Ref, obj: Object) -> list[list[str]]:
    """The order of each container's environment variables, which the digest's sorted keys would lose."""
    return [list(env) for env in envs_of(ref.kind, obj).values()]
