"""Writes the diagnosis where the evidence blames one or more changes.

Usually that is a fix which undoes them. It is an escalation instead if the change was made by hand, if git
already holds the fix, or if undoing it needs a person's decision (see `remedies.py`).
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from warden.diagnosis.declarations import Declared
from warden.diagnosis.drift import Drift, unapplied
from warden.diagnosis.escalation import kubectl, target
from warden.diagnosis.evidence.facts import EvidenceKind, Failure
from warden.diagnosis.findings import Findings, Suspect
from warden.diagnosis.image_history import unrun_images, used_images
from warden.diagnosis.ranking import Assessment
from warden.diagnosis.remedies import Remedy, remedy_for
from warden.diagnosis.unexplained import unexplained
from warden.domain.changes import Change, Commit, Delta, History
from warden.domain.incidents import Category, Diagnosis, Fix, Ground
from warden.domain.objects import WORKLOAD_KINDS, Object, at


def blamed(findings: Findings, suspects: Sequence[Suspect]) -> Diagnosis:
    assessments = [suspect.assessment for suspect in suspects]
    explained = [each.failure for each in assessments]
    felt = [each for each in findings.failures if findings.causes.get(each) in explained]
    reasons = [each.reason for each in assessments]
    evidence = findings.evidence(
        [*explained, *felt],
        *(r.citation for r in reasons if r.citation and r.kind is not EvidenceKind.CONTRAST),
    )
    contrast = assessments[0].first(EvidenceKind.CONTRAST)
    if contrast and contrast.citation and contrast.citation not in evidence:
        evidence += (contrast.citation,)
    worst = next(
        each
        for each in (*explained, *felt, *findings.failures, explained[0])
        if not each.symptom.is_latent or not findings.failures
    )
    if drift := next((each.change for each in assessments if isinstance(each.change, Drift)), None):
        history = assessments[0].candidate.in_force.history
        return replace(_out_of_step(findings, history, drift, worst), evidence=evidence)

    for change in (each.change for each in assessments):
        if isinstance(change, Declared) and change.replaced_by:
            return replace(_already_replaced(findings, change, change.replaced_by, worst), evidence=evidence)

    commits = [findings.author_of(each.change) for each in assessments]
    grounds = tuple(map(_ground, assessments, commits))
    causes = " ".join(each.statement for each in grounds)
    left = [
        each
        for each in findings.deepest
        if each not in explained and not findings.is_explained(each) and each.symptom.is_certain
    ]
    if left and not any(each in explained or findings.is_explained(each) for each in findings.failures):
        # The change broke something, but not the thing that is failing.
        diagnosis = unexplained(findings, left)
        return replace(diagnosis, warnings=(*diagnosis.warnings, f"Also: {causes}"))

    failure = Ground(statement=f"{findings.what_fails(worst)}.", citations=worst.symptom.citations)
    if sum(suspect.verdict.is_broad for suspect in suspects) > 1:
        causes = f"It began with one of these changes, likeliest first. {causes}"
    diagnosis = Diagnosis(
        category=Category.COMMIT,
        summary=f"{failure.statement} {causes}",
        commit=commits[0],
        evidence=evidence,
        grounds=(failure, *grounds),
    )
    kept = [each.assessment for each in suspects[1:] if _is_hidden_and_unlikely(each, suspects)]
    assessments = [each for each in assessments if each not in kept]
    remedies = [remedy_for(each) for each in assessments]
    if obstacle := next((remedy.obstacle for remedy in remedies if remedy.obstacle), None):
        is_sure = len(set(commits)) == 1 or not any(suspect.verdict.is_broad for suspect in suspects)
        return replace(
            diagnosis,
            category=Category.NEEDS_PERSON,
            summary=f"{diagnosis.summary} A person decides. {obstacle}",
            commit=commits[0] if is_sure else None,
            next_command=f"git show {commits[0].short}",
        )
    warnings = tuple(f"This doesn't mend everything. {findings.what_fails(each)}." for each in left)
    warnings += tuple(
        f"This leaves {findings.author_of(each.change).short}'s change of {each.change.delta}. "
        "That may be the cause too."
        for each in kept
    )
    doubt = next((suspect.verdict.doubt for suspect in suspects if suspect.verdict.doubt), None)
    remedies += [each for assessment in assessments for each in _in_other_workloads(findings, assessment)]
    return replace(diagnosis, fix=replace(_fix(findings, remedies), doubt=doubt), warnings=warnings)


def _is_hidden_and_unlikely(suspect: Suspect, suspects: Sequence[Suspect]) -> bool:
    """True for a change to a redacted value that is suspected only for its timing.

    Warden can't write such a value. That shouldn't stop a draft which undoes the likelier suspects.
    """
    change = suspect.change
    # The rest of its commit might not work without it.
    is_apart = all(each.change.delta.is_hidden for each in suspects if each.change.commit == change.commit)
    return suspect.verdict.is_broad and is_apart and not suspect.assessment.weight


def _ground(assessment: Assessment, commit: Commit) -> Ground:
    delta, reason = assessment.change.delta, assessment.reason
    where = f"{delta.ref.kind} {delta.ref.name}"
    did = f"changed {where} ({delta})" if delta.path else f"{delta} {where}"
    if isinstance(change := assessment.change, Declared) and not change.is_opaque:
        origin = change.origin
        did = f"changed {origin.ref.kind} {origin.ref.name} ({origin}), and its rollout {did}"
    cited = (reason.citation,) if reason.citation and reason.kind is not EvidenceKind.CONTRAST else ()
    return Ground(
        statement=f"{commit.short} {did}: {reason.reason}.",
        citations=cited or assessment.failure.symptom.citations,
        values=(delta.field, *([str(delta.new)] if isinstance(delta.new, str | int) else [])),
    )


def _in_other_workloads(findings: Findings, assessment: Assessment) -> Iterator[Remedy]:
    """Remedies for the same mistake in other workloads, where the same commit made it and they fail too."""
    delta, objects = assessment.change.delta, findings.subject.objects
    if (
        not assessment.candidate.pod_path
        or assessment.change.origin
        or assessment.back_to is not assessment.change
    ):
        return
    for other in assessment.candidate.siblings:
        theirs = other.delta
        if theirs.ref == delta.ref or theirs.ref.kind not in WORKLOAD_KINDS or theirs.ref not in objects:
            continue
        is_same = (theirs.field, theirs.old, theirs.new) == (delta.field, delta.old, delta.new)
        if is_same and _lacks_ready_pods(objects[theirs.ref]):
            yield Remedy(deltas=(theirs.inverse(),), undoes=(other,))


def _lacks_ready_pods(workload: Object) -> bool:
    wanted = at(workload, "status", "replicas") or at(workload, "status", "desiredNumberScheduled") or 0
    return bool(
        (at(workload, "status", "readyReplicas") or at(workload, "status", "numberReady") or 0) < wanted
    )


def _fix(findings: Findings, remedies: Sequence[Remedy]) -> Fix:
    deltas: dict[object, Delta] = {}
    for delta in (delta for remedy in remedies for delta in remedy.deltas):
        deltas.setdefault(delta.place, delta)
    undone = dict.fromkeys(change.commit for remedy in remedies for change in remedy.undoes if change.commit)
    return Fix(
        deltas=tuple(deltas.values()),
        kind="correction" if any(remedy.is_correction for remedy in remedies) else "restore",
        earlier_revisions=findings.revisions_before(undone),
        culprits=tuple(commit.sha for commit in undone),
        in_cluster=tuple(delta for remedy in remedies for delta in remedy.in_cluster),
        used_images=used_images(findings, {delta.ref for delta in deltas.values()}),
        unrun_images=unrun_images(findings),
    )


def _already_replaced(findings: Findings, bad: Declared, later: Change, failure: Failure) -> Diagnosis:
    """The answer where the cluster still runs a bad version of a chart, and git has moved on from it."""
    where = f"{later.delta.ref.kind} {later.delta.ref.name}"
    fix = f"{findings.author_of(later).short} changed {where} ({later.delta})"
    return Diagnosis(
        category=Category.UNAPPLIED,
        summary=f"{findings.what_fails(failure)}. Git already holds another version, but it isn't applied: "
        f"{fix}. Check the pipeline.",
        commit=findings.author_of(bad),
        next_command=kubectl(bad.workload, f"get {target(bad.workload)} --show-labels"),
    )


def _out_of_step(findings: Findings, history: History, drift: Drift, failure: Failure) -> Diagnosis:
    """The answer where the cause is a difference from git, which no pull request can fix."""
    delta, start = drift.delta, findings.what_fails(failure)
    where = f"{delta.ref.kind} {delta.ref.name}"
    command = kubectl(delta.ref, f"get {target(delta.ref)} -o yaml --show-managed-fields")
    if history.doubt and drift.known_by == "unknown":
        difference = f"differs from Warden's render ({delta})" if delta.path else "is only in Warden's render"
        summary = f"{start}. {where} {difference}, but that render may lack values that it is deployed with."
        return Diagnosis(category=Category.UNKNOWN, summary=summary, next_command=command)
    fixing, breaking = unapplied(drift, history)
    if fixing and drift.known_by != "manager":
        fix = f"{findings.author_of(fixing).short} changed {where} ({fixing.delta})"
        return Diagnosis(
            category=Category.UNAPPLIED,
            summary=f"{start}. Git already holds the fix, but it isn't applied: {fix}. Check the pipeline.",
            commit=findings.author_of(breaking) if breaking else None,
            next_command=command,
        )
    advice = "Apply the repository again, unless Warden's `path` or `values` are another environment's."
    if drift.known_by == "manager":
        difference = f"was changed by hand, with {drift.client} ({delta})"
        advice = "Undo that edit, or apply the repository again."
    else:
        difference = f"differs ({delta})" if delta.path else "is in git, and not in the cluster"
    summary = f"{start}. The cluster has drifted from git: {where} {difference}. {advice}"
    return Diagnosis(category=Category.DRIFT, summary=summary, next_command=command)
