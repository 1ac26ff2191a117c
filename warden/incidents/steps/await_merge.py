"""The fourth step waits for a person to merge a fix or a revert. It is taken once a poll.

Meanwhile the fault may end, or the fix may fail its rehearsal. Warden then withdraws its pull request,
unless a person has added to it.
"""

from dataclasses import asdict, replace
from typing import NamedTuple

from warden.domain.corrections import Correction
from warden.domain.incidents import Incident, Offer, Outcome, Refuted, Stage, Verification
from warden.domain.pull_requests import PullRequest, RehearsalCheck
from warden.forge.protocol import updated_head
from warden.incidents.pull_requests.auto_close import healthy_period_of, is_needless
from warden.incidents.pull_requests.overtaking import read_merged_change
from warden.incidents.pull_requests.polling import note_event, poll
from warden.incidents.steps.context import StepContext
from warden.investigation.verification import as_merged
from warden.ledger import actors
from warden.proposals.comments import needless_revert_note, refutation_note, withdrawal_note
from warden.proposals.pull_requests import rehearsal_comment
from warden.store.marks import TakenBack, set_taken_back, taken_back


class _Withdrawal(NamedTuple):
    reason: str  # for the incident
    note: str  # for the pull request


def await_fix(context: StepContext, opened: PullRequest, offer: Offer) -> Incident:
    incident, fleet, estate = context.incident, context.fleet, context.estate
    now = fleet.clock()
    if incident.correction:
        _stop_earlier_verification(context, incident.correction, opened)
    withdrawal = _withdrawal(context, opened, offer)
    # Ask the forge afresh before closing anything. Also ask if the workload has turned healthy since the
    # last answer (`offer.lull` is its healthy period), since that often means a merge.
    healthy_since = offer.lull.since if offer.lull else None
    answer = poll(fleet, incident, opened, not_before=now if withdrawal else healthy_since)
    pull_request, check = answer.pull_request, answer.rehearsal
    if pull_request.branch != opened.branch:
        reason = "Its pull request is not in this estate's repository, so Warden can't follow it."
        return replace(incident, pull_request=None).closed(Outcome.ESCALATED, reason)
    offer = replace(offer, updated_head=updated_head(estate.required_forge(), pull_request, offer.commit))
    incident = replace(incident, pull_request=pull_request, offer=offer, polled=answer.time)

    if withdrawal and pull_request.state == "open" and not incident.is_touched:
        context.renew_lease()
        # Stored first, so that no incident takes the close for a person's, even after a crash.
        record = TakenBack(correction=incident.id, reason=withdrawal.reason, time=now)
        set_taken_back(fleet.store, "withdrawn", pull_request.url, record)
        pull_request = context.writer.close(pull_request, withdrawal.note)
        note_event(fleet.store, pull_request)
        incident = replace(incident, pull_request=pull_request)

    if pull_request.state == "merged":
        incident = as_merged(estate, incident)
        return replace(incident, stage=Stage.VERIFY, verification=Verification(merge_seen=now))
    if pull_request.state == "closed":
        return _after_close(context, incident, pull_request, check)
    if incident.correction:
        return incident  # it mends no failure, so neither health nor a rehearsal makes it needless
    if check and check != offer.rehearsal and not incident.is_touched:
        context.writer.comment(pull_request, rehearsal_comment(check, str(pull_request.head)))
        body = {"pull_request": pull_request.url, "commit": pull_request.head, **asdict(check)}
        fleet.ledger.append(incident.id, actor=actors.FLEET, kind="rehearsal", body=body)
        return replace(incident, offer=replace(offer, rehearsal=check))
    return replace(incident, offer=replace(offer, lull=healthy_period_of(estate, fleet.store, incident, now)))


def await_revert(context: StepContext, revert: PullRequest, seen: Verification) -> Incident:
    incident, estate = context.incident, context.estate
    store, now = context.fleet.store, context.fleet.clock()
    # Read afresh each time, since the reason may have passed while Warden was down or halted.
    incident, seen, earned, overtaken = read_merged_change(estate, store, incident, seen, now)
    ending = seen.summary if earned is Outcome.RECOVERED else overtaken
    incident = replace(incident, verification=replace(seen, ending=ending))

    may_withdraw = ending and _is_untouched(context, revert) and is_needless(store, incident.id, revert)
    answer = poll(context.fleet, incident, revert, not_before=now if may_withdraw else None)
    incident, revert = replace(incident, polled=answer.time), answer.pull_request
    if ending and may_withdraw and _is_untouched(context, revert):
        context.renew_lease()
        revert = context.writer.close(revert, needless_revert_note(ending))
        note_event(store, revert)
    if revert.state == "closed":
        context.writer.was_withdrawn(revert)
    return incident.with_revert(revert, now)


def _stop_earlier_verification(context: StepContext, correction: Correction, revert: PullRequest) -> None:
    """Incidents that still verify the earlier pull request stop, since this one takes it back."""
    fleet, earlier = context.fleet, correction.pull_request
    if earlier and not taken_back(fleet.store, "reverted", earlier.url):
        reason = f"{correction.fact} {revert.url} takes this back."
        record = TakenBack(correction=context.incident.id, reason=reason, time=fleet.clock())
        set_taken_back(fleet.store, "reverted", earlier.url, record)


def _is_untouched(context: StepContext, revert: PullRequest) -> bool:
    commit = context.incident.revert_commit
    return revert.head == (updated_head(context.estate.required_forge(), revert, commit) or commit)


def _withdrawal(context: StepContext, pull_request: PullRequest, offer: Offer) -> _Withdrawal | None:
    """Why the fix should be withdrawn, going by what the last poll stored."""
    incident, store = context.incident, context.fleet.store
    if incident.is_touched:
        return None
    if offer.rehearsal and offer.rehearsal.verdict == "not_healed":
        return _Withdrawal("The fix failed its rehearsal.", refutation_note(offer.rehearsal))
    if not (offer.lull and offer.lull.ending and is_needless(store, incident.id, pull_request)):
        return None
    # Warden may have been down or halted since, and the workload may be failing again.
    healthy = healthy_period_of(context.estate, store, incident, context.fleet.clock())
    if healthy and healthy.ending:
        return _Withdrawal(healthy.ending, withdrawal_note(healthy.ending))
    return None


def _after_close(
    context: StepContext, incident: Incident, closed: PullRequest, check: RehearsalCheck | None
) -> Incident:
    context.writer.was_withdrawn(closed)
    withdrawal = taken_back(context.fleet.store, "withdrawn", closed.url)
    if withdrawal is None:
        return incident.closed(Outcome.REJECTED, "The pull request was closed without a merge.")
    if check and check.verdict == "not_healed":
        return _on_to_the_next_suspect(incident, closed, check)
    return incident.closed(Outcome.WITHDRAWN, withdrawal.reason)


def _on_to_the_next_suspect(incident: Incident, closed: PullRequest, check: RehearsalCheck) -> Incident:
    if incident.refuted:
        reason = f"Two fixes failed their rehearsals: {incident.refuted.pull_request.url} and {closed.url}."
        return incident.closed(Outcome.ESCALATED, reason)
    return replace(
        incident,
        stage=Stage.DIAGNOSE,
        outcome=None,
        refuted=Refuted(deltas=incident.plan.fix.deltas, pull_request=closed, summary=check.summary),
        patched=(),
        diff=None,
        readable_diff=None,
        consequence=None,
        offer=None,
        pull_request=None,
    )
