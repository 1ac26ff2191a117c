"""Finds, for a workload that git doesn't render, what each change to its declaration did in the cluster.

A value that the chart passes on as it is shows in a live field (`chart_values`). A version, or a value that
the chart turns into something else, doesn't. But the cluster keeps the workload's revisions, so Warden finds
the rollout that brought the commit, and takes what that rollout changed for the commit's effects. Each effect
is then weighed like any other change. The declaration's own change is a candidate too, since it may have
changed a ConfigMap or a Secret, of which no earlier version is kept.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from itertools import groupby, takewhile

from warden.comparison.objects import DIGEST, compare
from warden.diagnosis.chart_values import seen_in_cluster, settings_in
from warden.diagnosis.drift import written_at
from warden.diagnosis.health.workloads import WorkloadState
from warden.diagnosis.logs.wording import as_words
from warden.diagnosis.rollouts import Rollout, rollouts_of
from warden.domain.changes import Change, Commit, Delta, History, text_of
from warden.domain.objects import (
    REMOTE_BASE_KIND,
    VALUES_KIND,
    Object,
    Ref,
    at,
    list_at,
    mapping_at,
    nested,
    pod_spec,
    ref_of,
    template_path,
)
from warden.domain.unrendered import (
    declared_changes,
    going_back_with,
    is_version,
    names_in_common,
)

_PIPELINE = timedelta(days=1)  # the longest that a commit is taken to wait before it is applied
_TOGETHER = timedelta(hours=1)  # commits further apart than this are taken to have been applied one by one
_CLOCK_SKEW = timedelta(seconds=1)
_MAX_EFFECTS = 30
_CHART_LABELS = ("helm.sh/chart", "chart")
_CHECKSUM = re.compile(r"(?i)checksum|hash")
_LABELLED_VERSION = re.compile(r"-(v?\d+\.\d+.*)")
# Controllers and charts stamp these on every revision, and Reloader sets a variable to restart the pods.
_STAMP = re.compile(r"(hash|uid|job-name|generation|version|chart)$|^STAKATER_")
_COMMON_KEYS = {"values", "enabled", "enable", "spec", "template", "containers", "name", "value", "patches"}


@dataclass(frozen=True, kw_only=True)
class Declared(Change):
    """A declaration's change that no live field repeats. `delta` is one effect of it, or else is `origin`."""

    origin: Delta
    workload: Ref
    along: tuple[Delta, ...] = ()  # the rest of its commit that can't be told apart from it
    rolled_out: datetime | None = None  # None where it started no rollout
    written: datetime | None = None  # then, when it reached the cluster, if that was recorded
    replaced_by: Change | None = None  # git holds another version by now, which the cluster doesn't
    signs: tuple[Delta, ...] = ()  # these hold in the cluster once it has been undone

    @property
    def is_opaque(self) -> bool:
        """Nothing shows what it changed in the cluster, only that it arrived."""
        return self.delta.ref == self.origin.ref


def declared_in_cluster(history: History, workloads: Sequence[WorkloadState]) -> list[Change]:
    matched = seen_in_cluster(history, workloads)
    found = list(matched)
    for workload in workloads:
        if workload.ref not in history.objects and pod_spec(workload.obj):
            for stand_in in stand_ins_of(workload, history, is_subject=workload is workloads[0]):
                found += _Release(history, stand_in, workload, matched).changes()
    return found


def is_defined_in(history: History, workload: WorkloadState) -> bool:
    """Whether git renders it, or declares the chart or the base that it comes from."""
    return workload.ref in history.objects or bool(stand_ins_of(workload, history, is_subject=False))


