"""A HorizontalPodAutoscaler: which workload it scales, and whether it is at its maximum or can't scale."""

from collections.abc import Iterator

from warden.diagnosis.graph.configuration import Objects
from warden.diagnosis.graph.kinds.adapter import Adapter, Edge, reported
from warden.diagnosis.symptoms import Kind, Symptom
from warden.domain.evidence import ClusterState
from warden.domain.objects import Object, Ref, mapping_at, ref_of


class Autoscaler(Adapter):
    def edges(self, obj: Object, objects: Objects) -> Iterator[Edge]:
        target = mapping_at(obj, "spec", "scaleTargetRef")
        yield Edge("scales", Ref(ref_of(obj).namespace, str(target.get("kind")), str(target.get("name"))))

    def symptoms(self, state: ClusterState, obj: Object, *, pods_fail: bool) -> Iterator[Symptom]:
        for name, condition in mapping_at(obj, "status", "conditions").items():
            quote = f"{name}={condition.get('status')} {condition.get('reason')}: {condition.get('message')}"
            if condition.get("reason") == "TooManyReplicas" and condition.get("status") == "True":
                yield reported(obj, Kind.CONDITION, f"autoscaler {ref_of(obj).name} is at its maximum", quote)
            elif name in ("AbleToScale", "ScalingActive") and condition.get("status") == "False":
                yield reported(obj, Kind.CONDITION, f"autoscaler {ref_of(obj).name} can't scale it", quote)
