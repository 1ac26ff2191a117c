"""How the benchmark recognises a fault, such as a crash loop, and what it counts as healthy.

None of this uses Warden's own diagnosis, which is what is being graded.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

# Lists one kind of object in the case's namespaces.
View = Callable[[str], list[Any]]
# A view also lists this: whether each of the visitors' latest rounds of requests was served.
ROUNDS = "rounds"

_SERVERS = ("Deployment", "StatefulSet", "DaemonSet")


@dataclass(frozen=True)
class Sign:
    name: str
    in_pod: Callable[[Any], bool] | None = None  # asked of the workload's newest pod
    in_workload: Callable[[Any, list[Any]], bool] | None = None  # asked of the workload and its pods
    in_view: Callable[[View], bool] | None = None  # asked of the whole application
    lasts: float = 0  # seconds for which it must hold, like an alert's `for`
    relapse: float = 4  # seconds of health after which this fault would have come back

    def shows(self, view: View, alert: str, *, ignoring: Collection[str] = ()) -> bool:
        """`ignoring` holds the uids of pods that don't count."""
        pods = pods_of(view, alert)
        newest = [pod for pod in pods[-1:] if pod["metadata"]["uid"] not in ignoring]
        if self.in_view is not None:
            return bool(newest or not ignoring) and self.in_view(view)
        if self.in_pod is not None:
            return any(map(self.in_pod, newest)) and _is_observed(find(view, alert))
        workload = find(view, alert)
        return self.in_workload is not None and _is_observed(workload) and self.in_workload(workload, pods)


def find(view: View, workload: str) -> Any:
    kind, name = workload.split("/")
    return next((found for found in view(kind) if found["metadata"]["name"] == name), None)


def pods_of(view: View, workload: str) -> list[Any]:
    """Oldest first. No workload's name in an application starts with that of another."""
    prefix = workload.split("/")[1] + "-"
    pods = [pod for pod in view("Pod") if pod["metadata"]["name"].startswith(prefix)]
    staying = [pod for pod in pods if not _is_leaving(pod) or _is_held(pod)]
    return sorted(staying, key=lambda pod: (pod["metadata"]["creationTimestamp"], pod["metadata"]["name"]))


def update_revision(view: View, stateful_set: str) -> str | None:
    workload = find(view, stateful_set)
    return workload["status"].get("updateRevision") if _is_observed(workload) else None


def is_ready(pod: Any) -> bool:
    return _condition(pod, "Ready") == "True"


def is_complete(job: Any) -> bool:
    return job is not None and _condition(job, "Complete") == "True"


def health(view: View, workloads: Collection[str]) -> frozenset[tuple[str, int]] | None:
    """None unless all is well. Otherwise a value that changes whenever a pod restarts or is replaced."""
    if not all(view(ROUNDS)):
        return None
    servers = [workload for workload in workloads if workload.startswith(_SERVERS)]
    pods = [pod for workload in servers for pod in pods_of(view, workload)]
    if not all(map(is_ready, pods)) or not all(_is_rolled_out(find(view, name)) for name in servers):
        return None
    if not all(is_complete(find(view, name)) for name in workloads if name.startswith("Job/")):
        return None
    return frozenset((pod["metadata"]["uid"], sum(c["restartCount"] for c in _statuses(pod))) for pod in pods)


def describe(view: View) -> str:
    def state(pod: Any) -> str:
        reasons = [s.get("reason", name) for c in _statuses(pod) for name, s in c["state"].items()]
        return "ready" if is_ready(pod) else " ".join(["not ready", *reasons])

    pods = ", ".join(f"{pod['metadata']['name']} {state(pod)}" for pod in view("Pod")) or "no pods"
    return pods if all(view(ROUNDS)) else f"{pods}; requests fail"


def _condition(found: Any, kind: str) -> str | None:
    return next((c["status"] for c in found["status"].get("conditions", []) if c["type"] == kind), None)


def _statuses(pod: Any) -> list[Any]:
    return [*pod["status"].get("initContainerStatuses", []), *pod["status"].get("containerStatuses", [])]


