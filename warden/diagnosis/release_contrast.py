"""Which changes a failed release brought, by contrast with the last one that worked.

After a rollback none of them is live, and no pod is left to show anything. So the contrast is drawn from the
workload's own revisions where git renders it, and else from the commits and times that the controller kept.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from warden.comparison.objects import compare
from warden.diagnosis.declarations import stand_ins_of
from warden.diagnosis.health.workloads import WorkloadState
from warden.diagnosis.pod_status import created_at
from warden.diagnosis.release_history import Attempts, Rollback
from warden.domain.changes import Change, Commit, Delta, History, apply_all
from warden.domain.objects import VALUES_KIND, mapping_at, ref_of, template_path

_CLOCK_SKEW = timedelta(seconds=1)
_PIPELINE = timedelta(days=1)  # the longest that a commit is taken to wait before it is applied


@dataclass(frozen=True, kw_only=True)
class ReleaseContrast:
    history: History
    attempts: Attempts
    rollbacks: Sequence[Rollback]
    # For each commit that the controller names and the repository has, those that came after it.
    later: Mapping[str, frozenset[str]]

    def brought(self) -> list[Change]:
        """Newest first, with those that git has undone or replaced since."""
        if by_templates := [change for each in self.rollbacks for change in self._in_templates(each)]:
            return [change for change in self.history.changes if change in by_templates]
        if (since := self._after(self.attempts.good_commits)) is not None:
            tried = since - (self._after(self.attempts.failed_commits) or frozenset())
            return [c for c in self.history.changes if c.commit and c.commit.sha in tried]
        # An earlier failure may have been mended since. The first that wasn't is where this one began.
        windows = [self._tried_by(time) for time in self._failed_times] or [self._tried_by(None)]
        return next((each for each in windows if self.undoing(each)), windows[-1])

    def undoing(self, changes: Sequence[Change]) -> list[Delta]:
        """From git's head to what these fields were before, whatever later commits did to them."""
        undone = [*self.later_changes(changes), *changes]
        ordered = (change.delta.inverse() for change in self.history.changes if change in undone)
        return compare(self.history.objects, apply_all(self.history.objects, ordered))

    def later_changes(self, changes: Sequence[Change]) -> list[Change]:
        """Other changes to the same fields, newest first."""
        every = self.history.changes
        positions = {id(change): index for index, change in enumerate(every)}
        return [
            other
            for index, other in enumerate(every)
            if any(index < positions[id(each)] and _overlap(other.delta, each.delta) for each in changes)
            if other not in changes
        ]

    def was_tried(self, commit: Commit) -> bool:
        if (untried := self._after(self.attempts.failed_commits)) is not None:
            return commit.sha not in untried
        return not self._failed_times or commit.time <= self._failed_times[-1] + _CLOCK_SKEW

    @property
    def may_be_older(self) -> bool:
        """Whether the commits that were read may end before the last good release."""
        oldest = self.history.commits[-1]
        if (since := self._after(self.attempts.good_commits)) is not None:
            return oldest.sha in since
        times = (self.attempts.good_time, *self._failed_times)
        return any(time and oldest.time > time for time in times)

    @property
    def is_dated(self) -> bool:
        """False where nothing records the last good release, so only the latest commit is suspected."""
        has_templates = any(self._in_templates(each) for each in self.rollbacks)
        return bool(has_templates or self.attempts.good_time or self._after(self.attempts.good_commits))

    def _after(self, commits: Sequence[str]) -> frozenset[str] | None:
        return next((self.later[sha] for sha in commits if sha in self.later), None)

    @property
    def _failed_times(self) -> list[datetime]:
        revisions = (created_at(revision) for each in self.rollbacks for revision in each.failed)
        return sorted({*self.attempts.failed_times, *filter(None, revisions)})

    def _tried_by(self, time: datetime | None) -> list[Change]:
        good = self.attempts.good_time
        made = [
            c for c in self.history.changes if c.commit and not (time and c.commit.time > time + _CLOCK_SKEW)
        ]
        if good:
            found = [c for c in made if c.commit and c.commit.time > good]
        else:
            latest = made[0].commit if made else None
            is_recent = latest and time and time - latest.time < _PIPELINE
            found = [c for c in made if is_recent and c.commit == latest]
        if self.attempts.has_same_values:
            found = [c for c in found if (c.delta.ref.kind, c.delta.path[:1]) != (VALUES_KIND, ("values",))]
        bumps = self._bumps()
        # The values that changed with a version go back with it.
        return [c for c in self.history.changes if c in found or any(c.commit == b.commit for b in bumps)]

    def _bumps(self) -> list[Change]:
        """From the chart's version that worked to the one that failed, whenever they were committed."""
        good, failed = self.attempts.good_version, self.attempts.failed_version
        if not (good and failed) or good == failed:
            return []
        every = [
            c for c in self.history.changes if (c.delta.ref.kind, c.delta.path) == (VALUES_KIND, ("version",))
        ]
        last = next((n for n, c in enumerate(every) if _plain(c.delta.new) == failed), len(every))
        first = next((n for n, c in enumerate(every) if n >= last and _plain(c.delta.old) == good), None)
        return [] if first is None else every[last : first + 1]

    def _in_templates(self, rollback: Rollback) -> list[Change]:
        """What the revision that failed last has, and the good one lacks."""
        workload, top = rollback.workload, template_path(rollback.workload.ref.kind)
        if workload.ref not in self.history.objects:
            return []
        good, failed = (mapping_at(each, "spec", "template") for each in (rollback.good, rollback.failed[0]))
        since, tried = created_at(rollback.good), created_at(rollback.failed[0])
        found: dict[object, Change] = {}
        for change in self.history.changes:
            delta, commit = change.delta, change.commit
            if delta.ref == workload.ref and delta.path[: len(top)] == top:
                within = replace(delta, path=delta.path[len(top) :])
                is_brought = within.holds_in(failed) and not within.holds_in(good)
            else:
                # A ConfigMap keeps no revisions. One that was rolled back, or never used, lacks the change.
                is_between = commit and since and tried and since < commit.time <= tried + _CLOCK_SKEW
                is_config = delta.ref in workload.config_maps and delta.path[:1] == ("data",)
                is_live = delta.holds_in(workload.objects.get(delta.ref)) and not workload.has_stalled
                is_brought = bool(is_config and is_between and not is_live)
            if is_brought:
                found.setdefault(delta.place, change)
        return list(found.values())


def of_one_workload(history: History, workload: WorkloadState) -> History:
    """Without the changes to what it depends on, which its own release didn't bring."""
    owners = map(ref_of, workload.state.owners.get(workload.ref, ()))
    own = {workload.ref, *workload.config_maps, *owners}
    if workload.ref not in history.objects:
        own.update(stand_ins_of(workload, history, is_subject=True))
    return replace(history, changes=tuple(change for change in history.changes if change.delta.ref in own))


def _overlap(one: Delta, other: Delta) -> bool:
    if one.ref != other.ref or one.path[: len(other.path)] != other.path[: len(one.path)]:
        return False
    are_runs = one.preceding is not None and other.preceding is not None
    return not are_runs or one.old == other.new


def _plain(version: object) -> str:
    return str(version).partition("+")[0].removeprefix("v")
