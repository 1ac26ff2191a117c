"""A Deployment, whose `Progressing` condition says whether a rollout has completed or stalled."""

from collections.abc import Iterator
from dataclasses import replace

from warden.diagnosis.graph.kinds.adapter import Completed, reported
from warden.diagnosis.graph.kinds.rollout import Rollout
from warden.diagnosis.graph.kinds.workload import WithReplicaSets
from warden.diagnosis.symptoms import Kind, Symptom
from warden.domain.evidence import ClusterState
from warden.domain.objects import Object, at, mapping_at, ref_of, template_holder, time_at


class Deployment(WithReplicaSets):
    """If an Argo Rollout names it in `workloadRef`, that Rollout's pods and revisions count as its own."""

    def pods(self, state: ClusterState, obj: Object) -> list[Object]:
        rollout = rollout_using(state, obj)
        return [*(super().pods(state, rollout) if rollout else ()), *super().pods(state, obj)]

    def revisions(self, state: ClusterState, obj: Object) -> list[Object]:
        return super().revisions(state, rollout_using(state, obj) or obj)

    def has_stalled(self, state: ClusterState, obj: Object) -> bool:
        if rollout := rollout_using(state, obj):
            return Rollout().has_stalled(state, rollout)
        return bool(at(obj, "status", "conditions", "Progressing", "reason") == "ProgressDeadlineExceeded")

    def completed(self, state: ClusterState, obj: Object) -> Completed | None:
        if rollout := rollout_using(state, obj):
            return Rollout().completed(state, rollout)
        progress = mapping_at(obj, "status", "conditions", "Progressing")
        is_seen = at(obj, "status", "observedGeneration") == at(obj, "metadata", "generation")
        revisions = self.revisions(state, obj)
        if revisions and is_seen and progress.get("reason") == "NewReplicaSetAvailable":
            return Completed(revisions[0], time_at(progress, "lastUpdateTime"))
        return None

    def symptoms(self, state: ClusterState, obj: Object, *, pods_fail: bool) -> Iterator[Symptom]:
        if rollout := rollout_using(state, obj):
            theirs = Rollout().symptoms(state, rollout, pods_fail=pods_fail)
            yield from (replace(each, workload=ref_of(obj)) for each in theirs)
            return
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


def rollout_using(state: ClusterState, deployment: Object) -> Object | None:
    return next(
        (each for each in state.of_kind("Rollout") if template_holder(each) == ref_of(deployment)), None
    )
