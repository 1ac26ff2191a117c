"""A model may suspect a change that the evidence doesn't convict. Code checks it, and computes the fix."""

from dataclasses import replace

from warden.diagnosis.blame import blamed
from warden.diagnosis.candidates import Candidate
from warden.diagnosis.evidence.facts import Sort, Weight, hint
from warden.diagnosis.findings import Findings, Suspect
from warden.diagnosis.ranking import Assessment, Verdict
from warden.domain.changes import Change
from warden.domain.errors import Rejected
from warden.domain.incidents import Category, Diagnosis, Suggestion

MAX_CHANGES = 12
# Anything else is a finding that code made, and a model's guess doesn't displace it.
_OPEN = (Category.UNKNOWN, Category.AMBIGUOUS, Category.OUTSIDE)


def unlinked_changes(findings: Findings) -> dict[str, Change]:
    """By id, newest first: the live changes near the failure that are not suspects."""
    suspected = [each.change for each in findings.suspects.values()]
    changes = (
        change
        for change in (findings.changes if findings.failures else ())
        if change.commit and change.delta.ref in findings.nearby and change not in suspected
        if change.delta.path[:1] not in ((), ("metadata",)) and not findings.is_refuted(change.delta)
    )
    return {f"c{number}": change for number, change in enumerate(changes, start=1)}


def with_hypothesis(findings: Findings, diagnosis: Diagnosis, change: Change) -> Diagnosis:
    """The diagnosis stays an escalation. Its suggestion holds what a rehearsal could try."""
    _check_for_room(findings, diagnosis)
    assert findings.in_force  # the change came from it
    own = [
        each
        for each in findings.failures
        if change.delta.ref in (each.workload.ref, *each.workload.config_maps)
    ]
    verdict = findings.verdicts[(own or findings.failures)[0]]
    for each in verdict.assessments:
        if each.change is change and (against := each.first(Sort.AGAINST)) and not against.is_slight:
            raise Rejected(f"That change is ruled out: {against.reason}.")
    candidate = Candidate(verdict.failure.workload, change, findings.in_force)
    guess = Assessment(
        verdict.failure, candidate, (hint(Weight.FIELD, "a model suspects it, and no rule links it"),)
    )
    tried = blamed(findings, [Suspect(guess, verdict, is_lead=False)])
    is_worth_a_try = _is_worth_a_try(diagnosis, verdict)
    suggestion = Suggestion(
        commit=findings.author_of(change),
        change=f"{change.delta.ref}: {change.delta}",
        summary=tried.summary,
        fix=replace(tried.fix, doubt="A model suspects this change, and no rule links it.")
        if tried.fix and is_worth_a_try
        else None,
    )
    return replace(diagnosis, suggestion=suggestion)


def _is_worth_a_try(diagnosis: Diagnosis, verdict: Verdict) -> bool:
    """Where the errors point outside, the evidence is against the guess, so it stays a suggestion."""
    return diagnosis.category in (Category.UNKNOWN, Category.AMBIGUOUS) and not verdict.held_by


def _check_for_room(findings: Findings, diagnosis: Diagnosis) -> None:
    if any(not each.is_lead for each in findings.suspects.values()):
        raise Rejected("A suspect is linked to this failure. Choose it, or name none.")
    if diagnosis.category not in _OPEN:
        raise Rejected("Code has explained this failure, so there is no room for a hypothesis.")


def for_rehearsal(diagnosis: Diagnosis) -> Diagnosis:
    """Where a rehearsal will decide, the suggestion's fix may be offered."""
    suggestion = diagnosis.suggestion
    if suggestion is None or suggestion.fix is None:
        return diagnosis
    return replace(
        diagnosis,
        category=Category.HYPOTHESIS,
        summary=suggestion.summary,
        commit=suggestion.commit,
        fix=suggestion.fix,
        next_command=None,
    )