def _is_leaving(pod: Any) -> bool:
    return "deletionTimestamp" in pod["metadata"]


def _is_held(pod: Any) -> bool:
    return _is_leaving(pod) and bool(pod["metadata"].get("finalizers")) and not is_ready(pod)


def _is_observed(workload: Any) -> bool:
    if workload is None:
        return False
    generation = workload["metadata"]["generation"]
    # Jobs and CronJobs report no generation, and have nothing to roll out.
    batch = "jobTemplate" in workload["spec"] or "backoffLimit" in workload["spec"]
    return batch or bool(workload["status"].get("observedGeneration") == generation)


def _is_rolled_out(workload: Any) -> bool:
    if not _is_observed(workload):
        return False
    status = workload["status"]
    if "desiredNumberScheduled" in status:
        wanted, counts = status["desiredNumberScheduled"], ["updatedNumberScheduled", "numberReady"]
    else:
        wanted, counts = workload["spec"]["replicas"], ["replicas", "updatedReplicas", "readyReplicas"]
    return bool(wanted) and all(status.get(count) == wanted for count in counts)


def _failed_twice(status: Any) -> bool:
    failures: int = status["restartCount"]
    if "running" not in status["state"]:  # the latest failure has no restart yet
        failures += 1
    return not status["ready"] and failures >= 2


def _was_oom_killed(status: Any) -> bool:
    states = (status["state"], status.get("lastState", {}))
    return any(state.get("terminated", {}).get("reason") == "OOMKilled" for state in states)


def _crashing(pod: Any) -> bool:
    return any(map(_failed_twice, _statuses(pod)))


def _out_of_memory(pod: Any) -> bool:
    return any(_failed_twice(status) and _was_oom_killed(status) for status in _statuses(pod))


def _waiting(*reasons: str) -> Callable[[Any], bool]:
    return lambda pod: any(c["state"].get("waiting", {}).get("reason") in reasons for c in _statuses(pod))


def _running_unready(pod: Any) -> bool:
    return not is_ready(pod) and any("running" in status["state"] for status in _statuses(pod))


def _without_pods(workload: Any, pods: list[Any]) -> bool:
    return not pods or _condition(workload, "ReplicaFailure") == "True"


def _requests_fail(view: View) -> bool:
    return bool(view(ROUNDS)) and not any(view(ROUNDS))


def _ready_but_failing(view: View) -> bool:
    ready = all(is_ready(pod) and not _is_leaving(pod) for pod in view("Pod"))
    return ready and all(map(_is_rolled_out, view("Deployment"))) and _requests_fail(view)


def _past_deadline(workload: Any, pods: list[Any]) -> bool:
    return _condition(workload, "Progressing") == "False"


CRASHING = Sign("a crash loop", _crashing)
# A pod that a probe will kill looks well at first.
KILLED = Sign("repeated kills", _crashing, relapse=8)
OUT_OF_MEMORY = Sign("repeated OOM kills", _out_of_memory)
NO_IMAGE = Sign("a failed pull", _waiting("ErrImagePull", "ImagePullBackOff"), lasts=1)
NO_CONTAINER = Sign("a container that can't be made", _waiting("CreateContainerConfigError"), lasts=1)
UNSCHEDULABLE = Sign("an unschedulable pod", lambda pod: _condition(pod, "PodScheduled") == "False", lasts=2)
# Longer than the applications' progress deadline, or it would be a rollout like any other.
UNREADY = Sign("a pod that stays unready", _running_unready, lasts=11)
STARTING = Sign("a pod that is starting", _running_unready, lasts=3)
TERMINATING = Sign("a pod that won't go", _is_held, lasts=5)
RUN_FAILED = Sign("a failed run", lambda pod: bool(pod["status"]["phase"] == "Failed"), lasts=2)
NO_PODS = Sign("missing pods", in_workload=_without_pods, lasts=3)
STUCK = Sign("a rollout past its deadline", in_workload=_past_deadline, lasts=1)
ERRORS = Sign("failing requests to ready pods", in_view=_ready_but_failing, lasts=6)
OUTAGE = Sign("failing requests", in_view=_requests_fail, lasts=15)
