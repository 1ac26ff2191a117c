"""Which incidents need a person now. An incident's age has no part in it.

An open incident needs one while it waits for a review, an apply or a restart. A closed one needs one if
it left its fault unmended, until that fault is seen to end or a later incident speaks for the workload.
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
class Needed:
    need: Need
    incident: Incident
    last_ended: datetime | None  # when a fault of this sort was last seen to end there


def needs(fleet: Fleet) -> list[Needed]:
    """Open incidents first, and then closed ones, each newest first."""
    store, endings = fleet.store, _Endings(fleet)
    history = _history(store, fleet.clock().timestamp() // _REREAD_SECONDS)
    waiting = {each.id: each for each in reversed(store.open_incidents())}
    found = [Needed(need, e, endings.of(e)) for e in waiting.values() if (need := _need_of_open(e))]
    for incident in history.last_words(waiting, fleet.clock()):
        if (need := _need_of_closed(incident)) and not endings.is_over(incident):
            found.append(Needed(need, incident, endings.of(incident)))
    return found


def has_fault_ended(fleet: Fleet, incident: Incident) -> bool:
    """Whether a closed incident's fault was seen to end after the incident last saw it."""
    return incident.stage is Stage.CLOSED and _Endings(fleet).is_over(incident)


def note_mended(fleet: Fleet, router: Grouper, now: datetime) -> None:
    """Looks at what each closed incident left to a person, since nothing else follows it any more."""
    for incident in (each.incident for each in needs(fleet) if each.incident.stage is Stage.CLOSED):
        if incident.estate == router.estate.name and _is_mended(incident, router):
            note_recovery(fleet.store, incident.key, now)


def is_known_only_by_alert(incident: Incident) -> bool:
    """The cluster looked well, as it does where only latency is wrong, or the alert named nothing in it."""
    return (incident.situation or "").startswith(WELL) or not (incident.workload or _node(incident))


class _Endings:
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


class _History:
    """Every incident's digest. An open page asks every few seconds, and Firestore bills each read.

    A closed incident doesn't change. So only the new ones are read again, and those that were open.
    """

    def __init__(self, store: Store) -> None:
        self._store, self._read = store, cache(store.incident)
        self._were_open = {each.id for each in store.open_incidents()}
        self._by_key: dict[str, list[IncidentSummary]] = defaultdict(list)
        for each in store.digests(_EVER):
            self._by_key[each.key].append(each)

    def last_words(self, waiting: dict[str, Incident], now: datetime) -> list[Incident]:
        """The closed incidents that no later one has replaced, newest first."""
        fresh: dict[str, list[IncidentSummary]] = defaultdict(list)
        for each in self._store.digests(now - _FRESH):
            fresh[each.key].append(each)
        found = [
            incident
            for key in (self._by_key.keys() | fresh.keys()) - {""}
            for incident in self._standing([*fresh[key], *self._by_key.get(key, ())], waiting)
        ]
        return sorted(found, key=lambda each: (each.opened, each.id), reverse=True)

    def _standing(
        self, digests: Sequence[IncidentSummary], waiting: dict[str, Incident]
    ) -> Iterator[Incident]:
        for digest in digests:
            outcome = digest.outcome
            if digest.id in waiting:
                outcome = waiting[digest.id].outcome
            elif digest.id in self._were_open and (ended := self._closed(digest.id)):
                outcome = ended.outcome
            if outcome in (Outcome.RECOVERED, Outcome.REVERTED):
                return
            # A duplicate says nothing new, and one that is being diagnosed says nothing yet.
            if outcome in (None, Outcome.DISMISSED):
                continue
            if last := waiting.get(digest.id) or self._closed(digest.id):
                # Those that were open beside it are about other faults, so it doesn't speak for them.
                names = (name for name in (last.id, *last.alongside) if name not in waiting)
                yield from filter(None, map(self._closed, names))
            return

    def _closed(self, incident_id: str) -> Incident | None:
        incident = self._read(incident_id)
        if incident and incident.stage is not Stage.CLOSED:  # it has opened this moment, and will change
            self._read.cache_clear()
            return None
        return incident


@lru_cache(maxsize=2)
def _history(store: Store, period: float) -> _History:
    return _History(store)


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


def _is_mended(incident: Incident, router: Grouper) -> bool:
    if _is_about_a_decision(incident) or is_known_only_by_alert(incident):
        return False
    if node := _node(incident):
        return of_node(router.estate, node).is_well
    assert incident.workload
    remaining = incident.verification.remaining if incident.verification else ()
    return all(_is_healthy_or_deleted(each, router) for each in (incident.workload, *remaining))


def _is_healthy_or_deleted(workload: Ref, router: Grouper) -> bool:
    if workload.namespace not in (router.estate.namespaces or [workload.namespace]):
        return False
    try:
        return router.estate.cluster.get(workload) is None or router.group_of(workload).is_healthy
    except (ReadDenied, ApiMissing):
        return False


def _node(incident: Incident) -> str | None:
    subject = incident.alert.subject
    return subject.name if subject and subject.kind == "Node" else None
