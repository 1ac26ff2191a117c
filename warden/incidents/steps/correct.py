"""A correction's first step: withdraw what an earlier incident proposed, and say what can't be taken back.

A correction is an incident that oversight opens when a late fact, such as an image marked as bad, undermines
an earlier one. The step may be repeated after a crash, and comes to the same end.
"""

from dataclasses import replace

from warden.domain.corrections import Correction
from warden.domain.errors import Declined
from warden.domain.incidents import Diagnosis, Incident, Outcome, Stage
from warden.forge.protocol import updated_head
from warden.incidents.pull_requests.polling import note_event
from warden.incidents.steps.context import StepContext
from warden.ledger import actors
from warden.proposals.comments import correction_note
from warden.proposals.disclosure import disclosure_of
from warden.store.marks import TakenBack, set_taken_back


def correct(context: StepContext, correction: Correction, diagnosis: Diagnosis) -> Incident:
    correction = _withdraw(context, _as_on_the_forge(context, correction))
    is_withdrawn = _has_withdrawn(context)
    correction = replace(correction, disclosure=disclosure_of(correction, is_withdrawn=is_withdrawn))
    _enter_once(context, correction)
    diagnosis = replace(diagnosis, summary=" ".join(correction.disclosure))
    incident = replace(context.incident, correction=correction, diagnosis=diagnosis)
    if correction.is_to_revert:
        return replace(incident, stage=Stage.REVERT)
    if is_withdrawn:
        return incident.closed(Outcome.WITHDRAWN)
    is_open_or_merged = correction.pull_request and correction.pull_request.state != "closed"
    if is_open_or_merged and correction.has_leaned:
        return incident.closed(Outcome.ESCALATED)
    return incident.closed(Outcome.NO_ACTION)


def _as_on_the_forge(context: StepContext, correction: Correction) -> Correction:
    if correction.pull_request is None:
        return correction
    forge = context.estate.required_forge()
    pull_request = forge.pull_request(correction.pull_request.number)
    if pull_request.branch != correction.pull_request.branch:
        raise Declined("The earlier pull request is not in this estate's repository. Review it by hand.")
    updated = updated_head(forge, pull_request, correction.commit)
    return replace(correction, pull_request=pull_request, updated_head=updated)


def _withdraw(context: StepContext, correction: Correction) -> Correction:
    pull_request, incident, fleet = correction.pull_request, context.incident, context.fleet
    if not (pull_request and correction.has_leaned) or correction.is_touched or _has_withdrawn(context):
        return correction
    if pull_request.state != "open":
        context.writer.was_withdrawn(pull_request)
        return correction
    context.renew_lease()
    # Stored first, so that no incident takes the close for a person's rejection.
    record = TakenBack(correction=incident.id, reason=str(correction.fact), time=fleet.clock())
    set_taken_back(fleet.store, "withdrawn", pull_request.url, record)
    note = correction_note(incident.id, disclosure_of(correction, is_withdrawn=True))
    pull_request = context.writer.close(pull_request, note)  # a person may have merged it first
    note_event(fleet.store, pull_request)
    return replace(correction, pull_request=pull_request)


def _has_withdrawn(context: StepContext) -> bool:
    return any(each.kind == "withdrawal" for each in context.fleet.ledger.of_incident(context.incident.id))


def _enter_once(context: StepContext, correction: Correction) -> None:
    ledger, incident_id = context.fleet.ledger, context.incident.id
    entries = ledger.of_incident(incident_id)
    if any(each.kind == "correction" for each in entries):
        return
    context.renew_lease()
    body = {
        "corrects": correction.incident,
        "fact": correction.fact.id,
        "leaning": correction.leaning,
        "pull_request": correction.pull_request.url if correction.pull_request else None,
        "affected": list(map(str, correction.affected)),
        "disclosure": correction.disclosure,
    }
    ledger.append(incident_id, actor=actors.FLEET, kind="correction", body=body, after=len(entries))
