"""Argo Rollouts' workload. Like a Deployment it owns ReplicaSets, and one of them is the stable one."""

from collections.abc import Iterator

from warden.diagnosis.controller_status import status_of
from warden.diagnosis.graph.kinds.adapter import Completed, reported
from warden.diagnosis.graph.kinds.workload import WithReplicaSets
from warden.diagnosis.symptoms import Kind, Symptom
from warden.domain.evidence import ClusterState
from warden.domain.objects import ROLLOUT_HASH, Object, at, ref_of


class Rollout(WithReplicaSets):
    def completed(self, state: ClusterState, obj: Object) -> Completed | None:
        """The stable revision.

        A first revision is called stable before it is ready, so that needs more proof.
        """
        revisions, stable = self.revisions(state, obj), at(obj, "status", "stableRS")
        found = (each for each in revisions if at(each, "metadata", "labels", ROLLOUT_HASH) == stable)
        revision = next(found, None) if stable else None
        has_worked = len(revisions) > 1 or status_of(obj).value == "well"
        return Completed(revision, None) if revision and has_worked else None

    def has_stalled(self, state: ClusterState, obj: Object) -> bool:
        return status_of(obj).value == "failing"

    def symptoms(self, state: ClusterState, obj: Object, *, pods_fail: bool) -> Iterator[Symptom]:
        found = list(super().symptoms(state, obj, pods_fail=pods_fail))
        yield from found
        status = status_of(obj)
        if status.value == "failing" and not pods_fail and not any(each.is_certain for each in found):
            summary = (
                "its rollout was aborted" if status.reason == "RolloutAborted" else "its rollout has failed"
            )
            yield reported(obj, Kind.RELEASE, summary, status.quote, detail=str(ref_of(obj)))

    def wanted(self, obj: Object) -> int:
        replicas = at(obj, "spec", "replicas")
        return replicas if isinstance(replicas, int) else 1
