"""Turns the findings into the one `Diagnosis` that people see.

`_answer` tries the kinds of answer in order: a sick node, a failed release, no failure, a change to blame,
changes that may be to blame, and no explanation. Where the evidence leaves doubt, there is no fix. Every
answer then gets the same context: what changed, what was ruled out, and what couldn't be read.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from warden.diagnosis.blame import blamed
from warden.diagnosis.controller_status import status_of
from warden.diagnosis.drift import Drift
from warden.diagnosis.evidence.facts import Failure
from warden.diagnosis.findings import Findings, Suspect
from warden.diagnosis.health.alert_conditions import Condition, condition_of
from warden.diagnosis.health.controllers import controllers_of
from warden.diagnosis.health.verdict import health_of
from warden.diagnosis.path import path_to
from warden.diagnosis.releases import failed_release
from warden.diagnosis.symptoms import Kind
from warden.diagnosis.unexplained import undecided, unexplained, without_failure
from warden.diagnosis.what_changed import what_changed
from warden.domain.errors import ApiMissing
from warden.domain.incidents import Category, Diagnosis, Standing
from warden.domain.objects import ref_of

_MAX_RULED_OUT = 6


def conclude(findings: Findings, chosen: Sequence[str]) -> Diagnosis:
    """`chosen` are the ids of the suspects that the diagnostician holds responsible."""
    suspects = [findings.suspects[key] for key in chosen]
    if not suspects and any(each.has_rival for each in findings.suspects.values()):
        suspects = [each for each in findings.suspects.values() if not each.is_lead]
    diagnosis = _answer(findings, suspects)
    if diagnosis.fix and chosen and any(each.has_rival for each in suspects):
        doubt = "A model chose this among changes that fit the evidence equally."
        diagnosis = replace(diagnosis, fix=replace(diagnosis.fix, doubt=doubt))
    if diagnosis.fix and all(map(findings.is_refuted, diagnosis.fix.deltas)):
        diagnosis = replace(diagnosis, category=Category.UNKNOWN, fix=None)
    return _with_context(findings, diagnosis, suspects)


def _answer(findings: Findings, suspects: Sequence[Suspect]) -> Diagnosis:
    # On a sick node nothing that a pod shows can be trusted.
    if node := [each for each in findings.failures if each.symptom.kind is Kind.NODE]:
        return unexplained(findings, node)
    is_convicted = any(not each.is_lead and not each.verdict.failure.symptom.is_latent for each in suspects)
    if not is_convicted and (release := failed_release(findings)):
        return release
    if not findings.failures and (not findings.suspects or _has_ended(findings)):
        return without_failure(findings)
    if suspects and not any(each.is_guess for each in suspects):
        return blamed(findings, suspects)
    if findings.suspects:
        return undecided(findings, list(findings.suspects.values()))
    return unexplained(findings, findings.deepest)


def _has_ended(findings: Findings) -> bool:
    """Whether the workload is well again, although a change broke one of its references.

    Such a reference may be unused. But if no alert says what was wrong, it is still the best answer.
    """
    if condition_of(findings.alert) is Condition.ANY or any(
        each.symptom.is_young for each in findings.symptoms
    ):
        return False
    # A log shows only the requests that arrived, and a broken Service or route keeps others away.
    references = (each.verdict.failure for each in findings.suspects.values())
    if any(not each.workload.reference(each.symptom).address for each in references):
        return False
    return health_of(findings.workloads, findings.alert).value == "well"


def _with_context(findings: Findings, diagnosis: Diagnosis, suspects: Sequence[Suspect]) -> Diagnosis:
    failures = findings.failures or [each.verdict.failure for each in suspects]
    main = _failure_to_date(findings, suspects, failures)
    onset = main.timeline.onset if main else diagnosis.onset
    is_well = diagnosis.category in (Category.HEALTHY, Category.ROLLING_OUT)
    shown = [] if is_well else suspects or list(findings.suspects.values())
    suspected = [change for each in shown for change in (each.change, *each.assessment.candidate.coupled)]
    entries = diagnosis.what_changed or what_changed(findings, suspected, onset)
    cleared = [each for each in entries if each.standing is Standing.RULED_OUT and each.commit]
    not_checked = tuple(dict.fromkeys(_not_checked(findings, diagnosis)))
    blamed_for = [] if is_well else [each.verdict.failure for each in shown] or findings.deepest[::-1]
    return replace(
        diagnosis,
        path=tuple(path_to(findings, next(iter(blamed_for), None))),
        symptoms=diagnosis.symptoms
        or tuple(dict.fromkeys(each.symptom.kind.name.lower() for each in failures)),
        signatures=tuple(dict.fromkeys(pattern for each in failures for pattern in each.symptom.signatures)),
        failing=findings.subject.readiness,
        last_good=main.timeline.last_good if main else diagnosis.last_good,
        onset=onset,
        what_changed=tuple(entries),
        ruled_out=tuple(
            f"{str(e.commit)[:7]} {e.target.name}, {e.change}: {e.reason}" for e in cleared[:_MAX_RULED_OUT]
        ),
        not_checked=not_checked,
        warnings=tuple(dict.fromkeys([*diagnosis.warnings, *_warnings(findings, diagnosis)])),
        head=findings.history.head if findings.history else None,
    )


def _failure_to_date(
    findings: Findings, suspects: Sequence[Suspect], failures: Sequence[Failure]
) -> Failure | None:
    """The failure whose onset is reported. Only one with pods has a timeline to take it from."""
    blamed_for = [each.verdict.failure for each in suspects]
    in_order = (*blamed_for, *findings.deepest[-1:], *failures)
    return next((each for each in in_order if each.symptom.pods), None)


def _not_checked(findings: Findings, diagnosis: Diagnosis) -> Iterator[str]:
    state, history = findings.subject.state, findings.history
    held = {ref.kind for ref in history.objects} if history else set()
    for (_, kind), error in state.unread.items():
        # A cluster without the Gateway API has no such routes to miss, unless git says that it should.
        if not isinstance(error, ApiMissing) or kind in held:
            yield str(error)
    yield from state.gaps
    yield from _reduced_logs(findings, diagnosis)
    if history and findings.failures and not history.is_whole and not diagnosis.commit:
        yield f"Only the last {len(history.commits)} commits to this source were read."


def _reduced_logs(findings: Findings, diagnosis: Diagnosis) -> Iterator[str]:
    """A reduced log matters where it is quoted, and where it may have hidden the cause."""
    sources = {citation.source for citation in diagnosis.evidence}
    failing = {name for each in findings.failures for name in each.symptom.pods[:1]}
    for (pod, container), log in findings.subject.state.logs.items():
        if log.note and (f"log {pod.namespace}/{pod.name} {container}" in sources or pod.name in failing):
            yield f"The log of {pod.name} was reduced: {log.note}."


def _warnings(findings: Findings, diagnosis: Diagnosis) -> Iterator[str]:
    state, history = findings.subject.state, findings.history
    if diagnosis.category not in (Category.DRIFT, Category.UNAPPLIED):
        drift = (c for c in findings.changes if isinstance(c, Drift) and c.known_by != "unknown")
        material = [
            c.delta for c in drift if c.delta.ref in findings.nearby and c.delta.path != ("spec", "replicas")
        ]
        for delta in material[:2]:
            yield f"The cluster differs from git: {delta.ref.kind} {delta.ref.name}, {delta}."
    if unread := sorted(
        {kind for (_, kind), error in state.unread.items() if not isinstance(error, ApiMissing)}
    ):
        yield f"The evidence is partial. These couldn't be read: {', '.join(unread)}."
    if diagnosis.category is Category.HEALTHY:
        yield from (
            f"Nothing fails on it now, but {each.verdict.failure.symptom.summary}."
            for each in findings.suspects.values()
        )
    if history and findings.failures:
        yield from history.notes
    cited = {citation.source for citation in diagnosis.evidence}
    for controller in controllers_of(state, findings.subject.ref):
        ref, status = ref_of(controller), status_of(controller)
        if status.value in ("failing", "suspended") and f"status {ref}" not in cited:
            yield f"{ref.kind} {ref.name} is {status.value}: {status.quote[:200]}"
