"""Says how far Flux, Argo CD or an operator has got with a merged fix.

When a fix doesn't show in the cluster, the reason is usually with its deployer: it is suspended, hasn't
fetched the commit, waits for a manual sync, or has failed. Naming that reason gives a person something to act
on.
"""

from collections.abc import Callable
from datetime import datetime

from warden.diagnosis.controller_status import status_of
from warden.diagnosis.escalation import kubectl, target
from warden.diagnosis.health.controllers import gitops_objects, is_one_release
from warden.diagnosis.health.recovery import Reading, State
from warden.diagnosis.release_history import attempts_of
from warden.domain.deployers import GITOPS_KINDS
from warden.domain.evidence import Citation, ClusterState
from warden.domain.objects import Object, Ref, at, ref_of

# Says whether a commit includes the merged fix, or None if the commit is of another repository.
HasMerge = Callable[[str], bool | None]


def why_not_live(state: ClusterState, subject: Ref, has_merge: HasMerge, merged: datetime) -> Reading | None:
    """Why the cluster lacks the fix. The outermost deployer is asked first, since the others wait for it."""
    applied = None
    for deployer in reversed(gitops_objects(state, subject)):
        status, attempts = status_of(deployer), attempts_of(deployer)
        tried = [each for each in map(has_merge, attempts.failed_commits) if each is not None]
        if at(deployer, "spec", "suspend") is True:
            return _reading(
                State.NOT_LIVE, deployer, "is suspended, so it applies nothing until it is resumed"
            )
        if status.value == "failing" and (any(tried) or (status.since and status.since >= merged)):
            return _reading(State.NOT_LIVE, deployer, f"has failed since the merge ({status.quote[:300]})")
        if _waits_for_a_person(deployer):
            return _reading(State.NOT_LIVE, deployer, "doesn't sync by itself, and nobody has synced it")
        if tried and not any(tried):
            behind = f"hasn't fetched the merge, and is still at {attempts.failed_commits[0][:7]}"
            return _reading(State.NOT_LIVE, deployer, behind)
        if status.value == "failing":
            return _reading(State.NOT_LIVE, deployer, "still reports the failure from before the merge")
        if any(tried) and status.value == "well":
            applied = _reading(
                State.NOT_LIVE, deployer, "has applied the merge, but the cluster lacks the change"
            )
    return applied


def unsettled_release(
    state: ClusterState, subject: Ref, has_merge: HasMerge, merged: datetime, *, was_the_failure: bool
) -> Reading | None:
    """Why a fix that seems to be live can't be trusted yet, or None if its controllers are well.

    After a Helm rollback the cluster already has the old values, so a fix that restores them seems live
    before the deployer has even fetched it.
    """
    for owner in state.owners.get(subject, ()):
        status = status_of(owner)
        is_unconfirmed = was_the_failure and status.value != "well" and owner.get("status")
        if status.value in ("failing", "progressing") or is_unconfirmed:
            return _reading(State.UNKNOWN, owner, f"isn't well ({status.quote[:300]})")
    deployer = next(iter(gitops_objects(state, subject)), None)
    if deployer is None or (status := status_of(deployer)).value == "well":
        return None
    is_its_own = subject.kind in GITOPS_KINDS or (was_the_failure and subject.kind != "Rollout")
    if not (is_its_own or (is_one_release(deployer) and status.value == "failing")):
        return None
    waiting = why_not_live(state, subject, has_merge, merged)
    return waiting or _reading(State.UNKNOWN, deployer, f"isn't ready yet ({status.quote[:300]})")


def _waits_for_a_person(deployer: Object) -> bool:
    automated = at(deployer, "spec", "syncPolicy", "automated")
    is_manual = automated is None or at(automated, "enabled") is False
    return is_manual and at(deployer, "status", "sync", "status") == "OutOfSync"


def _reading(state: State, obj: Object, how: str) -> Reading:
    ref = ref_of(obj)
    return Reading(
        state=state,
        summary=f"The pull request is merged, and {ref.kind} {ref.name} {how}.",
        evidence=(Citation(f"status {ref}", status_of(obj).quote[:600]),),
        next_command=kubectl(ref, f"describe {target(ref)}"),
    )
