"""Turns a storm of alerts into few incidents, before any model is called.

Replicas may route the same alerts at once. Only one of them can open the incident, and the rest join it.
"""

import logging
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from warden.cluster.caching import CachingCluster
from warden.domain.alerts import Alert
from warden.domain.deployers import GITOPS_KINDS
from warden.domain.errors import BadInput, ClusterError, ReadDenied, StorageError, WardenError
from warden.domain.evidence import ClusterState
from warden.domain.incidents import Incident, Outcome, Setback, Stage
from warden.domain.objects import Ref
from warden.incidents.estate_matching import NOT_DEPLOYING, may_deploy
from warden.incidents.fleet import Fleet
from warden.incidents.memory_lookup import still_suppresses
from warden.incidents.read_cache import Look
from warden.incidents.recoveries import forget_failure, last_seen_failing, note_failure, note_health
from warden.incidents.same_fault import answers_for, is_still_its_failure, open_under
from warden.investigation.alert_groups import (
    OUTAGE,
    UNREAD,
    AlertGroup,
    key_of,
    new_incident,
    of_node,
    of_nothing,
    of_workload,
)
from warden.investigation.estate import Estate
from warden.investigation.gathering import gather
from warden.investigation.subjects import find_workload
from warden.store.marks import forget_resolved, set_resolved, silences, wake
from warden.store.records import ReceivedAlert
from warden.telemetry import events

_RACES = 3
# After any other ending the situation was meant to change, so the same one again is news.
_STANDING = (
    *(Outcome.ESCALATED, Outcome.NO_ACTION, Outcome.DISMISSED, Outcome.PROPOSED),
    *(Outcome.REJECTED, Outcome.REVERT_PROPOSED, Outcome.FAILED),
)
_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Routing:
    kind: str  # opened, joined, repeated, silenced, resolved or dropped
    disposition: str
    incident: str | None = None


