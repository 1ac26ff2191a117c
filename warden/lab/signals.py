"""Makes Ctrl-C, SIGTERM and a closed terminal all run the clean-up, and lets that clean-up finish.

The lab starts servers and namespaces that would otherwise outlive an interrupted command.
"""

import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from types import FrameType

_TERMINATIONS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def _handled(numbers: Iterable[int], handler: Callable[[int, FrameType | None], object]) -> Iterator[None]:
    # Python runs handlers in the main thread only, so other threads have nothing to arrange.
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    wanted = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]
    previous = {number: signal.signal(number, handler) for number in wanted}
    try:
        yield
    finally:
        for number, old in previous.items():
            signal.signal(number, old)


def termination_as_interrupt() -> AbstractContextManager[None]:
    """SIGTERM and a closed terminal raise KeyboardInterrupt, as Ctrl-C does."""
    return _handled(_TERMINATIONS, signal.default_int_handler)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold signals back until the block is over."""
    received: list[int] = []
    try:
        with _handled((signal.SIGINT, *_TERMINATIONS), lambda n, _: received.append(n)):
            yield
    finally:
        if received:
            signal.raise_signal(received[0])
