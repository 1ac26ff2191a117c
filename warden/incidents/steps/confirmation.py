"""The last check before a fix is proposed.

A fault may have ended, or someone may have pushed, while Warden worked. The remediator has no cluster
credential to see that with, so the gate calls `confirm_fix` just before it allows the write.
"""

from warden.comparison.text_diffs import readable_diff
from warden.diagnosis.graph.walk import dependents
from warden.diagnosis.health.examination import examine
from warden.diagnosis.health.verdict import health_of
from warden.diagnosis.symptoms import ROLLED_BACK
from warden.domain.errors import CapReached, Stale, Withheld
from warden.domain.incidents import Incident
from warden.domain.objects import Ref
from warden.domain.patches import Patch
from warden.incidents.pull_requests.proposer import Proposer
from warden.incidents.steps.context import StepContext
from warden.investigation.estate import Estate
from warden.investigation.freshness import moved_in_cluster, moved_in_git
from warden.investigation.gathering import gather
from warden.investigation.marked_bad import refuse_marked
from warden.ledger import actors


class AlreadyHealthy(Withheld):
    rule = "healthy"


def confirm_fix(context: StepContext, proposer: Proposer, patch: Patch) -> None:
    """Raises Withheld if the patch is marked as bad, no longer needed, out of date or over a cap."""
    incident, estate, fleet = context.incident, context.estate, context.fleet
    refuse_marked(fleet.ledger, estate, incident, patch.deltas, lambda: proposer.cause(patch))
    if estate.forge is None:
        return  # the patch is only shown
    plan = {
        "key": proposer.branch(patch),
        "commit": patch.base_commit,
        "objects": {str(each.ref): each.version for each in incident.plan.diagnosis.inspected},
        "patch": patch.id,
        "diff": readable_diff(patch),
    }
    fleet.ledger.append(incident.id, actor=actors.agent("remediator"), kind="plan", body=plan)
    proposer.note_unwell(_still_failing(estate, incident, patch))
    if cap := fleet.store.reserve_pull_request(incident, proposer.cause(patch), fleet.clock(), estate.caps):
        raise CapReached(cap, getattr(estate.caps, cap))


def _still_failing(estate: Estate, incident: Incident, patch: Patch) -> list[Ref]:
    """The failing workloads that the patch reaches. Raises if things are no longer as diagnosed."""
    diagnosis, workload = incident.plan.diagnosis, incident.plan.workload
    changed = {delta.ref for delta in patch.deltas}
    state = gather(estate.cluster, workload, changed=changed, within=estate.namespaces)
    if workload not in state.objects:
        raise state.unread.get((workload.namespace, workload.kind)) or Stale(f"{workload} has gone")
    examined = examine(state, workload, incident.alert)
    is_well = health_of(examined, None, about_errors="errors" in diagnosis.symptoms).value == "well"
    # Pods are well after a rollback. It is git that holds the fault, which the next lines check.
    if is_well and not any(each.symptoms for each in examined) and ROLLED_BACK not in diagnosis.symptoms:
        raise AlreadyHealthy(f"{workload.name} was healthy again by the time that the patch was ready.")
    moved = moved_in_git(diagnosis, patch, estate.gitops, workload.namespace)
    if moved := moved or moved_in_cluster(diagnosis, examined[0]):
        raise Stale(moved)
    reached = [examined[0].of(state.objects[ref]) for ref in dependents(state, changed)]
    return list(dict.fromkeys(each.ref for each in (*examined, *reached) if each.is_sick))
