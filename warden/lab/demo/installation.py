"""Runs Warden as a user would, in a scratch folder where it sees none of the user's settings or clusters."""

import os
import site
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import yaml

from warden.lab.commands import Result, end, run
from warden.lab.demo.service import Service
from warden.lab.signals import uninterrupted

# What Python and git need in order to start.
_INHERITED = ("PATH", "LANG", "LC_ALL", "LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONPATH", "SYSTEMROOT")
_WARDEN = (sys.executable, "-m", "warden")
_STOP_SECONDS = 20


@dataclass(frozen=True)
class Installation:
    folder: Path
    environment: Mapping[str, str]

    @classmethod
    def create(cls, folder: Path, settings: Mapping[str, Any], variables: Mapping[str, str]) -> Self:
        """`settings` is the content of its warden.yaml."""
        (folder / "tmp").mkdir(parents=True)
        (folder / "warden.yaml").write_text(yaml.safe_dump(dict(settings)), encoding="utf-8")
        inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        own = {
            "HOME": str(folder),
            "TMPDIR": str(folder / "tmp"),
            "WARDEN_HOME": str(folder / "state"),
            "PYTHONUSERBASE": site.getuserbase(),  # or `pip install --user` would be lost with HOME
        }
        return cls(folder, {**inherited, **own, **variables})

    def run(self, *arguments: str | Path, check: bool = True) -> Result:
        return run([*_WARDEN, *arguments], env=self.environment, cwd=self.folder, seconds=300, check=check)

    @contextmanager
    def serving(self) -> Iterator[Service]:
        log = self.folder / "serve.log"
        with ExitStack() as cleanup:
            with uninterrupted(), log.open("wb") as output:
                process = subprocess.Popen(
                    [*_WARDEN, "serve", "--config", str(self.folder / "warden.yaml"), "--port", "0"],
                    env=self.environment,
                    cwd=self.folder,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                )
                cleanup.callback(_stop, process)
            yield Service.when_ready(process, log)


def _stop(process: subprocess.Popen[bytes]) -> None:
    with uninterrupted():
        end(process, _STOP_SECONDS)
