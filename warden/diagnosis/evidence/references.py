"""Proof that a change broke a reference, such as a Service's selector or the name of a ConfigMap's key.

The change is undone on a copy of the objects, and the references are checked again. If the broken one now
resolves, the change is the cause, and no log or timing is needed.
"""

from dataclasses import replace
from datetime import timedelta

from warden.diagnosis.candidates import Candidate
from warden.diagnosis.drift import written_at
from warden.diagnosis.evidence.facts import Evidence, Failure, proof
from warden.diagnosis.graph.references import Reference
from warden.diagnosis.graph.walk import references_of
from warden.diagnosis.symptoms import Kind
from warden.domain.changes import apply_all
from warden.domain.objects import ROUTE_KINDS, WORKLOAD_KINDS, at, list_at
from warden.domain.unrendered import is_version

_LATELY = timedelta(days=1)
_NAMING_KINDS = (*WORKLOAD_KINDS, *ROUTE_KINDS, "Service", "ConfigMap", "PersistentVolumeClaim")


def broke_reference(failure: Failure, candidate: Candidate) -> Evidence | None:
    """Proof if undoing the change makes the reference resolve. Just removing the reference doesn't count."""
    workload, symptom = failure.workload, failure.symptom
    broken = workload.reference(symptom)
    delta = candidate.delta
    if delta.ref.kind not in _NAMING_KINDS or (delta.path and delta.ref not in workload.objects):
        return None
    if broken.kind == "Node":
        return _no_such_node(failure, candidate, broken)
    if broken.kind == "targetPort" and not broken.is_certain and candidate.delta.ref != broken.service:
        # `containerPort` is only documentation. Changing it doesn't move the program's port.
        return None
    for change in candidate.earlier:
        undone = apply_all(workload.objects, candidate.undoing(change))
        if workload.ref not in undone:
            return None
        after = references_of(undone[workload.ref], undone)
        mended = [r for r in after if r.is_sound and r.kind == broken.kind and r not in workload.references]
        if mended and broken not in after:
            return replace(proof(symptom.summary, symptom.status), back_to=change)
    return None


def _no_such_node(failure: Failure, candidate: Candidate, broken: Reference) -> Evidence | None:
    workload = failure.workload
    # Where pods do start, the cluster makes such nodes on demand.
    is_blocked = any(each.kind in (Kind.UNSCHEDULABLE, Kind.REJECTED) for each in workload.symptoms)
    if not is_blocked or not candidate.pod_path or was_placed_with(candidate):
        return None
    is_mended = broken not in references_of(candidate.undone[workload.ref], candidate.undone)
    return proof(failure.symptom.summary, failure.symptom.status) if is_mended else None


def was_placed_with(candidate: Candidate) -> bool:
    """True if pods with the change have been scheduled. Then it is the nodes that have changed since."""
    workload = candidate.workload
    placed = (pod for pod in workload.pods.values() if pod.get("spec", {}).get("nodeName"))
    completed = workload.completed and workload.completed.revision["spec"]["template"]
    is_completed = bool(completed and workload.pods and candidate.holds_in(completed))
    return is_completed or any(map(candidate.is_carried_by, placed))


def breaks_its_service(failure: Failure, candidate: Candidate) -> Evidence | None:
    """Proof where a new version of a chart wrote a Service that doesn't fit the chart's own pods.

    The chart can't be rendered and the cluster keeps no earlier Service, so nothing can be undone on paper.
    But if this version wrote both objects and nobody has edited the Service, no other cause is left.
    """
    workload, change = failure.workload, candidate.opaque
    if not (change and change.commit and is_version(change.delta) and candidate.is_in(workload)):
        return None
    broken = workload.reference(failure.symptom)
    if broken.kind not in ("selector", "targetPort") or not broken.is_certain or not broken.service:
        return None
    service = workload.objects.get(broken.service)
    ours, its = (at(each, "metadata", "labels", "helm.sh/chart") for each in (workload.obj, service))
    is_by_hand = any(at(manager, "fields") for manager in list_at(service, "metadata", "managedFields"))
    written = written_at(service) or workload.state.now
    follows_the_commit = timedelta() <= written - change.commit.time < _LATELY
    if not ours or ours != its or is_by_hand or not follows_the_commit:
        return None
    return proof(f"this version wrote both, and {failure.symptom.summary}", failure.symptom.status)
