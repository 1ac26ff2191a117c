"""Finds what no alert reported, and picks up whatever was dropped."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import chain

from warden.domain.errors import WardenError
from warden.domain.incidents import Outcome
from warden.incidents.connections import check_due
from warden.incidents.dispatcher import Dispatcher
from warden.incidents.grouping import Grouper
from warden.incidents.pull_requests.openings import OPENINGS
from warden.incidents.pull_requests.polling import prune_polls
from warden.incidents.reconciler import Reconciler
from warden.incidents.recoveries import prune_recoveries
from warden.investigation.estate import Estate
from warden.oversight.acknowledgements import prune_acknowledgements
from warden.oversight.ages import Elapsed, count_time
from warden.oversight.bookkeeping import Bookkeeping
from warden.oversight.namespace_scan import failed_deployers, unreported
from warden.oversight.needs import note_mended
from warden.oversight.re_evaluation import ReEvaluation
from warden.store.leases import holding
from warden.store.marks import prune_marks
from warden.telemetry import events

_MOST_AT_ONCE = 1000
# Until then `investigate` may still be at work on it, or the forge on a request that timed out.
_LONGEST_OPENING = timedelta(minutes=5)


@dataclass(kw_only=True)
class Swept:
    """What one sweep did. Incidents are given by id."""

    opened: list[str] = field(default_factory=list)
    corrections: list[str] = field(default_factory=list)
    resumed: list[str] = field(default_factory=list)
    expired: list[str] = field(default_factory=list)
    pruned: int = 0
    skipped: list[str] = field(default_factory=list)  # estates that another sweep had
    errors: list[str] = field(default_factory=list)
    halted: bool = False
    checkpoint: str | None = None  # the ledger's latest, as NUMBER:HASH


@dataclass(frozen=True, kw_only=True)
class Sweep:
    reconciler: Reconciler
    dispatcher: Dispatcher
    expiry: timedelta
    retention: timedelta
    bookkeeping: Bookkeeping | None = None  # without a key there is none

    def run(self) -> Swept:
        fleet = self.reconciler.fleet
        swept = Swept(halted=fleet.halts() is not None)
        if swept.halted:
            self.sign(swept)
            return swept
        elapsed = None
        with holding(fleet.store, "sweep", self.reconciler.lease_term) as lease:
            if lease:
                elapsed = count_time(fleet.store, fleet.clock())
                self._expire(swept, elapsed.before(self.expiry))
                swept.pruned = fleet.store.prune(elapsed.before(self.retention))
                prune_marks(fleet.store, elapsed.before(self.retention))
                prune_recoveries(fleet.store, elapsed.before(self.retention))
                prune_acknowledgements(fleet.store, elapsed.before(self.retention))
                prune_polls(fleet.store)
        with ThreadPoolExecutor(len(fleet.estates)) as pool:
            list(pool.map(lambda estate: self._sweep(estate, swept), fleet.estates.values()))
        self.reconciler.outbox.deliver_due()
        self.sign(swept, elapsed)
        return swept

    def sign(self, swept: Swept, elapsed: Elapsed | None = None) -> None:
        """Takes a checkpoint. With `elapsed`, it also applies the ledger's retention."""
        if self.bookkeeping:
            try:
                pin = self.bookkeeping.run(elapsed)
                swept.checkpoint = str(pin) if pin else None
            except WardenError as failure:
                swept.errors.append(f"ledger: {failure}")

    def _sweep(self, estate: Estate, swept: Swept) -> None:
        store = self.reconciler.fleet.store
        with holding(store, f"sweep/{estate.name}", self.reconciler.lease_term) as lease:
            if lease is None:
                swept.skipped.append(estate.name)
                return
            has_failed = False
            for task in (self._check, self._open_incidents, self._settle_openings, self._open_corrections):
                try:
                    task(estate, swept)
                except WardenError as failure:
                    has_failed = True
                    swept.errors.append(f"{estate.name}: {failure}")
            now = self.reconciler.fleet.clock()
            for incident in store.open_incidents():
                if incident.estate == estate.name and incident.may_look_early:
                    store.hasten(incident.id, now)
            due = store.due(estate.name, now, _MOST_AT_ONCE)
            swept.resumed += [each for each in due if each not in (*swept.opened, *swept.corrections)]
            for incident_id in due:
                self.dispatcher.incident_is_due(estate.name, incident_id)
            events.swept(estate.name, has_failed=has_failed)

    def _check(self, estate: Estate, swept: Swept) -> None:
        check_due(self.reconciler.fleet, estate)

    def _open_corrections(self, estate: Estate, swept: Swept) -> None:
        swept.corrections += ReEvaluation(self.reconciler.fleet, estate).open_corrections()

    def _open_incidents(self, estate: Estate, swept: Swept) -> None:
        self.reconciler.check_credential(estate)
        self.reconciler.route(estate.name)
        begun, router = self.reconciler.fleet.clock(), Grouper(self.reconciler.fleet, estate)
        cluster = router.estate.cluster
        found = (each for namespace in estate.namespaces for each in unreported(cluster, namespace))
        routings = [
            router.open_unless_known(alert, group, is_reminder=False)
            for workload, alert in chain(found, failed_deployers(cluster, estate.namespaces))
            if not (group := router.group_of(workload)).is_well
        ]
        swept.opened += [each.incident for each in routings if each.incident and each.kind == "opened"]
        router.note_recoveries()
        note_mended(self.reconciler.fleet, router, begun)

    def _settle_openings(self, estate: Estate, swept: Swept) -> None:
        fleet = self.reconciler.fleet
        for opening in OPENINGS.all(fleet.store).values():
            if opening.incident.estate == estate.name and fleet.clock() - opening.time >= _LONGEST_OPENING:
                self.reconciler.settle(opening)

    def _expire(self, swept: Swept, cutoff: datetime) -> None:
        fleet = self.reconciler.fleet
        reason = f"It was still open after {self.expiry.days} days, so Warden has stopped following it."
        for incident in fleet.store.open_incidents():
            if incident.opened < cutoff and self.reconciler.end(incident.id, Outcome.EXPIRED, reason):
                swept.expired.append(incident.id)
        stale = [each.id for each in fleet.store.unrouted(None, _MOST_AT_ONCE) if each.time < cutoff]
        fleet.store.dispose(stale, "Expired: its estate couldn't be read, or is no longer in the settings.")
