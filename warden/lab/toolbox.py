"""Installs the lab's programs into a cache folder, on demand. Nothing outside that folder is replaced."""

import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import platformdirs

from warden.domain.errors import LabError, MissingProgram
from warden.lab import debian, locks
from warden.lab.commands import end, last_line
from warden.lab.progress import wait_until

_INSTALL_SECONDS = 900
_NO_INSTALLER = "no conda-style installer was found: put micromamba, mamba or conda on PATH"


@dataclass(frozen=True)
class ToolSet:
    name: str
    conda: tuple[str, ...]
    debian: tuple[str, ...] = ()

    @property
    def folder(self) -> Path:
        """Named for its contents, so a changed pin installs afresh."""
        digest = hashlib.sha256(repr((self.conda, self.debian)).encode()).hexdigest()[:8]
        return cache_folder() / f"{self.name}-{digest}"

    @property
    def installed(self) -> bool:
        return (self.folder / "complete").exists()


RENDERERS = ToolSet("renderers", ("kustomize=5.8.1", "kubernetes-helm=4.2.0"))
GITEA = ToolSet("gitea", ("gitea=1.25.5",))
ACTIONLINT = ToolSet("actionlint", ("actionlint=1.7.12",))
OPENTOFU = ToolSet(
    "opentofu",
    (
        "opentofu=1.11.5",
        "terraform-provider-azuread=3.8.0",
        "terraform-provider-azurerm=4.74.0",
        "terraform-provider-github=5.45.0",
        "terraform-provider-google=7.33.0",
    ),
)
NODE = ToolSet(
    "node",
    (
        "kubernetes-server=1.34.3",
        "kubernetes-node=1.34.3",
        "kubernetes-client=1.34.3",
        "coredns=1.8.4",
        "etcd=3.4.16",
        "openssl=3",
    ),
    debian=(
        "busybox-static",
        "conntrack",
        "containerd",
        "containernetworking-plugins",
        "iproute2",
        "iptables",
        "runc",
    ),
)


def is_root() -> bool:
    return os.geteuid() == 0


def cache_folder() -> Path:
    # Root runs Gitea as nobody, who can't enter root's home.
    if is_root() and sys.platform == "linux":
        return Path("/var/cache/warden-lab")
    return platformdirs.user_cache_path("warden-lab")


def _installer() -> str | None:
    return next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)


def why_not_installable(tools: ToolSet) -> str | None:
    if tools.installed:
        return None
    if _installer() is None:
        return _NO_INSTALLER
    if tools.debian and not all(map(shutil.which, ("apt-get", "apt-cache", "dpkg"))):
        return "apt was not found: the lab's container runtime needs Debian or Ubuntu"
    return None


def why_lab_cannot_run() -> str | None:
    if sys.platform != "linux":
        return "this is not Linux: the lab's node needs Linux namespaces and cgroups"
    if not is_root():
        return "this user is not root: run it as root, which the lab's node needs"
    return next(filter(None, map(why_not_installable, (NODE, GITEA, RENDERERS))), None)


def install(tools: ToolSet) -> Path:
    """Return the folder that holds the set's programs, installing them if need be."""
    if not tools.installed:
        if reason := why_not_installable(tools):
            raise MissingProgram(f"Can't install the {tools.name} tools, because {reason}")
        _install_once(tools)
    return tools.folder / "conda" / "bin"


def path_with_renderers() -> str:
    """This process's PATH, behind the lab's kustomize and helm."""
    return os.pathsep.join([str(install(RENDERERS)), os.environ.get("PATH", os.defpath)])


def _install_once(tools: ToolSet) -> None:
    folder = tools.folder

    def build(step: debian.Step) -> None:
        create = [str(_installer()), "create", "--yes", "--quiet", "--prefix", str(folder / "conda")]
        channel = ["--override-channels", "--channel", "conda-forge"]
        step(f"Installing the {tools.name} tools (once)", [*create, *channel, *tools.conda], folder)
        if tools.debian:
            debian.unpack(tools.debian, folder / "debian", step)

    build_once(folder, f"the {tools.name} tools", build)


def build_once(folder: Path, what: str, build: Callable[[debian.Step], None]) -> None:
    """Fill a folder of the cache, unless this or another process has done so."""
    try:
        _build_under_lock(folder, what, build)
    except OSError as error:
        raise LabError(f"Can't install into {cache_folder()} ({error}): make it writable") from error


def _build_under_lock(folder: Path, what: str, build: Callable[[debian.Step], None]) -> None:
    _make_readable_folder(folder.parent)
    label = f"Waiting for another install of {what}"
    with locks.exclusive(folder.with_suffix(".lock"), label=label, seconds=2 * _INSTALL_SECONDS) as lock:
        if (folder / "complete").exists():
            return
        # A conda environment can't be moved, so it is built in place and marked complete last.
        if folder.exists():
            shutil.rmtree(folder)
        _make_readable_folder(folder)
        build(_Steps(log=folder / "install.log", lock=lock).run)
        (folder / "complete").touch()


def _make_readable_folder(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(0o755)


@dataclass(frozen=True)
class _Steps:
    log: Path
    lock: IO[str]

    def run(self, label: str, command: Sequence[str], cwd: Path) -> None:
        remedy = f"check the network and the disk, read {self.log}, and try again"
        with self.log.open("ab") as log:
            process = subprocess.Popen(
                command,
                cwd=cwd,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                umask=0o022,
                start_new_session=True,
                # If we are killed, the installer keeps the lock for as long as it writes.
                pass_fds=[self.lock.fileno()],
            )
        try:
            wait_until(label, lambda: process.poll() is not None, seconds=_INSTALL_SECONDS, remedy=remedy)
        finally:
            end(process)
        if process.returncode:
            raise LabError(f"{label} failed ({last_line(self.log.read_text(errors='replace'))}): {remedy}")
