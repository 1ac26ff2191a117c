"""Decides whether a merged fix has worked, from one reading of the cluster to the next.

A reading first asks whether the change is live, and then whether the workload is well. No single reading
counts, since a crash loop looks healthy between crashes: the same one must hold for a whole window. Nothing
sleeps. The stored `Verification` carries the last reading and its start from one poll to the next.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from warden.comparison.objects import compare
from warden.diagnosis.drift import COMPARED_KINDS
from warden.diagnosis.graph.walk import dependents
from warden.diagnosis.health.alert_conditions import Condition, condition_of
from warden.diagnosis.health.examination import examine
from warden.diagnosis.health.recovery import Reading, State, is_live, read_recovery, with_dependents
from warden.diagnosis.health.syncing import unsettled_release, why_not_live
from warden.diagnosis.health.verdict import ESSENTIAL
from warden.diagnosis.health.workloads import WorkloadState
from warden.diagnosis.pod_status import last_run, statuses
from warden.diagnosis.symptoms import ROLLED_BACK, Kind
from warden.domain.changes import Delta
from warden.domain.errors import RenderError
from warden.domain.evidence import ClusterState
from warden.domain.incidents import Incident, Outcome, Verification
from warden.domain.objects import Object, Ref, at
from warden.domain.unrendered import STAND_IN_KINDS
from warden.gitops.deployed import commits_after
from warden.investigation.estate import Estate, Timeouts
from warden.investigation.gathering import gather
from warden.investigation.trends import with_trends

_LONGEST_WINDOW = timedelta(days=1)
_OUTCOMES = {
    State.HEALTHY: Outcome.RECOVERED,
    State.PARTIAL: Outcome.PARTLY_RECOVERED,
    State.FAILING: Outcome.REVERT_PROPOSED,
    State.AWAITING_RESTART: Outcome.AWAITING_RESTART,
}


def look(
    estate: Estate, incident: Incident, seen: Verification, state: ClusterState, now: datetime
) -> tuple[Verification, Outcome | None]:
    """The verification after reading a `fresh_state`, and the outcome that it has earned, if any."""
    seen, reading = _read(estate, incident, seen, state, now)
    key = f"{reading.state} {reading.mark}"
    is_unbroken = is_recent(seen.looked, now, estate.timeouts)
    since = seen.since if seen.since and seen.reading == key and is_unbroken else now
    seen = replace(
        seen,
        reading=key,
        since=since,
        looked=now,
        summary=reading.summary,
        next_command=reading.next_command,
        evidence=reading.evidence,
        remaining=reading.remaining,
    )
    if reading.state is State.NOT_LIVE:
        # This must hold too, since a controller that lags for a moment makes a live change look absent.
        is_overdue = now - seen.merge_seen >= estate.timeouts.apply and now - since >= estate.timeouts.window
        return seen, Outcome.NOT_APPLIED if is_overdue else None
    if reading.state is State.UNKNOWN:
        is_overdue = now - since >= estate.timeouts.apply + estate.timeouts.window
        return seen, Outcome.ESCALATED if is_overdue else None
    is_good_news = reading.state in (State.HEALTHY, State.PARTIAL)
    window = healthy_window(estate, incident) if is_good_news else estate.timeouts.window
    return seen, _OUTCOMES.get(reading.state) if now - since >= window else None


def time_to_fail(examined: Sequence[WorkloadState]) -> timedelta:
    """How long a crashing container runs before it fails.

    Only containers with at least two restarts count, since a first run may have gone well for months.
    """
    runs = [
        last_run(workload.pods[name], symptom.container)
        for workload in examined
        for symptom in workload.symptoms
        for name in symptom.pods
        if symptom.kind in (Kind.CRASH, Kind.MEMORY)
        if at(statuses(workload.pods[name]), symptom.container or "", "restartCount") not in (None, 0, 1)
    ]
    return max(runs, default=timedelta())


def healthy_window(estate: Estate, incident: Incident) -> timedelta:
    """How long health must last. A container that crashed every ten minutes must run for twenty."""
    return max(estate.timeouts.window, min(2 * timedelta(seconds=incident.seconds_to_fail), _LONGEST_WINDOW))


def is_still_waiting(told: Outcome | None, seen: Verification) -> bool:
    """Whether the last reading still shows the apply or the restart that people were told is missing."""
    missing = State.NOT_LIVE if told is Outcome.NOT_APPLIED else State.AWAITING_RESTART
    return seen.reading is not None and seen.reading.startswith(missing)


def as_merged(estate: Estate, incident: Incident) -> Incident:
    """Where a person changed the pull request, it is their values that the cluster should come to have."""
    if not incident.is_touched:
        return incident
    diagnosis = incident.plan.diagnosis
    environment = estate.gitops.environment(diagnosis.sources, incident.plan.workload.namespace)
    try:
        before = environment.render(estate.gitops.at(incident.plan.head)).objects
        after = environment.render(estate.gitops.head()).objects
    except RenderError:
        return incident  # nor can the pipeline render it, which `not_applied` will say
    refs = {delta.ref for delta in incident.patched} | {each.ref for each in diagnosis.inspected}
    merged = tuple(delta for delta in compare(before, after) if delta.ref in refs)
    return replace(incident, patched=merged or incident.patched)


def is_recent(looked: datetime | None, now: datetime, timeouts: Timeouts) -> bool:
    """Whether the last reading is recent enough to continue from. Unwatched time proves nothing."""
    return looked is not None and now - looked <= timeouts.window + 3 * timeouts.poll


def expected_in_cluster(incident: Incident) -> tuple[Delta, ...]:
    """The changes that live objects should show once the fix, or its merged revert, is applied."""
    rendered = (delta for delta in incident.patched if delta.ref.kind not in STAND_IN_KINDS)
    return _inverted_if_reverted(incident, (*incident.plan.fix.in_cluster, *rendered) or incident.patched)


def expected_in_git(incident: Incident) -> tuple[Delta, ...]:
    return _inverted_if_reverted(incident, incident.patched)


def is_replaced(deltas: Sequence[Delta], objects: Mapping[Ref, Object]) -> bool:
    """Whether a field has neither the value from before the change nor the one from after it."""
    return any(
        not (delta.holds_in(objects[delta.ref]) or delta.inverse().holds_in(objects[delta.ref]))
        for delta in deltas
        if delta.ref in objects
    )


def _inverted_if_reverted(incident: Incident, fix: tuple[Delta, ...]) -> tuple[Delta, ...]:
    if not incident.is_reverted:
        return fix
    # A fix that shows only in an object's having been written again doesn't get its old resourceVersion back.
    return tuple(delta if delta.path[-1:] == ("resourceVersion",) else delta.inverse() for delta in fix)


def fresh_state(estate: Estate, incident: Incident) -> ClusterState:
    """Raises where a read that matters was denied, since that is no sign of health."""
    workload = incident.plan.workload
    estate.gitops.learn_secrets(incident.plan.diagnosis.sources, workload.namespace)
    changed = {delta.ref for delta in expected_in_cluster(incident)}
    state = gather(estate.cluster, workload, changed=changed, within=estate.namespaces)
    denied = state.why_unread((workload.kind, *ESSENTIAL), [workload.namespace])
    for ref in changed:
        denied = denied or state.why_unread((ref.kind, *ESSENTIAL), [ref.namespace])
    if denied:
        raise denied
    return state


def _observable(deltas: Sequence[Delta], incident: Incident, *, was_a_release: bool) -> tuple[Delta, ...]:
    """Drops the deltas that no live object can show, as long as something else shows the change is live."""
    operated = {ref for source in incident.plan.diagnosis.sources for ref in source.operated}
    shown = tuple(d for d in deltas if d.ref.kind not in STAND_IN_KINDS and d.ref not in operated)
    if was_a_release:
        return tuple(delta for delta in shown if delta.ref.kind in COMPARED_KINDS)
    return shown or tuple(deltas)


def _has_merge(estate: Estate, incident: Incident, commit: str) -> bool | None:
    """Whether a deployer's commit includes the merge, or None if that can't be told."""
    merge = incident.followed.merge_commit if incident.followed else None
    later = commits_after([commit], estate.gitops.head()).get(commit) if merge else None
    return None if later is None else merge not in later


def _read(
    estate: Estate, incident: Incident, seen: Verification, state: ClusterState, now: datetime
) -> tuple[Verification, Reading]:
    workload, deltas = incident.plan.workload, expected_in_cluster(incident)

    def not_live(summary: str) -> tuple[Verification, Reading]:
        return replace(seen, in_effect=None), Reading(state=State.NOT_LIVE, summary=summary)

    if workload not in state.objects:
        return not_live(f"{workload} is no longer in the cluster. Check who deleted it.")
    symptoms = set(incident.plan.diagnosis.symptoms)
    # A broken reference shows in no pod, so then it is the alert that says what the failure was.
    about_errors = "errors" in symptoms or (
        symptoms == {"reference"} and condition_of(incident.alert) is Condition.ERRORS
    )
    if about_errors:
        state = with_trends(state, estate.prometheus, incident.alert, workload)
    fixed, signatures = seen.in_effect or state.now, incident.plan.diagnosis.signatures
    examined = examine(
        state, workload, incident.alert if about_errors else None, fixed=fixed, signatures=signatures
    )
    has_merge = partial(_has_merge, estate, incident)
    merged = state.now - (now - seen.merge_seen)  # by the cluster's clock, which may differ from Warden's
    was_a_release = not symptoms.isdisjoint(("release", ROLLED_BACK))
    deltas = _observable(deltas, incident, was_a_release=was_a_release)
    if not is_live(deltas, examined[0]):
        if reading := why_not_live(state, workload, has_merge, merged):
            return replace(seen, in_effect=None), reading
        advice = " Check the pipeline." if now - seen.merge_seen >= estate.timeouts.apply else ""
        return not_live(f"The pull request is merged, but the cluster lacks the change.{advice}")
    if reading := unsettled_release(state, workload, has_merge, merged, was_the_failure=was_a_release):
        return seen, reading
    unwell = incident.offer.unwell if incident.offer else ()
    reached = dict.fromkeys([*dependents(state, {delta.ref for delta in deltas}), *unwell])
    others = [
        examined[0].of(state.objects[ref]) for ref in reached if ref in state.objects and ref != workload
    ]

    judged = next((each.ref for each in (*reversed(examined), *others) if each.is_sick), seen.judged)
    # The wait starts again when another workload becomes the deepest that fails, since a caller can't recover
    # until what it calls is well.
    in_effect = seen.in_effect if seen.in_effect and judged == seen.judged else state.now
    alerted = state.now - (now - incident.opened)
    reading = with_dependents(
        read_recovery(examined, deltas, alerted=alerted, since=in_effect, about_errors=about_errors),
        others,
        deltas,
        alerted=alerted,
        since=in_effect,
        were_unwell=unwell,
        is_overdue=state.now - in_effect > estate.timeouts.apply + estate.timeouts.window,
    )
    return replace(seen, judged=judged, in_effect=in_effect), reading
