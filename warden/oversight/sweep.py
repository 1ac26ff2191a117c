"""The periodic job that finds what no alert reported, and picks up whatever was dropped.

It expires old incidents and applies retention. Then for each estate it scans for failures, opens corrections
and hands out the incidents that are due. Each part is under a lease, so sweeps may overlap. A failure in one
part is reported in the result, and doesn't stop the others.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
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
from warden.oversight.ledger_maintenance import LedgerMaintenance
from warden.oversight.namespace_scan import failed_deployers, failing_workloads
from warden.oversight.needs import record_recoveries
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
    ledger_maintenance: LedgerMaintenance | None = None  # without a key there is none

    def run(self) -> Swept:
        fleet = self.reconciler.fleet
        if fleet.halts() is not None:
            return self.sign(Swept(halted=True))
        swept, elapsed = Swept(), None
        with holding(fleet.store, "sweep", self.reconciler.lease_term) as lease:
            if lease:
                elapsed = count_time(fleet.store, fleet.clock())
                swept.expired = self._expire(elapsed.before(self.expiry))
                swept.pruned = self._prune(elapsed.before(self.retention))
        with ThreadPoolExecutor(len(fleet.estates)) as pool:
            of_estates = list(pool.map(self._sweep_estate, fleet.estates.values()))
        for each in of_estates:
            swept.opened += each.opened
            swept.corrections += each.corrections
            swept.resumed += each.resumed
            swept.skipped += each.skipped
            swept.errors += each.errors
        self.reconciler.outbox.deliver_due()
        return self.sign(swept, elapsed)

    def sign(self, swept: Swept, elapsed: Elapsed | None = None) -> Swept:
        """Takes a checkpoint, and returns the result with it. With `elapsed`, it also prunes the ledger."""
        if self.ledger_maintenance is None:
            return swept
        try:
            pin = self.ledger_maintenance.run(elapsed)
        except WardenError as failure:
            return replace(swept, errors=[*swept.errors, f"ledger: {failure}"])
        return replace(swept, checkpoint=str(pin) if pin else None)

    def _sweep_estate(self, estate: Estate) -> Swept:
        fleet, swept = self.reconciler.fleet, Swept()

        @contextmanager
        def reporting_failure() -> Iterator[None]:
            try:
                yield
            except WardenError as failure:
                swept.errors.append(f"{estate.name}: {failure}")

        with holding(fleet.store, f"sweep/{estate.name}", self.reconciler.lease_term) as lease:
            if lease is None:
                return Swept(skipped=[estate.name])
            with reporting_failure():
                check_due(fleet, estate)
            with reporting_failure():
                self.reconciler.check_credential(estate)
                self.reconciler.route(estate.name)
                begun, grouper = fleet.clock(), Grouper(fleet, estate)
                swept.opened = _open_incidents(grouper)
                grouper.note_recoveries()
                record_recoveries(fleet, grouper, begun)
            with reporting_failure():
                self._settle_openings(estate)
            with reporting_failure():
                swept.corrections = ReEvaluation(fleet, estate).open_corrections()
            due = self._dispatch_due(estate)
            swept.resumed = [each for each in due if each not in (*swept.opened, *swept.corrections)]
            events.swept(estate.name, has_failed=bool(swept.errors))
        return swept

    def _dispatch_due(self, estate: Estate) -> list[str]:
        store, now = self.reconciler.fleet.store, self.reconciler.fleet.clock()
        for incident in store.open_incidents():
            if incident.estate == estate.name and incident.may_look_early:
                store.hasten(incident.id, now)
        due = store.due(estate.name, now, _MOST_AT_ONCE)
        for incident_id in due:
            self.dispatcher.incident_is_due(estate.name, incident_id)
        return due

    def _settle_openings(self, estate: Estate) -> None:
        """Follows up each pull request that was being opened when its incident ended or crashed."""
        fleet = self.reconciler.fleet
        for opening in OPENINGS.all(fleet.store).values():
            if opening.incident.estate == estate.name and fleet.clock() - opening.time >= _LONGEST_OPENING:
                self.reconciler.settle(opening)

    def _expire(self, cutoff: datetime) -> list[str]:
        fleet = self.reconciler.fleet
        reason = f"It was still open after {self.expiry.days} days, so Warden has stopped following it."
        expired = []
        for incident in fleet.store.open_incidents():
            if incident.opened < cutoff and self.reconciler.end(incident.id, Outcome.EXPIRED, reason):
                expired.append(incident.id)
        stale = [each.id for each in fleet.store.unrouted(None, _MOST_AT_ONCE) if each.time < cutoff]
        fleet.store.dispose(stale, "Expired: its estate couldn't be read, or is no longer in the settings.")
        return expired

    def _prune(self, cutoff: datetime) -> int:
        """Returns how many alerts and incidents were removed."""
        store = self.reconciler.fleet.store
        pruned = store.prune(cutoff)
        prune_marks(store, cutoff)
        prune_recoveries(store, cutoff)
        prune_acknowledgements(store, cutoff)
        prune_polls(store)
        return pruned


def _open_incidents(grouper: Grouper) -> list[str]:
    """Opens an incident for each failure that has none, and returns their ids."""
    cluster, namespaces = grouper.estate.cluster, grouper.estate.namespaces
    found = (each for namespace in namespaces for each in failing_workloads(cluster, namespace))
    opened = []
    for workload, alert in chain(found, failed_deployers(cluster, namespaces)):
        group = grouper.group_of(workload)
        if not group.is_well:
            routing = grouper.open_unless_known(alert, group, is_reminder=False)
            if routing.incident and routing.kind == "opened":
                opened.append(routing.incident)
    return opened
