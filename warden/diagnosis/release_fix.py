"""Writes the diagnosis and the fix that undo what a failed release brought.

It does for `releases.py` what `blame.py` does for a failing pod. The fix is computed from git alone, since
after a rollback the cluster no longer has the bad values.
"""

from collections.abc import Sequence
from dataclasses import replace

from warden.diagnosis.coupling import are_coupled
from warden.diagnosis.findings import Findings
from warden.diagnosis.image_history import unrun_images, used_images
from warden.diagnosis.release_contrast import ReleaseContrast
from warden.diagnosis.remedies import TAKEN_BACK, obstacle_to_undoing, takes_back_a_fix
from warden.diagnosis.what_changed import MAX_ENTRIES
from warden.domain.changes import Change, History
from warden.domain.incidents import Category, Diagnosis, Fix, Ground, Standing, TimelineEntry
from warden.domain.unrendered import STAND_IN_KINDS, going_back_with, is_version

MAX_SHOWN = 4


def undoing_release(
    findings: Findings,
    contrast: ReleaseContrast,
    failure: Ground,
    suspects: Sequence[Change],
    brought: Sequence[Change],
    reason: str,
    *,
    is_named: bool,
) -> Diagnosis:
    # A new release is likelier than a setting, and the first change likelier than those that followed it.
    suspects = sorted(suspects, key=lambda c: is_version(c.delta) or c.delta.field == "image")[::-1]
    undone = [c for c in brought if any(c is each or _go_together(each, c) for each in suspects)]
    grounds = [
        Ground(statement=f"{findings.author_of(c).short} {_did(c)}: {reason}.", citations=failure.citations)
        for c in suspects[:MAX_SHOWN]
    ]
    commit = findings.author_of(suspects[0])
    diagnosis = Diagnosis(
        category=Category.COMMIT,
        summary=" ".join(each.statement for each in (failure, *grounds)),
        commit=commit,
        evidence=failure.citations,
        grounds=(failure, *grounds),
        what_changed=timeline_entries(undone, brought, reason),
    )
    if obstacle := _obstacle(undone, contrast.history):
        summary = f"{diagnosis.summary} A person decides. {obstacle}"
        return replace(
            diagnosis,
            category=Category.NEEDS_PERSON,
            summary=summary,
            next_command=f"git show {commit.short}",
        )
    rivals = [
        c for c in suspects[1:] if c.delta.path[:1] != ("metadata",) and not _go_together(suspects[0], c)
    ]
    doubt = None
    if rivals:
        doubt = f"It undoes {len(rivals) + 1} changes, since nothing shows which of them is at fault."
    elif not (is_named or contrast.is_dated):
        doubt = "Only the timing ties this change to the release that failed."
    deltas = contrast.undoing(undone)
    commits = dict.fromkeys(c.commit for c in (*contrast.later_changes(undone), *undone) if c.commit)
    fix = Fix(
        deltas=tuple(deltas),
        kind="restore",
        doubt=doubt,
        earlier_revisions=findings.revisions_before(commits),
        culprits=tuple(each.sha for each in commits),
        used_images=used_images(findings, {delta.ref for delta in deltas}),
        unrun_images=unrun_images(findings),
    )
    return replace(diagnosis, fix=fix)


def material(changes: Sequence[Change]) -> list[Change]:
    """Without the commits that changed only labels and annotations."""
    commits = {c.commit for c in changes if c.delta.path[:1] != ("metadata",)}
    return sorted(
        (c for c in changes if c.commit in commits), key=lambda c: c.delta.path[:1] != ("metadata",)
    )


def timeline_entries(
    suspects: Sequence[Change], brought: Sequence[Change], reason: str
) -> tuple[TimelineEntry, ...]:
    shown = [*suspects, *(c for c in brought if c not in suspects)][:MAX_ENTRIES]
    return tuple(
        TimelineEntry(
            kind="commit",
            time=change.commit.time,
            author=change.commit.author,
            commit=change.commit.sha,
            target=change.delta.ref,
            change=str(change.delta),
            standing=Standing.SUSPECTED if change in suspects else Standing.NOT_IMPLICATED,
            reason=reason if change in suspects else "the controller's error is about something else",
        )
        for change in brought
        if change.commit and change in shown
    )


def _go_together(one: Change, other: Change) -> bool:
    if one.commit != other.commit:
        return False
    if one.delta.ref.kind in STAND_IN_KINDS:
        return other.delta in going_back_with(one.delta, [one.delta, other.delta]) or is_version(other.delta)
    return are_coupled(one.delta, other.delta)


def _obstacle(changes: Sequence[Change], history: History) -> str | None:
    if any(change.commit and takes_back_a_fix(change.commit) for change in changes):
        return TAKEN_BACK
    # A chart's version is also in the labels of objects of every kind, which the gate knows to be harmless.
    deltas = (change.delta for change in changes if change.delta.path[:2] != ("metadata", "labels"))
    return next(filter(None, (obstacle_to_undoing(delta, history.operated) for delta in deltas)), None)


def _did(change: Change) -> str:
    delta = change.delta
    where = f"{delta.ref.kind} {delta.ref.name}"
    return f"changed {where} ({delta})" if delta.path else f"{delta} {where}"
