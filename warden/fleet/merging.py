"""The wait for a person to merge a fix or a revert. Warden withdraws one that is no longer needed."""

from dataclasses import asdict, replace

from warden.domain.incidents import Incident, Outcome, Refuted, Stage, Verification
from warden.domain.pull_requests import PullRequest, RehearsalCheck
from warden.fleet.comments import needless_revert_note, refutation_note, withdrawal_note
from warden.fleet.correcting import Correcting
from warden.fleet.lapsing import is_needless, lull_of
from warden.fleet.overtaking import look_for_overtaking
from warden.fleet.polling import note_event, poll
from warden.fleet.proposals import rehearsal_comment
from warden.fleet.shift import Shift
from warden.fleet.watching import as_merged, look
from warden.forge.protocol import updated_head
from warden.ledger import actors
from warden.store.marks import TakenBack, set_taken_back, taken_back


def await_fix(shift: Shift) -> Incident:
    incident, fleet, estate = shift.incident, shift.fleet, shift.estate
    assert incident.pull_request and incident.offer
    offer, now = incident.offer, fleet.clock()
    if incident.correction:
        Correcting(shift).tell_of_revert()
    withdrawal = _reason_to_withdraw(shift)
    # A workload that has turned healthy hints at a merge. Nothing is closed on an old answer.
    not_before = now if withdrawal else offer.lull.since if offer.lull else None
    answer = poll(shift, incident.pull_request, not_before=not_before)
    pull_request, check = answer.pull_request, answer.rehearsal
    if pull_request.branch != incident.pull_request.branch:
        reason = "Its pull request is not in this estate's repository, so Warden can't follow it."
        return replace(incident, pull_request=None).closed(Outcome.ESCALATED, reason)
    offer = replace(offer, updated_head=updated_head(estate.required_forge(), pull_request, offer.commit))
    incident = replace(incident, pull_request=pull_request, offer=offer, polled=answer.time)

    if withdrawal and pull_request.state == "open" and not incident.is_touched:
        reason, note = withdrawal
        shift.hold()
        # Stored first, so that no incident takes the close for a person's, even after a crash.
        record = TakenBack(correction=incident.id, reason=reason, time=now)
        set_taken_back(fleet.store, "withdrawn", pull_request.url, record)
        pull_request = shift.writer.close(pull_request, note)
        note_event(fleet.store, pull_request)
        incident = replace(incident, pull_request=pull_request)

    if pull_request.state == "merged":
        incident = as_merged(estate, incident)
        return replace(incident, stage=Stage.VERIFY, verification=Verification(merge_seen=now))
    if pull_request.state == "closed":
        return _closed(shift, incident, check)
    if incident.correction:
        return incident  # it mends no failure, so neither health nor a rehearsal makes it needless
    if check and check != offer.rehearsal and not incident.is_touched:
        shift.writer.comment(pull_request, rehearsal_comment(check, str(pull_request.head)))
        body = {"pull_request": pull_request.url, "commit": pull_request.head, **asdict(check)}
        fleet.ledger.append(incident.id, actor=actors.FLEET, kind="rehearsal", body=body)
        return replace(incident, offer=replace(offer, rehearsal=check))
    return replace(incident, offer=replace(offer, lull=lull_of(estate, fleet.store, incident, now)))


def await_revert(shift: Shift) -> Incident:
    incident, fleet, estate = shift.incident, shift.fleet, shift.estate
    assert incident.revert
    revert, now = incident.revert, fleet.clock()
    # Read afresh each time, since the reason may have passed while Warden was down or halted.
    seen, due = look(estate, incident, now)
    ending = seen.summary if due is Outcome.RECOVERED else None
    incident = replace(incident, verification=seen)
    if seen.in_effect is None:
        incident, ending = look_for_overtaking(estate, fleet.store, incident, now)
    assert incident.verification
    incident = replace(incident, verification=replace(incident.verification, ending=ending))

    may_withdraw = ending and _is_untouched(shift, revert) and is_needless(fleet.store, incident)
    answer = poll(shift, revert, not_before=now if may_withdraw else None)
    incident, revert = replace(incident, polled=answer.time), answer.pull_request
    if ending and may_withdraw and _is_untouched(shift, revert):
        shift.hold()
        revert = shift.writer.close(revert, needless_revert_note(ending))
        note_event(fleet.store, revert)
    if revert.state == "closed":
        shift.writer.was_withdrawn(revert)
    return incident.with_revert(revert, now)


def _is_untouched(shift: Shift, revert: PullRequest) -> bool:
    commit = shift.incident.revert_commit
    return revert.head == (updated_head(shift.estate.required_forge(), revert, commit) or commit)


def _reason_to_withdraw(shift: Shift) -> tuple[str, str] | None:
    """With the note that says so. The last step stored it."""
    incident, offer = shift.incident, shift.incident.offer
    assert offer
    if incident.is_touched:
        return None
    if offer.rehearsal and offer.rehearsal.verdict == "not_healed":
        return "The fix failed its rehearsal.", refutation_note(offer.rehearsal)
    if not (offer.lull and offer.lull.ending and is_needless(shift.fleet.store, incident)):
        return None
    # Warden may have been down or halted since, and the workload may be failing again.
    lull = lull_of(shift.estate, shift.fleet.store, incident, shift.fleet.clock())
    return (lull.ending, withdrawal_note(lull.ending)) if lull and lull.ending else None


def _closed(shift: Shift, incident: Incident, check: RehearsalCheck | None) -> Incident:
    assert incident.pull_request
    shift.writer.was_withdrawn(incident.pull_request)
    withdrawal = taken_back(shift.fleet.store, "withdrawn", incident.pull_request.url)
    if withdrawal is None:
        return incident.closed(Outcome.REJECTED, "The pull request was closed without a merge.")
    if check and check.verdict == "not_healed":
        return _on_to_the_next_suspect(incident, check)
    return incident.closed(Outcome.WITHDRAWN, withdrawal.reason)


def _on_to_the_next_suspect(incident: Incident, check: RehearsalCheck) -> Incident:
    assert incident.pull_request and incident.diagnosis and incident.diagnosis.fix
    closed = incident.pull_request
    if incident.refuted:
        reason = f"Two fixes failed their rehearsals: {incident.refuted.pull_request.url} and {closed.url}."
        return incident.closed(Outcome.ESCALATED, reason)
    return replace(
        incident,
        stage=Stage.DIAGNOSE,
        outcome=None,
        refuted=Refuted(deltas=incident.diagnosis.fix.deltas, pull_request=closed, summary=check.summary),
        patched=(),
        diff=None,
        readable_diff=None,
        consequence=None,
        offer=None,
        pull_request=None,
    )
