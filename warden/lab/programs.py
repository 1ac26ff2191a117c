"""Builds one Debian file system with real programs in it, as the first layer of the benchmark's images.

Its packages are only unpacked. That is quicker than a bootstrap and installs nothing on this machine, but no
package's own set-up runs, so `_set_up` does the little of it that these programs need.
"""

import hashlib
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from warden.lab import debian, toolbox
from warden.lab.commands import run

_PACKAGES = (
    *("busybox-static", "dash", "libc-bin"),
    *("haproxy", "nginx-light", "postgresql", "redis-server"),
    *("nodejs", "node-pg"),
    *("gunicorn", "python3-flask", "python3-psycopg2", "python3-redis"),
    "default-jdk-headless",
)
# Dependencies that nothing here loads: PostgreSQL's JIT compiler, and what only installation uses.
_UNUSED_PACKAGES = ("libllvm", "libz3", "perl", "libperl", "locales", "libc-l10n", "dpkg", "debconf")
_UNUSED_FILES = (
    *("usr/share/doc", "usr/share/man", "usr/share/locale", "usr/lib/*/gconv"),
    *("usr/lib/jvm/*/jmods", "usr/lib/jvm/*/lib/ct.sym", "usr/lib/postgresql/*/lib/bitcode"),
)
_ACCOUNTS = {"root": 0, "postgres": 999, "app": 1000, "nobody": 65534}
_REVISION = 1  # raise it after a change to `_set_up`, so that caches are built again
_REMEDY = "free some disk space and try again"

PATH = "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/busybox"


@dataclass(frozen=True)
class Programs:
    folder: Path

    @property
    def root(self) -> Path:
        return self.folder / "root"

    @property
    def layer(self) -> Path:
        return self.folder / "layer.tar"

    @property
    def digest(self) -> str:
        return (self.folder / "layer.sha256").read_text()

    def compile_java(self, sources: Path) -> None:
        """Put the classes beside their sources, with this file system's own compiler."""
        # The mounts are private to the compiler, and end with it.
        script = 'mount --bind "$1" "$2/app" && mount -t proc proc "$2/proc" && chroot "$2" sh -c "$3"'
        compiler = f"PATH={PATH}; javac -J-XX:TieredStopAtLevel=1 -J-XX:-UsePerfData /app/*.java"
        command = ["unshare", "--mount", "sh", "-c", script, "sh", str(sources), str(self.root), compiler]
        run(command, env={"PATH": PATH}, seconds=180, remedy="correct the program")


def install() -> Programs:
    contents = repr((_PACKAGES, _UNUSED_PACKAGES, _UNUSED_FILES, _REVISION))
    folder = toolbox.cache_folder() / f"programs-{hashlib.sha256(contents.encode()).hexdigest()[:8]}"
    programs = Programs(folder)
    toolbox.build_once(folder, "the real programs", lambda step: _build(programs, step))
    return programs


def _build(programs: Programs, step: debian.Step) -> None:
    root = programs.root
    for name in ("bin", "sbin", "lib", "lib64"):
        (root / "usr" / name).mkdir(parents=True)
        (root / name).symlink_to(f"usr/{name}")
    debian.unpack_system(_PACKAGES, root, step, without=_UNUSED_PACKAGES)
    for path in [path for pattern in _UNUSED_FILES for path in root.glob(pattern)]:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
    _set_up(root)
    # Otherwise every pod would compile Python's library as it starts.
    warm_up = "import flask, gunicorn.app.wsgiapp, gunicorn.workers.sync, gunicorn.glogging, psycopg2, redis"
    run(["chroot", root, "python3", "-c", warm_up], env={"PATH": PATH}, seconds=180, remedy=_REMEDY)
    step("Packing the real programs", ["tar", "--create", "--file", str(programs.layer), "."], root)
    with programs.layer.open("rb") as layer:
        (programs.folder / "layer.sha256").write_text(hashlib.file_digest(layer, "sha256").hexdigest())


def _set_up(root: Path) -> None:
    for name in ("app", "busybox", "proc", "tmp", "usr/local/bin", "var/lib/nginx", "var/log/nginx"):
        (root / name).mkdir(parents=True, exist_ok=True)
        (root / name).chmod(0o755)
    for folder in (root, root / "usr", root / "usr/local", *root.glob("usr/*bin"), *root.glob("usr/lib*")):
        folder.chmod(0o755)
    (root / "tmp").chmod(0o1777)
    users = "".join(f"{name}:x:{number}:{number}::/tmp:/bin/sh\n" for name, number in _ACCOUNTS.items())
    groups = "".join(f"{name}:x:{number}:\n" for name, number in _ACCOUNTS.items())
    for name, text in (("passwd", users), ("group", groups)):
        (root / "etc" / name).write_text(text)
        (root / "etc" / name).chmod(0o644)
    (root / "var/log/nginx/access.log").symlink_to("/dev/stdout")
    (root / "var/log/nginx/error.log").symlink_to("/dev/stderr")
    for program in (*root.glob("usr/lib/postgresql/*/bin/*"), *root.glob("usr/lib/jvm/default-java/bin/*")):
        (root / "usr/local/bin" / program.name).symlink_to(f"/{program.relative_to(root)}")
    for applet in run([root / "bin/busybox", "--list"], env=os.environ).stdout.split():
        (root / "busybox" / applet).symlink_to("/bin/busybox")
