"""Flux's and Argo CD's objects. They have no pods, and their status says how they are."""

from collections.abc import Iterator

from warden.diagnosis.controller_status import status_of
from warden.diagnosis.graph.kinds.adapter import Adapter, reported
from warden.diagnosis.symptoms import Kind, Symptom
from warden.domain.evidence import ClusterState
from warden.domain.objects import Object, ref_of


class Deployer(Adapter):
    def symptoms(self, state: ClusterState, obj: Object, *, pods_fail: bool) -> Iterator[Symptom]:
        if (status := status_of(obj)).value == "failing":
            yield reported(obj, Kind.RELEASE, "it has failed", status.quote, detail=str(ref_of(obj)))

    def readiness(self, state: ClusterState, obj: Object) -> str:
        return status_of(obj).quote[:200]
