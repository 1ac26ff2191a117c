"""A short-lived bearer token for a cluster, shared between threads.

Whichever thread first finds it near its expiry renews it. If that fails, the old token serves for as long as
it lasts.
"""

import logging
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import TypeVar

from warden.domain.errors import ClusterError

_MARGIN_SECONDS = 300
_PAUSE_SECONDS = 10
_logger = logging.getLogger(__name__)

Result = TypeVar("Result")


@dataclass(frozen=True)
class Token:
    text: str = field(repr=False)
    seconds: float = math.inf  # that it lasts


class RenewedToken:
    # The wall clock, since the monotonic one stops while a laptop sleeps.
    def __init__(self, fetch: Callable[[], Token], clock: Callable[[], float] = time.time) -> None:
        """`fetch` keeps its own deadline, and raises ClusterError."""
        self._fetch, self._clock, self._lock = fetch, clock, threading.Lock()
        self._text, self._failure = "", ""
        self._due = self._expiry = self._asked = -math.inf

    def current(self) -> str:
        with self._lock:
            if self._clock() >= self._due:
                self._renew()
            if self._clock() >= self._expiry:
                raise ClusterError(self._failure or "The cluster's token came expired. Check the clock.")
            return self._text

    def rejected(self) -> None:
        """The cluster has refused it, so another is fetched early."""
        with self._lock:
            self._due = min(self._due, self._asked + _PAUSE_SECONDS)

    def _renew(self) -> None:
        began = self._clock()
        try:
            token = self._fetch()
        except ClusterError as error:
            self._asked = self._clock()
            # Pause before the next attempt, or each waiting thread would sit through the same timeout in
            # turn.
            self._failure, self._due = str(error), self._asked + _PAUSE_SECONDS
            if self._asked < self._expiry:
                _logger.warning("The cluster's token wasn't renewed, and serves until it expires. %s", error)
        else:
            self._text, self._failure, self._asked = token.text, "", self._clock()
            self._expiry = self._asked + token.seconds
            self._due = began + max(token.seconds - _MARGIN_SECONDS, token.seconds / 2)


def within(seconds: float, call: Callable[[], Result]) -> Result:
    """Runs the call in a thread, and raises TimeoutError if it takes longer than this in all.

    A socket's timeout wouldn't do, since it covers neither a DNS lookup nor a reply that arrives very slowly.
    """
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(call())
        except Exception as error:  # noqa: BLE001 - it is raised in the caller's thread
            outcome.set_exception(error)

    threading.Thread(target=run, name="credential", daemon=True).start()
    return outcome.result(seconds)
