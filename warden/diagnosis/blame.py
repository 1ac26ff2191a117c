"""The diagnosis where changes are linked to the failure."""

from collections.abc import Sequence
from dataclasses import replace

from warden.diagnosis.callees import leads
from warden.diagnosis.escalation import explain, look_closer, unsettled
from warden.diagnosis.examination import Patient
from warden.diagnosis.findings import Findings
from warden.diagnosis.image_history import unrun_images, used_images
from warden.diagnosis.links.link import Strength
from warden.diagnosis.out_of_step import out_of_step
from warden.diagnosis.remedies import Remedy, remedy_for
from warden.diagnosis.suspects import Suspect
from warden.diagnosis.symptoms import VAGUE, Kind, Symptom
from warden.domain.changes import Change, Commit, Delta
from warden.domain.incidents import Category, Diagnosis, Fix, Ground


def blamed(findings: Findings, groups: Sequence[list[Suspect]]) -> Diagnosis:
    suspects: list[Suspect] = []
    for first, *_ in groups:
        # The two halves of a rename are one cause.
        if not any(first.change in other.candidate.partners for other in suspects):
            suspects.append(first)
    explained = [suspect.symptom for group in groups for suspect in group]
    evidence = findings.evidence(
        explained, *(s.link.citation for group in groups for s in group if s.link.citation)
    )
    worst = next(
        iter([s for s in explained if not s.is_latent] + [s for _, s in findings.failures] + explained)
    )
    if drift := _drift_behind(findings, suspects):
        return replace(out_of_step(findings, drift, worst), evidence=evidence)

    commits = [findings.author_of(suspect.change) for suspect in suspects]
    grounds = tuple(map(_ground, suspects, commits))
    causes = " ".join(each.statement for each in grounds)
    left = [(p, s) for p, s in findings.failures if s not in explained and not _follows(p, s, suspects)]
    if left and len(left) == len(findings.failures):
        # The change broke something, but not the thing that is failing.
        explanation = explain(*left[0])
        return Diagnosis(
            category=explanation.category,
            summary=f"{findings.what_fails(left[0][1])}. {explanation.sentence}",
            evidence=evidence,
            next_command=explanation.command,
            warnings=(f"Also: {causes}",),
        )

    failure = Ground(statement=f"{findings.what_fails(worst)}.", citations=worst.citations)
    summary = f"{failure.statement} {causes}"
    diagnosis = Diagnosis(
        category=Category.COMMIT,
        summary=summary,
        commit=commits[0],
        evidence=evidence,
        grounds=(failure, *grounds),
    )
    remedies = [remedy_for(suspect) for suspect in suspects]
    if obstacle := next((remedy.obstacle for remedy in remedies if remedy.obstacle), None):
        summary, command = f"{summary} A person decides. {obstacle}", f"git show {commits[0].short}"
        return replace(diagnosis, category=Category.NEEDS_PERSON, summary=summary, next_command=command)
    warnings = tuple(f"This doesn't mend everything. {findings.what_fails(symptom)}." for _, symptom in left)
    return replace(diagnosis, fix=_fix(findings, remedies), warnings=warnings)


def undecided(findings: Findings) -> Diagnosis:
    suspects = [group[0] for group in findings.suspects.values()]
    symptom = suspects[0].symptom
    evidence = findings.evidence([suspect.symptom for suspect in suspects])
    if drift := next((suspect.change for suspect in suspects if suspect.change.commit is None), None):
        return replace(out_of_step(findings, drift, symptom), evidence=evidence)
    first, changes = suspects[0].candidate, [each.change for each in suspects]
    changes += [c for c in leads(first.patient, symptom, first.in_force, first.history) if c not in changes]
    authored = [(findings.author_of(change), change.delta) for change in changes]
    # Whichever of a commit's lines it is, it is that commit.
    commits = {commit for commit, _ in authored}
    is_one_commit = len(commits) == 1 and all(s.has_rival and not s.link.is_doubtful for s in suspects)
    return Diagnosis(
        category=Category.AMBIGUOUS,
        commit=commits.pop() if is_one_commit else None,
        summary=f"{findings.what_fails(symptom)}. {unsettled(symptom, authored)}",
        evidence=evidence,
        next_command=look_closer(symptom),
    )


def _ground(suspect: Suspect, commit: Commit) -> Ground:
    delta, link = suspect.change.delta, suspect.link
    return Ground(
        statement=f"{commit.short} {_did(suspect)}.",
        citations=(link.citation,) if link.citation else suspect.symptom.citations,
        values=(delta.field, *([str(delta.new)] if isinstance(delta.new, str | int) else [])),
    )


def _did(suspect: Suspect) -> str:
    delta = suspect.change.delta
    where = f"{delta.ref.kind} {delta.ref.name}"
    return f"{f'changed {where} ({delta})' if delta.path else f'{delta} {where}'}: {suspect.link.reason}"


def _fix(findings: Findings, remedies: Sequence[Remedy]) -> Fix:
    assert findings.provenance
    deltas: dict[object, Delta] = {}
    for delta in (delta for remedy in remedies for delta in remedy.deltas):
        deltas.setdefault(delta.place, delta)
    undone = dict.fromkeys(change.commit for remedy in remedies for change in remedy.undoes if change.commit)
    changed = {delta.ref for delta in deltas.values()}
    return Fix(
        deltas=tuple(deltas.values()),
        kind="correction" if any(remedy.is_correction for remedy in remedies) else "restore",
        earlier_revisions=tuple(map(findings.provenance.revision_before, undone)),
        culprits=tuple(commit.sha for commit in undone),
        in_cluster=tuple(delta for remedy in remedies for delta in remedy.in_cluster),
        used_images=used_images(findings, changed),
        unrun_images=unrun_images(findings),
    )


def _follows(patient: Patient, symptom: Symptom, suspects: Sequence[Suspect]) -> bool:
    """Whether a symptom with no suspect of its own is plausibly a consequence of theirs."""
    if symptom.kind in (Kind.PENDING, Kind.JOB):
        return True
    if explain(patient, symptom).category is Category.SECRET:
        return False
    if symptom.kind is Kind.UNSCHEDULABLE and any(s.symptom.detail.startswith("Node ") for s in suspects):
        return True
    if symptom.kind not in VAGUE:
        return any(
            s.symptom.kind is Kind.REFERENCE and s.symptom.status.quote in symptom.text for s in suspects
        )
    named = patient.addresses_in(symptom.text)
    return not (named and all(address.is_outside for address in named))


def _drift_behind(findings: Findings, suspects: Sequence[Suspect]) -> Change | None:
    """Drift that is linked, or that makes a weak link too doubtful to act on."""
    linked = [group[0].change for group in findings.suspects.values() if group[0].change.commit is None]
    is_weak = all(suspect.link.strength <= Strength.ECHO for suspect in suspects)
    return next(iter(linked + findings.material_drift * is_weak), None)
