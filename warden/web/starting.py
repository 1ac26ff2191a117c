"""Handles SIGTERM while `serve` or `relay` is still starting.

In a container Warden is process 1, which ignores a signal that it has no handler for. The handler must be set
before the slow imports, so this module imports nothing slow.
"""

import logging
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

_log = logging.getLogger(__name__)


@contextmanager
def stoppable_start() -> Iterator[None]:
    """Makes SIGTERM exit at once, until a `StoppableServer` takes the signal over."""
    earlier = signal.signal(signal.SIGTERM, _leave)
    try:
        yield
    finally:
        if signal.getsignal(signal.SIGTERM) is _leave:
            signal.signal(signal.SIGTERM, earlier)


def _leave(number: int, frame: FrameType | None) -> None:
    """Exits at once, as no work has been taken. Raising would wait for the threads that check estates."""
    try:
        _log.info("Stopped while starting")
    finally:
        os._exit(0)
