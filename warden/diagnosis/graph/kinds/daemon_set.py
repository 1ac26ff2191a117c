"""A DaemonSet. It has no `replicas`, so the number of pods that it wants comes from its status."""

from collections.abc import Iterator

from warden.diagnosis.graph.kinds.adapter import reported
from warden.diagnosis.graph.kinds.workload import Workload
from warden.diagnosis.symptoms import Kind, Symptom
from warden.domain.evidence import ClusterState
from warden.domain.objects import Object, at


class DaemonSet(Workload):
    revision_kind = "ControllerRevision"

    def symptoms(self, state: ClusterState, obj: Object, *, pods_fail: bool) -> Iterator[Symptom]:
        if at(obj, "status", "desiredNumberScheduled") == 0:
            quote = "desiredNumberScheduled=0"
            yield reported(obj, Kind.UNSCHEDULABLE, "no node suits it", quote, detail="unplaced")
        yield from super().symptoms(state, obj, pods_fail=pods_fail)

    def wanted(self, obj: Object) -> int:
        return int(at(obj, "status", "desiredNumberScheduled") or 0)
