"""Changes to what a workload calls, where that is up and answers with an error."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from warden.diagnosis.candidates import Candidate, is_tuning
from warden.diagnosis.examination import Patient
from warden.diagnosis.links.naming import is_descriptive
from warden.diagnosis.references import backends_of
from warden.diagnosis.symptoms import VAGUE, Symptom
from warden.diagnosis.wording import ERROR_REPLY
from warden.domain.changes import Change, History
from warden.domain.objects import Ref


def leads(patient: Patient, symptom: Symptom, in_force: Sequence[Change], history: History) -> list[Change]:
    """No suspects, since nothing but their time ties these changes to the error."""
    services = _answering_badly(patient, symptom)
    candidates = (Candidate(patient, change, in_force, history) for change in in_force if change.commit)
    return [each.change for each in candidates if any(any(serving_behind(s, each)) for s in services)]


def _answering_badly(patient: Patient, symptom: Symptom) -> list[Ref]:
    """The Services that may have sent an error that it logs. Many clients don't say which one did."""
    replies = "\n".join(error.quote for error in symptom.errors if ERROR_REPLY.search(error.quote))
    if symptom.kind not in VAGUE or not replies:
        return []
    called = patient.addresses_in(replies) or patient.addresses
    return list(dict.fromkeys(each.service for each in called if each.service and patient.can_reach(each)))


def serving_behind(service: Ref, candidate: Candidate) -> Iterator[Candidate]:
    """The change as each workload behind the Service sees it, if it is new and could alter the answers."""
    patient = candidate.patient
    for backend in backends_of(patient.objects[service], patient.objects):
        theirs = replace(candidate, patient=replace(patient, workload=backend))
        is_setting = theirs.configures and not is_tuning(theirs.delta) and not is_descriptive(theirs)
        is_serving = any(map(theirs.is_carried_by, theirs.patient.healthy_pods))
        if (is_setting or theirs.is_field("image")) and is_serving and theirs.is_fresh():
            yield theirs
