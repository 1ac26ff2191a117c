"""The few git commands that concern a person's checkout, and not its commits."""

import os
import subprocess
from pathlib import Path

from warden.domain.errors import MissingProgram, RepositoryError
from warden.gitops.git.repository import git_environment
from warden.redaction import redact_text

_SECONDS = 60


def git(folder: Path, *arguments: str, accept: tuple[int, ...] = ()) -> str:
    """An exit status in `accept` means that there is no answer."""
    try:
        done = subprocess.run(
            ["git", "-C", folder, "-c", "core.fsmonitor=false", *arguments],
            env=git_environment(remote=True),  # a partial clone's `status`, or a person's hook, may fetch
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_SECONDS,
        )
    except FileNotFoundError as error:
        raise MissingProgram("git is not on PATH. Install it.") from error
    except subprocess.TimeoutExpired:
        raise RepositoryError(f"git {arguments[0]} took over {_SECONDS} s. Check {folder}.") from None
    if done.returncode in accept:
        return ""
    if done.returncode:
        cause = redact_text(done.stderr.decode(errors="replace").strip())[-500:]
        raise RepositoryError(f"git {arguments[0]} failed: {cause}")
    return os.fsdecode(done.stdout).removesuffix("\n")