def stand_ins_of(workload: WorkloadState, history: History, *, is_subject: bool) -> list[Ref]:
    """The history is of the subject's sources, so whatever stands in there is likely the subject's."""
    owners = map(ref_of, workload.state.owners.get(workload.ref, ()))
    if operated := [ref for ref in owners if ref in history.operated]:
        return operated
    metadata = mapping_at(workload.obj, "metadata")
    release = at(metadata, "annotations", "meta.helm.sh/release-name")
    tracked = str(at(metadata, "annotations", "argocd.argoproj.io/tracking-id")).partition(":")[0]
    marks = (tracked, at(metadata, "labels", "app.kubernetes.io/instance"), at(metadata, "labels", "release"))
    charts = [ref for ref in history.objects if ref.kind == VALUES_KIND]
    home = at(metadata, "annotations", "meta.helm.sh/release-namespace") or workload.ref.namespace
    near = [ref for ref in charts if ref.namespace == home]
    if named := [ref for ref in near if ref.name in ((release,) if release else marks)]:
        return named
    if not release and (named := [ref for ref in near if f"{workload.ref.name}-".startswith(f"{ref.name}-")]):
        return [max(named, key=lambda ref: len(ref.name))]
    bases = {
        ref: names_in_common(obj, workload.obj)
        for ref, obj in history.objects.items()
        if ref.kind == REMOTE_BASE_KIND and ref.namespace == home and not release
    }
    if any(bases.values()):
        return [ref for ref, count in bases.items() if count == max(bases.values())]
    return [*bases, *(charts if len(charts) == 1 else ())] if is_subject else []


@dataclass(frozen=True)
class _Arrival:
    """One commit's changes to a declaration that are in force, and the rollout that brought them."""

    commit: Commit
    groups: list[list[Delta]]  # those that no live field repeats. Each group is one candidate
    rollout: Rollout | None
    replaced_by: Change | None = None


