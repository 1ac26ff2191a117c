"""Lets one call at a time reach a forge, and gives each call a deadline.

The lock keeps two threads from opening the same pull request twice, which Gitea would allow. It is also what
GitHub asks of a client that wants to stay under its secondary rate limits.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from warden.domain.errors import ForgeError

CALL_SECONDS = 90.0
REQUEST_SECONDS = 15.0


class CallLock:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._deadline = 0.0

    @contextmanager
    def held(self) -> Iterator[None]:
        deadline = time.monotonic() + CALL_SECONDS
        if not self._lock.acquire(timeout=CALL_SECONDS):
            raise _out_of_time()
        self._deadline = deadline
        try:
            yield
        finally:
            self._lock.release()

    def timeout(self) -> float:
        """The seconds that the current call's next request may take."""
        remaining = self._deadline - time.monotonic()
        if remaining <= 0:
            raise _out_of_time()
        return min(remaining, REQUEST_SECONDS)


def _out_of_time() -> ForgeError:
    return ForgeError(f"The forge took more than {CALL_SECONDS:g} seconds: check its health, then try again")
