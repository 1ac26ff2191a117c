"""The diagnosis where no change is linked to a symptom."""

from dataclasses import replace

from warden.diagnosis.callees import leads
from warden.diagnosis.escalation import MAX_OPTIONS, explain, kubectl, look_closer, target, unsettled
from warden.diagnosis.examination import Patient
from warden.diagnosis.findings import Findings
from warden.diagnosis.mitigation import mitigation_for, recent_raise
from warden.diagnosis.out_of_step import out_of_step
from warden.diagnosis.symptoms import Symptom
from warden.diagnosis.workloads import has_rolled_out, readiness
from warden.domain.errors import ClusterError, ReadDenied
from warden.domain.evidence import Citation
from warden.domain.incidents import Category, Diagnosis, Fix
from warden.domain.objects import at

# Without these, the absence of a symptom proves nothing.
_ESSENTIAL = ("Pod", "ReplicaSet", "Job", "Event", "log", "Service", "ConfigMap")
# Of several failures, the one to report comes first.
_CERTAIN = (Category.NODE, Category.STUCK, Category.SECRET, Category.NEEDS_PERSON)
_ORDER = (*_CERTAIN, Category.OUTSIDE, Category.UNKNOWN)


def unlinked(findings: Findings) -> Diagnosis:
    unread = findings.patients[0].scene.unread
    gap = next((unread[kind] for kind in _ESSENTIAL if kind in unread), None)
    if not findings.failures:
        return _unread(findings, gap) if gap else _well(findings)
    # The deepest failure is the cause of those above it.
    patient = findings.failures[-1][0]
    symptoms = [symptom for each, symptom in findings.failures if each is patient]
    symptom = min(symptoms, key=lambda each: _ORDER.index(explain(patient, each).category))
    category, sentence, command = explain(patient, symptom)
    diagnosis = None
    if category not in _CERTAIN and gap:
        diagnosis = _unread(findings, gap)
    elif category not in _CERTAIN and findings.history:
        diagnosis = _misspelt(findings, patient, symptom) or _outgrown(findings, patient, symptoms)
        if category is Category.UNKNOWN:
            diagnosis = (
                _drifted(findings, patient, symptom) or diagnosis or _stillborn(findings, patient, symptom)
            )
        diagnosis = diagnosis or _callee_changed(findings, patient, symptom)
        if patient is not findings.patients[0] and patient.ref not in findings.history.objects:
            category, sentence = Category.OUTSIDE, "This repository doesn't define that workload."
    if findings.no_source:
        sentence = f"Warden can't look for the commit. {findings.no_source}"
    summary = f"{findings.what_fails(symptom)}. {sentence}"
    diagnosis = diagnosis or Diagnosis(category=category, summary=summary, next_command=command)
    return replace(diagnosis, evidence=findings.evidence([symptom], *diagnosis.evidence))


def _drifted(findings: Findings, patient: Patient, symptom: Symptom) -> Diagnosis | None:
    own = (c for c in findings.material_drift if c.delta.ref in (patient.ref, *patient.config_maps))
    return next((out_of_step(findings, change, symptom) for change in own), None)


def _misspelt(findings: Findings, patient: Patient, symptom: Symptom) -> Diagnosis | None:
    """A name that was never right has no good past value, but the cluster may show what was meant."""
    assert findings.history
    for reference in patient.references:
        delta, address = reference.correction, reference.address
        if reference.is_sound or not delta or findings.material_drift:
            continue
        is_named = address.appears_in(symptom.text, patient.objects) if address else delta.old in symptom.text
        is_in_git = at(findings.history.objects.get(delta.ref), *delta.path) == delta.old
        for change in findings.in_force if is_named and is_in_git else ():
            path = change.delta.path
            if change.commit and change.delta.ref == delta.ref and delta.path[: len(path)] == path:
                commit = findings.author_of(change)
                return Diagnosis(
                    category=Category.COMMIT,
                    summary=f"{findings.what_fails(symptom)}. Since {commit.short}, {reference.problem}.",
                    commit=commit,
                    evidence=(reference.citation,),
                    fix=Fix(deltas=(delta,), kind="correction"),
                )
    return None


