"""Finds the subject of an alert about a deployer: a HelmRelease, a Flux Kustomization or an Argo CD app.

Such an alert often only repeats another failure. A Kustomization fails its health check because it waits for
a HelmRelease, which waits for a Deployment whose pods crash. Following that chain down makes the Deployment
the subject, so all three alerts share one incident. A deployer that failed by itself, as when its build is
broken, stays the subject.
"""

from collections.abc import Iterator, Sequence

from warden.cluster.deployers import deployers_into
from warden.cluster.protocol import Cluster
from warden.diagnosis.controller_status import status_of
from warden.diagnosis.health.controllers import failing_objects, is_same
from warden.diagnosis.pod_status import is_ready
from warden.domain.alerts import Subject
from warden.domain.deployers import (
    DEPLOYER_KINDS,
    FLUX_SOURCE_KINDS,
    deploys,
    destinations,
    flux_sources,
    is_local,
)
from warden.domain.errors import ApiMissing, ReadDenied
from warden.domain.objects import Object, Ref, at, ref_of
from warden.investigation.gathering import MAX_NAMESPACES, survey

_MAX_LINKS = 4
# With any other reason the deployer failed before its workloads could, and their trouble is another matter.
_ABOUT_HEALTH = ("HealthCheckFailed", "Degraded", "UpgradeFailed", "InstallFailed", "RetriesExceeded")


def subject_behind(cluster: Cluster, namespaces: Sequence[str], named: Subject) -> Ref | None:
    """The subject, or None if the named object doesn't exist or deploys nothing into `namespaces`."""
    obj = _find_object(cluster, namespaces, named)
    if obj is None:
        return None
    if obj["kind"] in FLUX_SOURCE_KINDS:
        deployers = deployers_into(cluster, namespaces or [ref_of(obj).namespace]).objects
        users = [each for each in deployers if ref_of(obj) in flux_sources(each)]
        if len(users) == 1 and status_of(users[0]).value == "failing":
            return ref_of(users[0])  # which says the same, and has a history in git
        return ref_of(obj) if users or not namespaces or ref_of(obj).namespace in namespaces else None
    return deepest_failure(cluster, namespaces, obj) if _deploys_into(cluster, namespaces, obj) else None


def deepest_failure(cluster: Cluster, namespaces: Sequence[str], deployer: Object) -> Ref | None:
    """Follows failing deployers down to the workload that they wait for, or to the last of them."""
    for _ in range(_MAX_LINKS):
        children = (cluster.get(ref) for ref in _named_deployers(cluster, namespaces, deployer))
        child = next((each for each in children if each and status_of(each).value == "failing"), None)
        if child is None:
            break
        if not _deploys_into(cluster, namespaces, child):
            return None
        deployer = child
    status = status_of(deployer)
    if status.value == "failing" and status.reason not in _ABOUT_HEALTH:
        return ref_of(deployer)
    targets = [each for each in destinations(deployer) if not namespaces or each in namespaces]
    workloads = (obj for each in targets[:MAX_NAMESPACES] for obj in survey(cluster, each).workloads())
    lacking = [ref_of(obj) for obj in workloads if deploys(deployer, obj) and lacks_pods(obj)]
    named = [ref for ref in lacking if any(is_same(each, ref) for each in failing_objects(deployer))]
    if any(failing_objects(deployer)) and deployer["kind"] != "HelmRelease":
        lacking = named
    return next(iter(named or lacking), ref_of(deployer))


def _find_object(cluster: Cluster, namespaces: Sequence[str], named: Subject) -> Object | None:
    """Reads the named object. An alert's `namespace` may be its exporter's, so other places are tried."""
    if named.kind is None:
        return None
    places = dict.fromkeys(filter(None, (named.namespace, *namespaces, *cluster.gitops_namespaces)))
    found, denied = [], None
    for namespace in places:
        try:
            obj = cluster.get(Ref(namespace, named.kind, named.name))
        except ApiMissing:
            return None
        except ReadDenied as error:
            if namespace == named.namespace:
                raise
            denied = denied or error
            continue
        if obj and namespace == named.namespace:
            return obj
        if obj:
            found.append(obj)
    if denied and not (found or named.namespace):
        raise denied
    return found[0] if len(found) == 1 else None


def _deploys_into(cluster: Cluster, namespaces: Sequence[str], deployer: Object) -> bool:
    """Whether the deployer deploys into this cluster, and may deploy into these namespaces."""
    if not is_local(deployer):
        return False
    own = {ref_of(deployer).namespace, *destinations(deployer)}
    # One that has never been applied lists nothing, and may be meant for any namespace.
    if not namespaces or not own.isdisjoint(namespaces) or not destinations(deployer):
        return True
    return ref_of(deployer) in map(ref_of, deployers_into(cluster, namespaces).objects)


def _named_deployers(cluster: Cluster, namespaces: Sequence[str], deployer: Object) -> Iterator[Ref]:
    """The deployers that this one waits for, in the namespaces that Warden may read."""
    readable = (*namespaces, *cluster.gitops_namespaces)
    for ref in failing_objects(deployer) if status_of(deployer).reason in _ABOUT_HEALTH else ():
        if ref.kind in DEPLOYER_KINDS and ref.namespace and (not namespaces or ref.namespace in readable):
            yield ref


def lacks_pods(workload: Object) -> bool:
    """Whether the workload's own status shows pods that are missing or not ready."""
    if workload["kind"] == "Pod":
        return not is_ready(workload)
    if workload["kind"] == "Rollout" and status_of(workload).value == "failing":
        return True
    wanted = at(workload, "status", "replicas") or at(workload, "status", "desiredNumberScheduled") or 0
    ready = at(workload, "status", "readyReplicas") or at(workload, "status", "numberReady") or 0
    has_failed = at(workload, "status", "conditions", "Failed", "status") == "True"
    return bool(ready < wanted or has_failed or at(workload, "status", "unavailableReplicas"))
