"""A PersistentVolumeClaim. One that is pending or lost explains why a pod can't be scheduled."""

from collections.abc import Iterator

from warden.diagnosis.graph.kinds.adapter import Adapter, reported
from warden.diagnosis.symptoms import Kind, Symptom
from warden.domain.evidence import ClusterState
from warden.domain.objects import Object, at, ref_of


class Claim(Adapter):
    def symptoms(self, state: ClusterState, obj: Object, *, pods_fail: bool) -> Iterator[Symptom]:
        phase = at(obj, "status", "phase")
        if phase not in ("Pending", "Lost"):
            return
        events = sorted(state.events_of(obj), key=lambda event: event.get("type") != "Warning")
        quote = str(events[0].get("message")) if events else f"phase={phase}"
        storage_class = at(obj, "spec", "storageClassName")
        summary = f"claim {ref_of(obj).name} is {phase.lower()}"
        if storage_class:
            summary = (
                f"claim {ref_of(obj).name} asks for StorageClass {storage_class}, and is {phase.lower()}"
            )
        yield reported(obj, Kind.CONDITION, summary, quote, detail=str(storage_class or ""))
