"""Finds the workload that an alert is about.

An alert may name a pod, a Service, a route, a claim, an autoscaler, or only a scrape job. Git defines none of
the pods, and an incident should be the same whichever was named. So each is followed to its workload, through
owner references and selectors, or by its name if the object has already gone.
"""

from dataclasses import replace
from itertools import chain

from warden.cluster.owners import owners_of
from warden.cluster.protocol import RESOURCES, Cluster
from warden.diagnosis.graph.kinds import adapter_for
from warden.diagnosis.graph.kinds.workload import claims_of
from warden.diagnosis.graph.walk import callees, references_of, targets
from warden.domain.alerts import Alert, Subject
from warden.domain.deployers import GITOPS_KINDS
from warden.domain.evidence import ClusterState
from warden.domain.objects import (
    ROUTE_KINDS,
    WORKLOAD_KINDS,
    Object,
    Ref,
    at,
    list_at,
    owner_of,
    ref_of,
    template_holder,
)
from warden.domain.owners import custom_owner_of
from warden.investigation.deployers import lacks_pods, subject_behind
from warden.investigation.estate import Estate
from warden.investigation.gathering import survey, with_any_rollouts, with_routes


def find_workload(estate: Estate, alert: Alert) -> Ref | None:
    if alert.subject is None or alert.subject.kind == "Node":
        return None
    namespaces = [alert.subject.namespace] if alert.subject.namespace else estate.namespaces
    for subject in filter(None, (alert.subject, alert.fallback)):
        if subject.kind in GITOPS_KINDS:
            return subject_behind(estate.cluster, estate.namespaces, subject)
        if found := [ref for each in namespaces if (ref := workload_of(estate.cluster, subject, each))]:
            return found[0] if len(found) == 1 else None
    return None


def workload_of(cluster: Cluster, subject: Subject, namespace: str) -> Ref | None:
    """None where the subject isn't there, or belongs to no workload."""
    ref = Ref(namespace, subject.kind or "Pod", subject.name)
    if ref.kind in (*WORKLOAD_KINDS, "ReplicaSet", "Pod") and (obj := cluster.get(ref)):
        return _top_owner(cluster, obj)
    state = survey(cluster, namespace)
    if subject.kind in (None, *ROUTE_KINDS):
        state = with_routes(cluster, state)
    if not (found := _candidates(state, subject, ref)):
        state = with_any_rollouts(cluster, state, namespace)
        found = _candidates(state, subject, ref) or _owned_by(cluster, state, ref)
    kinds = (*WORKLOAD_KINDS, ref.kind)
    if not found and (denied := state.why_unread(kinds, [namespace])):
        raise denied
    return ref_of(found[0]) if found else None


def _owned_by(cluster: Cluster, state: ClusterState, owner: Ref) -> list[Object]:
    """What an operator has made of the resource that an alert names, with whatever is unready first."""
    if owner.kind in RESOURCES:
        return []
    made = filter(custom_owner_of, (*state.workloads(), *cluster.objects(owner.namespace, "Pod")))
    found = [each for each in made if owner in map(ref_of, owners_of(cluster, each).objects)]
    return sorted(found, key=lambda each: not lacks_pods(each))


def _candidates(state: ClusterState, subject: Subject, ref: Ref) -> list[Object]:
    """The workloads that the subject may stand for, the likeliest first."""
    objects, workloads = state.objects, state.workloads()
    if subject.kind is None:
        # Only a name is known, as a scrape job's is. It is mostly that of a workload or of its Service.
        named = (replace(ref, kind=kind) for kind in (*WORKLOAD_KINDS, "Service", *ROUTE_KINDS))
        hosting = (each for each, obj in objects.items() if _serves_host(obj, subject.name))
        ref = next(chain((each for each in named if each in objects), hosting), ref)
    obj = objects.get(ref)
    if obj and ref.kind in WORKLOAD_KINDS:
        return [objects.get(template_holder(obj) or ref, obj)]
    if obj and ref.kind in ("Service", *ROUTE_KINDS):
        backends = list({ref_of(each): each for _, each in callees(obj, objects)}.values())
        is_sound = all(each.is_sound for each in references_of(obj, objects))
        # A route may lead to many workloads, and then only the investigation can say which one fails.
        if backends and (ref.kind == "Service" or (is_sound and len(backends) == 1)):
            return backends
        return [obj]
    if ref.kind == "Service":  # it has been deleted, which may be the very fault
        namesakes = [each for each in workloads if ref_of(each).name == ref.name]
        return namesakes or [each for each in workloads if ref in targets(each, objects, "calls")]
    if obj and ref.kind == "HorizontalPodAutoscaler":
        return [objects[each] for each in targets(obj, objects, "scales") if each in objects]
    if obj and ref.kind == "PersistentVolumeClaim":
        users = [each for each in workloads if ref in claims_of(each) or _is_from_template(ref.name, each)]
        return users or [obj]
    if ref.kind in ("Pod", "ReplicaSet", "Job"):
        owners = [each for each in workloads if _is_named_after(ref.name, each, exactly=subject.kind is None)]
        return sorted(owners, key=lambda each: len(ref_of(each).name), reverse=True)
    return []


def _serves_host(obj: Object, host: str) -> bool:
    return not {host, f"*.{host.partition('.')[2]}"}.isdisjoint(adapter_for(obj).hosts(obj))


def _is_from_template(claim: str, workload: Object) -> bool:
    names = (at(each, "metadata", "name") for each in list_at(workload, "spec", "volumeClaimTemplates"))
    return any(claim.rpartition("-")[0] == f"{name}-{ref_of(workload).name}" for name in names)


def _top_owner(cluster: Cluster, obj: Object) -> Ref:
    """Follows owners up, as from a Pod to its Deployment, and stops below an operator's resource."""
    top = ref_of(obj)
    for _ in range(3):
        owner = owner_of(obj)
        if (
            not owner
            or owner.kind not in RESOURCES
            or owner.kind == "Node"
            or custom_owner_of(obj)
            or not (found := cluster.get(owner))
        ):
            break
        obj = found
        if owner.kind in WORKLOAD_KINDS:
            top = owner
    return template_holder(obj) or top


def _is_named_after(name: str, workload: Object, *, exactly: bool) -> bool:
    """Whether `name` is that of the workload or one of its pods, as `web-7d9f8c6b5-x2k4q` is of `web`.

    This finds the owner of a pod that has gone. With `exactly`, the added parts must look generated:
    Kubernetes uses no vowels in them.
    """
    own = ref_of(workload).name
    if name == own:
        return True
    suffix = name.removeprefix(f"{own}-").split("-")
    is_generated = all(part.isdigit() or (len(part) >= 5 and not set(part) & set("aeiou")) for part in suffix)
    return name.startswith(f"{own}-") and len(suffix) <= 2 and (is_generated or not exactly)
