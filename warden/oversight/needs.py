"""Lists the incidents that need a person now, however old they are.

An open incident needs one while it waits for a review, an apply or a restart. A closed one needs one if it
left its fault unfixed, until that fault is seen to end or a later incident of the same workload replaces it.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache, lru_cache
from typing import Literal

from warden.domain.errors import ApiMissing, ReadDenied
from warden.domain.incidents import Incident, Outcome, Stage
from warden.domain.objects import Ref
from warden.incidents.connections import connections
from warden.incidents.fleet import Fleet
from warden.incidents.grouping import Grouper
from warden.incidents.recoveries import note_recovery, recoveries
from warden.investigation.alert_groups import OUTAGE, WELL, of_node
from warden.store.marks import resolutions
from warden.store.protocol import Store
from warden.store.records import IncidentSummary

Need = Literal["review", "revert", "apply", "restart", "held_up", "escalation", "patch", "rejected"]

_WHILE_OPEN: dict[str | None, Need] = {
    Outcome.NOT_APPLIED: "apply",
    Outcome.AWAITING_RESTART: "restart",
    Outcome.REVERT_PROPOSED: "revert",
}
_ONCE_CLOSED: dict[str | None, Need] = {
    Outcome.PROPOSED: "patch",  # there is no forge to open it on
    Outcome.REJECTED: "rejected",
    Outcome.REVERT_PROPOSED: "revert",  # release 0.1.0 closed these
    Outcome.ESCALATED: "escalation",
    Outcome.FAILED: "escalation",
    Outcome.PARTLY_RECOVERED: "escalation",
    Outcome.EXPIRED: "escalation",
}
_REREAD_SECONDS = 600
_FRESH = timedelta(hours=1)
_EVER = datetime.fromtimestamp(0, UTC)


@dataclass(frozen=True)
class AttentionItem:
    need: Need
    incident: Incident
    last_ended: datetime | None  # when a fault of this sort was last seen to end there


def needs(fleet: Fleet) -> list[AttentionItem]:
    """Open incidents first, and then closed ones, each newest first."""
    store, endings = fleet.store, _FaultEndTimes(fleet)
    history = _cached_history(store, fleet.clock().timestamp() // _REREAD_SECONDS)
    still_open = {each.id: each for each in reversed(store.open_incidents())}
    found = []
    for incident in still_open.values():
        if need := _need_of_open(incident):
            found.append(AttentionItem(need, incident, endings.of(incident)))
    for incident in history.latest_closed(still_open, fleet.clock()):
        if (need := _need_of_closed(incident)) and not endings.is_over(incident):
            found.append(AttentionItem(need, incident, endings.of(incident)))
    return found


def has_fault_ended(fleet: Fleet, incident: Incident) -> bool:
    """Whether a closed incident's fault was seen to end after the incident last saw it."""
    return incident.stage is Stage.CLOSED and _FaultEndTimes(fleet).is_over(incident)


def record_recoveries(fleet: Fleet, grouper: Grouper, now: datetime) -> None:
    """Of the faults that closed incidents left to a person, records those that have ended."""
    for incident in (each.incident for each in needs(fleet) if each.incident.stage is Stage.CLOSED):
        if incident.estate == grouper.estate.name and _has_recovered(incident, grouper):
            note_recovery(fleet.store, incident.key, now)


def is_known_only_by_alert(incident: Incident) -> bool:
    """Whether only the alert's resolution can show that the fault has ended.

    That is so if the cluster looked healthy, as it does when only latency is wrong, or if the alert named
    nothing in it.
    """
    return (incident.situation or "").startswith(WELL) or not (incident.workload or _node(incident))


class _FaultEndTimes:
    """When each incident's fault was last seen to end: by a recovery, a resolved alert or a reconnection."""

    def __init__(self, fleet: Fleet) -> None:
        self._recovered, self._resolved = recoveries(fleet.store), resolutions(fleet.store)
        self._answered = {e.estate: e.answered for e in connections(fleet) if e.system == "cluster"}

    def of(self, incident: Incident) -> datetime | None:
        if _is_about_a_decision(incident):
            return None
        if incident.situation == OUTAGE:
            return self._answered.get(incident.estate)
        return (self._resolved if is_known_only_by_alert(incident) else self._recovered).get(incident.key)

    def is_over(self, incident: Incident) -> bool:
        ended = self.of(incident)
        return ended is not None and ended > _last_seen(incident)