def _stillborn(findings: Findings, patient: Patient, symptom: Symptom) -> Diagnosis | None:
    """A workload that has only ever failed, as the commit that added it wrote it."""
    changes = [change for change in findings.in_force if change.delta.ref == patient.ref and change.commit]
    has_run = patient.healthy_pods or has_rolled_out(patient.workload) or patient.revisions[1:]
    if len(changes) != 1 or changes[0].delta.path or has_run or patient.ref.kind not in ("Job", "Deployment"):
        return None
    commit = findings.author_of(changes[0])
    return Diagnosis(
        category=Category.NEEDS_PERSON,
        summary=(
            f"{findings.what_fails(symptom)}. {commit.short} added it, and it has never worked, so there is "
            "no good value to restore." + " A Job is also immutable." * (patient.ref.kind == "Job")
        ),
        commit=commit,
        next_command=f"git show {commit.short}",
    )


def _callee_changed(findings: Findings, patient: Patient, symptom: Symptom) -> Diagnosis | None:
    assert findings.history
    if not (changes := leads(patient, symptom, findings.in_force, findings.history)):
        return None
    authored = [(findings.author_of(change), change.delta) for change in changes[:MAX_OPTIONS]]
    return Diagnosis(
        category=Category.AMBIGUOUS,
        summary=(
            f"{findings.what_fails(symptom)}. A call is answered with an error, and what it calls has just "
            f"changed. {unsettled(symptom, authored)}"
        ),
        next_command=f"git show {authored[0][0].short}",
    )


def _outgrown(findings: Findings, patient: Patient, symptoms: list[Symptom]) -> Diagnosis | None:
    assert findings.history
    symptom = next((symptom for symptom in symptoms if symptom.detail == "OOMKilled"), None)
    if symptom is None:
        return None
    start, command = findings.what_fails(symptom), look_closer(symptom)
    if (raised := recent_raise(patient, symptom, findings.history)) and raised.commit:
        summary = (
            f"{start}, although {raised.commit.short} already raised the {raised.delta}. "
            "That looks like a leak."
        )
        return Diagnosis(category=Category.LEAK, summary=summary, next_command=command)
    remedy = mitigation_for(patient, symptom, findings.history)
    if remedy.obstacle:
        return Diagnosis(
            category=Category.NEEDS_PERSON, summary=f"{start}. {remedy.obstacle}", next_command=command
        )
    summary = f"{start}. No commit lowered its limit, so it has outgrown it or it leaks."
    return Diagnosis(
        category=Category.OUTGROWN, summary=summary, fix=Fix(deltas=remedy.deltas, kind="mitigation")
    )


def _unread(findings: Findings, reason: ClusterError) -> Diagnosis:
    # A node that withholds a log raises a kind of denial, but no role would help.
    ref, is_denied = findings.patients[0].ref, type(reason) is ReadDenied
    return Diagnosis(
        category=Category.PERMISSIONS if is_denied else Category.UNKNOWN,
        summary=f"Warden can't tell how {ref.name} is. {reason}",
        next_command=kubectl(ref, "auth can-i --list" if is_denied else f"describe {target(ref)}"),
    )


def _well(findings: Findings) -> Diagnosis:
    root = findings.patients[0]
    state = readiness(root.scene, root.workload)
    evidence = (Citation(f"status {root.ref}", state),)
    if any(symptom.is_young for patient in findings.patients for symptom in patient.symptoms):
        summary = f"{root.ref.name} is starting and still within its deadline: {state}."
        command = kubectl(root.ref, f"rollout status {target(root.ref)}")
        return Diagnosis(
            category=Category.ROLLING_OUT, summary=summary, evidence=evidence, next_command=command
        )
    summary = (
        f"Nothing is wrong with {root.ref.name} now: {state}, with no failure in its status or its logs."
    )
    return Diagnosis(category=Category.HEALTHY, summary=summary, evidence=evidence)
