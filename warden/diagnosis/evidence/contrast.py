"""Places a change on a failure's timeline. It is a candidate only if it took effect between good and bad.

A template takes effect in the pods that are made from it. A ConfigMap takes effect at the next container
start, or within a minute or two where it is mounted and read again. A Service takes effect at once.
"""

from datetime import datetime, timedelta
from typing import NamedTuple

from warden.comparison.objects import DIGEST
from warden.diagnosis.candidates import Candidate
from warden.diagnosis.drift import Drift, written_at
from warden.diagnosis.evidence.facts import Evidence, EvidenceKind, Failure
from warden.diagnosis.evidence.reach import Reach
from warden.diagnosis.graph.configuration import config_ref, config_uses
from warden.diagnosis.images import repository_of
from warden.diagnosis.pod_status import is_ready, readiness_changed, running_since, statuses
from warden.diagnosis.rollouts import rollouts_of
from warden.diagnosis.symptoms import Kind
from warden.diagnosis.timeline import ALERT_DELAY, HANDOVER, Run
from warden.domain.changes import Change, Commit, covers
from warden.domain.objects import SECRET_KINDS, Object, Ref, at, mapping_at, template_path

_PIPELINE = timedelta(days=1)  # the longest that a commit is taken to wait before it is applied
_KUBELET_SYNC = timedelta(minutes=2)


class Span(NamedTuple):
    """A change took effect at some moment between these two."""

    earliest: datetime
    latest: datetime


def contrast(failure: Failure, candidate: Candidate, reach: Reach) -> Evidence | None:
    """Compares when the change took effect with when the workload last worked and first failed.

    The result is CONTRAST if a good run lacked the change, and AGAINST if a good run had it or the failure
    came first. It is None where there is no good run to compare with.
    """
    if reach is Reach.POD:
        return _in_the_pod(failure, candidate)
    is_unread = reach is Reach.PEER and not candidate.workload.pods
    timeline, span = failure.timeline, _applied(candidate) if is_unread else _span(candidate)
    if span is None:
        return _against(f"{candidate.workload.ref.name} hasn't restarted with it")
    at_start = reach is Reach.SURROUNDINGS and candidate.delta.ref.kind in ("Service", "LimitRange")
    for run in timeline.good:
        lead = (run.started if at_start else run.until) - span.latest
        if run.is_observed and lead > HANDOVER:
            return _against(f"it was already in effect when a container {run.fact}", run)
        # This run is only presumed good. It may have been failing for as long as an alert takes to fire, so
        # it neither clears the change nor counts against it.
        if lead > (ALERT_DELAY if failure.symptom.streak and span.earliest > run.started else HANDOVER):
            return None
    if timeline.onset and span.earliest > timeline.onset + HANDOVER and not at_start:
        return _against(f"the failure began before it, by {timeline.onset:%H:%M:%S} UTC")
    return _for(timeline.good[0]) if timeline.good else None


def _in_the_pod(failure: Failure, candidate: Candidate) -> Evidence | None:
    """The contrast for a change to the failing pod's own template, or to configuration that it reads."""
    timeline = failure.timeline
    for run in sorted(timeline.good, key=lambda run: run.is_slight):
        if _carries(run, candidate) or _outlived_reload(run, failure, candidate):
            return _against(f"a container with it {run.fact}", run)
    lacking = [
        run
        for run in timeline.bad
        if _carries(run, candidate) is False and not _may_reload(candidate, failure)
    ]
    if lacking and len(lacking) == len(timeline.bad):
        return _against("the containers that fail don't have it")
    if any(not _has_an_earlier_mistake(run, failure, candidate) for run in lacking):
        return _against("pods without it fail in the same way")
    span, onset = _span(candidate), timeline.onset
    is_dated = failure.symptom.kind is Kind.ERRORS or (candidate.opaque and not candidate.opaque.rolled_out)
    came_later = is_dated and span and onset and span.earliest > onset + HANDOVER
    if came_later and last_good_value(failure, candidate) is candidate.change:
        return _against(f"the failure began before it, by {onset:%H:%M:%S} UTC")
    return _for(timeline.good[0]) if timeline.good else None


def is_surely_new(failure: Failure, candidate: Candidate, reach: Reach) -> bool:
    """True if the last good run is known to have lacked the change, and isn't just assumed to."""
    run = failure.timeline.good[0]
    if reach is Reach.POD:
        return _carries(run, candidate) is False
    span = _span(candidate)
    return span is not None and span.earliest >= run.started - HANDOVER


