"""What Warden read from a cluster. It is already redacted, and still untrusted."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from warden.domain.errors import ClusterError
from warden.domain.objects import WORKLOAD_KINDS, Object, Ref, at, owner_of, ref_of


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


@dataclass(frozen=True, kw_only=True)
class Scene:
    """The part of one namespace that matters to an incident, at one moment."""

    namespace: str
    now: datetime
    objects: Mapping[Ref, Object]
    logs: Mapping[tuple[str, str], Log] = field(default_factory=dict)  # by pod and container
    unread: Mapping[str, ClusterError] = field(default_factory=dict)  # by kind, or "log"

    def get(self, kind: str, name: str) -> Object | None:
        return self.objects.get(Ref("" if kind == "Node" else self.namespace, kind, name))

    def of_kind(self, kind: str) -> list[Object]:
        return self._by_kind.get(kind, [])

    def workloads(self) -> list[Object]:
        every = (obj for kind in WORKLOAD_KINDS for obj in self.of_kind(kind))
        return [obj for obj in every if not (obj["kind"] == "Job" and owner_of(obj))]

    def owned_by(self, owner: Ref, kind: str) -> list[Object]:
        """Newest first."""
        return [obj for obj in self._by_owner.get(owner, []) if obj["kind"] == kind]

    def events_of(self, obj: Object) -> list[Object]:
        """Newest first. An earlier object of the same name has its own events."""
        events = self._events.get((obj["kind"], ref_of(obj).name), [])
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
    def _events(self) -> dict[tuple[str, str], list[Object]]:
        grouped: dict[tuple[str, str], list[Object]] = {}
        for event in sorted(self.of_kind("Event"), key=last_seen, reverse=True):
            key = (at(event, "involvedObject", "kind"), at(event, "involvedObject", "name"))
            grouped.setdefault(key, []).append(event)
        return grouped


def created(obj: Object) -> str:
    return str(at(obj, "metadata", "creationTimestamp") or "")


def last_seen(event: Object) -> str:
    seen = at(event, "series", "lastObservedTime") or event.get("lastTimestamp") or event.get("eventTime")
    return str(seen or created(event))
