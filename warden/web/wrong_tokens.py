"""Logs the requests that came with a wrong token.

They are never slowed down or blocked, since that would let a stranger lock real users out.
"""

import logging
import math
import time
from collections import Counter
from collections.abc import Callable

from fastapi import Request

QUIET_SECONDS = 10  # or a stranger could fill the log
_log = logging.getLogger(__name__)


class WrongTokenLog:
    """Only the event loop touches it, so it needs no lock."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._counts = Counter[str]()
        self._logged: dict[str, float] = {}

    def note(self, family: str, request: Request) -> None:
        """Counts a 401, unless no token was sent: some senders first ask without one."""
        if not (
            "authorization" in request.headers
            or "token" in request.query_params
            or request.scope["path"] == "/login"
        ):
            return
        self._counts[family] += 1
        if (now := self._clock()) - self._logged.get(family, -math.inf) >= QUIET_SECONDS:
            self._logged[family] = now
            _log.warning(
                "Refused a wrong token for the %s routes from %s. That makes %d since the start.",
                family,
                request.client.host if request.client else "an unknown address",
                self._counts[family],
            )
