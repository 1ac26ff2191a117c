"""Drives incidents forward, as a Kubernetes controller drives its objects.

`route` turns waiting alerts into incidents. `work` takes a lease on one incident, and then repeats "take a
step, store the result" until the incident closes or has to wait. A step that fails because something is down
is retried with a growing pause. All state is in the store, so any replica may do any of this, and a
dispatcher decides only when and on which thread.
"""

import logging
import threading
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta

from warden.domain.errors import CommitTooLarge, Halted, ModelUnavailable, StorageError, WardenError
from warden.domain.incidents import WAITING, Incident, Outcome, Setback, Stage
from warden.incidents.connections import check_after
from warden.incidents.dispatcher import Dispatcher
from warden.incidents.fleet import Fleet
from warden.incidents.grouping import Grouper
from warden.incidents.outbox import Outbox
from warden.incidents.pull_requests.openings import OPENINGS, Opening
from warden.incidents.same_fault import open_under
from warden.incidents.steps.advance import Interrupted, advance
from warden.investigation.estate import Estate
from warden.investigation.reader_check import namespaces_to_check, require_reader
from warden.store.leases import holding
from warden.store.marks import consume_wakeup
from warden.store.records import Lease, ReceivedAlert, incident_lease
from warden.telemetry import events, logs, spans

_BATCH = 500
_LONGEST_BACKOFF = timedelta(minutes=2)
_logger = logging.getLogger(__name__)


