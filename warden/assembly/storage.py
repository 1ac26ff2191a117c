"""Opens the store and the ledger, in SQLite or in Firestore. Firestore is imported only if it is chosen."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from warden.domain.errors import BadInput
from warden.ledger.chain import Entry, Ledger
from warden.settings import Settings, home
from warden.store.protocol import Store
from warden.store.sqlite import SqliteStore
from warden.store.sqlite_chains import SqliteChains

if TYPE_CHECKING:
    from warden.store.firestore.documents import Documents


def open_store(settings: Settings) -> Store:
    if settings.store.kind == "sqlite":
        return SqliteStore(home() / "state.db")
    from warden.store.firestore.store import FirestoreStore

    return FirestoreStore(_documents(settings))


def open_ledger(settings: Settings, observe: Callable[[Entry], None] = lambda _: None) -> Ledger:
    if settings.store.kind == "sqlite":
        return Ledger(SqliteChains(home() / "ledger.db"), observe)
    from warden.store.firestore.chains import FirestoreChains

    return Ledger(FirestoreChains(_documents(settings)), observe)


def refuse_vanishing_store(settings: Settings) -> None:
    if settings.store.kind == "sqlite" and (os.environ.get("K_SERVICE") or os.environ.get("CLOUD_RUN_JOB")):
        raise BadInput(
            "On Cloud Run a SQLite file vanishes with its instance, and with it every acknowledged alert. "
            "Set `store.kind: firestore`."
        )


def _documents(settings: Settings) -> "Documents":
    from warden.store.firestore.documents import Documents

    if not settings.store.project:
        raise BadInput("Firestore needs `project`. Add it.")
    return Documents(settings.store.project, settings.store.database, settings.store.prefix)
