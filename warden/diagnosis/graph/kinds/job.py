"""Jobs and CronJobs. Only the runs since the last success say how one is now."""

from collections.abc import Iterator
from itertools import takewhile

from warden.diagnosis.graph.kinds.adapter import reported
from warden.diagnosis.graph.kinds.workload import Workload, refused_pod
from warden.diagnosis.symptoms import Kind, Symptom
from warden.domain.evidence import ClusterState
from warden.domain.objects import Object, at, owner_of, ref_of


class Job(Workload):
    def runs(self, state: ClusterState, obj: Object) -> list[Object]:
        return [obj]

    def pods(self, state: ClusterState, obj: Object) -> list[Object]:
        """The pods of the runs since the last success, and of that success, to compare them with."""
        runs = self.runs(state, obj)[: len(self._open_runs(state, obj)) + 1]
        return [pod for run in runs for pod in state.owned_by(ref_of(run), "Pod")]

    def current_pods(self, state: ClusterState, obj: Object) -> list[Object]:
        return [pod for run in self._open_runs(state, obj) for pod in state.owned_by(ref_of(run), "Pod")]

    def revision_of(self, state: ClusterState, obj: Object, pod: Object) -> Object | None:
        owner = owner_of(pod)
        return state.objects.get(owner) if owner else None

    def symptoms(self, state: ClusterState, obj: Object, *, pods_fail: bool) -> Iterator[Symptom]:
        if at(obj, "spec", "suspend"):
            yield reported(obj, Kind.SUSPENDED, "it is suspended", "spec.suspend=true")
        runs = self._open_runs(state, obj)
        ends = (at(run, "status", "conditions", name) for run in runs for name in ("Failed", "FailureTarget"))
        end = next((each for each in ends if at(each, "status") == "True"), None)
        if end and (not pods_fail or end.get("reason") == "DeadlineExceeded"):
            quote = f"{end.get('reason')}: {end.get('message')}"
            yield reported(obj, Kind.JOB, "its last run failed", quote, detail=str(end.get("reason")))
        yield from super().symptoms(state, obj, pods_fail=pods_fail)

    def readiness(self, state: ClusterState, obj: Object) -> str:
        has_worked = any(map(has_succeeded, self.runs(state, obj)[:1]))
        return "its last run succeeded" if has_worked else "its last run hasn't succeeded"

    def refusal(self, state: ClusterState, obj: Object) -> str | None:
        runs = self._open_runs(state, obj)
        return refused_pod(state, runs[0], 1) if runs else None

    def _open_runs(self, state: ClusterState, obj: Object) -> list[Object]:
        return list(takewhile(lambda run: not has_succeeded(run), self.runs(state, obj)))


class CronJob(Job):
    def runs(self, state: ClusterState, obj: Object) -> list[Object]:
        return state.owned_by(ref_of(obj), "Job")

    def revisions(self, state: ClusterState, obj: Object) -> list[Object]:
        return self.runs(state, obj)


def has_succeeded(job: Object) -> bool:
    ends = (at(job, "status", "conditions", name, "status") for name in ("Complete", "SuccessCriteriaMet"))
    return "True" in ends
