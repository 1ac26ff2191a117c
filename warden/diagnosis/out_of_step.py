"""The diagnosis where the cluster differs from git, which no pull request can mend."""

from warden.diagnosis.escalation import kubectl, target
from warden.diagnosis.findings import Findings
from warden.diagnosis.symptoms import Symptom
from warden.domain.changes import Change, Delta, covers
from warden.domain.incidents import Category, Diagnosis


def out_of_step(findings: Findings, drift: Change, symptom: Symptom) -> Diagnosis:
    """A live value that git once held means an unapplied fix. Any other was put there by hand."""
    assert findings.history
    delta, start = drift.delta, findings.what_fails(symptom)
    where = f"{delta.ref.kind} {delta.ref.name}"
    command = kubectl(delta.ref, f"get {target(delta.ref)} -o yaml --show-managed-fields")
    same = findings.history.of_field(delta.ref, delta.path)
    fixing = next((change for change in same if _is_live(change.delta.old, delta)), None)
    if fixing is None:
        difference = f"was changed by hand ({delta})" if delta.path else "is in git, and not in the cluster"
        summary = (
            f"{start}. The cluster has drifted from git: {where} {difference}. Apply the repository again, "
            "unless Warden's `path` or `values` are another environment's."
        )
        return Diagnosis(category=Category.DRIFT, summary=summary, next_command=command)
    breaking = next((c for c in same[same.index(fixing) + 1 :] if _is_live(c.delta.new, delta)), None)
    return Diagnosis(
        category=Category.UNAPPLIED,
        summary=(
            f"{start}. Git already holds the fix, but it isn't applied: {findings.author_of(fixing).short} "
            f"changed {where} ({fixing.delta}). Check the pipeline."
        ),
        commit=findings.author_of(breaking) if breaking else None,
        next_command=command,
    )


def _is_live(committed: object, drift: Delta) -> bool:
    return drift.new is None if committed is None else covers(drift.new, committed, drift.path)