def last_good_value(failure: Failure, candidate: Candidate) -> Change:
    """The change to go back behind, where one field was changed several times.

    If an image went from v1 to v2 to v3 and only v1 ran well, this is the change from v1 to v2. Where no good
    run shows the value, it is the latest change whose old value no failing pod has.
    """
    if not candidate.template_path or candidate.change.origin or candidate.workload is not failure.workload:
        return candidate.change

    def was_in(runs: list[Run], change: Change) -> bool:
        old, values = change.delta.old, (at(run.template, *candidate.template_path) for run in runs)
        return any(
            value is None if old is None else covers(value, old, candidate.template_path) for value in values
        )

    timeline = failure.timeline
    earlier = [change for change in candidate.earlier if change.delta.old != candidate.delta.new]
    proven = [change for change in earlier if was_in(timeline.good[:1], change)]
    return next(iter(proven or [c for c in earlier if not was_in(timeline.bad, c)]), candidate.change)


def _against(reason: str, run: Run | None = None) -> Evidence:
    return Evidence(
        EvidenceKind.AGAINST, reason, run.citation if run else None, is_slight=bool(run and run.is_slight)
    )


def _for(run: Run) -> Evidence:
    return Evidence(EvidenceKind.CONTRAST, f"a container without it {run.fact}", run.citation)


def _has_an_earlier_mistake(run: Run, failure: Failure, candidate: Candidate) -> bool:
    """True if this failing run lacks the change because it has an earlier bad value of the same field."""
    if not candidate.template_path:
        return False
    delta, its = candidate.delta, at(run.template, *candidate.template_path)
    if candidate.is_field("image"):
        repository = repository_of(delta.new)
        if repository_of(its) == repository and repository != repository_of(delta.old):
            return True
    good = [at(each.template, *candidate.template_path) for each in failure.timeline.good]
    return bool(good) and its not in good


def _carries(run: Run, candidate: Candidate) -> bool | None:
    """Whether a container started with this change. None where nothing shows."""
    if candidate.template_path:
        is_visible = candidate.is_visible_in(run.template)
        return candidate.holds_in(run.template) if is_visible else _by_its_rollout(run, candidate)
    if candidate.opaque:
        return _started_with_declaration(run, candidate)
    if candidate.delta.ref.kind not in ("ConfigMap", *SECRET_KINDS):
        return None
    current = mapping_at(candidate.workload.obj, *template_path(candidate.workload.ref.kind))
    version, now = (_version_in(each, candidate.delta.ref) for each in (run.template, current))
    is_generated = bool(now) and now != candidate.delta.ref.name
    if is_generated and version and candidate.change.commit:
        kept = candidate.workload.state.objects.get(Ref(candidate.delta.ref.namespace, "ConfigMap", version))
        if version == now or (kept and not candidate.delta.is_hidden):
            return version == now or candidate.delta.holds_in(kept)
    applied = _applied(candidate)
    if run.started < applied.earliest - timedelta(seconds=1):
        return False
    if run.started >= applied.latest:
        return True
    return _by_what_surrounds(run, candidate, current)


def _started_with_declaration(run: Run, candidate: Candidate) -> bool | None:
    applied = _applied(candidate)
    own = next((each for each in rollouts_of(candidate.workload) if each.template == run.template), None)
    if own and candidate.opaque and candidate.opaque.rolled_out:
        return own.since >= applied.earliest
    if run.started < applied.earliest - timedelta(seconds=1):
        return False
    return True if run.started >= applied.latest else None


def _by_its_rollout(run: Run, candidate: Candidate) -> bool | None:
    """For a redacted value, which no template shows. A rollout from before the change can't have it."""
    commit, rollouts = candidate.change.commit, rollouts_of(candidate.workload)
    own = next(
        (e for e in rollouts if e.template == run.template and e.since <= run.started + HANDOVER), None
    )
    if own is None:
        return None
    made = commit.time if commit else _applied(candidate).earliest
    if own.since < made - timedelta(seconds=1):
        return False
    return True if own is rollouts[0] or own.since >= _applied(candidate).latest else None


def _by_what_surrounds(run: Run, candidate: Candidate, current: Object) -> bool | None:
    """Whether a run had a ConfigMap's change, where the time of that change wasn't recorded.

    A checksum annotation on the pod, or the time of a later commit, may still settle it.
    """
    if candidate.change.commit is None:
        return None
    annotations = mapping_at(current, "metadata", "annotations")
    sums = {key: value for key, value in annotations.items() if DIGEST.fullmatch(str(value))}
    if sums and sums.items() <= mapping_at(run.template, "metadata", "annotations").items():
        return True
    later = _later_changes(candidate, candidate.change.commit)
    # It started after this commit, and before the next one to the same ConfigMap was even written.
    if any(each.commit and each.commit.time > run.started for each in later):
        return True
    return False if sums and not later else None