@dataclass(frozen=True)
class _Release:
    """One workload, and the stand-in that declares it."""

    history: History
    stand_in: Ref
    workload: WorkloadState
    matched: Sequence[Change]

    def changes(self) -> Iterator[Declared]:
        arrivals = list(self._arrivals())
        for arrival in arrivals:
            rivals = [group for each in arrivals if each.rollout is arrival.rollout for group in each.groups]
            effects = self._effects(arrival.rollout) if arrival.rollout else []
            for group in arrival.groups:
                own = [effect for effect in effects if group in _causes_of(effect, rivals)]
                yield from self._candidates(arrival, group, own)

    def _arrivals(self) -> Iterator[_Arrival]:
        wanted, later = self.history.objects[self.stand_in], None
        own = (each for each in declared_changes(self.history) if each.delta.ref == self.stand_in)
        superseded: set[object] = set()
        unapplied: Change | None = None
        for commit, changes in groupby(own, lambda change: change.commit):
            if commit is None:
                continue
            every = [setting for change in changes for setting in settings_in(change.delta)]
            held = [d for d in every if d.holds_in(wanted) and d.place not in superseded and _is_known(d)]
            superseded |= {delta.place for delta in every}
            if waiting := next(filter(self._is_unapplied, held), None):
                unapplied = Change(delta=waiting, commit=commit)
            elif unapplied and any(delta.path == unapplied.delta.path for delta in every):
                yield _Arrival(
                    commit, self._groups(every, commit), self._rollout(every, commit, None), unapplied
                )
                unapplied = None
            elif held:
                yield _Arrival(commit, self._groups(held, commit), self._rollout(held, commit, later))
            later = commit

    def _groups(self, deltas: list[Delta], commit: Commit) -> list[list[Delta]]:
        if any(map(is_version, deltas)):
            return [sorted(deltas, key=lambda each: (not is_version(each), not _names_a_version(each)))]
        repeated = [e.origin for e in self.matched if e.commit == commit and not self._is_by_chance(e)]
        groups: list[list[Delta]] = []
        for delta in deltas:
            group = [delta, *going_back_with(delta, deltas)]
            if not any(each in repeated for each in group) and not any(delta in each for each in groups):
                groups.append(group)
        return groups

    def _is_by_chance(self, match: Change) -> bool:
        """True if the live field had this value before the commit, so the commit didn't set it."""
        if match.commit is None:
            return False
        having = self._rollouts_with(match.delta)
        return bool(having) and having[-1].since < match.commit.time - _CLOCK_SKEW

    def _is_unapplied(self, delta: Delta) -> bool:
        return _names_a_version(delta) and _is_labelled(self.workload.obj, delta.old, unless=delta.new)

    def _rollout(self, deltas: list[Delta], commit: Commit, later: Commit | None) -> Rollout | None:
        """The rollout that brought a commit, found by the chart's label, a visible value or the time."""
        for delta in filter(_names_a_version, deltas):
            labelled = takewhile(lambda e: _is_labelled(e.template, delta.new, delta.old), self._rollouts)  # noqa: B023
            if having := list(labelled):
                return having[-1]
        for match in self.matched:
            is_own = match.commit == commit and match.origin in deltas and not self._is_by_chance(match)
            if is_own and (having := self._rollouts_with(match.delta)):
                return having[-1]
        since = [each for each in self._rollouts if each.since >= commit.time - _CLOCK_SKEW]
        if not since or since[-1].since > commit.time + _PIPELINE:
            return None
        is_overtaken = later and commit.time + _TOGETHER < later.time <= since[-1].since
        has_floated = self._brought_another_chart(since[-1]) and not any(map(is_version, deltas))
        return None if is_overtaken or has_floated else since[-1]

    def _brought_another_chart(self, rollout: Rollout) -> bool:
        """Whether the rollout changed the chart's version, by a commit or within a version range."""
        versions = {_labelled_version(each.template) for each in (rollout, self._before(rollout) or rollout)}
        return len(versions) > 1 and "version" in self.history.objects[self.stand_in]

    def _before(self, rollout: Rollout) -> Rollout | None:
        return next(iter(self._rollouts[self._rollouts.index(rollout) + 1 :]), None)

    def _rollouts_with(self, delta: Delta) -> list[Rollout]:
        """The latest ones, back to the one that brought this change of the pod's template."""
        top = template_path(self.workload.ref.kind)
        if delta.ref != self.workload.ref or delta.path[: len(top)] != top:
            return []
        within = replace(delta, path=delta.path[len(top) :])
        return list(takewhile(lambda each: within.holds_in(each.template), self._rollouts))

    @cached_property
    def _rollouts(self) -> list[Rollout]:
        """Newest first. A CronJob has a revision for each run, and most of those change nothing."""
        rollouts = rollouts_of(self.workload)
        if self.workload.ref.kind != "CronJob":
            return rollouts
        return [list(same)[-1] for _, same in groupby(rollouts, lambda each: each.template.get("spec"))]

    def _differences(self, rollout: Rollout) -> list[Delta]:
        """From the revision before, as far as the workload still has them, and no person made them."""
        ref, obj = self.workload.ref, self.workload.obj
        if not (earlier := self._before(rollout)):
            return []
        old, new = ({ref: nested(template_path(ref.kind), each.template)} for each in (earlier, rollout))
        managers = list_at(obj, "metadata", "managedFields")
        by_hand = [tuple(path) for manager in managers for path in list_at(manager, "fields") if path]
        return [
            delta
            for delta in compare(old, new)
            if delta.holds_in(obj)
            if not any(path[: len(delta.path)] == delta.path[: len(path)] for path in by_hand)
        ]

    def _effects(self, rollout: Rollout) -> list[Delta]:
        """What the rollout changed, besides the fields that `chart_values` has already matched."""
        depth = len(template_path(self.workload.ref.kind))
        repeating = [each.delta for each in self.matched if not self._is_by_chance(each)]
        return [
            delta
            for delta in self._differences(rollout)
            if delta.path[depth : depth + 1] == ("spec",) or delta.path[depth + 1 : depth + 2] == ("labels",)
            if not (delta.path[-2] in ("labels", "env") and _STAMP.search(delta.path[-1]))
            if not any(_overlap(delta, other) for other in repeating)
        ][:_MAX_EFFECTS]

    def _candidates(self, arrival: _Arrival, group: list[Delta], effects: list[Delta]) -> Iterator[Declared]:
        origin, *along = group
        labels = tuple(self._labels(group))
        change = Declared(
            delta=origin,
            commit=arrival.commit,
            origin=origin,
            along=tuple(along),
            workload=self.workload.ref,
            rolled_out=arrival.rollout.since if arrival.rollout else None,
            replaced_by=arrival.replaced_by,
            signs=labels,
        )
        yield from (replace(change, delta=effect, signs=(*labels, effect.inverse())) for effect in effects)
        checksums = self._checksums(arrival.rollout) if arrival.rollout else []
        if checksums or (arrival.rollout and is_version(origin) and (labels or effects)):
            shown = [each.inverse() for each in effects[:1] if not labels]
            yield replace(change, signs=(*labels, *(checksums[:1] or shown)))
        elif config := self._config_written_after(arrival.commit):
            # Whatever rollout followed the commit, it wasn't the one to bring this.
            ref, written = config, written_at(self.workload.objects[config])
            rewritten = _no_longer(ref, self.workload.objects[ref], "metadata", "resourceVersion")
            yield replace(change, rolled_out=None, written=written, signs=labels or (rewritten,))
        elif labels:
            yield replace(change, written=written_at(self.workload.obj))

    def _labels(self, group: list[Delta]) -> Iterator[Delta]:
        ref, obj = self.workload.ref, self.workload.obj
        # The template's comes first, since it also tells the old pods from the new.
        for path in ((*template_path(ref.kind), "metadata"), ("metadata",)):
            holder = {"metadata": at(obj, *path)}
            if any(_names_a_version(each) and _is_labelled(holder, each.new, each.old) for each in group):
                label = next(key for key in _CHART_LABELS if at(obj, *path, "labels", key))
                yield _no_longer(ref, obj, *path, "labels", label)
                return

    def _checksums(self, rollout: Rollout) -> list[Delta]:
        """A chart restarts the pods for a changed ConfigMap or Secret by copying its digest to them."""
        if not (earlier := self._before(rollout)):
            return []
        was, now = (mapping_at(each.template, "metadata", "annotations") for each in (earlier, rollout))
        ref, obj = self.workload.ref, self.workload.obj
        path = (*template_path(ref.kind), "metadata", "annotations")
        sums = [key for key, value in now.items() if _CHECKSUM.search(key) or DIGEST.fullmatch(str(value))]
        changed = (key for key in sums if was.get(key) != now[key])
        return [_no_longer(ref, obj, *path, key) for key in changed if at(obj, *path, key)]

    def _config_written_after(self, commit: Commit) -> Ref | None:
        """A ConfigMap of the release that the workload reads, and that was written soon after the commit."""
        objects = self.workload.objects
        for ref in sorted((self.workload.config_maps & objects.keys()) - self.history.objects.keys()):
            written = written_at(objects[ref])
            if written and commit.time - _CLOCK_SKEW <= written <= commit.time + _PIPELINE:
                return ref
        return None


