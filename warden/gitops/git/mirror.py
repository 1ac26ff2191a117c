"""The bare copy of a remote repository.

A git that is killed leaves lock files and half-written ones behind, and never clears them itself. The copy
is Warden's alone and can be fetched again, so Warden repairs it.
"""

import hashlib
import logging
import shutil
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from warden.common.disk import disk_fault
from warden.domain.errors import RepositoryError

_ABANDONED_SECONDS = 300  # a pack that git is still writing is touched far more often
_log = logging.getLogger(__name__)


class Mirror:
    def __init__(self, folder: Path, url: str, name: str, git: Callable[..., str]) -> None:
        """`git` runs a command in the folder."""
        self._folder, self._url, self._name, self._git = folder, url, name, git
        self._fetching = threading.Lock()

    def fetch(self, ref: str) -> str:
        """Returns the local ref that now has its commit."""
        local = f"refs/fetched/{hashlib.sha256(ref.encode()).hexdigest()[:16]}"
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            # The system frees this lock when its holder dies, which isn't so for git's own.
            with self._fetching, FileLock(f"{self._folder}.lock"):
                self._fetch_or_repair(f"+{ref}:{local}")
        except (OSError, RepositoryError) as error:
            if fault := disk_fault(self._folder):
                raise RepositoryError(f"Can't fetch {self._name}. {fault}") from error
            if isinstance(error, RepositoryError):
                raise
            raise RepositoryError(
                f"Can't use {self._folder}: {error.strerror}. Check WARDEN_HOME."
            ) from error
        return local

    def _fetch_or_repair(self, refspec: str) -> None:
        self._drop_abandoned_packs()
        try:
            self._fetch(refspec)
        except RepositoryError:
            if not self._repair():
                raise
            _log.warning(
                "Repaired the mirror of %s, which an interrupted fetch had left unusable.", self._name
            )
            self._fetch(refspec)

    def _fetch(self, refspec: str) -> None:
        if not (self._folder / "HEAD").exists():
            self._git("init", "--bare", "--quiet")
        self._git("fetch", "--quiet", "--no-tags", "--update-shallow", "--", self._url, refspec, remote=True)

    def _repair(self) -> bool:
        """Removes stale locks, and empties a corrupt mirror. False if there was nothing to repair."""
        locks = list(self._folder.rglob("*.lock"))
        for lock in locks:
            lock.unlink(missing_ok=True)
        if self._is_sound():
            return bool(locks)
        # The folder itself stays, since a git that reads objects may be running in it.
        for each in self._folder.iterdir():
            if each.is_dir():
                shutil.rmtree(each)
            else:
                each.unlink()
        return True

    def _is_sound(self) -> bool:
        # A power cut leaves empty files where git had written objects.
        if any(each.stat().st_size == 0 for each in self._folder.glob("objects/??/[0-9a-f]*")):
            return False
        try:
            self._git("rev-list", "--quiet", "--objects", "--no-walk", "--all")
        except RepositoryError:
            return False
        return True

    def _drop_abandoned_packs(self) -> None:
        """They stop no fetch, but each can be as large as the repository, and git keeps them for weeks."""
        for pack in self._folder.glob("objects/pack/tmp_*"):
            with suppress(FileNotFoundError):
                if time.time() - pack.stat().st_mtime > _ABANDONED_SECONDS:
                    pack.unlink()
