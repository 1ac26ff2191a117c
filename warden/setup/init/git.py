"""The few git commands that concern a person's checkout, and not its commits."""

import os
from pathlib import Path

from warden.domain.errors import RepositoryError
from warden.gitops.git.repository import git_environment, run_git
from warden.redaction import redact_text

_SECONDS = 60


def git(folder: Path, *arguments: str, accept: tuple[int, ...] = ()) -> str:
    """An exit status in `accept` means that there is no answer."""
    done = run_git(
        ["-C", str(folder), "-c", "core.fsmonitor=false", *arguments],
        git_environment(remote=True),  # a partial clone's `status`, or a person's hook, may fetch
        _SECONDS,
        f"git {arguments[0]} took over {_SECONDS} s. Check {folder}.",
    )
    if done.returncode in accept:
        return ""
    if done.returncode:
        cause = redact_text(done.stderr.decode(errors="replace").strip())[-500:]
        raise RepositoryError(f"git {arguments[0]} failed: {cause}")
    return os.fsdecode(done.stdout).removesuffix("\n")
