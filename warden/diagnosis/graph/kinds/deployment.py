from collections.abc import Iterator

from warden.diagnosis.graph.kinds.adapter import Completed, reported
from warden.diagnosis.graph.kinds.workload import Workload
from warden.diagnosis.symptoms import Kind, Symptom
from warden.domain.evidence import ClusterState
from warden.domain.objects import Object, at, mapping_at, owner_of, ref_of, time_at


class Deployment(Workload):
    revision_kind = "ReplicaSet"

    def pods(self, state: ClusterState, obj: Object) -> list[Object]:
        sets = state.owned_by(ref_of(obj), "ReplicaSet")
        return [pod for each in sets for pod in state.owned_by(ref_of(each), "Pod")]

    def revision_of(self, state: ClusterState, obj: Object, pod: Object) -> Object | None:
        owner = owner_of(pod)
        return state.objects.get(owner) if owner else None

    def completed(self, state: ClusterState, obj: Object) -> Completed | None:
        progress = mapping_at(obj, "status", "conditions", "Progressing")
        is_seen = at(obj, "status", "observedGeneration") == at(obj, "metadata", "generation")
        revisions = self.revisions(state, obj)
        if revisions and is_seen and progress.get("reason") == "NewReplicaSetAvailable":
            return Completed(revisions[0], time_at(progress, "lastUpdateTime"))
        return None

    def symptoms(self, state: ClusterState, obj: Object, *, pods_fail: bool) -> Iterator[Symptom]:
        found = list(super().symptoms(state, obj, pods_fail=pods_fail))
        yield from found
        if found or pods_fail or at(obj, "status", "replicas") is None:
            return
        updated, progress = (
            at(obj, "status", "updatedReplicas") or 0,
            at(obj, "status", "conditions", "Progressing"),
        )
        if updated >= max(self.wanted(obj), at(obj, "status", "replicas")):
            return
        quote = f"{updated} of {self.wanted(obj)} pods updated"
        if at(obj, "spec", "paused"):
            yield reported(obj, Kind.STUCK, "its rollout is paused", quote, detail="paused")
        elif at(progress, "status") == "False":
            yield reported(
                obj, Kind.PENDING, "its rollout has stalled", f"{quote}: {at(progress, 'message')}"
            )

    def refusal(self, state: ClusterState, obj: Object) -> str | None:
        for each in (*self.revisions(state, obj)[:1], obj):
            condition = at(each, "status", "conditions", "ReplicaFailure")
            if at(condition, "status") == "True":
                return str(condition.get("message"))
        return None
