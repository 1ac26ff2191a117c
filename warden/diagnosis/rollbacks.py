"""Finds a rollback that no controller reports, as after `helm upgrade --atomic` in a pipeline.

Helm keeps its history in Secrets, which Warden doesn't read. But the workload's own revisions show that a
newer one was tried and an older one serves. If git still holds the bad change, the next deploy will fail too.
"""

from dataclasses import replace

from warden.diagnosis.findings import Findings
from warden.diagnosis.health.alert_conditions import Condition, condition_of
from warden.diagnosis.release_contrast import ReleaseContrast, of_one_workload
from warden.diagnosis.release_fix import material, undoing_release
from warden.diagnosis.release_history import Attempts, Rollback, rollback_of
from warden.diagnosis.rollouts import rollouts_of, was_failing
from warden.diagnosis.symptoms import ROLLED_BACK
from warden.domain.changes import Change, text_of
from warden.domain.evidence import Citation
from warden.domain.incidents import Diagnosis, Ground
from warden.domain.objects import leaves, ref_of
from warden.domain.unrendered import STAND_IN_KINDS


def unreported_rollback(findings: Findings) -> Diagnosis | None:
    """The diagnosis for such a rollback, or None if there was none or git has changed those fields since."""
    subject, history = findings.subject, findings.history
    if not (history and (rollback := rollback_of(subject))):
        return None
    condition = condition_of(findings.alert)
    if condition in (Condition.ERRORS, Condition.OTHER):
        return None
    if not (condition is Condition.RELEASE or _was_seen_to_fail(rollback)):
        return None
    if any(ref.kind == "HelmRelease" for ref in subject.state.deployers):
        return None  # it would have said so
    last_try = replace(rollback, failed=rollback.failed[:1])
    contrast = ReleaseContrast(
        history=of_one_workload(history, subject), attempts=Attempts(), rollbacks=[last_try], later={}
    )
    brought = contrast.brought()
    suspects = [c for c in material(brought) if contrast.is_dated or _may_be_behind(c, last_try, condition)]
    if not suspects or contrast.later_changes(suspects):
        return None  # git has been mended too
    tried, served = (ref_of(each).name for each in (rollback.failed[0], rollback.good))
    failure = Ground(
        statement=f"{subject.ref.kind} {subject.ref.name}: a release was rolled back, and is still in git.",
        citations=(Citation(f"status {subject.ref}", f"{tried} was replaced by the older {served}"),),
    )
    reason = "the revision that was rolled back had it, and the one that serves doesn't"
    diagnosis = undoing_release(findings, contrast, failure, suspects, brought, reason, is_named=False)
    return replace(diagnosis, symptoms=(ROLLED_BACK,))


def _was_seen_to_fail(rollback: Rollback) -> bool:
    tried = next(each for each in rollouts_of(rollback.workload) if each.revision == rollback.failed[0])
    return was_failing(rollback.workload, tried, tried.since)


def _may_be_behind(change: Change, rollback: Rollback, condition: Condition) -> bool:
    """Whether a change to an unrendered chart may be what was rolled back, and not an edit by hand."""
    if change.delta.ref.kind not in STAND_IN_KINDS:
        return False
    good, failed = (
        text_of([each["spec"], each["metadata"].get("labels")])
        for each in (rollback.good, rollback.failed[0])
    )
    values = (str(value) for _, value in leaves(change.delta.new))
    return condition is Condition.RELEASE or any(value in failed and value not in good for value in values)