class _IncidentHistory:
    """A summary of every incident, cached since a page asks often and Firestore bills each read.

    A closed incident doesn't change. So only the new ones are read again, and those that were open.
    """

    def __init__(self, store: Store) -> None:
        self._store, self._read = store, cache(store.incident)
        self._were_open = {each.id for each in store.open_incidents()}
        self._by_key: dict[str, list[IncidentSummary]] = defaultdict(list)
        for each in store.digests(_EVER):
            self._by_key[each.key].append(each)

    def latest_closed(self, still_open: dict[str, Incident], now: datetime) -> list[Incident]:
        """The closed incidents that no later one has replaced, newest first."""
        fresh: dict[str, list[IncidentSummary]] = defaultdict(list)
        for each in self._store.digests(now - _FRESH):
            fresh[each.key].append(each)
        found = [
            incident
            for key in (self._by_key.keys() | fresh.keys()) - {""}
            for incident in self._latest_of_key([*fresh[key], *self._by_key.get(key, ())], still_open)
        ]
        return sorted(found, key=lambda each: (each.opened, each.id), reverse=True)

    def _latest_of_key(
        self, digests: Sequence[IncidentSummary], still_open: dict[str, Incident]
    ) -> Iterator[Incident]:
        """The closed incidents that have the last say on one workload, given its incidents newest first."""
        for digest in digests:
            outcome = digest.outcome
            if digest.id in still_open:
                outcome = still_open[digest.id].outcome
            elif digest.id in self._were_open and (ended := self._closed(digest.id)):
                outcome = ended.outcome
            if outcome in (Outcome.RECOVERED, Outcome.REVERTED):
                return
            # A duplicate says nothing new, and one that is being diagnosed says nothing yet.
            if outcome in (None, Outcome.DISMISSED):
                continue
            if last := still_open.get(digest.id) or self._closed(digest.id):
                # Those that were open beside it are about other faults, so it doesn't replace them.
                names = (name for name in (last.id, *last.alongside) if name not in still_open)
                yield from filter(None, map(self._closed, names))
            return

    def _closed(self, incident_id: str) -> Incident | None:
        incident = self._read(incident_id)
        if incident and incident.stage is not Stage.CLOSED:  # it has opened this moment, and will change
            self._read.cache_clear()
            return None
        return incident


@lru_cache(maxsize=2)
def _cached_history(store: Store, period: float) -> _IncidentHistory:
    """`period` is only there as the cache's key: when it changes, the store is read afresh."""
    return _IncidentHistory(store)


def _need_of_open(incident: Incident) -> Need | None:
    if incident.setback and incident.setback.is_reported:
        return "held_up"
    return "review" if incident.stage is Stage.AWAIT_MERGE else _WHILE_OPEN.get(incident.outcome)


def _need_of_closed(incident: Incident) -> Need | None:
    if incident.outcome is Outcome.PROPOSED and incident.pull_request:
        return None  # an earlier incident follows that pull request
    if incident.outcome is Outcome.EXPIRED and incident.verification:
        return None  # a correction has taken over
    was_healthy = incident.offer and incident.offer.lull and not incident.verification
    return None if was_healthy else _ONCE_CLOSED.get(incident.outcome)


def _is_about_a_decision(incident: Incident) -> bool:
    """A correction, or a sign that Warden was misled. No state of the cluster settles either."""
    return bool(incident.correction or (incident.signs and incident.outcome is Outcome.ESCALATED))


def _last_seen(incident: Incident) -> datetime:
    """When it last saw its fault."""
    return (incident.verification and incident.verification.looked) or incident.opened


def _has_recovered(incident: Incident, grouper: Grouper) -> bool:
    if _is_about_a_decision(incident) or is_known_only_by_alert(incident):
        return False
    if node := _node(incident):
        return of_node(grouper.estate, node).is_well
    if incident.workload is None:
        return False
    remaining = incident.verification.remaining if incident.verification else ()
    return all(_is_healthy_or_deleted(each, grouper) for each in (incident.workload, *remaining))


def _is_healthy_or_deleted(workload: Ref, grouper: Grouper) -> bool:
    if workload.namespace not in (grouper.estate.namespaces or [workload.namespace]):
        return False
    try:
        return grouper.estate.cluster.get(workload) is None or grouper.group_of(workload).is_healthy
    except (ReadDenied, ApiMissing):
        return False


def _node(incident: Incident) -> str | None:
    subject = incident.alert.subject
    return subject.name if subject and subject.kind == "Node" else None
