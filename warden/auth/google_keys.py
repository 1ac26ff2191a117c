"""Fetches and caches the public keys with which Google signs tokens.

Keys are fetched again after an hour, or when a token names an unknown one. Anyone can send such a token, so
fetches are at least ten seconds apart. While Google can't be reached, the last keys serve for six hours.
"""

import logging
import math
import threading
import time
from collections.abc import Callable

import httpx
from jwt import PyJWK, PyJWKSet, PyJWTError

from warden.auth.errors import KeysUnavailable

FRESH_SECONDS = 3600
USABLE_SECONDS = 6 * 3600
PAUSE_SECONDS = 10
_DEADLINE_SECONDS = 3

_log = logging.getLogger(__name__)


class GoogleKeys:
    def __init__(self, url: str, clock: Callable[[], float] = time.monotonic) -> None:
        self._url, self._clock = url, clock
        self._lock = threading.Lock()
        self._keys: dict[str | None, PyJWK] = {}
        self._fetched = self._tried = -math.inf

    def find(self, key_id: str) -> PyJWK | None:
        """None if Google has no such key."""
        key = self._cached(key_id, FRESH_SECONDS)
        # Wait for another thread's fetch only if there is no usable key. A stale one will do meanwhile.
        if key is None and self._lock.acquire(blocking=self._cached(key_id, USABLE_SECONDS) is None):
            try:
                if self._clock() - self._tried >= PAUSE_SECONDS:
                    self._fetch()
            finally:
                self._lock.release()
        key = key or self._cached(key_id, USABLE_SECONDS)
        if key is None and self._fetched < self._tried:
            raise KeysUnavailable("Google's signing keys can't be fetched. Try again.")
        return key

    def _cached(self, key_id: str, seconds: float) -> PyJWK | None:
        return self._keys.get(key_id) if self._clock() - self._fetched < seconds else None

    def _fetch(self) -> None:
        try:
            document = httpx.get(self._url, timeout=_DEADLINE_SECONDS).raise_for_status().json()
            self._keys = {key.key_id: key for key in PyJWKSet(document["keys"]).keys}
        except (httpx.HTTPError, PyJWTError, ValueError, LookupError, TypeError, AttributeError) as error:
            _log.warning("Can't fetch Google's signing keys from %s: %s", self._url, type(error).__name__)
            self._tried = self._clock()
        else:
            self._fetched = self._tried = self._clock()
