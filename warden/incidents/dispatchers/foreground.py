"""The dispatcher of `warden sweep`, which does the work that is due and then exits.

It has no loops of its own. Alerts are routed on the caller's thread, and incidents run in a pool that `stop`
waits for.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

from warden.incidents.dispatchers.threads import run_logging_errors
from warden.incidents.reconciler import Reconciler


class Foreground:
    """`stop` returns once all that it was given is done."""

    def __init__(self, reconciler: Reconciler) -> None:
        self._reconciler = reconciler
        self._pools = {
            name: ThreadPoolExecutor(each.concurrency) for name, each in reconciler.fleet.estates.items()
        }

    def start(self) -> None:
        pass

    def stop(self) -> None:
        for pool in self._pools.values():
            pool.shutdown()
        self._reconciler.outbox.deliver_due()

    def alerts_wait(self, estate: str) -> None:
        run_logging_errors(
            f"Routing for {estate}", partial(self._reconciler.route_and_dispatch, estate, self)
        )

    def incident_is_due(self, estate: str, incident_id: str) -> None:
        self._pools[estate].submit(
            run_logging_errors, incident_id, partial(self._reconciler.work, incident_id)
        )
