"""The values that undo a suspect. Each comes from the field's history or the cluster."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from warden.diagnosis.graph.configuration import names_a_secret
from warden.diagnosis.graph.references import Reference
from warden.diagnosis.graph.walk import references_of, targets
from warden.diagnosis.health.workloads import WorkloadState
from warden.diagnosis.ranking import Assessment
from warden.diagnosis.symptoms import Kind
from warden.domain.changes import Change, Delta, apply_all
from warden.domain.objects import (
    ROUTE_KINDS,
    SECRET_KINDS,
    WORKLOAD_KINDS,
    at,
    leaves,
    quantity,
    ref_of,
)

REVERT_MARK = "Take back"  # starts the subject of a revert's commit
_SECURITY = re.compile(r"securityContext|serviceAccount|ServiceAccount|host(Network|PID|IPC|Path)\b")
_MAX_SIBLINGS = 30
_IMMUTABLE = ("selector", "volumeClaimTemplates", "serviceName", "podManagementPolicy")


@dataclass(frozen=True, kw_only=True)
class Remedy:
    deltas: tuple[Delta, ...] = ()
    undoes: tuple[Change, ...] = ()
    in_cluster: tuple[Delta, ...] = ()
    is_correction: bool = False
    obstacle: str | None = None  # why a person must decide


def remedy_for(suspect: Assessment) -> Remedy:
    candidate = suspect.candidate
    if correction := _instead_of_undoing(suspect):
        return Remedy(deltas=(correction,), is_correction=True)
    if obstacle := next((each.obstacle for each in suspect.evidence if each.obstacle), None) or _obstacle(
        suspect
    ):
        return Remedy(obstacle=obstacle)
    back_to = suspect.back_to
    along = list(_unbalanced(suspect, back_to))
    deltas = [*candidate.undoing(back_to), *(change.delta.inverse() for change in along)]
    # The same commit may have renamed what the old value refers to, or changed who refers to it.
    for sibling in candidate.siblings[:_MAX_SIBLINGS] if _newly_broken(candidate.workload, deltas) else ():
        with_it = [*deltas, sibling.delta.inverse()]
        is_removal = not sibling.delta.path and sibling.delta.old is None
        if not is_removal and len(_newly_broken(candidate.workload, with_it)) < len(
            _newly_broken(candidate.workload, deltas)
        ):
            deltas, along = with_it, [*along, sibling]
    if broken := _newly_broken(candidate.workload, deltas):
        # The old value names something that has gone since.
        reference = next((r for r in candidate.workload.references if not r.is_sound and r.correction), None)
        if reference and reference.correction and reference.kind == broken[0].kind:
            return Remedy(deltas=(reference.correction,), is_correction=True)
        return Remedy(obstacle=f"Undoing it wouldn't help, because then {broken[0].problem}.")
    if candidate.change.origin:
        values = tuple(
            change.origin.inverse()
            for change in (candidate.change, *candidate.coupled, *along)
            if change.origin
        )
        return Remedy(
            deltas=values, undoes=(back_to, *along), in_cluster=tuple(d for d in deltas if d.new is not None)
        )
    return Remedy(deltas=tuple(deltas), undoes=(back_to, *along))


def _instead_of_undoing(suspect: Assessment) -> Delta | None:
    """A Service or a ConfigMap moved on purpose, and one of its users was left behind."""
    candidate, delta = suspect.candidate, suspect.change.delta
    if suspect.failure.symptom.kind is not Kind.REFERENCE or suspect.change.origin:
        return None
    workload = candidate.workload
    broken = workload.reference(suspect.failure.symptom)
    renamed = [
        c.delta.ref.name
        for c in candidate.siblings
        if not c.delta.path and c.delta.old is None and c.delta.ref.kind == delta.ref.kind
    ]
    if (
        not delta.path
        and len(renamed) == 1
        and (written := broken.written)
        and written.old.count(delta.ref.name) == 1
    ):
        return replace(written, new=written.old.replace(delta.ref.name, renamed[0]))
    if delta.ref == workload.ref or not delta.path:
        return None
    others = [workload.of(each) for each in workload.state.workloads() if ref_of(each) != workload.ref]
    if not any(_newly_broken(other, candidate.undoing()) for other in others[:200]):
        return None
    key = next((partner.delta.path[-1] for partner in candidate.halves if partner.delta.old is None), None)
    return (
        replace(broken.written, new=key)
        if key and broken.kind == "ConfigMap" and broken.written
        else broken.correction
    )


def _newly_broken(workload: WorkloadState, deltas: Sequence[Delta]) -> list[Reference]:
    objects = apply_all(workload.objects, deltas)
    after = references_of(objects[workload.ref], objects) if workload.ref in objects else []
    is_checked = ("ConfigMap", "PersistentVolumeClaim", "Service", "selector", "variable", "backend")
    return [
        r
        for r in after
        if not r.is_sound and r not in workload.references and r.kind in is_checked and workload.can_check(r)
    ]


def _obstacle(suspect: Assessment) -> str | None:
    delta, workload = suspect.change.delta, suspect.candidate.workload
    kind = delta.ref.kind
    keys = {step for side in (delta.old, delta.new) for path, _ in leaves(side, delta.path) for step in path}
    if (commit := suspect.change.commit) and re.search(f"(^|'){REVERT_MARK} |warden/revert-", commit.subject):
        return "That commit took back a fix of Warden's that didn't help, so Warden won't offer it again."
    if delta.is_hidden or kind in SECRET_KINDS:
        return "The value is a secret or personal data, which Warden neither shows nor writes."
    if kind == "PersistentVolumeClaim" or "volumeClaimTemplates" in delta.path:
        return "It is storage, which a patch can't safely change back."
    if kind not in (*WORKLOAD_KINDS, *ROUTE_KINDS, "Service", "ConfigMap"):
        return f"Undoing it would loosen a {kind}, which is security or shared policy."
    if kind == "Job":
        return "A Job is immutable: correct it, then delete it and create it again."
    if kind in WORKLOAD_KINDS and delta.path[1:2] and delta.path[1] in _IMMUTABLE:
        return "That field is immutable, so the workload must be created again."
    is_removing_container = suspect.candidate.container and not suspect.candidate.field and delta.old is None
    if kind != "ConfigMap" and any(map(_SECURITY.search, keys)) and not is_removing_container:
        return "Undoing it would change what the pod is allowed to do."
    if (
        delta.old is None
        and names_a_secret(delta.new, delta.path)
        and suspect.failure.symptom.kind is Kind.CONFIG
        and not suspect.candidate.halves
    ):
        return "It needs a Secret that isn't there, and creating that is likely the right fix."
    if delta.path == ("spec", "suspend"):
        return "Suspending is deliberate, and resuming starts a run."
    if delta.path == ("spec", "replicas"):
        if suspect.failure.symptom.kind is Kind.REJECTED:
            return "The quota is used up: raise it, or run fewer pods."
        scalers = workload.state.of_kind("HorizontalPodAutoscaler")
        if any(delta.ref in targets(each, workload.objects, "scales") for each in scalers):
            return "An autoscaler owns the number of replicas, so git shouldn't set it."
    return None


def _unbalanced(suspect: Assessment, back_to: Change) -> Iterator[Change]:
    """A request may not exceed its limit, so where restoring one would cross the other, both go back."""
    candidate = suspect.candidate
    if not candidate.is_field("resources") or len(candidate.field) != 3 or back_to.delta.old is None:
        return
    *top, bound, resource = candidate.delta.path
    other = (*top, "limits" if bound == "requests" else "requests", resource)
    restored, stays = quantity(back_to.delta.old), quantity(at(candidate.workload.obj, *other))
    if (
        restored is not None
        and stays is not None
        and (restored > stays if bound == "requests" else restored < stays)
    ):
        yield from (
            c
            for c in candidate.in_force.changes
            if (c.delta.ref, c.delta.path) == (candidate.delta.ref, other)
        )
