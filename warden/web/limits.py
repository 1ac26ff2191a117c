"""Limits on incoming requests, so that a storm of alerts can't exhaust memory.

`RateLimiter` bounds how many deliveries are taken, and `BodyBudget` how many bytes of bodies are held at
once. Only the event loop touches them, so they need no lock.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from fastapi import HTTPException
from starlette.types import Message, Receive

# The HTTP server holds this much for any connection, so this much of a body is never counted.
SMALL_BODY_BYTES = 64 * 1024
MAX_BUFFERED_BYTES = 32 * 2**20
MAX_WAITING = 1000


class Overloaded(HTTPException):
    """Asks the sender to try again. It is 503, since Alertmanager drops a notification that gets 429."""

    def __init__(self, cause: str) -> None:
        super().__init__(503, f"{cause}. Send it again shortly.", {"Retry-After": "1"})


class RateLimiter:
    """A token bucket that holds one second's worth, with a bound on the deliveries being stored."""

    def __init__(self, per_second: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._per_second, self._clock = per_second, clock
        self._left, self._counted, self._waiting = float(per_second), clock(), 0

    @contextmanager
    def admit(self) -> Iterator[None]:
        now = self._clock()
        self._left = min(self._per_second, self._left + (now - self._counted) * self._per_second)
        self._counted = now
        if self._left < 1:
            raise Overloaded(f"Warden takes {self._per_second:,} deliveries a second")
        if self._waiting >= MAX_WAITING:
            raise Overloaded(f"{MAX_WAITING:,} deliveries are waiting to be stored")
        self._left -= 1
        self._waiting += 1
        try:
            yield
        finally:
            self._waiting -= 1


class BodyBudget:
    """Bounds the total size of the bodies that are being read.

    It counts bytes as they arrive, so a caller can't use it up by declaring a large Content-Length.
    """

    def __init__(self) -> None:
        self._used = 0

    @contextmanager
    def metering(self, receive: Receive) -> Iterator[Receive]:
        size = held = 0

        async def metered() -> Message:
            nonlocal size, held
            message = await receive()
            size += len(message.get("body", b""))
            more = max(size - SMALL_BODY_BYTES, 0) - held
            if self._used + more > MAX_BUFFERED_BYTES:
                raise Overloaded(f"{MAX_BUFFERED_BYTES // 2**20} MiB of bodies are already on their way in")
            self._used += more
            held += more
            return message

        try:
            yield metered
        finally:
            self._used -= held