def _is_known(delta: Delta) -> bool:
    """A chart's repository is unknown at a commit where its HelmRepository isn't found."""
    return delta.path != ("repository",) or None not in (delta.old, delta.new)


def _names_a_version(delta: Delta) -> bool:
    return is_version(delta) and delta.path[-1] in ("version", "url")


def _is_labelled(obj: Object, version: object, unless: object) -> bool:
    """Whether Helm's label gives this version of the chart, and not the other. A subchart's gives neither."""
    return _labelled_version(obj) == _bare(version) != _bare(unless)


def _labelled_version(obj: Object) -> str | None:
    labels = mapping_at(obj, "metadata", "labels")
    match = _LABELLED_VERSION.search(str(next(filter(None, map(labels.get, _CHART_LABELS)), "")))
    return _bare(match[1]) if match else None


def _bare(version: object) -> str:
    """A label can't hold the + of build metadata, which Flux adds to the version of an OCI chart."""
    return re.split("[+_]", str(version).removeprefix("v"))[0]


def _no_longer(ref: Ref, obj: Object, *path: str) -> Delta:
    """A delta that holds once the field has any other value than it has now."""
    return Delta(ref=ref, path=path, old=at(obj, *path), new=None)


def _overlap(one: Delta, other: Delta) -> bool:
    if one.ref != other.ref or one.path[: len(other.path)] != other.path[: len(one.path)]:
        return False
    return one.preceding is None or other.preceding is None or text_of(one.new) in text_of(other.new)


def _causes_of(effect: Delta, groups: list[list[Delta]]) -> list[list[Delta]]:
    """Of the changes that one rollout brought, those that may have had this effect.

    `metrics.enabled` explains a new `--metrics`. An effect that shares no word with any may be due to each.
    """
    words, text = _words_of(effect), text_of(effect.new)

    def fit(group: list[Delta]) -> int:
        is_quoted = any(_names_a_version(each) and str(each.new).removeprefix("v") in text for each in group)
        shared = words & {word for each in group if not is_version(each) for word in _words_of(each)}
        return len(shared) + 1 if is_quoted else len(shared)

    best = max(map(fit, groups))
    return [group for group in groups if fit(group) == best]


def _words_of(delta: Delta) -> set[str]:
    text = " ".join((*delta.path[-3:], text_of(delta.old), text_of(delta.new)))
    return {word for word in as_words(text).split() if len(word) > 2} - _COMMON_KEYS - {"true", "false"}
