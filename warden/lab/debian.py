"""Unpacks Debian packages into a folder, without installing them.

Installing containerd can remove a user's Docker. So apt only downloads, with package lists of its own
that are fetched afresh: the system's lists, packages and services stay as they are.
"""

import os
import re
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from warden.domain.errors import LabError
from warden.lab.commands import run
from warden.lab.progress import console

Step = Callable[[str, Sequence[str], Path], None]

# These must match the system's dynamic loader.
_SYSTEM_LIBRARIES = {"libc6", "libgcc-s1"}

_CONFIGURATION = """\
Dir::State::Lists "{work}/lists";
Dir::Cache "{work}/cache";
// Container images turn this cache off, and then every command parses the lists again.
Dir::Cache::pkgcache "pkgcache.bin";
APT::Sandbox::User "root";
Acquire::Languages "none";
Acquire::Retries "3";
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
"""


def unpack(packages: Sequence[str], target: Path, step: Step) -> None:
    """With their libraries, to run on this system."""
    work = target.with_name("apt")
    configuration = _read_lists(work, step)
    wanted = _with_libraries(packages, configuration)
    step(
        "Downloading the container runtime", ["apt-get", "-c", str(configuration), "download", *wanted], work
    )
    for archive in sorted(work.glob("*.deb")):
        run(["dpkg", "-x", archive, target], env=os.environ, remedy="free some disk space and try again")
    shutil.rmtree(work)


def unpack_system(packages: Sequence[str], target: Path, step: Step, *, without: tuple[str, ...]) -> None:
    """With all that they depend on, to run in a container. `without` holds the starts of names."""
    work = target.with_name("apt")
    # What this machine has installed must decide neither the packages nor their versions.
    apt_get = ["apt-get", "-c", str(_read_lists(work, step)), "-o", f"Dir::State::status={os.devnull}"]
    plan = run(
        [*apt_get, "install", "--simulate", "--no-install-recommends", *packages],
        env={**os.environ, "LC_ALL": "C"},
        seconds=180,
        remedy="check the network and apt's sources",
    ).stdout
    wanted = [name for name in re.findall(r"^Inst (\S+)", plan, re.MULTILINE) if not name.startswith(without)]
    step("Downloading the real programs (once)", [*apt_get, "download", *wanted], work)
    # Unlike dpkg -x, this keeps /bin and /lib as links into /usr.
    extract = 'dpkg-deb --fsys-tarfile "$1" | tar --extract --keep-directory-symlink --directory "$0"'
    each = 'printf "%s\\0" *.deb | xargs -0 -n 1 -P 2 bash -o pipefail -c "$0" "$1"'
    step("Unpacking the real programs", ["bash", "-c", each, extract, str(target)], work)
    shutil.rmtree(work)


def _read_lists(work: Path, step: Step) -> Path:
    """Returns the configuration that makes apt use them."""
    for folder in ("lists/partial", "cache/archives/partial"):
        (work / folder).mkdir(parents=True)
    configuration = work / "apt.conf"
    configuration.write_text(_CONFIGURATION.format(work=work))
    try:
        step("Reading Debian's package lists", ["apt-get", "-c", str(configuration), "update"], work)
    except LabError as error:
        # One broken third-party source fails the update. If it matters, the download fails too.
        console.print(f"Going on with the lists that did arrive. {error}")
    return configuration


def _with_libraries(packages: Sequence[str], configuration: Path) -> list[str]:
    """Library names differ between releases, so ask apt for them."""
    found: set[str] = set()
    new = set(packages)
    while new:
        found |= new
        listing = run(
            ["apt-cache", "-c", configuration, "depends", "--important", *sorted(new)],
            env={**os.environ, "LC_ALL": "C"},
            remedy="check the network and apt's sources",
        ).stdout
        new = set(re.findall(r"Depends: (lib\S+)", listing)) - found - _SYSTEM_LIBRARIES
    return sorted(found)
