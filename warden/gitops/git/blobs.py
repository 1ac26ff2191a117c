"""Reads files and folder listings from git by their object ids.

Rendering a history reads many small files, so all of them go through one long-lived `git cat-file --batch`.
An id always means the same content, so recent reads are cached.
"""

import math
import re
import subprocess
import threading
import time
import weakref
from collections.abc import Mapping
from pathlib import Path

from cachetools import LRUCache, cachedmethod

from warden.domain.errors import OverLimit, RepositoryError

MAX_FILE_BYTES = 8 * 2**20
_SECONDS = 60.0
Listing = dict[str, tuple[str, str]]  # a folder's names, each with its mode and object id


class _Deadline:
    """Kills git when a read overruns. One thread watches all reads, as a timer each would cost too much."""

    at = math.inf

    def enforce(self, process: subprocess.Popen[bytes]) -> None:
        while process.poll() is None:
            if time.monotonic() > self.at:
                process.kill()
            time.sleep(1)


class Blobs:
    def __init__(self, folder: Path, environment: Mapping[str, str], name: str) -> None:
        self._folder = folder
        self._environment = environment
        self._name = name
        self._lock, self._deadline = threading.Lock(), _Deadline()
        self._process: subprocess.Popen[bytes] | None = None
        self._cache_lock = threading.Lock()
        self._files: LRUCache[str, bytes] = LRUCache(32 * 2**20, lambda data: len(data) + 300)
        self._listings: LRUCache[tuple[str], Listing] = LRUCache(100_000, lambda listing: len(listing) + 1)

    @cachedmethod(
        lambda self: self._files,
        key=lambda self, object_id, path: object_id,
        lock=lambda self: self._cache_lock,
    )
    def read(self, object_id: str, path: str) -> bytes:
        return self._fetch(object_id, path)

    @cachedmethod(lambda self: self._listings, lock=lambda self: self._cache_lock)
    def listing(self, tree: str) -> Listing:
        size = len(tree.partition("^")[0]) // 2
        rows = re.findall(rb"(?s)(\d+) ([^\0]+)\0(.{%d})" % size, self._fetch(tree, "A folder's listing"))
        return {
            name.decode(errors="surrogateescape"): (mode.decode(), object_id.hex())
            for mode, name, object_id in rows
            # git itself refuses to check out such names, but a crafted tree can hold them.
            if name not in (b".", b"..", b".git") and b"/" not in name
        }

    def _fetch(self, object_id: str, path: str) -> bytes:
        with self._lock:
            if self._process is None or self._process.poll() is not None:
                self._process = self._start()
            self._deadline.at = time.monotonic() + _SECONDS
            try:
                return self._ask(self._process, object_id, path)
            finally:
                self._deadline.at = math.inf

    def _ask(self, process: subprocess.Popen[bytes], object_id: str, path: str) -> bytes:
        if process.stdin is None or process.stdout is None:
            raise RepositoryError(f"git was started without pipes, so {self._name} can't be read.")
        process.stdin.write(f"{object_id}\n".encode())
        process.stdin.flush()
        header = process.stdout.readline().split()
        if header and len(header) != 3:
            raise RepositoryError(
                f"{self._name} lacks object {object_id[:12]}. Use a full clone, or its URL."
            )
        if header and int(header[2]) > MAX_FILE_BYTES:
            _stop(process)
            raise OverLimit(f"{path} is over the limit of 8 MiB. Split it, or keep it out of the source.")
        if not header or len(data := process.stdout.read(int(header[2]) + 1)) <= int(header[2]):
            _stop(process)
            raise RepositoryError(
                f"git ended, or took over {_SECONDS:g} s, reading object {object_id[:12]} of {self._name}. "
                "Check its disk, and use a full clone, or its URL."
            )
        return data[:-1]

    def _start(self) -> subprocess.Popen[bytes]:
        process = subprocess.Popen(
            ["git", "cat-file", "--batch"],
            cwd=self._folder,
            env=self._environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        threading.Thread(target=self._deadline.enforce, args=(process,), name="git", daemon=True).start()
        weakref.finalize(self, _stop, process)
        return process


def _stop(process: subprocess.Popen[bytes]) -> None:
    with process:
        process.kill()
