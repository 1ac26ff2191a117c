"""Could Warden have undone this commit, had a workload failed because of it?

The history is seen only up to the commit. There is no cluster, so the diagnosis is taken as given: all that
the commit changed is at fault. From there on it is what `investigate` runs: the discovery of the source, the
rules on what a patch may undo, the patch search, and the gate.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from warden.backtest.changed_sources import ChangedSource, changed_sources
from warden.backtest.rollbacks import Rollback
from warden.comparison.text_diffs import applicable_diff
from warden.diagnosis.images import is_image_field
from warden.diagnosis.remedies import obstacle_to_undoing
from warden.domain.changes import Delta
from warden.domain.errors import Declined, RenderError
from warden.domain.incidents import Fix
from warden.domain.objects import leaves
from warden.domain.patches import Patch
from warden.gitops.git.tree import Tree
from warden.gitops.gitops import GitOps
from warden.gitops.history.timeline import Timeline
from warden.gitops.patch.search import find_patch
from warden.ledger.chain import Ledger
from warden.policy.gate import Gate
from warden.policy.rules import Rules
from warden.store.sqlite_chains import SqliteChains


@dataclass(frozen=True, kw_only=True)
class ReplayResult:
    workloads: tuple[str, ...] = ()
    diff: str | None = None
    reason: str | None = None  # why there would be no patch, or none for some of the workloads


def replay(rollback: Rollback, gitops: GitOps, rules: Rules) -> ReplayResult:
    tree = gitops.at(rollback.culprit)
    rolled_back = gitops.repository.changed_paths(rollback.revert) if rollback.revert else set()
    patches: list[Patch] = []
    workloads: list[str] = []
    reasons: list[str] = []
    try:
        for source in changed_sources(tree, gitops, rolled_back):
            workloads += map(str, source.workloads)
            patched = {file.path for patch in patches for file in patch.files}
            if source.files <= patched:
                continue
            try:
                patch = _patch_for(source, tree, gitops, rules)
            except (Declined, RenderError) as error:
                reasons.append(str(error))
                continue
            if patched.isdisjoint(file.path for file in patch.files):
                patches.append(patch)
    except (Declined, RenderError) as error:
        reasons.append(str(error))
    return ReplayResult(
        workloads=tuple(dict.fromkeys(workloads)),
        diff="".join(map(applicable_diff, patches)) or None,
        reason=next(iter(reasons), None),
    )


def _patch_for(source: ChangedSource, tree: Tree, gitops: GitOps, rules: Rules) -> Patch:
    """Raises Declined, with the reason, where there would be none."""
    environment = source.located(tree, gitops)
    timeline = Timeline(environment, tree)
    changes = [each for each in timeline.history(1).changes if each.commit and each.commit.sha == tree.commit]
    if not changes or changes[0].commit is None:
        raise Declined(f"{source.workloads[0]} doesn't render before this commit, so nothing shows a change.")
    deltas = _undoable([each.delta for each in changes])
    fix = Fix(
        deltas=tuple(delta.inverse() for delta in deltas),
        kind="restore",
        earlier_revisions=(timeline.revision_before(changes[0].commit),),
        culprits=(tree.commit,),
        used_images=tuple(
            (delta.ref, str(image))
            for delta in deltas
            for path, image in leaves(delta.old, delta.path)
            if is_image_field(path)
        ),
    )
    patch = find_patch(environment, tree, fix)
    _pass_the_gate(patch, rules)
    return patch


def _undoable(deltas: Sequence[Delta]) -> list[Delta]:
    """The deltas to undo, leaving added objects in place.

    Raises Declined if Warden may not undo one of the others, since that one could be the fault.
    """
    kept = [delta for delta in deltas if delta.path or delta.old is not None]
    if not kept:
        raise Declined("The commit only added objects, and Warden removes none.")
    for delta in kept:
        if obstacle := obstacle_to_undoing(delta):
            raise Declined(f"It changed {delta.ref.kind} {delta.ref.name}. {obstacle}")
    return kept


def _pass_the_gate(patch: Patch, rules: Rules) -> None:
    """No tool runs, so the verdict goes in a ledger that is thrown away."""
    gate = Gate(
        rules,
        Ledger(SqliteChains(Path(":memory:"))),
        incident="backtest",
        is_halted=lambda: False,
        namespaces=None,
        patches={patch.id: patch},
    )
    verdict = gate.decide("remediator", "propose_pull_request", {"patch": patch.id})
    if verdict.call is None:
        raise Declined(f"The gate refused it: {verdict.reason.rstrip('.')}.")
