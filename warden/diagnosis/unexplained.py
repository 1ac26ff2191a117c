"""Writes the diagnosis where the evidence blames no change.

If nothing fails, it is an all-clear or "can't tell". If some changes fit and none is proven, it lists them.
Otherwise it is an escalation, with two exceptions that still get a fix: a name with an obvious typo, and a
container that has outgrown its memory limit.
"""

from collections.abc import Sequence
from dataclasses import replace

from warden.diagnosis.declarations import is_defined_in
from warden.diagnosis.escalation import explain, kubectl, look_closer, target
from warden.diagnosis.evidence.facts import Failure, Weight
from warden.diagnosis.findings import Findings, Suspect
from warden.diagnosis.health.verdict import ESSENTIAL, health_of
from warden.diagnosis.mismatches import mismatch_in
from warden.diagnosis.mitigation import mitigation_for, recent_raise
from warden.diagnosis.symptoms import Kind
from warden.domain.changes import History
from warden.domain.deployers import GITOPS_KINDS
from warden.domain.errors import ClusterError, ReadDenied
from warden.domain.evidence import Citation
from warden.domain.incidents import Category, Diagnosis, Fix
from warden.domain.objects import at
from warden.domain.restarts import rollout_command

_MAX_OPTIONS = 4
# Of several failures, the one to report comes first.
_CERTAIN = (Category.NODE, Category.STUCK, Category.SECRET, Category.NEEDS_PERSON)
_ORDER = (*_CERTAIN, Category.OUTSIDE, Category.UNKNOWN)


def without_failure(findings: Findings) -> Diagnosis:
    subject, health = findings.subject, health_of(findings.workloads, findings.alert)
    ref = subject.ref
    if health.unread:
        return _unread(findings, health.unread)
    if any(each.symptom.is_young for each in findings.symptoms):
        return Diagnosis(
            category=Category.ROLLING_OUT,
            summary=f"{ref.name} is starting and still within its deadline: {subject.readiness}.",
            evidence=(Citation(f"status {ref}", subject.readiness),),
            next_command=rollout_command(ref, "status"),
        )
    if health.value == "well":
        logs = "" if ref.kind in GITOPS_KINDS else ", and no failure in the logs of what runs now"
        summary = f"Nothing is wrong with {ref.name} now: {health.reason}{logs}."
        return Diagnosis(category=Category.HEALTHY, summary=summary, evidence=health.evidence)
    broken = [each for each in findings.symptoms if each.symptom.kind is Kind.REFERENCE][:1]
    also = [f"Also, {each.symptom.summary}. {mismatch_in(findings, each) or ''}".strip() for each in broken]
    return Diagnosis(
        category=Category.UNKNOWN,
        summary=" ".join([f"Warden can't tell whether {ref.name} is well. {health.reason}", *also]),
        evidence=health.evidence,
        next_command=kubectl(ref, f"describe {target(ref)}"),
    )


def unexplained(findings: Findings, failures: Sequence[Failure]) -> Diagnosis:
    """`failures` follow from no other, and the last is the deepest."""
    workload = failures[-1].workload
    own = [each for each in failures if each.workload is workload]
    failure = min(
        own, key=lambda each: (_ORDER.index(explain(each).category), each.symptom.kind is not Kind.REFERENCE)
    )
    felt = next((each for each, cause in findings.causes.items() if cause is failure), None)
    start = findings.what_fails(failure)
    if felt and failure.symptom.kind is Kind.REFERENCE:
        # What the broken reference does to the workload says more about where to look.
        start = (
            f"{findings.what_fails(felt)}. {failure.symptom.summary[0].upper()}{failure.symptom.summary[1:]}"
        )
    category, sentence, command = explain(
        felt if felt and failure.symptom.kind is Kind.REFERENCE else failure
    )
    gap = workload.state.why_unread(ESSENTIAL, [workload.ref.namespace])
    diagnosis = None
    if category not in _CERTAIN and gap:
        diagnosis = _unread(findings, gap, f"{start}. ")
    elif category not in _CERTAIN and findings.history:
        diagnosis = _misspelt(findings, findings.history, failure, felt)
        diagnosis = diagnosis or _outgrown(findings, findings.history, own)
        diagnosis = diagnosis or (_never_worked(findings, failure) if category is Category.UNKNOWN else None)
        if workload is not findings.subject and not is_defined_in(findings.history, workload):
            category, sentence = Category.OUTSIDE, "This repository doesn't define that workload."
    mismatch = mismatch_in(findings, failure)
    is_named_side = failure.symptom.kind is Kind.REFERENCE and category in (Category.UNKNOWN, Category.NODE)
    if (mismatch and category is Category.UNKNOWN) or is_named_side:
        category, sentence = Category.NEEDS_PERSON, "Git holds no earlier value that is known to work."
    if findings.no_source:
        sentence = f"Warden can't look for the commit. {findings.no_source}"
    summary = " ".join(filter(None, (f"{start}.", mismatch, sentence)))
    diagnosis = diagnosis or Diagnosis(category=category, summary=summary, next_command=command)
    cited = [failure, felt] if felt else [failure]
    return replace(diagnosis, evidence=findings.evidence(cited, *diagnosis.evidence))


