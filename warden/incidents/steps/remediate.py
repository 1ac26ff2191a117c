"""The third step turns the fix into a patch and a pull request, if the cluster and git still agree."""

from dataclasses import replace
from functools import partial

from warden.agents.remediator import Remediator
from warden.domain.errors import CapReached, Declined, Stale
from warden.domain.incidents import Incident, Outcome, Stage
from warden.incidents.pull_requests.earlier_changes import left_to_an_earlier_incident
from warden.incidents.pull_requests.openings import OPENINGS
from warden.incidents.pull_requests.proposer import Proposer, joined_to_an_open_fix
from warden.incidents.steps.confirmation import AlreadyHealthy, confirm_fix
from warden.incidents.steps.context import StepContext
from warden.proposals.pull_requests import terms_of


def remediate(context: StepContext) -> Incident:
    incident, estate, store = context.incident, context.estate, context.fleet.store
    if estate.forge and (joined := joined_to_an_open_fix(store, estate.forge, incident)):
        return joined
    if estate.forge and (ended := left_to_an_earlier_incident(store, estate.forge, incident)):
        return ended

    # The remediator is given the proposer, and the gate the confirmation. Only the second reads the cluster.
    writer = context.writer if estate.forge else None
    judged = context.decisions.consequence
    proposer = Proposer(store=store, incident=incident, terms=terms_of(estate), writer=writer)
    task = Remediator(estate.gitops, incident, lambda patch: proposer.propose(patch, judged(patch))).task()
    try:
        proposed = context.run("remediator", task, (), partial(confirm_fix, context, proposer))
    except AlreadyHealthy as healthy:
        return incident.closed(Outcome.NO_ACTION, str(healthy))
    except Stale as moved:
        return _diagnosed_again_once(incident, moved)
    except (CapReached, Declined) as refusal:
        consequence = next(map(judged, task.patches.values()), None)
        capped = refusal.cap if isinstance(refusal, CapReached) else None
        refused = replace(incident, consequence=consequence, capped=capped)
        return refused.closed(Outcome.ESCALATED, str(refusal))

    pull_request = proposed.pull_request
    is_an_earlier_one = OPENINGS.get(store, incident.id) is None
    if pull_request and pull_request.state != "open" and is_an_earlier_one:
        reason = f"Pull request {pull_request.url} offered this fix, and was {pull_request.state}."
        return incident.closed(Outcome.ESCALATED, reason)
    return proposed


def _diagnosed_again_once(incident: Incident, moved: Stale) -> Incident:
    if not incident.replanned:
        return replace(incident, stage=Stage.DIAGNOSE, replanned=str(moved))
    reason = f"Warden stopped, since things keep moving: first {incident.replanned}, and then {moved}."
    return incident.closed(Outcome.ESCALATED, reason)
