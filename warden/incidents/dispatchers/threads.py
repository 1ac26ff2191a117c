"""The dispatcher that runs the reconciler on this process's own threads.

Each estate has a loop that routes its alerts, a loop that starts its due incidents, and a pool to run them
in, so a slow cluster delays no other estate. The loops poll the store, and a call to the dispatcher only
wakes one early.
"""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

from warden.domain.errors import WardenError
from warden.incidents.reconciler import Reconciler

_TICK_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 30
# Under a flood of alerts, routing a few hundred together costs far less than routing each as it comes.
_GATHERING_SECONDS = 0.25
_logger = logging.getLogger(__name__)


class Worker:
    def __init__(self, reconciler: Reconciler) -> None:
        self._reconciler = reconciler
        estates = reconciler.fleet.estates
        self._pools = {n: ThreadPoolExecutor(e.concurrency, f"incident-{n}") for n, e in estates.items()}
        self._running: dict[str, dict[str, Future[bool]]] = {name: {} for name in estates}
        self._routers = {
            name: self._loop(f"Routing for {name}", partial(self.route, name)) for name in estates
        }
        self._schedulers = {n: self._loop(f"Scheduling for {n}", partial(self.schedule, n)) for n in estates}
        self._others = [self._loop("Notifying", self.notify)]
        # A thread for each channel, and one for the forge's comments.
        self._senders = ThreadPoolExecutor(len(reconciler.outbox.channels) + 1, "outbox")
        self._delivering: dict[str, Future[bool]] = {}

    def start(self) -> None:
        for loop in self._loops():
            loop.start()

    def stop(self) -> None:
        self._reconciler.stopping.set()
        for loop in self._loops():
            loop.wake.set()
        for loop in self._loops():
            loop.join()
        for pool in (*self._pools.values(), self._senders):
            pool.shutdown(cancel_futures=True)

    def alerts_wait(self, estate: str) -> None:
        self._routers[estate].wake.set()

    def incident_is_due(self, estate: str, incident_id: str) -> None:
        self._schedulers[estate].wake.set()

    def every(self, seconds: float, what: str, work: Callable[[], object]) -> None:
        """Adds a periodic job, which first runs after `seconds`. Call this before `start`."""
        self._others.append(Loop(what, work, self._reconciler.stopping, seconds, waits_first=True))

    def route(self, estate: str) -> None:
        self._reconciler.route_and_dispatch(estate, self)

    def schedule(self, estate: str) -> list[Future[bool]]:
        fleet = self._reconciler.fleet
        running = {key: future for key, future in self._running[estate].items() if not future.done()}
        self._running[estate], concurrency = running, fleet.estates[estate].concurrency
        # Ask for more than can run at once, since other replicas may hold some of those that are due.
        for incident_id in fleet.store.due(estate, fleet.clock(), 8 * concurrency):
            if incident_id not in running and not fleet.halts():
                work = partial(self._reconciler.work, incident_id)
                running[incident_id] = self._pools[estate].submit(run_logging_errors, incident_id, work)
        return list(running.values())

    def notify(self) -> None:
        """Waits for no delivery, so that a channel that hangs delays no other."""
        outbox = self._reconciler.outbox
        self._delivering = {name: future for name, future in self._delivering.items() if not future.done()}
        for name in outbox.due_channels() - self._delivering.keys():
            work = partial(outbox.deliver_to, name, self._reconciler.stopping.is_set)
            self._delivering[name] = self._senders.submit(run_logging_errors, f"Notifying {name}", work)

    def _loop(self, what: str, work: Callable[[], object]) -> "Loop":
        return Loop(what, work, self._reconciler.stopping, _TICK_SECONDS)

    def _loops(self) -> list["Loop"]:
        return [*self._routers.values(), *self._schedulers.values(), *self._others]


class Loop(threading.Thread):
    """Does its work at each tick or when woken, and pauses for longer while the work fails."""

    def __init__(
        self,
        what: str,
        work: Callable[[], object],
        stopping: threading.Event,
        tick: float,
        *,
        waits_first: bool = False,
    ) -> None:
        super().__init__(name=what)
        self._work, self._stopping, self._tick, self._waits_first = work, stopping, tick, waits_first
        self.wake = threading.Event()

    def run(self) -> None:
        pause = self._tick if self._waits_first else 0
        while not self._stopping.wait(pause):
            self.wake.clear()
            # `stop` also sets `wake`, and the line above may have just cleared that.
            if self._stopping.is_set():
                return
            if run_logging_errors(self.name, self._work):
                # Being woken again this soon means a flood, so let a batch gather. After a quiet period, new
                # work is taken at once.
                is_flooded = self.wake.wait(min(_GATHERING_SECONDS, self._tick))
                pause = _GATHERING_SECONDS if is_flooded else 0
                self.wake.wait(max(self._tick - _GATHERING_SECONDS, 0))
            else:
                pause = min(max(2 * pause, 1), _LONGEST_PAUSE_SECONDS)


def run_logging_errors(what: str, work: Callable[[], object]) -> bool:
    """Runs the work and returns whether it succeeded. An error is logged, and never raised."""
    try:
        work()
    except WardenError as error:
        _logger.warning("%s will be tried again: %s", what, error)
    except Exception:  # one piece of work must not end the service
        _logger.exception("%s will be tried again", what)
    else:
        return True
    return False