def undecided(findings: Findings, suspects: Sequence[Suspect]) -> Diagnosis:
    """Some changes may be the cause, and the evidence doesn't convict them."""
    verdict = suspects[0].verdict
    failure, commits, options = verdict.failure, [], []
    for suspect in suspects[:_MAX_OPTIONS]:
        delta, commit = suspect.change.delta, suspect.change.commit and findings.author_of(suspect.change)
        where = "" if delta.ref == failure.workload.ref else f"{delta.ref.name}, "
        options.append(f"{commit.short if commit else 'a difference from git'} ({where}{delta})")
        commits += [commit] if commit else []
    rival = f"{verdict.rival.sentence} " if verdict.rival else ""
    may_be = f"It may be {'that, or ' if rival else ''}{'; '.join(options)}."
    # With no good run to compare with there is no patch, but the error may still point at one commit.
    named = [each.change for each in suspects if each.assessment.weight >= Weight.NAME]
    is_plain = len({each.commit for each in named}) == 1 and named[0].commit and not verdict.rival
    return Diagnosis(
        category=Category.AMBIGUOUS,
        commit=findings.author_of(named[0]) if is_plain else None,
        summary=f"{findings.what_fails(failure)}. {rival}The evidence doesn't settle the cause. {may_be}",
        evidence=findings.evidence([failure]) + ((verdict.rival.citation,) if verdict.rival else ()),
        next_command=f"git show {commits[0].short}" if commits else look_closer(failure),
    )


def _misspelt(
    findings: Findings, history: History, failure: Failure, felt: Failure | None
) -> Diagnosis | None:
    """A fix for a name that was never right, where the cluster has just one that is nearly the same."""
    if failure.symptom.kind is not Kind.REFERENCE:
        return None
    reference, objects = failure.workload.reference(failure.symptom), failure.workload.objects
    delta, text = reference.correction, felt.symptom.text if felt else ""
    if not delta or any(c.commit is None and c.delta.ref in findings.nearby for c in findings.changes):
        return None
    is_named = reference.address.appears_in(text, objects) if reference.address else delta.old in text
    if (
        not (is_named or failure.symptom.is_certain)
        or at(history.objects.get(delta.ref), *delta.path) != delta.old
    ):
        return None
    for change in findings.changes:
        if (
            change.commit
            and change.delta.ref == delta.ref
            and delta.path[: len(change.delta.path)] == change.delta.path
        ):
            commit = findings.author_of(change)
            return Diagnosis(
                category=Category.COMMIT,
                summary=f"{findings.what_fails(felt or failure)}. Since {commit.short}, {reference.problem}.",
                commit=commit,
                evidence=(reference.citation,),
                fix=Fix(deltas=(delta,), kind="correction"),
            )
    return None


def _never_worked(findings: Findings, failure: Failure) -> Diagnosis | None:
    """The answer for a workload that has failed ever since the commit that added it."""
    workload = failure.workload
    changes = [change for change in findings.changes if change.delta.ref == workload.ref and change.commit]
    has_run = (
        workload.healthy_pods or workload.has_rolled_out or workload.revisions[1:] or failure.timeline.good
    )
    if (
        len(changes) != 1
        or changes[0].delta.path
        or has_run
        or workload.ref.kind not in ("Job", "Deployment", "Rollout")
    ):
        return None
    commit = findings.author_of(changes[0])
    sentences = (
        f"{findings.what_fails(failure)}.",
        mismatch_in(findings, failure),
        f"{commit.short} added it, and it has never worked, so there is no good value to restore.",
        "A Job is also immutable." if workload.ref.kind == "Job" else None,
    )
    summary = " ".join(filter(None, sentences))
    return Diagnosis(
        category=Category.NEEDS_PERSON,
        summary=summary,
        commit=commit,
        next_command=f"git show {commit.short}",
    )


def _outgrown(findings: Findings, history: History, failures: Sequence[Failure]) -> Diagnosis | None:
    failure = next((each for each in failures if each.symptom.detail == "OOMKilled"), None)
    if failure is None:
        return None
    workload, symptom = failure.workload, failure.symptom
    start, command = findings.what_fails(failure), look_closer(failure)
    if (raised := recent_raise(workload, symptom, history)) and raised.commit:
        already = f"{raised.commit.short} already raised the {raised.delta}"
        summary = f"{start}, although {already}. That looks like a leak."
        return Diagnosis(category=Category.LEAK, summary=summary, next_command=command)
    remedy = mitigation_for(workload, symptom, history)
    if remedy.obstacle:
        return Diagnosis(
            category=Category.NEEDS_PERSON, summary=f"{start}. {remedy.obstacle}", next_command=command
        )
    summary = f"{start}. No commit lowered its limit, so it has outgrown it or it leaks."
    return Diagnosis(
        category=Category.OUTGROWN, summary=summary, fix=Fix(deltas=remedy.deltas, kind="mitigation")
    )


def _unread(findings: Findings, reason: ClusterError, known: str = "") -> Diagnosis:
    # A node that withholds a log raises a kind of denial, but no role would help.
    ref, is_denied = findings.subject.ref, type(reason) is ReadDenied
    question = "why" if known else f"how {ref.name} is"
    return Diagnosis(
        category=Category.PERMISSIONS if is_denied else Category.UNKNOWN,
        summary=f"{known}Warden can't tell {question}. {reason}",
        next_command=kubectl(ref, "auth can-i --list" if is_denied else f"describe {target(ref)}"),
    )
