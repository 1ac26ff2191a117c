"""What Warden read from a cluster at one moment: objects, logs and metrics.

It is already redacted, and still untrusted. A `ClusterState` also records what couldn't be read, so that the
diagnosis can tell "there is no such Service" from "Services couldn't be listed".
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from warden.domain.errors import ClusterError
from warden.domain.objects import (
    ROUTE_KINDS,
    WORKLOAD_KINDS,
    Object,
    Ref,
    at,
    is_workload,
    mapping_at,
    owner_of,
    ref_of,
    time_at,
)


@dataclass(frozen=True)
class Citation:
    source: str
    quote: str


@dataclass(frozen=True)
class LogLine:
    time: datetime | None
    text: str


@dataclass(frozen=True, kw_only=True)
class Log:
    lines: tuple[LogLine, ...]
    note: str | None = None  # what was cut or replaced
    opening: tuple[LogLine, ...] = ()  # the first lines, where `lines` holds only the last

    @property
    def is_cut(self) -> bool:
        """Whether lines are missing before `lines`. A snapshot records that only in the note."""
        return "only the last" in (self.note or "")


@dataclass(frozen=True, kw_only=True)
class Trend:
    """What Prometheus has recorded of a failure: an alert's own state, or the share of requests that fail."""

    citation: Citation
    is_failing: bool  # at the latest sample
    last_good: datetime | None  # the last sample that was seen to be well before the latest failure
    first_bad: datetime | None  # where that failure began, or None if there has been none
    is_the_alerts: bool = False  # it is the state of the alert's own rule


@dataclass(frozen=True, kw_only=True)
class ClusterState:
    """The part of a cluster that matters to an incident, at one moment."""

    namespace: str  # the subject's. For a deployer, the first that it deploys into, or else empty
    now: datetime
    objects: Mapping[Ref, Object]
    logs: Mapping[tuple[Ref, str], Log] = field(default_factory=dict)  # by pod and container
    # Why something couldn't be read, by namespace and by kind or "log".
    unread: Mapping[tuple[str, str], ClusterError] = field(default_factory=dict)
    other_namespaces: tuple[str, ...] = ()
    # Whether Ingresses and Gateway routes were listed. That is done only where no pod explains the alert.
    has_routes: bool = False
    has_neighbours: bool = False  # the subject's callers and peers are read only where their logs can help
    gaps: tuple[str, ...] = ()  # each bound that was reached, and each namespace that wasn't entered
    trends: tuple[Trend, ...] = ()
    # The namespaces whose Argo Rollouts were listed. That is done only where there is a sign of one.
    with_rollouts: frozenset[str] = frozenset()
    deployers: tuple[Ref, ...] = ()  # the subject's, nearest first. They are among the objects
    # For each workload that an operator made, the operator's resources above it, nearest first.
    owners: Mapping[Ref, tuple[Object, ...]] = field(default_factory=dict)

    @property
    def namespaces(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.namespace, *self.other_namespaces)))

    def is_read(self, namespace: str, kind: str) -> bool:
        """Whether an object of this kind would be here if it existed."""
        if kind in ROUTE_KINDS and not (self.has_routes and namespace == self.namespace):
            return False
        if kind == "Rollout" and namespace not in self.with_rollouts:
            return False
        return namespace in self.namespaces and (namespace, kind) not in self.unread

    def why_unread(self, kinds: Collection[str], namespaces: Collection[str]) -> ClusterError | None:
        places = ((namespace, kind) for kind in kinds for namespace in namespaces)
        return next((self.unread[place] for place in places if place in self.unread), None)

    def of_kind(self, kind: str, namespace: str | None = None) -> list[Object]:
        every = self._by_kind.get(kind, [])
        return every if namespace is None else [obj for obj in every if ref_of(obj).namespace == namespace]

    def workloads(self) -> list[Object]:
        every = (obj for kind in WORKLOAD_KINDS for obj in self.of_kind(kind))
        return [obj for obj in every if is_workload(obj)]

    def owned_by(self, owner: Ref, kind: str) -> list[Object]:
        """Newest first."""
        return [obj for obj in self._by_owner.get(owner, []) if obj["kind"] == kind]

    def events_of(self, obj: Object) -> list[Object]:
        """Newest first. An earlier object of the same name has its own events."""
        events = self._events.get(ref_of(obj), [])
        return [e for e in events if at(e, "involvedObject", "uid") in (None, at(obj, "metadata", "uid"))]

    @cached_property
    def _by_kind(self) -> dict[str, list[Object]]:
        grouped: dict[str, list[Object]] = {}
        for ref, obj in self.objects.items():
            grouped.setdefault(ref.kind, []).append(obj)
        return grouped

    @cached_property
    def _by_owner(self) -> dict[Ref | None, list[Object]]:
        grouped: dict[Ref | None, list[Object]] = {}
        for obj in sorted(self.objects.values(), key=created, reverse=True):
            grouped.setdefault(owner_of(obj), []).append(obj)
        return grouped

    @cached_property
    def _events(self) -> dict[Ref, list[Object]]:
        grouped: dict[Ref, list[Object]] = {}
        for event in sorted(self.of_kind("Event"), key=last_seen, reverse=True):
            about = mapping_at(event, "involvedObject")
            ref = Ref(ref_of(event).namespace, str(about.get("kind")), str(about.get("name")))
            grouped.setdefault(ref, []).append(event)
        return grouped


def created(obj: Object) -> str:
    return str(at(obj, "metadata", "creationTimestamp") or "")


def last_seen(event: Object) -> str:
    seen = at(event, "series", "lastObservedTime") or event.get("lastTimestamp") or event.get("eventTime")
    return str(seen or created(event))


def first_seen(event: Object) -> datetime | None:
    return time_at(event, "firstTimestamp") or time_at(event, "eventTime")
