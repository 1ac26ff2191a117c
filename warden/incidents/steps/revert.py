"""A correction's second step: propose to take back a fix that has already been merged.

Reverts that depend on each other go one at a time, so the step may return the incident unchanged, and be
taken again a poll later. It raises Declined where a person must decide.
"""

from dataclasses import replace

from warden.domain.corrections import Correction
from warden.domain.errors import Declined
from warden.domain.incidents import Diagnosis, Incident, Outcome, Stage
from warden.domain.objects import Ref
from warden.domain.pull_requests import PullRequest
from warden.gitops.patch.search import find_patch
from warden.incidents.pull_requests.proposer import with_patch
from warden.incidents.steps.context import StepContext
from warden.investigation.marked_bad import marked, refuse_marked
from warden.investigation.rollback_target import RollbackTargets
from warden.proposals.pull_requests import correction_proposal, terms_of


def revert(
    context: StepContext, correction: Correction, merged: PullRequest, diagnosis: Diagnosis, workload: Ref
) -> Incident:
    incident, estate, fleet = context.incident, context.estate, context.fleet
    if all(each.subject != correction.fact.subject for each in marked(fleet.ledger)):
        return incident.closed(Outcome.NO_ACTION, "The mark has been lifted.")
    ahead = [each for each in map(fleet.store.incident, correction.after) if each]
    if any(each.stage is not Stage.CLOSED for each in ahead):
        return incident

    head = estate.gitops.head()
    environment = estate.gitops.environment(diagnosis.sources, workload.namespace)
    objects = environment.render(head).objects
    deltas = [delta for delta in correction.deltas if delta.holds_in(objects.get(delta.ref))]
    if not deltas:
        return incident.closed(Outcome.NO_ACTION, "Git no longer has what it brought in.")
    for each in ahead:
        if each.outcome not in (Outcome.RECOVERED, Outcome.NO_ACTION):
            raise Declined(
                f"No revert was opened: {each.id} had to be taken back first, and ended as {each.outcome}. "
                "Settle that one, and then take this back by hand."
            )
    if (earlier := fleet.store.incident(correction.incident)) is None:
        raise Declined("No revert was opened, since retention has removed the earlier incident.")
    target = RollbackTargets(
        estate=estate, store=fleet.store, ledger=fleet.ledger, earlier=earlier, deltas=deltas, head=head
    ).find()
    patch = find_patch(environment, head, target.fix)
    if fleet.store.reserve_pull_request(incident, incident.id, fleet.clock(), estate.caps):
        return incident  # until the cap has room

    context.permit(
        "verifier", "propose_revert", patch, lambda p: refuse_marked(fleet.ledger, estate, incident, p.deltas)
    )
    consequence, terms = context.decisions.consequence(patch), terms_of(estate)
    proposal = correction_proposal(incident, correction, merged, target.grounds, patch, consequence, terms)
    summary = f"{correction.fact} {target.grounds}"
    diagnosis = replace(diagnosis, summary=summary, fix=target.fix, head=head.commit)
    then = with_patch(replace(incident, diagnosis=diagnosis), patch, consequence)
    return context.writer.open("verifier", patch, proposal, then)
