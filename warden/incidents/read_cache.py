"""Keeps what routing read of a workload for a few seconds, so that the diagnosis needn't read it again.

This only saves time. The cache is in one process's memory, so another replica, a retry and the last check
before a write all read the cluster themselves.
"""

import threading
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

from cachetools import LRUCache

from warden.domain.errors import ApiMissing, ReadDenied
from warden.domain.evidence import ClusterState

LONGEST_WAIT = timedelta(seconds=5)
_MOST_CHARACTERS = 8 * 2**20


class CachedRead(NamedTuple):
    state: ClusterState
    begun: datetime  # no part of the state is older


class ReadCache:
    def __init__(self, capacity: int = _MOST_CHARACTERS) -> None:
        # The length of a read's `repr` stands in for the memory that it takes.
        self._reads: LRUCache[str, CachedRead] = LRUCache(capacity, lambda read: len(repr(read)))
        self._lock = threading.Lock()

    def keep(self, incident_id: str, read: CachedRead) -> None:
        """Keeps the read, unless a part of it failed in a way that might work on a second try."""
        if all(isinstance(error, ReadDenied | ApiMissing) for error in read.state.unread.values()):
            with self._lock, suppress(ValueError):  # too large to keep
                self._reads[incident_id] = read

    def take(self, incident_id: str, now: datetime) -> ClusterState | None:
        """Removes the incident's read from the cache, and returns it if it is still fresh."""
        with self._lock:
            read = self._reads.pop(incident_id, None)
        return read.state if read and now - read.begun <= LONGEST_WAIT else None
