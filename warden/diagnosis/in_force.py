"""Lists the changes that are in force, which are the only ones that can be making a pod fail now.

A commit's change is in force if git's head still holds its value and the cluster has it too. One that was
overwritten since, or never applied, is left out. Differences between the cluster and git are added as changes
with no commit.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from itertools import takewhile

from warden.comparison.drift import as_in_git
from warden.diagnosis.declarations import declared_in_cluster
from warden.diagnosis.drift import drift_of, is_comparable
from warden.diagnosis.health.workloads import WorkloadState
from warden.diagnosis.images import repository_of
from warden.diagnosis.rollouts import rollouts_of
from warden.diagnosis.symptoms import Kind
from warden.domain.changes import Change, Commit, History
from warden.domain.objects import at, containers, pod_spec, template_path


@dataclass(frozen=True)
class InForce:
    history: History
    workloads: Sequence[WorkloadState]

    @cached_property
    def changes(self) -> list[Change]:
        """Drift first, and then newest first."""
        first = self.workloads[0]
        drift = drift_of(self.history, first.state, first.objects)
        return [*drift, *self._committed(), *declared_in_cluster(self.history, self.workloads)]

    def made_with(self, change: Change) -> list[Change]:
        """The other changes of the same commit."""
        return [other for other in self._by_commit[change.commit] if other is not change]

    def position(self, commit: Commit) -> int:
        """Higher is later. Commit times can't say, since a rebase or a merge keeps the author's."""
        return self._positions[commit]

    def applied_by(self, commit: Commit) -> datetime | None:
        """When the commit had surely been applied: at the first rollout of it or of a later commit."""
        later = (time for other, time in self._rolled_out if self.position(other) >= self.position(commit))
        return min(later, default=None)

    @cached_property
    def _rolled_out(self) -> list[tuple[Commit, datetime]]:
        found = []
        for workload in self.workloads:
            top, rollouts = template_path(workload.ref.kind), rollouts_of(workload)
            for change in self.changes:
                delta = change.delta
                if (
                    change.commit
                    and delta.ref == workload.ref
                    and delta.path[: len(top) + 1] == (*top, "spec")
                ):
                    within = replace(delta, path=delta.path[len(top) :])
                    having = list(takewhile(lambda each: within.holds_in(each.template), rollouts))  # noqa: B023
                    if having and having[-1].since >= change.commit.time - timedelta(seconds=1):
                        found.append((change.commit, having[-1].since))
        return found

    @cached_property
    def _positions(self) -> dict[Commit, int]:
        return {commit: -index for index, commit in enumerate(self.history.commits)}

    @cached_property
    def _by_commit(self) -> dict[Commit | None, list[Change]]:
        grouped: dict[Commit | None, list[Change]] = {}
        for change in self.changes:
            grouped.setdefault(change.commit, []).append(change)
        return grouped

    def _committed(self) -> list[Change]:
        history, live, state = self.history, self.workloads[0].objects, self.workloads[0].state
        found: dict[object, Change] = {}
        for change in history.changes:
            delta, wanted = change.delta, history.objects.get(change.delta.ref)
            now = at(wanted, *delta.path)
            if delta.old is None and isinstance(delta.new, dict) and now is not None:
                # What was added may have been tuned since.
                delta = replace(delta, new=now)
                change = replace(change, delta=delta)
            if delta.ref.namespace not in ("", *state.namespaces) or not delta.holds_in(wanted):
                continue
            obj = live.get(delta.ref)
            is_live = delta.holds_in(as_in_git(obj, wanted) if obj and wanted and not delta.is_order else obj)
            if is_live or not is_comparable(state, delta.ref):
                found.setdefault(delta.place, change)
        return [self._behind_later_tags(change) for change in found.values()]

    def _behind_later_tags(self, change: Change) -> Change:
        """Blames a move to another image repository, where later commits changed only the tag.

        Say `web:1` became `wbe:2`, which can't be pulled, and then `wbe:3`. Undoing the last commit wouldn't
        help. So the change is taken to be the move, and undoing it gives `web:3`.
        """
        delta = change.delta
        workload = next((each for each in self.workloads if each.ref == delta.ref), None)
        if workload is None or delta.path[-1:] != ("image",):
            return change
        same = self.history.of_field(delta.ref, delta.path)
        move = next((c for c in same if repository_of(c.delta.old) != repository_of(c.delta.new)), None)
        if move is None or move.commit == change.commit:
            return change
        former, field = repository_of(move.delta.old), delta.path[-3:]
        running = {
            repository_of(at(workload.template_of(pod), "spec", *field)) for pod in workload.healthy_pods
        }
        was_tried = any(at(pod_spec(revision), *field) == move.delta.new for revision in workload.revisions)
        # With no healthy pod left to compare with, another that can't pull the moved image shows the same.
        is_unpullable = any(
            at(containers(each.pods[name]), symptom.container or "", "image") == move.delta.new
            for each in self.workloads
            for symptom in each.symptoms
            if symptom.kind is Kind.IMAGE
            for name in symptom.pods
        )
        if not (running <= {former} and (is_unpullable or (running and was_tried))):
            return change
        version = str(delta.new).removeprefix(repository_of(delta.new))
        return replace(move, delta=replace(delta, old=former + version))