def _later_changes(candidate: Candidate, commit: Commit) -> list[Change]:
    """The changes to the same object that came after this commit, in git or by hand."""
    in_force = candidate.in_force
    same = (each for each in in_force.changes if each.delta.ref == candidate.delta.ref)
    return [c for c in same if c.commit is None or in_force.position(c.commit) > in_force.position(commit)]


def _version_in(template: Object, config: Ref) -> str | None:
    """The name under which a template uses this ConfigMap, with kustomize's hash if it has one."""
    pod = {
        "kind": "Pod",
        "metadata": {"name": "", "namespace": config.namespace},
        "spec": template.get("spec"),
    }
    return next((use.name for use in config_uses(pod) if config_ref(pod, use.name) == config), None)


def _is_mounted_by_name(candidate: Candidate) -> bool:
    """True for a ConfigMap that is mounted under a fixed name.

    The kubelet updates its files in running pods.
    """
    ref = candidate.delta.ref
    if candidate.opaque:
        return not candidate.opaque.rolled_out
    return ref.kind == "ConfigMap" and any(
        use.name == ref.name and use.variable is None for use in config_uses(candidate.workload.obj)
    )


def _may_reload(candidate: Candidate, failure: Failure) -> bool:
    """Whether the failure began just when the kubelet would have updated the mounted file."""
    onset, applied = failure.timeline.onset, _applied(candidate)
    return _is_mounted_by_name(candidate) and bool(
        onset and applied.earliest - HANDOVER <= onset <= applied.latest + _KUBELET_SYNC
    )


def _outlived_reload(run: Run, failure: Failure, candidate: Candidate) -> bool:
    """True if the container kept working long after its mounted file changed, so a reload didn't break it."""
    is_same_run = all(each.started <= run.until for each in failure.timeline.bad)
    return (
        is_same_run
        and _is_mounted_by_name(candidate)
        and run.until > _applied(candidate).latest + _KUBELET_SYNC
    )


def _applied(candidate: Candidate) -> Span:
    """When the change was written to the cluster. `managedFields` dates only an object's latest write."""
    change, now = candidate.change, candidate.workload.state.now
    written = written_at(candidate.workload.objects.get(change.delta.ref))
    if isinstance(change, Drift) or change.commit is None:
        time = change.time if isinstance(change, Drift) else None
        return Span(time, time) if time else Span(now - _PIPELINE, now)
    commit = change.commit
    if candidate.opaque:
        time = candidate.opaque.rolled_out or candidate.opaque.written
        return Span(time, time) if time else Span(commit.time, commit.time + ALERT_DELAY)
    latest = min(commit.time + _PIPELINE, candidate.in_force.applied_by(commit) or commit.time + _PIPELINE)
    if written and written <= latest + HANDOVER and not _later_changes(candidate, commit):
        return Span(written, written)
    latest = min(latest, written or latest)
    return Span(min(commit.time, latest), latest)


def _span(candidate: Candidate) -> Span | None:
    """When the workload that it belongs to began to run with it. None if that hasn't happened."""
    workload, applied = candidate.workload, _applied(candidate)
    if not (candidate.template_path or candidate.opaque or candidate.delta.ref in workload.config_maps):
        return applied
    ready = [pod for pod in workload.pods.values() if is_ready(pod)]
    all_ready = max(filter(None, map(readiness_changed, ready)), default=workload.state.now)
    rollouts = rollouts_of(workload)
    having = []
    for rollout in rollouts:
        if not _carries(
            Run(template=rollout.template, started=rollout.since, until=rollout.until), candidate
        ):
            break
        having.append(rollout)
    if having and _starts_a_rollout(candidate, rollouts[0].template):
        if ready and not any(map(candidate.is_carried_by, ready)):
            return None
        first = having[-1]
        done = (workload.completed.time if workload.completed else None) or all_ready
        is_brief = first is rollouts[0] or first.lifetime < HANDOVER
        return Span(first.since, done if is_brief else min(first.until, first.since + _KUBELET_SYNC))
    starts = [
        time for pod in workload.pods.values() for name in statuses(pod) if (time := running_since(pod, name))
    ]
    if starts and max(starts) >= applied.earliest:
        if not having:
            latest = max(all_ready, *starts)
        elif len(having) > 1:
            latest = having[-1].until
        else:
            latest = all_ready
        return Span(applied.earliest, latest)
    return Span(applied.earliest, applied.latest + _KUBELET_SYNC) if _is_mounted_by_name(candidate) else None


def _starts_a_rollout(candidate: Candidate, template: Object) -> bool:
    """True for a change to the pod's template, or to a ConfigMap whose name has a hash of its content."""
    if candidate.opaque:
        return candidate.opaque.rolled_out is not None
    ref = candidate.delta.ref
    return bool(candidate.template_path) or _version_in(template, ref) != ref.name
