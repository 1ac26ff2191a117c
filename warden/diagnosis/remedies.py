"""Works out the edits that undo a blamed change, or why a person must decide instead.

No value is invented: each comes from the field's history, or from an object in the cluster. The edits are
tried on a copy of the objects first, so that a fix doesn't break another reference. Secrets, storage,
privileges and immutable fields are never patched, whatever the evidence.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from warden.diagnosis.declarations import Declared
from warden.diagnosis.downgrades import downgrade_for
from warden.diagnosis.graph.configuration import names_a_secret
from warden.diagnosis.graph.references import Reference
from warden.diagnosis.graph.walk import references_of, targets
from warden.diagnosis.health.workloads import WorkloadState
from warden.diagnosis.ranking import Assessment
from warden.diagnosis.symptoms import Kind
from warden.domain.changes import Change, Commit, Delta, apply_all
from warden.domain.objects import (
    ROUTE_KINDS,
    SECRET_KINDS,
    WORKLOAD_KINDS,
    Ref,
    at,
    leaves,
    quantity,
    ref_of,
)
from warden.domain.unrendered import STAND_IN_KINDS, is_version

REVERT_MARK = "Take back"  # starts the subject of a revert's commit
TAKEN_BACK = "That commit took back a fix of Warden's that didn't help, so Warden won't offer it again."
_SECURITY = re.compile(r"securityContext|serviceAccount|ServiceAccount|host(Network|PID|IPC|Path)\b")
_CHANGES_PRIVILEGE = "Undoing it would change what the pod is allowed to do."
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
    in_evidence = next((each.obstacle for each in suspect.evidence if each.obstacle), None)
    if obstacle := in_evidence or _obstacle(suspect):
        return Remedy(obstacle=obstacle)
    if isinstance(suspect.change, Declared):
        # What the old objects referred to went with them, and will come back with them.
        return _in_the_declaration(suspect, [suspect.change, *candidate.coupled])
    back_to = suspect.back_to
    along = list(_unbalanced(suspect, back_to))
    deltas = [*candidate.undoing(back_to), *(change.delta.inverse() for change in along)]
    # The same commit may have renamed what the old value refers to, or changed who refers to it.
    siblings = candidate.siblings[:_MAX_SIBLINGS] if _newly_broken(candidate.workload, deltas) else []
    for sibling in siblings:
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
        return _in_the_declaration(suspect, [candidate.change, *candidate.coupled, *along])
    return Remedy(deltas=tuple(deltas), undoes=(back_to, *along))


def _in_the_declaration(suspect: Assessment, changes: list[Change]) -> Remedy:
    """The remedy for an unrendered chart, which edits the values or the version that git declares."""
    # The gate can't see what that does to the pods, but the workload's own revisions show some of it.
    live = (each.delta for each in changes if each.delta.ref.kind not in (*STAND_IN_KINDS, "ConfigMap"))
    if any(map(_is_about_privilege, live)):
        return Remedy(obstacle=_CHANGES_PRIVILEGE)
    downgrade = downgrade_for(changes, suspect.failure, suspect.candidate.in_force.history)
    if downgrade.obstacle:
        return Remedy(obstacle=downgrade.obstacle)
    # `signs` are how the verifier will see that the fix is live. They leave out the rollout's other effects,
    # which may have had another cause and then won't be undone.
    signs = list(suspect.change.signs) if isinstance(suspect.change, Declared) else []
    signs += [each.delta.inverse() for each in changes if not isinstance(each, Declared)]
    if downgrade.earlier:  # the fields won't have the values that came just before, but older ones
        signs = [replace(each, new=None) if isinstance(each.old, str) else each for each in signs]
    undoes = (suspect.change, *downgrade.earlier)
    return Remedy(deltas=tuple(downgrade.deltas), undoes=undoes, in_cluster=tuple(signs))


def _is_about_privilege(delta: Delta) -> bool:
    is_removing_container = delta.path[-2:-1] in (("containers",), ("initContainers",)) and delta.old is None
    keys = (step for side in (delta.old, delta.new) for path, _ in leaves(side, delta.path) for step in path)
    return any(map(_SECURITY.search, keys)) and not is_removing_container


def _instead_of_undoing(suspect: Assessment) -> Delta | None:
    """An edit that makes the workload follow a Service or a ConfigMap that was changed on purpose.

    If the object was renamed, or other workloads already rely on the change, the mistake is in the one user
    that was left behind.
    """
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
    """The references that these edits would break."""
    objects = apply_all(workload.objects, deltas)
    after = references_of(objects[workload.ref], objects) if workload.ref in objects else []
    is_checked = ("ConfigMap", "PersistentVolumeClaim", "Service", "selector", "variable", "backend")
    return [
        r
        for r in after
        if not r.is_sound and r not in workload.references and r.kind in is_checked and workload.can_check(r)
    ]


def takes_back_a_fix(commit: Commit) -> bool:
    return bool(re.search(f"(^|'){REVERT_MARK} |warden/revert-", commit.subject))


def obstacle_to_undoing(delta: Delta, operated: Sequence[Ref] = ()) -> str | None:
    """Why no patch may take this change back, whatever the evidence."""
    kind = delta.ref.kind
    if delta.is_hidden or kind in SECRET_KINDS:
        return "The value is a secret or personal data, which Warden neither shows nor writes."
    if kind == "PersistentVolumeClaim" or "volumeClaimTemplates" in delta.path:
        return "It is storage, which a patch can't safely change back."
    if (
        kind not in (*WORKLOAD_KINDS, *ROUTE_KINDS, *STAND_IN_KINDS, "Service", "ConfigMap")
        and delta.ref not in operated
    ):
        return f"Undoing it would loosen a {kind}, which is security or shared policy."
    is_deletion = not delta.path and delta.new is None
    if kind == "Job" and not is_deletion:
        return "A Job is immutable: correct it, then delete it and create it again."
    if kind in WORKLOAD_KINDS and delta.path[1:2] and delta.path[1] in _IMMUTABLE:
        return "That field is immutable, so the workload must be created again."
    if kind != "ConfigMap" and _is_about_privilege(delta):
        return _CHANGES_PRIVILEGE
    if delta.path == ("spec", "suspend"):
        return "Suspending is deliberate, and resuming starts a run."
    return None


def _obstacle(suspect: Assessment) -> str | None:
    delta, workload = suspect.change.delta, suspect.candidate.workload
    if suspect.change.commit and takes_back_a_fix(suspect.change.commit):
        return TAKEN_BACK
    # An operator's own pod shows a change, and it is the resource behind it that goes back.
    undone = suspect.change.origin if delta.ref.kind == "Pod" and suspect.change.origin else delta
    if obstacle := obstacle_to_undoing(undone, suspect.candidate.in_force.history.operated):
        return obstacle
    if (
        delta.old is None
        and names_a_secret(delta.new, delta.path)
        and suspect.failure.symptom.kind is Kind.CONFIG
        and not suspect.candidate.halves
        and not (suspect.change.origin and is_version(suspect.change.origin))
    ):
        return "It needs a Secret that isn't there, and creating that is likely the right fix."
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
