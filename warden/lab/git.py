"""Runs git with none of the user's configuration, hooks, signing keys or credential helpers."""

import os
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

from warden.lab.commands import Result, run


def git(folder: Path, *arguments: str, env: Mapping[str, str] | None = None, check: bool = True) -> Result:
    isolated = {
        "PATH": os.environ.get("PATH", os.defpath),
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_TERMINAL_PROMPT": "0",
        "LC_ALL": "C",
    }
    return run(
        ["git", "-C", folder, "-c", "maintenance.auto=false", *arguments],
        env={**isolated, **(env or {})},
        check=check,
        remedy=f"look at the repository in {folder}",
    )


def as_person(name: str, date: datetime | None = None) -> dict[str, str]:
    """The `env` that makes someone a commit's author and committer."""
    identity = {"NAME": name, "EMAIL": f"{name}@lab.test"}
    if date:
        identity["DATE"] = date.isoformat(timespec="seconds")
    return {f"GIT_{role}_{key}": identity[key] for role in ("AUTHOR", "COMMITTER") for key in identity}
