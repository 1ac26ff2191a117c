"""Tells the estate's own repository from the others that an operator's objects name."""

import re
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from warden.gitops.git.repository import git_environment

VARIABLE = re.compile(r"\{\{|\$\{|<<")


@dataclass(frozen=True, kw_only=True)
class OwnRepository:
    """The estate's repository, as far as it is known."""

    names: frozenset[str]  # as `slug` gives them
    base: str
    default_branch: str | None

    def is_at(self, url: Any) -> bool | None:
        """Whether the URL names this repository. None if that can't be told, as for a templated URL."""
        if not (url and self.names) or VARIABLE.search(str(url)):
            return None
        return any(fnmatchcase(name, slug(str(url))) for name in self.names)


def slug(url: str) -> str:
    """OWNER/NAME, which is the same over SSH and HTTPS."""
    return "/".join(re.split(r"[/:]", url.casefold().rstrip("/").removesuffix(".git"))[-2:])


def slugs_of(location: str) -> Iterator[str]:
    """What an operator would call it: its own URL, or a local checkout's origin."""
    if not Path(location).expanduser().is_dir():
        yield slug(location)
        return
    with suppress(OSError, subprocess.SubprocessError):
        command = ["git", "-C", str(Path(location).expanduser()), "config", "remote.origin.url"]
        environment = git_environment(remote=False)
        origin = subprocess.run(command, env=environment, capture_output=True, timeout=10, check=True).stdout
        if re.match(rb"\w+://|[\w.-]+@", origin):
            yield slug(origin.decode(errors="replace").strip())
