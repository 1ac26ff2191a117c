"""Builds the parts of `warden serve` and `warden sweep` that aren't HTTP.

The main choice is the dispatcher. By default a `Worker` runs incidents and timers in threads of this process.
With `pubsub.work_topic` the work goes through Pub/Sub, and something outside must call /sweep.
"""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING

from warden.alerts.reader import Refusal
from warden.assembly.fleet import build_fleet
from warden.assembly.notifiers import build_outbox
from warden.assembly.pubsub import open_subscription, open_topic, refuse_work_without_cpu
from warden.assembly.signing import build_ledger_maintenance
from warden.assembly.storage import refuse_vanishing_store
from warden.incidents import connections
from warden.incidents.dispatcher import Dispatcher
from warden.incidents.dispatchers.threads import Worker
from warden.incidents.dispatchers.topic import TopicDispatcher
from warden.incidents.fleet import Fleet
from warden.incidents.intake import Intake
from warden.incidents.reconciler import Reconciler
from warden.oversight.sweep import Sweep
from warden.settings import Settings
from warden.telemetry import events

if TYPE_CHECKING:
    from warden.pubsub.subscription import Subscription

_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Service:
    settings: Settings
    fleet: Fleet
    reconciler: Reconciler
    dispatcher: Dispatcher
    intake: Intake
    sweep: Sweep
    subscription: "Subscription | None" = None

    @contextmanager
    def running(self) -> Iterator[None]:
        with ExitStack() as started:
            self.dispatcher.start()
            started.callback(self.dispatcher.stop)
            if self.subscription:
                self.subscription.start()
                started.callback(self.subscription.stop)
            yield


def build_reconciler(settings: Settings, fleet: Fleet | None = None) -> Reconciler:
    refuse_vanishing_store(settings)
    fleet = fleet or build_fleet(
        settings, opens_pull_requests=True, only_for_namespaces=True, observe=events.entry_written
    )
    term = timedelta(seconds=settings.service.lease_seconds)
    return Reconciler(fleet, build_outbox(settings, fleet), lease_term=term)


def build_sweep(settings: Settings, reconciler: Reconciler, dispatcher: Dispatcher) -> Sweep:
    return Sweep(
        reconciler=reconciler,
        dispatcher=dispatcher,
        expiry=timedelta(days=settings.service.expiry_days),
        retention=timedelta(days=settings.service.retention_days),
        ledger_maintenance=build_ledger_maintenance(settings, reconciler.fleet.ledger.chains),
    )


def build_service(settings: Settings, fleet: Fleet | None = None) -> Service:
    refuse_work_without_cpu(settings)
    reconciler, pubsub = build_reconciler(settings, fleet), settings.pubsub
    dispatcher = (
        Worker(reconciler)
        if pubsub.work_topic is None
        else TopicDispatcher(reconciler, open_topic(settings, pubsub.work_topic))
    )
    sweep = build_sweep(settings, reconciler, dispatcher)
    if not isinstance(dispatcher, Worker):
        # Verification counts only the time in which somebody kept looking.
        gap = min(each.timeouts.window for each in reconciler.fleet.estates.values()).total_seconds()
        _log.info("With a work topic there is no timer. Call POST /sweep at least every %g s.", gap)
    else:
        if settings.service.sweep_seconds:
            dispatcher.every(settings.service.sweep_seconds, "The sweep", sweep.run)
        for estate in reconciler.fleet.estates.values():
            check = partial(connections.check_due, reconciler.fleet, estate)
            dispatcher.every(connections.TICK_SECONDS, f"Checking the connections of {estate.name}", check)
    intake = Intake(reconciler.fleet, dispatcher)
    subscription = None
    if pubsub.subscription is not None:
        subscription = open_subscription(settings, pubsub.subscription, partial(_keep, intake))
    return Service(
        settings=settings,
        fleet=reconciler.fleet,
        reconciler=reconciler,
        dispatcher=dispatcher,
        intake=intake,
        sweep=sweep,
        subscription=subscription,
    )


def _keep(intake: Intake, body: bytes, message_id: str) -> None:
    with suppress(Refusal):  # it is recorded, and would be no better the next time
        intake.accept(body, message_id)
