"""The last step looks at the cluster, once a poll, until the merged change has earned an outcome.

Waiting is plain code, and costs no tokens. The verifier runs only when there is something to report.
"""

from dataclasses import replace
from datetime import timedelta

from warden.agents.verifier import Verifier
from warden.domain.errors import BudgetExhausted, Declined, ModelError, ModelUnavailable, RenderError
from warden.domain.incidents import Incident, Outcome, Stage, Verification
from warden.domain.patches import Patch
from warden.domain.pull_requests import PullRequest
from warden.incidents.pull_requests.overtaking import read_merged_change
from warden.incidents.steps.context import StepContext
from warden.investigation.marked_bad import mark_against, refuse_marked
from warden.investigation.verification import expected_in_git, fresh_state, is_still_waiting, look
from warden.proposals.pull_requests import revert_proposal, terms_of
from warden.store.marks import taken_back

_VERIFICATION_ENDS = timedelta(days=7)
_ASKS_FOR_THE_CHANGE = (Outcome.NOT_APPLIED, Outcome.AWAITING_RESTART)  # each asks a person to bring it in


def verify(context: StepContext, fix: PullRequest, seen: Verification) -> Incident:
    incident, estate = context.incident, context.estate
    store, now = context.fleet.store, context.fleet.clock()
    merged = incident.revert if incident.revert and incident.is_reverted else fix
    if late := taken_back(store, "reverted", merged.url):
        return incident.closed(Outcome.EXPIRED, late.reason)

    incident, seen, earned, overtaken = read_merged_change(estate, store, incident, seen, now)
    if overtaken:
        seen = replace(seen, summary=overtaken, next_command=None)
        return replace(incident, verification=seen).closed(Outcome.OVERTAKEN)
    incident = replace(incident, verification=seen)
    if (earned or incident.outcome) in _ASKS_FOR_THE_CHANGE and (
        fact := mark_against(context.fleet.ledger, estate, incident, expected_in_git(incident))
    ):
        incident = replace(incident, verification=replace(seen, next_command=None))
        return incident.closed(Outcome.ESCALATED, f"Don't put the merged change into effect, since {fact}")
    if earned not in (None, incident.outcome):
        return _report(context, incident, fix, seen)
    if now - seen.merge_seen > _VERIFICATION_ENDS:
        return incident.closed(Outcome.ESCALATED, "Warden stops watching after a week.")
    if is_still_waiting(incident.outcome, seen):
        return incident
    return replace(incident, outcome=Outcome.PROPOSED)


def _report(context: StepContext, incident: Incident, fix: PullRequest, seen: Verification) -> Incident:
    """The verifier takes a look of its own, and proposes a revert if that still shows the failure."""
    estate, fleet, writer = context.estate, context.fleet, context.writer
    judged = context.decisions.consequence

    def open_revert(latest: Verification, patch: Patch) -> Incident:
        proposal = revert_proposal(incident, fix, latest, patch, judged(patch), terms_of(estate))
        then = replace(incident, verification=latest, outcome=Outcome.REVERT_PROPOSED)
        return writer.open("verifier", patch, proposal, then)

    def look_again() -> tuple[Verification, Outcome | None]:
        return look(estate, incident, seen, fresh_state(estate, incident), fleet.clock())

    verifier = Verifier(estate, incident, look_again, open_revert)
    try:
        report = context.run(
            "verifier",
            verifier.task(),
            [incident.plan.workload.namespace],
            lambda patch: refuse_marked(fleet.ledger, estate, incident, patch.deltas),
        )
    except ModelError as error:
        if context.may_fall_back or isinstance(error, ModelUnavailable):
            raise
        return replace(incident, failure=error.failure).closed(Outcome.FAILED, str(error))
    except (BudgetExhausted, Declined, RenderError) as error:
        return incident.closed(Outcome.ESCALATED, str(error))
    if report.with_revert:
        return report.with_revert

    incident, outcome = replace(incident, verification=report.seen), report.outcome
    if outcome is None or outcome in _ASKS_FOR_THE_CHANGE:
        return replace(incident, outcome=outcome or incident.outcome)
    if outcome is Outcome.RECOVERED and incident.is_reverted:
        outcome = Outcome.REVERTED
    return replace(incident, outcome=outcome, stage=Stage.CLOSED)
