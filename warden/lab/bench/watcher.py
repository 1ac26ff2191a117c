"""Polls a case's namespaces until something has held for long enough."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from warden.lab.bench.signs import ROUNDS, View
from warden.lab.namespace import Namespace

_INTERVAL = 0.4
_LATEST_ROUNDS = 2


@dataclass
class Streak:
    """Tells when an observation has stayed true, and the same, for long enough."""

    seconds: float
    _value: object = None
    _since: float = field(default=0, init=False)

    def holds(self, value: object, now: float) -> bool:
        if value != self._value:
            self._value, self._since = value, now
        return bool(value) and now - self._since >= self.seconds


@dataclass(frozen=True)
class Watcher:
    namespaces: Sequence[Namespace]
    stop: threading.Event
    rounds: Sequence[bool] = ()  # the traffic's own list, which grows

    def view(self) -> View:
        """Reads each kind once, and only if asked."""
        return cache(self._list)

    def _list(self, kind: str) -> list[Any]:
        if kind == ROUNDS:
            return list(self.rounds[-_LATEST_ROUNDS:])
        return [found for namespace in self.namespaces for found in namespace.items(kind)]

    def looks(self, seconds: float) -> Iterator[tuple[View, float]]:
        """Fresh views, each with its time, until the deadline."""
        deadline = time.monotonic() + seconds
        while (now := time.monotonic()) < deadline:
            yield self.view(), now
            if self.stop.wait(_INTERVAL):
                raise KeyboardInterrupt

    def until(self, observe: Callable[[View], object], *, lasts: float = 0, seconds: float) -> bool:
        streak = Streak(lasts)
        return any(streak.holds(observe(view), now) for view, now in self.looks(seconds))
