"""Runs kustomize and helm on a copy of their inputs, with no network, no plugins and a deadline.

The repository is not trusted, so a render gets a temporary folder and an almost empty environment. The one
exception is `helm pull`, which needs the network and runs only with `fetch_charts: true`.
"""

import hashlib
import os
import shutil
import struct
import subprocess
import tempfile
import threading
import time
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from cachetools import LRUCache, cachedmethod

from warden.common.go import BRIEF_GO_RUN
from warden.common.text import printable
from warden.domain.errors import Declined, MissingProgram, OverLimit, RenderError
from warden.domain.sources import RemoteChart
from warden.gitops.git.blobs import MAX_FILE_BYTES
from warden.redaction import redact_text

RENDER_SECONDS = 30
MAX_OUTPUT_BYTES = 32 * 2**20
_CHART_KEPT_SECONDS = 300
_NOWHERE = "http://127.0.0.1:0"
_SMALL_SOURCE_BYTES = 256 * 2**10
# A time zone, in the TZif format, that is 400 days, 5:43:21 ahead: every part of a date differs there.
_FAR_ZONE = (
    b"TZif" + bytes(16) + struct.pack(">6LlBB", 0, 0, 0, 0, 1, 4, 400 * 86400 + 20601, 0, 0) + b"FAR\0"
)


def _run_key(
    _: "Programs", program: str, args: Sequence[str], files: Mapping[str, bytes], shift_clock: bool = False
) -> bytes:
    return hashlib.sha256(ascii((program, args, shift_clock, sorted(files.items()))).encode()).digest()


@dataclass(frozen=True, kw_only=True)
class Programs:
    commands: Mapping[str, Sequence[str]] = field(default_factory=dict)
    may_fetch_charts: bool = False
    _charts: LRUCache[Hashable, bytes | str] = field(
        default_factory=lambda: LRUCache(32 * 2**20, len), repr=False, compare=False
    )
    _outputs: LRUCache[bytes, str] = field(
        default_factory=lambda: LRUCache(4 * 2**20, len), repr=False, compare=False
    )
    _lock: threading.Lock = field(default_factory=threading.Lock, repr=False)

    @cachedmethod(lambda self: self._outputs, key=_run_key, lock=lambda self: self._lock)
    def run(
        self, program: str, args: Sequence[str], files: Mapping[str, bytes], *, shift_clock: bool = False
    ) -> str:
        """Returns the program's output, which is cached since several sources often build the same files.

        `shift_clock` runs it in a time zone over a year ahead, which shows what depends on the date.
        """
        with _scratch(files) as folder:
            environment = {"HOME": str(folder.parent), "PATH": "", "TZ": "UTC", "KUBECONFIG": os.devnull}
            environment |= {"HTTP_PROXY": _NOWHERE, "HTTPS_PROXY": _NOWHERE, "HELM_NO_PLUGINS": "1"}
            if sum(map(len, files.values())) < _SMALL_SOURCE_BYTES:
                environment |= BRIEF_GO_RUN
            if shift_clock:
                (folder.parent / "zone").write_bytes(_FAR_ZONE)
                environment["TZ"] = str(folder.parent / "zone")
            return self._call(program, args, folder, environment)

    def fetch(self, chart: RemoteChart) -> bytes:
        """Raises Declined where the chart can't be had."""
        where = f"Chart {chart.name} lives at {redact_text(chart.url)}"
        if not chart.url.startswith(("https://", "http://", "oci://")):
            raise Declined(f"{where}, which is no chart repository that Warden can fetch from.")
        if not self.may_fetch_charts:
            raise Declined(f"{where}. Set `fetch_charts: true` to render it.")
        fetched = self._pull(chart)
        if isinstance(fetched, str):
            raise Declined(f"{where}, and can't be fetched: {fetched}")
        return fetched

    # A failure is kept too, or every commit in the history would wait for it again.
    @cachedmethod(
        lambda self: self._charts,
        key=lambda self, chart: (chart, time.monotonic() // _CHART_KEPT_SECONDS),
        lock=lambda self: self._lock,
    )
    def _pull(self, chart: RemoteChart) -> bytes | str:
        is_oci = chart.url.startswith("oci://")
        where = ["--", f"{chart.url}/{chart.name}"] if is_oci else [f"--repo={chart.url}", "--", chart.name]
        args = ["pull", f"--version={chart.version}", *where]
        with _scratch({}) as folder:
            try:
                self._call("helm", args, folder, {**os.environ, "HELM_NO_PLUGINS": "1"})
            except RenderError as error:
                return str(error)
            archive = next(folder.glob("*.tgz"), None)
            if archive is None or archive.stat().st_size > MAX_FILE_BYTES:
                return "it is not an archive within the limit of 8 MiB."
            return archive.read_bytes()

    def _call(self, program: str, args: Sequence[str], folder: Path, environment: dict[str, str]) -> str:
        name, *leading = self.commands.get(program) or [program]
        if not (executable := shutil.which(name)):
            raise MissingProgram(f"{name} is not on PATH, and this repository needs it. Install {program}.")
        if any("\0" in arg or len(arg) > 2**15 for arg in args):
            raise RenderError(f"A name or a parameter is unfit to pass to {program}. Correct it and commit.")
        with tempfile.TemporaryFile() as output:
            try:
                done = subprocess.run(
                    [Path(executable).absolute(), *leading, *args],
                    cwd=folder,
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=subprocess.PIPE,
                    timeout=RENDER_SECONDS,
                )
            except subprocess.TimeoutExpired:
                raise OverLimit(f"{program} took over {RENDER_SECONDS} s. Give a narrower --path.") from None
            if done.returncode:
                remedy = "Check its address" if args[0] == "pull" else "Correct the source and commit"
                raise RenderError(f"{program} {args[0]} failed: {_cause(done.stderr, folder)}. {remedy}.")
            if output.tell() > MAX_OUTPUT_BYTES:
                raise OverLimit(f"{program} printed over 32 MiB. Give a narrower --path.")
            output.seek(0)
            return output.read().decode(errors="replace")


def _cause(stderr: bytes, folder: Path) -> str:
    lines = printable(stderr[-(2**16) :].decode(errors="replace")).replace(f"{folder}/", "").split("\n")
    said = redact_text("\n".join(line for line in lines if not line.startswith(("#", "Use "))))
    return " ".join(said.split()).removeprefix("Error: ")[-300:].rstrip(".")


@contextmanager
def _scratch(files: Mapping[str, bytes]) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="warden-") as top:
        folder = Path(top).resolve() / "source"
        folder.mkdir()
        for path, content in files.items():
            try:
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_bytes(content)
            except OSError as error:
                raise OverLimit(f"Can't copy {path} to render it: {error.strerror}. Check TMPDIR.") from error
        yield folder
