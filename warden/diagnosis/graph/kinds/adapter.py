"""The questions that the diagnosis asks about an object of any kind.

Every method has a default, so an adapter overrides only what its kind has. A kind with no adapter of its own
gets this one, which still reports a `Ready` or `Available` condition that is false.
"""

from collections.abc import Iterator
from datetime import datetime
from typing import Literal, NamedTuple

from warden.diagnosis.graph.configuration import Objects
from warden.diagnosis.graph.references import Reference
from warden.diagnosis.symptoms import Kind, Symptom
from warden.domain.evidence import Citation, ClusterState
from warden.domain.objects import Object, Ref, mapping_at, ref_of


class Edge(NamedTuple):
    kind: Literal["selects", "routes to", "reads", "calls", "scales"]
    target: Ref  # it need not exist


class Completed(NamedTuple):
    """A revision whose pods were all ready at some time."""

    revision: Object
    time: datetime | None


class Adapter:
    revision_kind: str | None = None

    def edges(self, obj: Object, objects: Objects) -> Iterator[Edge]:
        return iter(())

    def hosts(self, obj: Object) -> list[str]:
        """The names by which it is reached from outside. One may start with `*.`."""
        return []

    def serving(self, obj: Object, path: str) -> set[Ref]:
        """The Services to which it sends a request for this path."""
        return set()

    def references(self, obj: Object, objects: Objects) -> list[Reference]:
        return []

    def pods(self, state: ClusterState, obj: Object) -> list[Object]:
        """Newest first."""
        return []

    def current_pods(self, state: ClusterState, obj: Object) -> list[Object]:
        """The pods that show how it is now. That leaves out, say, an evicted pod that has been replaced."""
        return self.pods(state, obj)

    def revisions(self, state: ClusterState, obj: Object) -> list[Object]:
        """Its templates as they were rolled out, newest first, each shaped as a ReplicaSet is."""
        return []

    def revision_of(self, state: ClusterState, obj: Object, pod: Object) -> Object | None:
        return None

    def completed(self, state: ClusterState, obj: Object) -> Completed | None:
        """The revision that is known to have rolled out fully, if the status shows one."""
        return None

    def has_stalled(self, state: ClusterState, obj: Object) -> bool:
        """Whether its controller has given up on the newest revision."""
        return False

    def symptoms(self, state: ClusterState, obj: Object, *, pods_fail: bool) -> Iterator[Symptom]:
        """The symptoms in the object's own status. `pods_fail` says that its pods already show some."""
        for name, condition in mapping_at(obj, "status", "conditions").items():
            if name in ("Ready", "Available") and condition.get("status") == "False":
                quote = f"{name}=False {condition.get('reason')}: {condition.get('message')}"
                yield reported(obj, Kind.CONDITION, f"it isn't {name.lower()}", quote)

    def readiness(self, state: ClusterState, obj: Object) -> str:
        return "no pods of its own"


def reported(
    obj: Object, kind: Kind, summary: str, quote: str, *, detail: str = "", is_young: bool = False
) -> Symptom:
    """A symptom that quotes the object's own status."""
    status = Citation(f"status {ref_of(obj)}", quote[:600])
    return Symptom(
        kind=kind,
        workload=ref_of(obj),
        summary=summary,
        status=status,
        errors=(status,) if kind in (Kind.REJECTED, Kind.JOB, Kind.CONDITION, Kind.RELEASE) else (),
        detail=detail,
        is_young=is_young,
    )