class Reconciler:
    def __init__(self, fleet: Fleet, outbox: Outbox, *, lease_term: timedelta) -> None:
        self.fleet, self.outbox, self.lease_term = fleet, outbox, lease_term
        self.stopping = threading.Event()
        self._checked: set[str] = set()
        self._slots = {name: threading.Semaphore(e.concurrency) for name, e in fleet.estates.items()}

    def check_credential(self, estate: Estate) -> None:
        """Raises BadInput unless its credential is only a reader's. Nothing is investigated before this."""
        if estate.name in self._checked:
            return
        require_reader(estate, namespaces_to_check(estate), "serve")
        self._checked.add(estate.name)

    def route(self, estate: str) -> list[str]:
        """Routes its waiting alerts, and returns the incidents that have something to do now."""
        due: list[str] = []
        while not self.stopping.is_set() and (batch := self.fleet.store.unrouted(estate, _BATCH)):
            try:
                routings = Grouper(self.fleet, self.fleet.estates[estate]).route(batch)
            except WardenError as error:
                check_after(self.fleet, self.fleet.estates[estate], error)
                raise
            due += [r.incident for r in routings if r.incident and r.kind in ("opened", "resolved")]
            if len(batch) < _BATCH:
                break  # those that came meanwhile have asked for a turn of their own
        return list(dict.fromkeys(due))

    def route_and_dispatch(self, estate: str, dispatcher: Dispatcher) -> None:
        """Routes its waiting alerts, and sets their incidents going."""
        for incident_id in self.route(estate):
            dispatcher.incident_is_due(estate, incident_id)

    def work(self, incident_id: str) -> bool:
        """Takes steps until the incident must wait. False if its estate is full, or its lease is taken."""
        store = self.fleet.store
        incident = store.incident(incident_id)
        if incident is None or incident.estate not in self._slots or self.fleet.halts():
            return True
        if not self._slots[incident.estate].acquire(blocking=False):
            return False
        try:
            with (
                logs.about(incident_id),
                holding(store, incident_lease(incident_id), self.lease_term) as lease,
            ):
                # Read again: the last holder may have moved it on.
                if lease and (fresh := store.incident(incident_id)):
                    self._work(fresh, lease)
                return lease is not None
        finally:
            self._slots[incident.estate].release()

    def end(self, incident_id: str, outcome: Outcome, reason: str) -> bool:
        """Closes an incident from outside its steps. False if another holds its lease, or it is closed."""
        store = self.fleet.store
        with holding(store, incident_lease(incident_id), self.lease_term) as lease:
            incident = store.incident(incident_id) if lease else None
            if not (lease and incident) or incident.stage is Stage.CLOSED:
                return False
            self._save(incident, self._ended(incident, outcome, reason), lease, self.fleet.clock())
            return True

    def settle(self, opening: Opening) -> None:
        """Finishes an opening that no step will come back to: its incident has ended, or was never stored."""
        store, name = self.fleet.store, opening.incident.id
        with holding(store, incident_lease(name), self.lease_term) as lease:
            stored = store.incident(name)
            if lease is None or (stored and stored.stage is not Stage.CLOSED):
                return
            if not (stored and opening.is_known_to(stored)):
                self._reopen(stored, opening, lease)
            OPENINGS.remove(store, name)

    def _reopen(self, stored: Incident | None, opening: Opening, lease: Lease) -> None:
        """Stores the incident as open again if the forge turns out to have its pull request."""
        store = self.fleet.store
        if (incident := self.fleet.writer(opening.incident).settle(opening)) is None:
            return
        incident = self.fleet.record_outcome(replace(incident, setback=None))
        before = stored or replace(incident, outcome=None)
        self._save(before, incident, lease, self.fleet.clock())
        # So that alerts join it, unless they have another incident by now.
        last = store.latest(incident.key)
        if not open_under(store, last):
            store.open(incident, incident.key, after=last.id if last else None)

    def _work(self, incident: Incident, lease: Lease) -> None:
        may_go_on = True
        while may_go_on and incident.stage is not Stage.CLOSED and not self.stopping.is_set():
            before = incident
            incident, pause = self._next(before, lease)
            try:
                self._save(before, incident, lease, self.fleet.clock() + (pause or timedelta()))
            # The result is too large to store, and a retry would give the same. Escalate without it.
            except CommitTooLarge as error:
                spent = replace(before, usage=incident.usage)
                kept = replace(spent, pull_request=incident.pull_request, revert=incident.revert)
                incident = self._ended(kept, Outcome.ESCALATED, str(error))
                self._save(before, incident, lease, self.fleet.clock())
            may_go_on = pause is None or (
                incident.may_look_early and consume_wakeup(self.fleet.store, incident.id)
            )

    def _next(self, before: Incident, lease: Lease) -> tuple[Incident, timedelta | None]:
        """The incident after one step, and how long it must then wait, if at all."""
        try:
            with events.step(before):
                after = self._step(before, lambda: self.fleet.store.renew(lease, self.lease_term))
        except Interrupted as interrupted:
            if isinstance(interrupted.cause, Halted):
                return interrupted.incident, timedelta()
            if interrupted.may_pass:
                check_after(self.fleet, self.fleet.estates[before.estate], interrupted.cause)
            return self._retry_or_fail(interrupted)
        is_waiting = after.stage in WAITING and after.stage is before.stage
        return after, self.fleet.estates[after.estate].timeouts.poll if is_waiting else None

    def _step(self, incident: Incident, renew_lease: Callable[[], None]) -> Incident:
        try:
            self.check_credential(self.fleet.estates[incident.estate])
            after = advance(self.fleet, incident, renew_lease)
            # Triage needs no outside system, so passing it doesn't show that the trouble is over.
            return after if after.stage is Stage.DIAGNOSE else replace(after, setback=None)
        except (Interrupted, StorageError):
            raise
        except WardenError as error:
            raise Interrupted(error, incident) from error
        # This is a bug in Warden, which a retry would meet for ever.
        except Exception as error:
            _logger.exception("%s failed", incident.id)
            spans.fail(error)
            reason = f"Warden has a fault ({type(error).__name__}). See its log."
            return self._ended(incident, Outcome.FAILED, reason)

    def _retry_or_fail(self, interrupted: Interrupted) -> tuple[Incident, timedelta]:
        """Tries again after a growing pause, and reports the trouble once that has gone on too long."""
        incident, now = interrupted.incident, self.fleet.clock()
        timeouts, earlier = self.fleet.estates[incident.estate].timeouts, incident.setback
        since, attempts = (earlier.since, earlier.attempts + 1) if earlier else (now, 1)
        is_lasting = now - since >= timeouts.retry
        if incident.stage not in WAITING and (is_lasting or not interrupted.may_pass):
            tries = f" It was tried {attempts} times." if attempts > 1 else ""
            return self._ended(incident, Outcome.FAILED, f"{interrupted}{tries}"), timedelta()
        _logger.warning("%s will be tried again: %s", incident.id, interrupted)
        setback = Setback(since=since, attempts=attempts, reason=str(interrupted), is_reported=is_lasting)
        pause = min(timedelta(seconds=2 ** min(attempts, 10)), _LONGEST_BACKOFF, timeouts.retry / 2)
        if isinstance(cause := interrupted.cause, ModelUnavailable) and cause.retry_after:
            pause = max(pause, timedelta(seconds=min(cause.retry_after, timeouts.retry.total_seconds())))
        return replace(incident, setback=setback), pause

    def _ended(self, incident: Incident, outcome: Outcome, reason: str) -> Incident:
        return self.fleet.record_outcome(replace(incident, setback=None).closed(outcome, reason))

    def _save(self, before: Incident, after: Incident, lease: Lease, due: datetime) -> None:
        self.fleet.store.save(after, lease, due=due, notices=self.outbox.notices(before, after))
        events.step_stored(before, after, self.fleet.clock())
        if after.outcome is Outcome.OVERTAKEN and not (after.offer and after.offer.lull):
            self._requeue_alert(after)

    def _requeue_alert(self, incident: Incident) -> None:
        """Stores the alert again, for an incident that was overtaken while its workload still fails.

        The sender won't repeat an alert that never stopped firing, so nothing else would open the next
        incident.
        """
        again = ReceivedAlert(
            id=f"again-{incident.id}",
            time=self.fleet.clock(),
            source="warden",
            alert=incident.alert,
            estate=incident.estate,
        )
        self.fleet.store.receive([again])
