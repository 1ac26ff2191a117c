"""Every change that a reviewer may weigh, with all that speaks for and against it.

The suspects are the changes that the evidence points to. The others are hypotheses: a model may hold one
responsible, unless there is evidence against it.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from warden.diagnosis.candidates import Candidate
from warden.diagnosis.evidence.contrast import contrast
from warden.diagnosis.evidence.facts import Evidence, EvidenceKind, Failure
from warden.diagnosis.evidence.reach import Reach
from warden.diagnosis.findings import Findings
from warden.diagnosis.in_force import InForce
from warden.diagnosis.ranking import Assessment, Verdict
from warden.diagnosis.symptoms import Kind
from warden.domain.changes import Change


@dataclass(frozen=True)
class Hypothesis:
    assessment: Assessment
    verdict: Verdict  # on the failure that it would explain
    against: tuple[Evidence, ...]

    @property
    def change(self) -> Change:
        return self.assessment.change

    @property
    def ruled_out_by(self) -> Evidence | None:
        """A run that was too brief to show the failure speaks against a change, and doesn't acquit it."""
        return next((each for each in self.against if not each.is_slight), None)


def hypotheses(findings: Findings) -> dict[str, Hypothesis]:
    """By id: the live changes near the failure that are not suspects. Those that are ruled out come last."""
    # A failed release is judged by its controller's attempts, and its changes are in the timeline instead.
    in_force = findings.in_force
    if in_force is None or all(each.symptom.kind is Kind.RELEASE for each in findings.failures):
        return {}
    suspected = [
        change
        for each in findings.suspects.values()
        for change in (each.change, *each.assessment.candidate.coupled)
    ]
    assessed = _assessed(findings)
    found = []
    for change in findings.changes:
        if change in suspected:
            continue
        assessment = assessed.get(id(change)) or _by_timing_alone(findings, in_force, change)
        if assessment:
            against = tuple(_against(findings, assessment, assessed))
            found.append(Hypothesis(assessment, findings.verdicts[assessment.failure], against))
    found.sort(key=lambda each: (each.ruled_out_by is not None, id(each.change) not in assessed))
    return {f"c{number}": each for number, each in enumerate(found, start=1)}


def _assessed(findings: Findings) -> dict[int, Assessment]:
    """For each change, the assessment against the deepest failure that it can reach."""
    found: dict[int, Assessment] = {}
    for failure in (*findings.deepest, *findings.symptoms):
        for each in findings.verdicts[failure].assessments:
            found.setdefault(id(each.change), each)  # a change can hold lists, so it has no hash
    return found


def _by_timing_alone(findings: Findings, in_force: InForce, change: Change) -> Assessment | None:
    """Assesses a change that no rule links to the failure. A good run that had it still rules it out."""
    delta = change.delta
    if not change.commit or delta.ref not in findings.nearby or delta.path[:1] in ((), ("metadata",)):
        return None

    def candidate_for(failure: Failure) -> Candidate:
        return Candidate(failure.workload, change, in_force)

    own = [each for each in findings.failures if candidate_for(each).is_in(each.workload)]
    failure = (own or findings.failures)[0]
    candidate = candidate_for(failure)
    if own and (candidate.template_path or candidate.configures):
        placed = contrast(failure, candidate, Reach.POD)
    else:
        home = next((each for each in findings.around if candidate.is_in(each)), failure.workload)
        placed = contrast(failure, candidate.seen_from(home), Reach.CALLEE)
    return Assessment(failure, candidate, (placed,) if placed else ())


def _against(
    findings: Findings, assessment: Assessment, assessed: dict[int, Assessment]
) -> Iterator[Evidence]:
    change = assessment.change
    if findings.is_refuted(change.origin or change.delta):
        yield Evidence(EvidenceKind.AGAINST, "undoing it didn't heal the rehearsal")
    weighed = [assessment]
    if id(change) not in assessed:
        # Undoing it would also undo what it is coupled with, so evidence against those counts too.
        weighed += [assessed[id(other)] for other in assessment.candidate.coupled if id(other) in assessed]
    for each in weighed:
        yield from (fact for fact in each.evidence if fact.kind is EvidenceKind.AGAINST)
