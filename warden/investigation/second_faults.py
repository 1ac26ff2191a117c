"""Decides whether a workload that still fails after a fix should have that fix reverted.

Suppose that Warden fixes a misspelt host, and meanwhile someone pushes a broken image. The workload still
fails, but a revert would only bring the first fault back. So the workload is investigated again, and the
revert goes ahead only if the failure is the same as before, or the fix itself may have caused it.
"""

from warden.diagnosis.evidence.facts import EvidenceKind
from warden.diagnosis.findings import Findings
from warden.domain.changes import Change, apply_all
from warden.domain.errors import Declined
from warden.domain.incidents import Category, Diagnosis, Incident
from warden.gitops.sources.environments import Environment
from warden.investigation.estate import Estate
from warden.investigation.investigation import Investigation
from warden.investigation.verification import expected_in_cluster

_OUTSIDE_GIT = (Category.OUTSIDE, Category.SECRET, Category.NODE)


def check_revert(estate: Estate, incident: Incident, environment: Environment) -> str | None:
    """Raises Declined if the failure has another cause.

    Returns None if it is the first failure still. If the fix caused a new one, returns a sentence of doubt,
    which makes the revert a draft.
    """
    first, workload = incident.plan.diagnosis, incident.plan.workload
    investigation = Investigation(estate.readers, workload, incident.alert)
    findings = investigation.findings
    fixed = apply_all(environment.render(estate.gitops.at(incident.plan.head)).objects, incident.patched)
    for change in (each.change for each in findings.suspects.values() if not each.is_lead):
        delta = change.origin or change.delta
        if not delta.holds_in(fixed.get(delta.ref)):
            author = findings.author_of(change).short if change.commit else "an edit by hand"
            raise _own_cause(f"the failure points to a later change: {author} ({delta.ref.name}, {delta}).")

    now = investigation.conclude([key for key, each in findings.suspects.items() if not each.has_rival])
    places = {(delta.ref, delta.path) for delta in (*expected_in_cluster(incident), *incident.patched)}
    own = [
        change
        for change in findings.changes
        if any((delta.ref, delta.path) in places for delta in (change.delta, change.origin) if delta)
    ]
    if _is_the_same_failure(first, now) and now.category not in _OUTSIDE_GIT:
        return None
    if now.category in _OUTSIDE_GIT or not _is_tied_to(own, findings):
        raise _own_cause(f"what fails now has a cause of its own. {now.summary}")
    failure = findings.what_fails(findings.deepest[-1])
    return f"It ends a new failure, and brings back the first. Now: {failure}. Before: {first.summary}"


def _own_cause(reason: str) -> Declined:
    return Declined(f"No revert was opened, since {reason} That fault gets an incident of its own.")


def _is_the_same_failure(first: Diagnosis, now: Diagnosis) -> bool:
    if first.signatures and now.signatures:
        return not set(first.signatures).isdisjoint(now.signatures)
    return not set(first.symptoms).isdisjoint(now.symptoms) or not (first.symptoms and now.symptoms)


def _is_tied_to(fix: list[Change], findings: Findings) -> bool:
    """Whether the evidence blames the fix, or blames nothing else and doesn't speak against it."""
    blamed = [each.change for each in findings.suspects.values() if not each.is_lead]
    if blamed:
        return any(change in fix for change in blamed)
    verdicts = (findings.verdicts[each] for each in findings.deepest)
    assessments = (each for verdict in verdicts if not verdict.held_by for each in verdict.assessments)
    return any(each.change in fix and not each.first(EvidenceKind.AGAINST) for each in assessments)
