"""Proof from the scheduler: it says why no node takes the pod, and that reason is the changed field.

Nodes also fill up or go away with no commit. So most rules check that the change itself made the difference,
for example that no pod with the change has ever been scheduled.
"""

import re

from warden.diagnosis.candidates import Candidate
from warden.diagnosis.evidence.facts import Evidence, Failure, proof
from warden.diagnosis.evidence.references import was_placed_with
from warden.diagnosis.evidence.refusals import growth, keys_set_by
from warden.diagnosis.graph.kinds.workload import claims_of
from warden.diagnosis.symptoms import Kind
from warden.domain.changes import text_of
from warden.domain.objects import at, containers, list_at, mapping_at, quantity

# What the scheduler says, and the fields that can make it say so.
_PLACEMENT = (
    (r"node affinity/selector|NodeAffinity", ("nodeSelector", "affinity")),
    (r"(anti-)?affinity rules", ("affinity",)),
    (r"topology spread", ("topologySpreadConstraints",)),
    (r"untolerated taint|had taint", ("tolerations",)),
)


def no_room(failure: Failure, candidate: Candidate) -> Evidence | None:
    symptom = failure.symptom
    if symptom.kind is not Kind.UNSCHEDULABLE:
        return None
    delta, message = candidate.delta, symptom.status.quote
    if candidate.is_field("resources") and len(candidate.field) == 3 and delta.new is not None:
        _, bound, resource = candidate.field
        spec = containers(candidate.workload.obj)[str(candidate.container)]
        wanted = candidate.in_force.history.objects.get(delta.ref)
        # A limit stands in for a request that isn't there.
        written = containers(wanted).get(str(candidate.container)) if wanted else spec
        is_request = bound == "requests" or resource not in mapping_at(written, "resources", "requests")
        if is_request and re.search(f"(Insufficient |OutOf){re.escape(resource)}", message):
            return _too_large(candidate, resource)
    if "free ports" in message and ({"hostPort", "hostNetwork"} & keys_set_by(delta)):
        return proof("the host port is taken") if candidate.pod_path and delta.new else None
    is_replicas = delta.ref == symptom.workload and delta.path == ("spec", "replicas")
    if is_replicas and re.search("Insufficient|free ports|anti-affinity|Too many pods", message):
        fit = len(failure.workload.healthy_pods)
        return (
            proof("there is no room for this many pods")
            if int(delta.old or 1) <= fit < int(delta.new or 1)
            else None
        )
    # Pods that keep apart can run out of nodes while some of them do run.
    may_run = re.search("anti-affinity|topology spread", message)
    for pattern, fields in _PLACEMENT:
        is_said = symptom.detail == "unplaced" or re.search(pattern, message)
        is_field = is_said and candidate.is_field(*fields) and _may_exclude(candidate)
        if is_field and (may_run or not was_placed_with(candidate)):
            return proof("no node meets it")
    return None


def _too_large(candidate: Candidate, resource: str) -> Evidence | None:
    nodes = candidate.workload.state.of_kind("Node")
    sizes = [quantity(at(node, "status", "allocatable", resource)) or 0 for node in nodes]
    if sizes and (quantity(candidate.delta.new) or 0) > max(sizes):
        return proof("no node is that large" if max(sizes) else f"no node has any {resource}")
    # After a small step up, the nodes may as well have filled up for reasons of their own.
    is_steep = (growth(candidate.delta) or 2) >= 2
    return proof("no node has that much free") if is_steep and not was_placed_with(candidate) else None


def _may_exclude(candidate: Candidate) -> bool:
    """Whether the change can keep a pod off a node. A preferred affinity or an added toleration can't."""
    delta, nodes = candidate.delta, candidate.workload.state.of_kind("Node")
    if candidate.is_field("nodeSelector"):
        is_met = any(at(node, "metadata", "labels", delta.path[-1]) == delta.new for node in nodes)
        return delta.new is not None and not is_met
    if candidate.is_field("tolerations"):
        taints = {str(taint.get("key")) for node in nodes for taint in list_at(node, "spec", "taints")}
        path = delta.path[: len(delta.path) - len(candidate.field) + 1]
        before = text_of(at(candidate.undone[delta.ref], *path)).split("\n")
        return delta.old not in (None, []) and (not nodes or bool({"Exists", *taints} & {*before}))
    terms = {key.partition("During")[0] for key in keys_set_by(delta) if "During" in key}
    return delta.new is not None and terms != {"preferred"}


def not_placed(failure: Failure, candidate: Candidate) -> Evidence | None:
    symptom = failure.symptom
    if symptom.kind is not Kind.PENDING or not candidate.is_field(
        "schedulerName", "nodeName", "schedulingGates"
    ):
        return None
    is_taken = any(at(failure.workload.pods[name], "status", "startTime") for name in symptom.pods)
    return proof("no node takes the pod") if candidate.delta.new and not is_taken else None


def unbound_storage(failure: Failure, candidate: Candidate) -> Evidence | None:
    symptom, delta = failure.symptom, candidate.delta
    if symptom.kind is not Kind.UNSCHEDULABLE or "unbound" not in symptom.status.quote or delta.new is None:
        return None
    is_template = delta.ref == symptom.workload and "volumeClaimTemplates" in delta.path
    is_claim = delta.ref in claims_of(failure.workload.obj) and delta.path[:1] != ("metadata",)
    return (
        proof("the claim can't be bound")
        if is_template or is_claim or "claimName" in candidate.field
        else None
    )
