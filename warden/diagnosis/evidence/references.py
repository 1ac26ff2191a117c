"""Proof on paper: a reference resolves to nothing, and with the change undone it resolves."""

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
    """Merely removing the reference doesn't count."""
    workload, symptom = failure.workload, failure.symptom
    broken = workload.reference(symptom)
    delta = candidate.delta
    if delta.ref.kind not in _NAMING_KINDS or (delta.path and delta.ref not in workload.objects):
        return None
    if broken.kind == "Node":
        return _no_such_node(failure, candidate, broken)
    if broken.kind == "targetPort" and not broken.is_certain and candidate.delta.ref != broken.service:
        return None  # a declared port is only a note, and changing it moves no listener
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
    """If pods that have the change did find a node, it is the nodes that changed."""
    workload = candidate.workload
    placed = (pod for pod in workload.pods.values() if pod.get("spec", {}).get("nodeName"))
    completed = workload.completed and workload.completed.revision["spec"]["template"]
    is_completed = bool(completed and workload.pods and candidate.holds_in(completed))
    return is_completed or any(map(candidate.is_carried_by, placed))


def breaks_its_service(failure: Failure, candidate: Candidate) -> Evidence | None:
    """No earlier Service is kept to compare with. But one chart wrote both ends, and nobody else did."""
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
    if not ours or ours != its or is_by_hand or not timedelta() <= written - change.commit.time < _LATELY:
        return None
    return proof(f"this version wrote both, and {failure.symptom.summary}", failure.symptom.status)
