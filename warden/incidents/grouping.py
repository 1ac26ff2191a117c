"""Turns a storm of alerts into few incidents, before any model is called.

Each alert is followed up to its workload, so twenty crashing pods of one Deployment make one `AlertGroup`.
The alert then joins an open incident for the same fault, or is noted as a repeat of a closed one, or opens a
new one. Replicas may route the same alerts at once. The store lets only one of them open the incident, and
the rest join it.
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
from warden.incidents.read_cache import CachedRead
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

_OPEN_ATTEMPTS = 3
# These outcomes leave the workload as it was, so the same alert again is a repeat. After any other outcome,
# such as `recovered`, the same failure is news.
_LEAVES_THE_FAULT = (
    *(Outcome.ESCALATED, Outcome.NO_ACTION, Outcome.DISMISSED, Outcome.PROPOSED),
    *(Outcome.REJECTED, Outcome.REVERT_PROPOSED, Outcome.FAILED),
)
_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Routing:
    """What became of an alert. `disposition` is the sentence that people are shown."""

    kind: str  # opened, joined, repeated, silenced, resolved or dropped
    disposition: str
    incident: str | None = None


class Grouper:
    """Routes one batch of one estate's alerts. It caches its reads, so make a new one for each batch."""

    def __init__(self, fleet: Fleet, estate: Estate) -> None:
        self._fleet, self._store = fleet, fleet.store
        self.estate = replace(estate, cluster=CachingCluster(estate.cluster))
        self._groups: dict[Ref, AlertGroup] = {}
        self._begun = fleet.clock()
        self._first_states: dict[str, tuple[Ref, ClusterState]] = {}  # by namespace
        self._silences = [s for s in silences(fleet.store, fleet.clock()) if s.estate in (None, estate.name)]

    def route(self, batch: Iterable[ReceivedAlert]) -> list[Routing]:
        """Stores what became of each alert. While the cluster is down it raises, and the alerts wait."""
        # Alerts with the same subject and status share one decision, which is made for the first of them.
        groups: dict[object, list[ReceivedAlert]] = defaultdict(list)
        first_alerts: dict[object, Alert] = {}
        for received in batch:
            if (alert := received.alert) is None:
                raise ValueError(f"{received.id} waits to be routed, but holds no alert")
            key = (alert.subject or alert.key, alert.status)
            groups[key].append(received)
            first_alerts.setdefault(key, alert)
        routings = []
        for same, (first, *rest) in groups.items():
            routing = self._route_or_drop(first, first_alerts[same])
            routings.append(routing)
            self._record_routing([first], routing)
            self._record_routing(rest, _joined(routing.incident) if routing.kind == "opened" else routing)
        return routings

    def open_unless_known(
        self,
        alert: Alert,
        group: AlertGroup,
        *,
        is_reminder: bool = True,
        setback: Setback | None = None,
        read: CachedRead | None = None,
    ) -> Routing:
        """Opens an incident, unless the workload is silenced or an incident already covers this fault.

        With `is_reminder`, an unchanged fault is investigated again once `timeouts.repeat` has passed.
        """
        if silence := next((s for s in self._silences if s.workload == str(group.workload)), None):
            why = f": {silence.reason}" if silence.reason else "."
            return Routing("silenced", f"Silenced by {silence.by} until {silence.until:%d %b %H:%M} UTC{why}")
        for _ in range(_OPEN_ATTEMPTS):
            last, now = self._store.latest(group.key), self._fleet.clock()
            others = open_under(self._store, last)
            if own := next((e for e in others if answers_for(self._store, e, alert, group)), None):
                return _joined(own.id)
            if last and self._is_repeat_of(last, group, is_reminder):
                forget_resolved(self._store, group.key)
                return Routing("repeated", "Nothing has changed since its last incident.", last.id)
            incident = new_incident(alert, self.estate, group, engine=self._fleet.engine.name, now=now)
            if read:  # first, since a worker may take the incident as soon as it is stored
                self._fleet.read_cache.keep(incident.id, read)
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

    def _route_or_drop(self, received: ReceivedAlert, alert: Alert) -> Routing:
        try:
            return self._route(received, alert)
        except WardenError:
            raise
        # This is a bug in Warden. A retry would meet it for ever, and hold up every alert behind this one.
        except Exception as error:
            _logger.exception("Alert %s failed", received.id)
            return Routing("dropped", f"Warden has a fault ({type(error).__name__}). See its log.")

    def _route(self, received: ReceivedAlert, alert: Alert) -> Routing:
        try:
            group = self._group_for(alert)
            if may_deploy(self.estate, alert) and not (group.workload or group.node):
                return Routing("dropped", NOT_DEPLOYING)
        except (ReadDenied, BadInput):
            group = of_nothing(self.estate, alert)  # the diagnosis will meet the same error, and report it
        except ClusterError as error:
            if self._fleet.clock() - received.time >= self.estate.timeouts.retry:
                # The cluster has been down too long. Open one incident for the outage, with its retries
                # already used up, so that it fails at once and people are told. The alerts go on waiting.
                setback = Setback(since=received.time, attempts=0, reason=str(error))
                outage = AlertGroup(key=key_of(self.estate, OUTAGE), state=OUTAGE)
                self.open_unless_known(alert, outage, setback=setback)
            raise
        if alert.status == "firing":
            return self.open_unless_known(alert, group, read=self._reusable_read(group))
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

    def _reusable_read(self, group: AlertGroup) -> CachedRead | None:
        """The state that was just read, if the diagnosis may reuse it. A healthy one is always read again."""
        if group.workload is None or group.is_well:
            return None
        # Only the first workload read in a namespace qualifies. Later ones share its cached events, which
        # were redacted before the secrets in their own pods were known.
        workload, state = self._first_states.get(group.workload.namespace, (None, None))
        return CachedRead(state, self._begun) if state and workload == group.workload else None

    def _is_repeat_of(self, last: Incident, group: AlertGroup, is_reminder: bool) -> bool:
        """Whether the closed incident `last` has already said all that a new one would."""
        timeouts, age = self.estate.timeouts, self._fleet.clock() - last.opened
        is_alike = (last.situation, last.settings) == (group.state, self.estate.settings)
        if not is_alike or last.stage is not Stage.CLOSED or last.outcome not in _LEAVES_THE_FAULT:
            return False
        if not group.is_well and not is_still_its_failure(self._store, last, group):
            return False
        if last.outcome is Outcome.DISMISSED and last.remembered:
            return still_suppresses(self._fleet.memory, last.remembered[0], self._fleet.clock())
        # The cap on pull requests held its fix back. Try again if there is room, and count the place as
        # taken.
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
        """How many more pull requests the cap allows, after those that running incidents may yet open."""
        claims = {
            each.pull_request.url if each.pull_request else each.id
            for each in self._store.open_incidents()
            if each.estate == self.estate.name and each.stage is not Stage.VERIFY
        }
        return self.estate.caps.open - len(claims)

    def _record_routing(self, alerts: list[ReceivedAlert], routing: Routing) -> None:
        if alerts:
            self._store.dispose([each.id for each in alerts], routing.disposition, routing.incident)
            events.alerts_routed(self.estate.name, routing.kind, len(alerts))


def _joined(incident_id: str | None) -> Routing:
    return Routing("joined", "Joined an open incident.", incident_id)
