"""What routing read of a new incident's workload, kept so that a prompt diagnosis need not read it again.

It only saves time. Another replica, a later try and the last look before a write all read the cluster.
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


class Look(NamedTuple):
    state: ClusterState
    begun: datetime  # no part of the state is older


class ReadCache:
    def __init__(self, capacity: int = _MOST_CHARACTERS) -> None:
        self._looks: LRUCache[str, Look] = LRUCache(capacity, lambda look: len(repr(look)))
        self._lock = threading.Lock()

    def keep(self, incident_id: str, look: Look) -> None:
        """Not if a read failed that may work next time."""
        if all(isinstance(error, ReadDenied | ApiMissing) for error in look.state.unread.values()):
            with self._lock, suppress(ValueError):  # too large to keep
                self._looks[incident_id] = look

    def take(self, incident_id: str, now: datetime) -> ClusterState | None:
        """Each is given once."""
        with self._lock:
            look = self._looks.pop(incident_id, None)
        return look.state if look and now - look.begun <= LONGEST_WAIT else None
