"""Proof on paper: a reference resolves to nothing, and with the change undone it resolves."""

from dataclasses import replace

from warden.diagnosis.candidates import Candidate
from warden.diagnosis.evidence.facts import Evidence, Failure, proof
from warden.diagnosis.graph.references import Reference
from warden.diagnosis.graph.walk import references_of
from warden.diagnosis.symptoms import Kind
from warden.domain.changes import apply_all
from warden.domain.objects import ROUTE_KINDS, WORKLOAD_KINDS

_NAMING_KINDS = (*WORKLOAD_KINDS, *ROUTE_KINDS, "Service", "ConfigMap", "PersistentVolumeClaim")


def mends_reference(failure: Failure, candidate: Candidate) -> Evidence | None:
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
