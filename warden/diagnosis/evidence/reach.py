"""Says whether a change can affect a failing container at all, and by which way.

This is the first filter on the candidates, and it looks only at structure, never at the error's words. A new
label, a comment in a config file or a raised memory limit can't crash a program, so they are dropped here
however well their timing fits.
"""

from enum import Enum, auto

from warden.diagnosis.candidates import Candidate
from warden.diagnosis.coupling import PROBE_TIMING
from warden.diagnosis.evidence.container_hints import RBAC_KINDS
from warden.diagnosis.evidence.facts import Failure
from warden.diagnosis.evidence.network_hints import left_behind
from warden.diagnosis.evidence.refusals import growth
from warden.diagnosis.graph.walk import targets
from warden.diagnosis.health.workloads import WorkloadState
from warden.diagnosis.pod_status import is_init
from warden.diagnosis.symptoms import Kind
from warden.domain.changes import text_of
from warden.domain.objects import (
    ROUTE_KINDS,
    SECRET_KINDS,
    WORKLOAD_KINDS,
    at,
    containers,
    mapping_at,
    pod_labels,
    pod_spec,
    selects,
)

_CONTAINER_FIELDS = (
    "image",
    "command",
    "args",
    "env",
    "envFrom",
    "workingDir",
    "volumeMounts",
    "lifecycle",
    "securityContext",
)
_POD_FIELDS = (
    *("dnsPolicy", "dnsConfig", "hostAliases", "hostNetwork", "securityContext", "enableServiceLinks"),
    *("serviceAccountName", "serviceAccount", "automountServiceAccountToken", "runtimeClassName"),
)


class Reach(Enum):
    """Where a change is, as seen from the failing workload."""

    POD = auto()  # its template, or a ConfigMap that it reads
    EDGE = auto()  # a Service or a network policy on the way to what it calls
    CALLEE = auto()
    CALLER = auto()
    PEER = auto()  # a workload that shares a dependency with it
    SURROUNDINGS = auto()  # the namespace's other objects, which matter only if the error points at them


def reach_of(failure: Failure, candidate: Candidate) -> tuple[Reach, Candidate] | None:
    """The way, and the candidate as seen from the workload that it changed. None if there is no way."""
    workload, delta = failure.workload, candidate.delta
    if delta.path[:1] == ("metadata",):
        return None
    if candidate.is_in(workload):
        return (Reach.POD, candidate) if _reaches_container(failure, candidate) else None
    if delta.ref.kind in SECRET_KINDS and candidate.configures:
        return (Reach.POD, candidate) if _reaches_container(failure, candidate) else None
    others = [(Reach.CALLEE, each) for each in workload.dependencies]
    if failure.symptom.kind is Kind.ERRORS:
        others += [(Reach.CALLER, each) for each in workload.callers]
        others += [(Reach.PEER, each) for each in workload.peers]
    for reach, other in others:
        if candidate.is_in(other):
            theirs = candidate.seen_from(other)
            if _changes_behaviour(theirs) and not _is_respelling(theirs):
                return reach, theirs
    if (
        failure.symptom.kind is Kind.ERRORS
        and delta.ref.kind in WORKLOAD_KINDS
        and delta.ref in workload.objects
    ):
        theirs = candidate.seen_from(workload.of(workload.objects[delta.ref]))
        if left_behind(failure, theirs):
            return Reach.PEER, theirs
    callers = (workload, *workload.dependencies)
    if (
        delta.ref.kind == "Service"
        and delta.path
        and any(delta.ref in targets(e.obj, e.objects, "calls") for e in callers)
    ):
        return Reach.EDGE, candidate
    if delta.ref.kind == "NetworkPolicy":
        return (
            (Reach.EDGE, candidate) if any(_governs(candidate, each, workload) for each in callers) else None
        )
    if delta.ref.kind in ROUTE_KINDS and failure.symptom.streak:
        return Reach.SURROUNDINGS, candidate
    is_new_service = delta.ref.kind == "Service" and not delta.path and delta.old is None
    is_here = delta.ref.namespace in ("", workload.ref.namespace)
    if is_here and (is_new_service or delta.ref.kind in (*RBAC_KINDS, "LimitRange")):
        return Reach.SURROUNDINGS, candidate
    return None


def _reaches_container(failure: Failure, candidate: Candidate) -> bool:
    symptom, container = failure.symptom, failure.symptom.container
    touched = candidate.configures | ({candidate.container} if candidate.container else set())
    if container and touched and container not in touched:
        # The others in its pod share its network and its volumes. None runs before an init container.
        is_first = is_init({"spec": pod_spec(failure.workload.obj)}, container)
        runs_before = touched & mapping_at(pod_spec(failure.workload.obj), "initContainers").keys()
        is_shared = symptom.kind is not Kind.MEMORY and (not is_first or bool(runs_before))
        return is_shared and _changes_behaviour(candidate) and not candidate.is_field("resources")
    if candidate.field and candidate.field[0].endswith("Probe"):
        is_the_one = candidate.is_field(symptom.detail) or (
            symptom.detail == "livenessProbe" and candidate.is_field("startupProbe")
        )
        is_looser = candidate.field[-1] in PROBE_TIMING and (growth(candidate.delta) or 0) > 1
        return symptom.kind is Kind.PROBE and is_the_one and not is_looser
    if candidate.is_field("ports"):
        return symptom.kind is Kind.PROBE
    return _changes_behaviour(candidate) and not _is_respelling(candidate)


def _changes_behaviour(candidate: Candidate) -> bool:
    delta = candidate.delta
    if candidate.configures:
        rows = [row.strip() for side in (delta.old, delta.new) for row in text_of(side).splitlines()]
        is_comment = delta.preceding is not None and all(
            not row or row.startswith(("# ", "//")) for row in rows
        )
        return not is_comment
    if candidate.is_field("resources"):
        is_removed = delta.new is None
        has_default = is_removed and bool(candidate.workload.state.of_kind("LimitRange", delta.ref.namespace))
        return candidate.field[1:2] == ("limits",) and (
            has_default or (not is_removed and (growth(delta) or 0) < 1)
        )
    if candidate.is_field("volumes"):
        mounts = (
            at(each, "volumeMounts", candidate.field[1])
            for each in containers(candidate.workload.obj).values()
        )
        return any(mounts)
    if candidate.container:
        return not candidate.field or candidate.is_field(*_CONTAINER_FIELDS)
    return candidate.is_field(*_POD_FIELDS)


def _is_respelling(candidate: Candidate) -> bool:
    """True if the change only writes the same address in another way, such as `db` to `db.shop.svc`."""
    gone, brought = candidate.addresses
    if len(gone) != 1 or len(brought) != 1 or not gone[0].service or gone[0].server != brought[0].server:
        return False
    sides = ((candidate.delta.old, gone[0]), (candidate.delta.new, brought[0]))
    old, new = (
        text_of(value).replace(str(address), "").replace(address.host, "") for value, address in sides
    )
    return old == new


def _governs(candidate: Candidate, target: WorkloadState, failing: WorkloadState) -> bool:
    """Whether the changed NetworkPolicy applies to `target`. On the failing workload, only egress counts."""
    delta = candidate.delta
    policy = candidate.in_force.history.objects.get(delta.ref) or delta.old
    selector, spec = mapping_at(policy, "spec", "podSelector", "matchLabels"), mapping_at(policy, "spec")
    if delta.ref.namespace != target.ref.namespace or (
        selector and not selects(selector, pod_labels(target.obj))
    ):
        return False
    return target is not failing or "egress" in spec or "Egress" in spec.get("policyTypes", ())
