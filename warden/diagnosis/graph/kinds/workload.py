"""What all kinds with pods have in common: their edges, their revisions, and the symptoms of missing pods.

`Workload` owns its pods directly. `WithReplicaSets` is for the kinds that own them through ReplicaSets, and
`Pod` is for a pod with no workload above it.
"""

from collections.abc import Iterator
from datetime import timedelta

from warden.diagnosis.graph.addresses import addresses_of
from warden.diagnosis.graph.configuration import Objects, config_ref, config_uses
from warden.diagnosis.graph.kinds.adapter import Adapter, Edge, reported
from warden.diagnosis.graph.references import Reference, workload_references
from warden.diagnosis.pod_status import age, is_ready
from warden.diagnosis.symptoms import Kind, Symptom
from warden.domain.evidence import ClusterState
from warden.domain.objects import Object, Ref, at, list_at, mapping_at, owner_of, pod_spec, ref_of
from warden.domain.owners import custom_owner_of

_REPLACED = timedelta(minutes=2)


class Workload(Adapter):
    def edges(self, obj: Object, objects: Objects) -> Iterator[Edge]:
        yield from (Edge("calls", each.service) for each in addresses_of(obj, objects) if each.service)
        yield from (Edge("reads", config_ref(obj, use.name)) for use in config_uses(obj))
        yield from (Edge("reads", claim) for claim in claims_of(obj))

    def references(self, obj: Object, objects: Objects) -> list[Reference]:
        return workload_references(obj, objects)

    def pods(self, state: ClusterState, obj: Object) -> list[Object]:
        return state.owned_by(ref_of(obj), "Pod")

    def current_pods(self, state: ClusterState, obj: Object) -> list[Object]:
        pods = self.pods(state, obj)
        # An evicted pod stays listed long after it was replaced.
        has_recovered = any(is_ready(pod) and age(pod, state.now) > _REPLACED for pod in pods[:1])
        return [pod for pod in pods if not (has_recovered and at(pod, "status", "phase") == "Failed")]

    def revisions(self, state: ClusterState, obj: Object) -> list[Object]:
        found = state.owned_by(ref_of(obj), self.revision_kind or "")
        # A ControllerRevision keeps the template under `data`.
        return sorted((each | mapping_at(each, "data") for each in found), key=revision_number, reverse=True)

    def revision_of(self, state: ClusterState, obj: Object, pod: Object) -> Object | None:
        label = at(pod, "metadata", "labels", "controller-revision-hash")
        names = (label, f"{ref_of(obj).name}-{label}")
        return next((each for each in self.revisions(state, obj) if ref_of(each).name in names), None)

    def symptoms(self, state: ClusterState, obj: Object, *, pods_fail: bool) -> Iterator[Symptom]:
        if at(obj, "metadata", "deletionTimestamp"):
            finalizers = f"finalizers={list_at(obj, 'metadata', 'finalizers')}"
            yield reported(obj, Kind.STUCK, "it is stuck terminating", finalizers)
        if at(obj, "spec", "replicas") == 0:
            yield reported(obj, Kind.NO_REPLICAS, "it is scaled to zero", "spec.replicas=0")
        wanted, ready = self.wanted(obj), sum(map(is_ready, self.pods(state, obj)))
        if refusal := self.refusal(state, obj):
            yield reported(obj, Kind.REJECTED, "the API server refuses its pods", refusal)
        elif not pods_fail and wanted > ready:
            is_young = at(obj, "status", "conditions", "Progressing", "status") != "False"
            quote = f"{ready} of {wanted} pods ready"
            yield reported(obj, Kind.PENDING, "it lacks pods", quote, is_young=is_young)

    def readiness(self, state: ClusterState, obj: Object) -> str:
        pods = [pod for pod in self.pods(state, obj) if not at(pod, "metadata", "deletionTimestamp")]
        return f"{sum(map(is_ready, pods))} of {len(pods)} pods ready"

    def wanted(self, obj: Object) -> int:
        return int(at(obj, "spec", "replicas") or 0)

    def refusal(self, state: ClusterState, obj: Object) -> str | None:
        return refused_pod(state, obj, self.wanted(obj))


class WithReplicaSets(Workload):
    revision_kind = "ReplicaSet"

    def pods(self, state: ClusterState, obj: Object) -> list[Object]:
        sets = state.owned_by(ref_of(obj), "ReplicaSet")
        return [pod for each in sets for pod in state.owned_by(ref_of(each), "Pod")]

    def revision_of(self, state: ClusterState, obj: Object, pod: Object) -> Object | None:
        owner = owner_of(pod)
        return state.objects.get(owner) if owner else None

    def refusal(self, state: ClusterState, obj: Object) -> str | None:
        for each in (*self.revisions(state, obj)[:1], obj):
            condition = at(each, "status", "conditions", "ReplicaFailure")
            if at(condition, "status") == "True":
                return str(condition.get("message"))
        return None


class Pod(Workload):
    def pods(self, state: ClusterState, obj: Object) -> list[Object]:
        """The pod itself or, if an operator made it, all pods of that resource, to compare it with."""
        owner = owner_of(obj)
        return state.owned_by(owner, "Pod") if owner and custom_owner_of(obj) else [obj]

    def symptoms(self, state: ClusterState, obj: Object, *, pods_fail: bool) -> Iterator[Symptom]:
        return iter(())


def refused_pod(state: ClusterState, owner: Object, wanted: int) -> str | None:
    """The API server's reason for refusing a pod.

    Events outlive the trouble, so a pod must still be missing.
    """
    if len(state.owned_by(ref_of(owner), "Pod")) >= wanted:
        return None
    refusals = (event for event in state.events_of(owner) if event.get("reason") == "FailedCreate")
    return next((str(event.get("message")) for event in refusals), None)


def claims_of(obj: Object) -> list[Ref]:
    volumes = mapping_at(pod_spec(obj), "volumes").values()
    names = (at(volume, "persistentVolumeClaim", "claimName") for volume in volumes)
    return [Ref(ref_of(obj).namespace, "PersistentVolumeClaim", name) for name in names if name]


def revision_number(revision: Object) -> int:
    annotations = mapping_at(revision, "metadata", "annotations")
    annotated = annotations.get("rollout.argoproj.io/revision") or annotations.get(
        "deployment.kubernetes.io/revision"
    )
    number = str(revision.get("revision") or annotated)
    return int(number) if number.isdigit() else 0
