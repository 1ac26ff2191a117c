"""A SQLite file with a format version, shared safely by threads and by processes.

An older file is migrated when it is opened, and a newer one is refused. Every SQLite error becomes a
`StorageError` that says what to do.
"""

import sqlite3
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_fixed

from warden.common.disk import disk_fault
from warden.domain.errors import StorageError

Record = TypeVar("Record")
Migration = Callable[[sqlite3.Connection], None]
_BUSY_SECONDS = 10


class Database:
    def __init__(
        self, path: Path, *, version: int, schema: Sequence[str], migrations: Sequence[Migration] = ()
    ) -> None:
        """`schema` makes version 1, and each migration the version after. All of it is one transaction."""
        self._path = path
        self._lock = threading.Lock()
        with self._guarded():
            if path.name != ":memory:":
                path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            self._connection = sqlite3.connect(
                path, _BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            weakref.finalize(self, _close, self._connection, self._lock)
            self._refuse_newer(version)
            self._use_write_ahead_log()
            self._connection.execute("PRAGMA synchronous = FULL")
        with self.transaction() as connection:
            found = connection.execute("PRAGMA user_version").fetchone()[0]
            if not found:
                for statement in schema:
                    connection.execute(statement)
            if found < version:
                for migrate in migrations[max(found, 1) - 1 :]:
                    migrate(connection)
                connection.execute(f"PRAGMA user_version = {version}")

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._guarded(), self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield self._connection

    def rows(self, query: str, *values: object) -> list[Any]:
        with self._guarded():
            return self._connection.execute(query, values).fetchall()

    def records(self, parse: Callable[..., Record], query: str, *values: object) -> list[Record]:
        """`parse` is given each row's columns."""
        try:
            return [parse(*row) for row in self.rows(query, *values)]
        except (ValueError, TypeError) as error:
            raise StorageError(f"{self._path} holds a damaged record. Restore it from a backup.") from error

    def _refuse_newer(self, version: int) -> None:
        if (found := self._connection.execute("PRAGMA user_version").fetchone()[0]) > version:
            raise StorageError(
                f"{self._path} has format {found}, and this Warden reads {version}. Upgrade Warden."
            )

    def _use_write_ahead_log(self) -> None:
        # When two processes create the file at once, SQLite fails this one statement without waiting.
        retrying = Retrying(
            retry=retry_if_exception(
                lambda error: getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
            ),
            wait=wait_fixed(0.02),
            stop=stop_after_delay(_BUSY_SECONDS),
            reraise=True,
        )
        retrying(self._connection.execute, "PRAGMA journal_mode = WAL")

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except (sqlite3.Error, OSError) as error:
                cause = getattr(error, "strerror", None) or error
                remedy = disk_fault(self._path.parent) or "Check WARDEN_HOME and its disk."
                raise StorageError(f"Can't use {self._path}: {cause}. {remedy}") from error


def _close(connection: sqlite3.Connection, lock: threading.Lock) -> None:
    """At the latest when Python exits. Closing leaves the database whole in its one file."""
    if lock.acquire(blocking=False):  # a thread that is still writing keeps it, and the log serves instead
        connection.close()
        lock.release()
