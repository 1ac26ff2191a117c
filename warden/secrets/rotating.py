"""A secret that is read again when its cached value is old, so that it can be rotated without a restart.

If the source is down, the last value serves for an hour. If the source says that the secret is gone, the
value is dropped at once, since it may have been revoked.
"""

import logging
import math
import threading
import time
from collections.abc import Callable

from warden.common.text import decode
from warden.secrets.errors import SecretError, SecretOutage
from warden.secrets.masking import remember

MAX_SECRET_BYTES = 64 * 1024
OUTAGE_GRACE_SECONDS = 3600
_RETRY_SECONDS = 5
_MOMENT_SECONDS = 0.05

_log = logging.getLogger(__name__)


class RotatingSecret:
    """Call it for the current value. Failures are cached too, so callers can't hammer the source."""

    def __init__(
        self,
        name: str,
        read: Callable[[], bytes],
        *,
        cache_seconds: float,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.name, self._read, self._cache_seconds, self._clock = name, read, cache_seconds, clock
        self._lock = threading.Lock()
        self._value = self._problem = ""
        self._read_at = self._due = -math.inf

    def __call__(self) -> str:
        # While one caller waits for the source, the others go on with the last value.
        if self._clock() >= self._due and self._lock.acquire(blocking=self._grace_left() <= 0):
            try:
                if self._clock() >= self._due:
                    self._refresh()
            finally:
                self._lock.release()
        if value := self._value:
            return value
        raise SecretError(self._problem)

    @property
    def is_fresh(self) -> bool:
        """Whether a call in the next moment will answer without waiting for the source."""
        return self._clock() + _MOMENT_SECONDS < self._due

    def _grace_left(self) -> float:
        return self._read_at + OUTAGE_GRACE_SECONDS - self._clock() if self._value else 0

    def _refresh(self) -> None:
        try:
            value = _text(self._read())
        except SecretError as error:
            self._problem = f"`{self.name}` {error}"
            if isinstance(error, SecretOutage) and (left := self._grace_left()) > 0:
                _log.warning("%s Its last value is used for %d s more.", self._problem, left)
            elif self._value:
                self._value = ""
                _log.error("%s", self._problem)
            self._due = self._clock() + min(self._cache_seconds, _RETRY_SECONDS)
        else:
            remember(value)
            self._value, self._read_at = value, self._clock()
            self._due = self._read_at + self._cache_seconds


def _text(content: bytes) -> str:
    if len(content) > MAX_SECRET_BYTES:
        raise SecretError("is over the limit of 64 KiB. Check that it refers to the right thing.")
    if text := decode(content).strip():
        return text
    raise SecretError("is empty. Put the secret where it refers to.")
