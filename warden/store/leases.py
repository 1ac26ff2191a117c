"""Holds a lease for as long as some work takes, so that only one process does that work.

A background thread renews it. A process that dies or stalls stops renewing, and another can then take over.
"""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from warden.domain.errors import LeaseLost, StorageError
from warden.store.protocol import Store
from warden.store.records import Lease


@contextmanager
def holding(store: Store, name: str, term: timedelta) -> Iterator[Lease | None]:
    """Yields the lease, or None if another process holds it."""
    lease = store.claim(name, term)
    if lease is None:
        yield None
        return
    is_done = threading.Event()

    def keep() -> None:
        while not is_done.wait(term.total_seconds() / 3):
            try:
                store.renew(lease, term)
            except LeaseLost:
                return  # the holder finds out at its next write
            except StorageError as error:
                logging.getLogger(__name__).warning("The lease on %s wasn't renewed: %s", name, error)

    threading.Thread(target=keep, name="lease", daemon=True).start()
    try:
        yield lease
    finally:
        is_done.set()
        with suppress(StorageError):  # it will expire
            store.release(lease)