class Grouper:
    """For one batch: it reads each part of the cluster once."""

    def __init__(self, fleet: Fleet, estate: Estate) -> None:
        self._fleet, self._store = fleet, fleet.store
        self.estate = replace(estate, cluster=CachingCluster(estate.cluster))
        self._groups: dict[Ref, AlertGroup] = {}
        self._begun = fleet.clock()
        self._first_states: dict[str, tuple[Ref, ClusterState]] = {}  # by namespace
        self._silences = [s for s in silences(fleet.store, fleet.clock()) if s.estate in (None, estate.name)]

    def route(self, batch: Iterable[ReceivedAlert]) -> list[Routing]:
        """Raises while the cluster is down, and leaves the alerts waiting."""
        groups: dict[object, list[ReceivedAlert]] = defaultdict(list)
        for received in batch:
            assert received.alert
            groups[received.alert.subject or received.alert.key, received.alert.status].append(received)
        routings = []
        for first, *rest in groups.values():
            routings.append(routing := self._unless_faulty(first))
            self._dispose([first], routing)
            self._dispose(rest, _joined(routing.incident) if routing.kind == "opened" else routing)
        return routings

    def open_unless_known(
        self,
        alert: Alert,
        group: AlertGroup,
        *,
        is_reminder: bool = True,
        setback: Setback | None = None,
        look: Look | None = None,
    ) -> Routing:
        """With `is_reminder`, a situation that was reported long enough ago is investigated again."""
        if silence := next((s for s in self._silences if s.workload == str(group.workload)), None):
            why = f": {silence.reason}" if silence.reason else "."
            return Routing("silenced", f"Silenced by {silence.by} until {silence.until:%d %b %H:%M} UTC{why}")
        for _ in range(_RACES):
            last, now = self._store.latest(group.key), self._fleet.clock()
            others = open_under(self._store, last)
            if own := next((e for e in others if answers_for(self._store, e, alert, group)), None):
                return _joined(own.id)
            if last and self._still_stands(last, group, is_reminder):
                forget_resolved(self._store, group.key)
                return Routing("repeated", "Nothing has changed since its last incident.", last.id)
            incident = new_incident(alert, self.estate, group, engine=self._fleet.engine.name, now=now)
            if look:  # first, since a worker may take the incident as soon as it is stored
                self._fleet.read_cache.keep(incident.id, look)
            if group.workload and not group.is_well:
                note_failure(self._store, group.key, group.workload)
            incident = replace(incident, setback=setback, alongside=tuple(each.id for each in others))
            if self._store.open(incident, group.key, after=last.id if last else None):
                return Routing("opened", "Opened an incident.", incident.id)
        raise StorageError(f"Others kept opening incidents for {group.key}. It will be tried again.")

    def group_of(self, workload: Ref) -> AlertGroup:
        if workload not in self._groups:
            state = gather(self.estate.cluster, workload, within=self.estate.namespaces)
            self._first_states.setdefault(workload.namespace, (workload, state))
            self._groups[workload] = of_workload(self.estate, workload, state)
        return self._groups[workload]

    def note_recoveries(self) -> None:
        """Looks at each workload that was last seen failing, since a sender may never say `resolved`."""
        for key, workload in last_seen_failing(self._store).items():
            if key != key_of(self.estate, workload):
                continue
            is_covered = workload.namespace in (self.estate.namespaces or [workload.namespace])
            group = self.group_of(workload) if is_covered or workload.kind in GITOPS_KINDS else None
            if group is None or group.state == UNREAD:
                forget_failure(self._store, key)
            elif group.is_healthy:
                note_health(self._store, key, self._begun)

    def _unless_faulty(self, received: ReceivedAlert) -> Routing:
        try:
            return self._route(received)
        except WardenError:
            raise
        except Exception as error:  # tried again, it would meet the same fault for ever, and hold up the rest
            _logger.exception("Alert %s failed", received.id)
            return Routing("dropped", f"Warden has a fault ({type(error).__name__}). See its log.")

    def _route(self, received: ReceivedAlert) -> Routing:
        alert = received.alert
        assert alert
        try:
            group = self._group_for(alert)
            if may_deploy(self.estate, alert) and not (group.workload or group.node):
                return Routing("dropped", NOT_DEPLOYING)
        except (ReadDenied, BadInput):
            group = of_nothing(self.estate, alert)  # the diagnosis meets it too, and reports it
        except ClusterError as error:
            if self._fleet.clock() - received.time >= self.estate.timeouts.retry:
                # One incident, which fails at its first try, reports it for all the alerts that wait.
                setback = Setback(since=received.time, attempts=0, reason=str(error))
                outage = AlertGroup(key=key_of(self.estate, OUTAGE), state=OUTAGE)
                self.open_unless_known(alert, outage, setback=setback)
            raise
        if alert.status == "firing":
            return self.open_unless_known(alert, group, look=self._look_at(group))
        # Kept even with no incident, since the alert that it resolves may arrive after it.
        set_resolved(self._store, group.key, self._fleet.clock())
        if group.is_healthy:
            note_health(self._store, group.key, self._fleet.clock())
        waiting = open_under(self._store, self._store.latest(group.key))
        if not waiting:
            return Routing("resolved", "Resolved, with no open incident.")
        for each in waiting:
            wake(self._store, each.id, self._fleet.clock())
        return Routing("resolved", "Resolved. Warden looks at its incident again.", waiting[0].id)

    def _group_for(self, alert: Alert) -> AlertGroup:
        if alert.subject and alert.subject.kind == "Node":
            return of_node(self.estate, alert.subject.name)
        workload = find_workload(self.estate, alert)
        if workload is None:
            return of_nothing(self.estate, alert)
        # A storm's alerts mostly come before the diagnosis, and then the cluster need not be examined again.
        last = self._store.latest(key := key_of(self.estate, workload))
        if last and last.stage in (Stage.TRIAGE, Stage.DIAGNOSE):
            return AlertGroup(key=key, state=last.situation, workload=workload)
        return self.group_of(workload)

    def _look_at(self, group: AlertGroup) -> Look | None:
        """What the diagnosis may use again. Whether a workload is well is always read afresh."""
        if group.workload is None or group.is_well:
            return None
        # Later states share the first one's events, which were redacted before their own pods were read.
        workload, state = self._first_states.get(group.workload.namespace, (None, None))
        return Look(state, self._begun) if state and workload == group.workload else None

    def _still_stands(self, last: Incident, group: AlertGroup, is_reminder: bool) -> bool:
        timeouts, age = self.estate.timeouts, self._fleet.clock() - last.opened
        is_alike = (last.situation, last.settings) == (group.state, self.estate.settings)
        if not is_alike or last.stage is not Stage.CLOSED or last.outcome not in _STANDING:
            return False
        if not group.is_well and not is_still_its_failure(self._store, last, group):
            return False
        if last.outcome is Outcome.DISMISSED and last.remembered:
            return still_suppresses(self._fleet.memory, last.remembered[0], self._fleet.clock())
        if last.capped and (last.capped == "open" or age >= timeouts.repeat) and self._free_places > 0:
            self._free_places -= 1
            return False
        if last.outcome is Outcome.FAILED and group.state != OUTAGE:
            return age < min(2 * timeouts.retry, timeouts.repeat)
        if last.outcome is Outcome.NO_ACTION and not group.is_well:
            return False
        return age < timeouts.repeat or not is_reminder

    @cached_property
    def _free_places(self) -> int:
        """Under the cap on open pull requests, counting those that running incidents may yet open."""
        claims = {
            each.pull_request.url if each.pull_request else each.id
            for each in self._store.open_incidents()
            if each.estate == self.estate.name and each.stage is not Stage.VERIFY
        }
        return self.estate.caps.open - len(claims)

    def _dispose(self, alerts: list[ReceivedAlert], routing: Routing) -> None:
        if alerts:
            self._store.dispose([each.id for each in alerts], routing.disposition, routing.incident)
            events.alerts_routed(self.estate.name, routing.kind, len(alerts))


def _joined(incident_id: str | None) -> Routing:
    return Routing("joined", "Joined an open incident.", incident_id)
