"""Looks at the store without opening it as Warden does, which would create it."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from warden.assembly.storage import refuse_vanishing_store
from warden.settings import Settings, home
from warden.settings.storage import StoreSettings
from warden.setup.doctor.checks import Finding, failed, passed, unchecked
from warden.store import sqlite, sqlite_chains

_SECONDS = 30
_FIX_HOME = "Correct its permissions, or set WARDEN_HOME."


def store(settings: Settings) -> Iterator[Finding]:
    refuse_vanishing_store(settings)
    if project := settings.store.project:  # which the settings require of Firestore, and refuse for SQLite
        yield from _firestore(project, settings.store)
        return
    folder = home().absolute()
    nearest = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
    if not (os.access(nearest, os.W_OK | os.X_OK) and nearest.is_dir()):
        yield failed(f"{nearest} is not a folder that Warden may write in.", _FIX_HOME)
        return
    versions = {folder / "state.db": sqlite.VERSION, folder / "ledger.db": sqlite_chains.VERSION}
    existing = [path for path in versions if path.exists()]
    for path in existing:
        yield from _sqlite(path, versions[path])
    state = "is sound, and writable" if existing else "doesn't exist yet, and can be created"
    yield passed(f"The store in {folder} {state}.")


def _sqlite(path: Path, version: int) -> Iterator[Finding]:
    if not os.access(path, os.R_OK | os.W_OK):
        yield failed(f"Warden may not read and write {path}.", _FIX_HOME)
        return
    # Even a read-only connection would create the write-ahead log, if there is none.
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    deadline = time.monotonic() + _SECONDS
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True)) as connection:
            connection.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
            found = connection.execute("PRAGMA user_version").fetchone()[0]
            verdict = connection.execute("PRAGMA quick_check(1)").fetchone()[0]
    except sqlite3.Error as error:
        found, verdict = version, str(error)
    if found > version:
        yield failed(f"{path} has format {found}, and this Warden reads {version}.", "Upgrade Warden.")
    elif verdict == "interrupted":
        yield unchecked(f"{path} takes over {_SECONDS} s to check.", "Run `PRAGMA quick_check` on a copy.")
    elif verdict != "ok":
        yield failed(f"{path} is damaged ({verdict}).", "Restore it from a backup.")


def _firestore(project: str, given: StoreSettings) -> Iterator[Finding]:
    from warden.store.firestore.documents import Documents, Write
    from warden.store.firestore.queries import Query

    class ReadOnlyDocuments(Documents):
        def commit(self, *writes: Write) -> None:
            """Opening an empty store would record its format."""

    documents = ReadOnlyDocuments(project, given.database, given.prefix)
    for query in Query:  # one that lacks its index is refused
        documents.find(query, *[""] * len(query.value.equal), limit=1, only=())
    yield unchecked(
        "Firestore answers each kind of query. Only a write would show that Warden may write.",
        "Check that its account has roles/datastore.user.",
    )
