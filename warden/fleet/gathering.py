"""Reads from the cluster what one incident needs, and no more."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from warden.cluster.protocol import Cluster
from warden.diagnosis.dependents import dependents
from warden.diagnosis.examination import comparable_objects, neighbourhood
from warden.diagnosis.pods import is_crashing, is_ready, statuses
from warden.diagnosis.workloads import pods_of
from warden.domain.errors import ClusterError, ReadDenied
from warden.domain.evidence import Log, Scene
from warden.domain.objects import WORKLOAD_KINDS, Object, Ref, at, mapping_at, ref_of

_SURROUNDINGS = (
    *("Service", "EndpointSlice", "ConfigMap", "PersistentVolumeClaim", "LimitRange", "ResourceQuota"),
    *("HorizontalPodAutoscaler", "Node"),
)
_REVISION_KINDS = {
    "Deployment": "ReplicaSet",
    "StatefulSet": "ControllerRevision",
    "DaemonSet": "ControllerRevision",
}
_FAILING_PODS_READ = 2
_THREADS = 8

Listing = tuple[str, Mapping[str, str] | None]


def survey(cluster: Cluster, namespace: str) -> Scene:
    """The namespace without its pods, events and logs."""
    empty = Scene(namespace=namespace, now=cluster.now(), objects={})
    scene = _with_objects(cluster, empty, [(kind, None) for kind in (*WORKLOAD_KINDS, *_SURROUNDINGS)])
    # The clock stops before any pod is read. By a later time, a run that has since ended would seem to last.
    return replace(scene, now=cluster.now())


def gather(
    cluster: Cluster, workload: Ref, also: Iterable[Ref] = (), *, changed: Collection[Ref] = ()
) -> Scene:
    """With whatever depends on `changed`. It lacks the workload if that doesn't exist or can't be read."""
    scene = survey(cluster, workload.namespace)
    if workload.kind == "Pod" and (pod := cluster.get(workload)):
        scene = replace(scene, objects={**scene.objects, workload: pod})
    if workload not in scene.objects:
        return scene
    also = dict.fromkeys([*also, *(dependents(scene, changed) if changed else ())])
    workloads = neighbourhood(scene, comparable_objects(scene), scene.objects[workload])
    workloads += [
        scene.objects[ref] for ref in also if ref in scene.objects and scene.objects[ref] not in workloads
    ]
    listings: list[Listing] = []
    for each in (each for each in workloads if each["kind"] != "Pod"):
        labels = mapping_at(each, "spec", "selector", "matchLabels")
        listings += [(kind, labels) for kind in ("Pod", _REVISION_KINDS.get(each["kind"])) if kind]
    scene = _with_objects(cluster, scene, listings)
    # Events and logs come last: by now redaction knows the secrets that they might quote.
    scene = _with_logs(cluster, scene, [pod for each in workloads for pod in _worth_reading(scene, each)])
    return _with_objects(cluster, scene, [("Event", None)])


def _with_objects(cluster: Cluster, scene: Scene, listings: Sequence[Listing]) -> Scene:
    objects, unread = dict(scene.objects), dict(scene.unread)

    def read(listing: Listing) -> list[Object]:
        try:
            return cluster.objects(scene.namespace, *listing)
        except ClusterError as error:
            # Without the workloads and their pods there is nothing to diagnose. The rest only adds to them.
            if not isinstance(error, ReadDenied) and listing[0] in (*WORKLOAD_KINDS, "ReplicaSet", "Pod"):
                raise
            unread[listing[0]] = error
            return []

    with ThreadPoolExecutor(_THREADS) as pool:
        for found in pool.map(read, listings):
            objects |= {ref_of(obj): obj for obj in found}
    return replace(scene, objects=objects, unread=dict(sorted(unread.items())))


def _worth_reading(scene: Scene, workload: Object) -> list[Object]:
    """A few failing pods, and a healthy one to compare them with."""
    pods = [pod for pod in pods_of(scene, workload) if not at(pod, "metadata", "deletionTimestamp")]

    def is_well(pod: Object) -> bool:
        is_up = is_ready(pod) or at(pod, "status", "phase") == "Succeeded"
        return is_up and not any(is_crashing(pod, name, scene.now) for name in statuses(pod))

    failing = [pod for pod in pods if not is_well(pod)]
    # A run that has ended has said more than one that has just begun.
    failing.sort(key=lambda pod: not any(is_crashing(pod, name, scene.now) for name in statuses(pod)))
    return failing[:_FAILING_PODS_READ] + [pod for pod in pods if is_well(pod)][: 1 if failing else 2]


def _with_logs(cluster: Cluster, scene: Scene, pods: Sequence[Object]) -> Scene:
    unread = dict(scene.unread)

    def read(pod: Object, container: str) -> Log | None:
        status = statuses(pod)[container]
        # The run that failed is the previous one, unless it is the one that has just ended.
        is_previous = is_crashing(pod, container, scene.now) and not at(status, "state", "terminated")
        try:
            logs = (
                cluster.log(scene.namespace, ref_of(pod).name, container, previous=previous)
                for previous in (
                    (is_previous, not is_previous) if is_crashing(pod, container, scene.now) else (False,)
                )
            )
            return next((log for log in logs if log and log.lines), None)
        except ReadDenied as error:
            unread["log"] = error
            return None

    wanted = [(pod, container) for pod in pods for container in statuses(pod)]
    with ThreadPoolExecutor(_THREADS) as pool:
        logs = pool.map(lambda pair: read(*pair), wanted)
        found = {(ref_of(pod).name, name): log for (pod, name), log in zip(wanted, logs, strict=True) if log}
    return replace(scene, logs=found, unread=unread)
