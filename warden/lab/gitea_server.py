"""The Gitea process: its configuration, its first account, and starting it."""

import os
import pwd
import socket
import subprocess
from collections.abc import Callable
from pathlib import Path

import httpx

from warden.common.go import LONG_GO_RUN
from warden.domain.errors import LabError
from warden.lab import loopback, toolbox
from warden.lab.commands import end, last_line
from warden.lab.progress import wait_until

_CONFIGURATION = """\
APP_NAME = Warden lab
RUN_USER = {user}
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
[service]
DISABLE_REGISTRATION = true
[repository]
DEFAULT_BRANCH = main
MAX_CREATION_LIMIT = 0
[git.config]
core.hooksPath = {folder}/hooks
maintenance.auto = false
receive.autogc = false
[queue]
TYPE = channel
; A larger batch waits to be filled.
BATCH_LENGTH = 1
[webhook]
ALLOWED_HOST_LIST = loopback
[actions]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
"""
# Each of Gitea's git hooks starts the whole program, which is most of a push's cost. This wrapper skips the
# runs in which Gitea would check nothing: its own pushes, and `update` for any ref outside refs/pull/.
_HOOK = """\
#!/bin/sh
name=${0##*/}
[ "$GITEA_INTERNAL_PUSH" != true ] || exit 0
[ "$name" != update ] || [ "${1#refs/pull/}" != "$1" ] || exit 0
GOGC=off exec "hooks/$name.d/gitea" "$@"
"""


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def answers(url: str) -> bool:
    try:
        return loopback.request("GET", f"{url}/api/healthz", timeout=10).is_success
    except httpx.TransportError:
        return False


class GiteaServer:
    """Keeps everything in `folder`. Gitea refuses to run as root, so root runs it as nobody."""

    def __init__(self, folder: Path) -> None:
        self._programs = toolbox.install(toolbox.GITEA)
        self._folder = folder
        self._user = pwd.getpwnam("nobody") if toolbox.is_root() else pwd.getpwuid(os.geteuid())
        self._log = folder / "gitea.log"
        self._remedy = "check that the machine has memory and disk to spare, and try again"
        self.url = ""

    def prepare(self, admin: str, password: str) -> None:
        port = _free_port()
        self.url = f"http://127.0.0.1:{port}"
        self._folder.mkdir(mode=0o700, exist_ok=True)
        configuration = self._folder / "app.ini"
        configuration.write_text(
            _CONFIGURATION.format(user=self._user.pw_name, folder=self._folder, port=port)
        )
        (hooks := self._folder / "hooks").mkdir(exist_ok=True)
        for name in ("pre-receive", "update", "proc-receive", "post-receive"):
            (hooks / name).write_text(_HOOK)
            (hooks / name).chmod(0o700)
        if toolbox.is_root():
            for path in (configuration, self._folder, hooks, *hooks.iterdir()):
                os.chown(path, self._user.pw_uid, self._user.pw_gid)
        self._run("Creating Gitea's database", "migrate")
        self._run(
            "Creating Gitea's administrator",
            *("admin", "user", "create", "--admin", "--must-change-password=false"),
            *(f"--username={admin}", f"--password={password}", f"--email={admin}@lab.test"),
        )

    def spawn(self, *arguments: str) -> subprocess.Popen[bytes]:
        demoted = toolbox.is_root()
        with self._log.open("ab") as log:
            return subprocess.Popen(
                [self._programs / "gitea", "--config", self._folder / "app.ini", *arguments],
                cwd=self._folder,
                env={
                    # Gitea starts git several times a request, and conda's takes twice as long to start.
                    "PATH": f"{os.defpath}:{self._programs}",
                    "HOME": str(self._folder),
                    "USER": self._user.pw_name,
                    "GITEA_WORK_DIR": str(self._folder),
                    **LONG_GO_RUN,
                },
                user=self._user.pw_uid if demoted else None,
                group=self._user.pw_gid if demoted else None,
                extra_groups=[] if demoted else None,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def wait_until_ready(self, is_running: Callable[[], bool]) -> None:
        def ready() -> bool:
            if not is_running():
                raise self._failure("Starting Gitea")
            return answers(self.url)

        wait_until("Starting Gitea", ready, seconds=120, remedy=self._remedy)

    def _run(self, label: str, *arguments: str) -> None:
        process = self.spawn(*arguments)
        try:
            wait_until(label, lambda: process.poll() is not None, seconds=120, remedy=self._remedy)
        finally:
            end(process)
        if process.returncode:
            raise self._failure(label)

    def _failure(self, label: str) -> LabError:
        cause = last_line(self._log.read_text(errors="replace"))
        return LabError(f"{label} failed ({cause}): {self._remedy}")
