"""Says whether a merged fix has worked, from one fresh look at the cluster.

Only pods that run with the fix count. An old pod that still crashes doesn't show that the fix failed, and an
old pod that is well doesn't show that it worked. Nothing is remembered here: the verifier calls this again
and again, and acts once a reading has stayed the same for long enough.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import StrEnum

from warden.diagnosis.escalation import kubectl, target
from warden.diagnosis.graph.walk import dependents
from warden.diagnosis.health.verdict import health_of
from warden.diagnosis.health.workloads import WorkloadState
from warden.diagnosis.pod_status import last_end, statuses
from warden.diagnosis.symptoms import VAGUE, Kind, Symptom
from warden.domain.changes import Delta
from warden.domain.evidence import Citation, last_seen
from warden.domain.objects import WORKLOAD_KINDS, Object, Ref, at, pod_spec, ref_of, template_path, time_at
from warden.domain.restarts import rollout_command

# A mounted ConfigMap follows within the kubelet's sync period, and a Service within seconds.
_PROPAGATION = timedelta(seconds=2)
_RUNS_TO_AN_END = ("CronJob", "Job")
_BEYOND_A_PATCH = (Kind.NODE, Kind.STUCK)


class State(StrEnum):
    NOT_LIVE = "not_live"
    UNSETTLED = "unsettled"
    AWAITING_RESTART = "awaiting_restart"
    UNKNOWN = "unknown"  # nothing fails, and nothing shows that the failure has gone
    FAILING = "failing"
    PARTIAL = "partial"
    HEALTHY = "healthy"


@dataclass(frozen=True, kw_only=True)
class Reading:
    state: State
    summary: str
    mark: str = ""  # see `restart_mark`
    evidence: tuple[Citation, ...] = ()
    next_command: str | None = None
    remaining: tuple[Ref, ...] = ()  # the workloads that still fail


def is_live(deltas: Sequence[Delta], workload: WorkloadState) -> bool:
    objects = [workload.objects.get(delta.ref) for delta in deltas]
    is_seen = all(map(_is_observed, objects))
    return is_seen and all(delta.holds_in(obj) for delta, obj in zip(deltas, objects, strict=True))


def _is_observed(obj: Object | None) -> bool:
    seen = at(obj, "status", "observedGeneration")  # a Rollout's is a string
    return seen is None or str(seen) == str(at(obj, "metadata", "generation"))


def read_recovery(
    workloads: Sequence[WorkloadState],
    deltas: Sequence[Delta],
    *,
    alerted: datetime,
    since: datetime,
    about_errors: bool = False,
) -> Reading:
    """By the cluster's clock, the incident opened at `alerted`, and the fix was seen live from `since`."""
    # A caller can't recover before its dependency does, so judge the failure that is furthest from the alert.
    if failing := next((workload for workload in reversed(workloads) if workload.is_sick), None):
        if failing is workloads[0] or failing.ref in dependents(
            failing.state, {delta.ref for delta in deltas}
        ):
            return _read_failing(failing, deltas, alerted, since)
        return _untouched(failing)
    for workload in (each for each in workloads if each.ref.kind in (*WORKLOAD_KINDS, "Pod")):
        # Old pods that look well prove nothing about a change that they don't have.
        pods = [pod for pod in workload.healthy_pods if _is_trial(pod, workload, deltas, alerted)]
        if not pods:
            is_rolling = any(symptom.is_young for symptom in workload.symptoms)
            return _starting(workload) if is_rolling else _awaiting(workload, list(workload.pods), since)
        if workload.ref.kind in _RUNS_TO_AN_END and all(_phase(pod) != "Succeeded" for pod in pods):
            return _starting(workload)
    health = health_of(workloads, None, about_errors=about_errors)
    if health.value != "well":
        summary = f"Warden can't tell whether {workloads[0].ref.name} has recovered. {health.reason}"
        return Reading(state=State.UNKNOWN, summary=summary, evidence=health.evidence)
    return replace(_healthy(workloads), evidence=health.evidence)


def with_dependents(
    own: Reading,
    others: Sequence[WorkloadState],
    deltas: Sequence[Delta],
    *,
    alerted: datetime,
    since: datetime,
    were_unwell: Collection[Ref],
    is_overdue: bool,
) -> Reading:
    """Combines the alerting workload's reading with those of the other workloads that the fix affects."""
    patched = {delta.ref for delta in deltas}
    readings: dict[Ref, Reading] = {}
    for other in others:
        if other.is_sick or other.ref in patched:
            readings[other.ref] = read_recovery([other], deltas, alerted=alerted, since=since)
        else:
            readings[other.ref] = _healthy([other])
    sick = [each.ref for each in others if each.is_sick]
    evidence = tuple(
        dict.fromkeys(citation for each in (own, *readings.values()) for citation in each.evidence)
    )
    if own.state is State.FAILING:
        # If the fix helped another workload, the result is partial: a revert would break that one again.
        mended = [r for r, each in readings.items() if r in were_unwell and each.state is State.HEALTHY]
        if not mended:
            return own
        summary = f"{_names(mended)} recovered, but {own.summary}"
        remaining = tuple(dict.fromkeys((*own.remaining, *sick)))
        return Reading(state=State.PARTIAL, summary=summary, evidence=evidence, remaining=remaining)
    if own.state is not State.HEALTHY:
        return own
    waiting = [each for each in readings.values() if each.state not in (State.HEALTHY, State.FAILING)]
    if waiting and not (is_overdue and sick):
        return waiting[0]
    if sick:
        failures = (next(s for s in each.symptoms if not s.is_latent) for each in others if each.is_sick)
        summary = " ".join([own.summary, *(f"But {s.workload.name} fails: {s.summary}." for s in failures)])
        return Reading(state=State.PARTIAL, summary=summary, evidence=evidence, remaining=tuple(sick))
    verb = "are" if len(others) > 1 else "is"
    also = f" So {verb} {_names(list(readings))}." if others else ""
    return replace(own, summary=own.summary + also, mark=own.mark + restart_mark(others), evidence=evidence)


def restart_mark(workloads: Sequence[WorkloadState]) -> str:
    """A text of the restart counts. It changes with any restart, so a crash between two looks is noticed."""
    return repr(
        sorted(
            (name, container, status["restartCount"])
            for workload in workloads
            for name, pod in workload.pods.items()
            for container, status in statuses(pod).items()
            if status.get("restartCount")
            and at(pod, "spec", "restartPolicy") == "Always"
            and not at(pod, "metadata", "deletionTimestamp")
        )
    )


def _names(refs: Sequence[Ref]) -> str:
    return ", ".join(ref.name for ref in refs)


def _read_failing(
    workload: WorkloadState, deltas: Sequence[Delta], alerted: datetime, since: datetime
) -> Reading:
    symptoms = [symptom for symptom in workload.symptoms if not symptom.is_latent]
    if other := next((symptom for symptom in symptoms if symptom.kind in _BEYOND_A_PATCH), None):
        summary = f"The change can't be judged while {other.summary}."
        return Reading(state=State.UNSETTLED, summary=summary, evidence=other.citations)
    # A symptom merges all pods that fail in the same way. Read them again without the old pods, so that an
    # old pod's error isn't taken for a new pod's.
    renewed = _without_old_pods(workload, deltas)
    current = [s for s in renewed.symptoms if s.pods] + [s for s in symptoms if not s.pods]
    for symptom in current:
        is_starting = symptom.is_young or _is_warming_up(workload, symptom, since)
        if not is_starting and _fails_with_fix(workload, symptom, deltas, since):
            summary = f"{workload.ref.name} still fails with the merged change: {symptom.summary}."
            return Reading(
                state=State.FAILING, summary=summary, evidence=symptom.citations, remaining=(workload.ref,)
            )

    if workload.ref.kind in _RUNS_TO_AN_END:
        runs = (pod for pod in renewed.healthy_pods if _is_trial(pod, workload, deltas, alerted))
        is_underway = any(_phase(pod) == "Running" for pod in runs)
    else:
        # Only these kinds are sure to replace a failing old pod. A StatefulSet may wait for it for ever.
        is_rolling = workload.ref.kind in ("Deployment", "Rollout") and not at(workload.obj, "spec", "paused")
        is_underway = all(symptom.pods for symptom in symptoms) and all(
            _has_restarted(renewed.pods[name], symptom.container, since)
            if name in renewed.pods
            else is_rolling
            for symptom in symptoms
            for name in symptom.pods
        )
    if is_underway or any(symptom.is_young for symptom in current):
        return _starting(workload)
    return _awaiting(workload, [name for symptom in symptoms for name in symptom.pods], since)


def _untouched(dependency: WorkloadState) -> Reading:
    """The reading where a dependency is unwell, and the fix changed nothing in it."""
    symptom = next((each for each in dependency.symptoms if each.is_certain), None)
    if symptom is None:
        return Reading(
            state=State.UNSETTLED, summary=f"The change can't be judged while {dependency.ref.name} starts."
        )
    summary = f"{dependency.ref.name}, which the merged change doesn't touch, fails: {symptom.summary}."
    return Reading(
        state=State.FAILING, summary=summary, evidence=symptom.citations, remaining=(dependency.ref,)
    )


def _phase(pod: Object) -> str:
    return str(at(pod, "status", "phase"))


def _is_in_template(delta: Delta, workload: WorkloadState) -> bool:
    top = template_path(workload.ref.kind)
    return delta.ref == workload.ref and delta.path[: len(top)] == top


def _carries(pod: Object, workload: WorkloadState, deltas: Sequence[Delta]) -> bool:
    """Whether the pod was made from a template that has the fix."""
    depth = len(template_path(workload.ref.kind))
    own = (delta for delta in deltas if _is_in_template(delta, workload))
    return all(replace(delta, path=delta.path[depth:]).holds_in(workload.template_of(pod)) for delta in own)


def _is_trial(pod: Object, workload: WorkloadState, deltas: Sequence[Delta], alerted: datetime) -> bool:
    """Whether this pod tests the fix.

    A Job's run from before the alert doesn't, though it has the same values.
    """
    created = time_at(pod, "metadata", "creationTimestamp")
    is_past = workload.ref.kind in _RUNS_TO_AN_END and not (created and created > alerted)
    return not is_past and _carries(pod, workload, deltas)


def _may_lack_fix(pod: Object, workload: WorkloadState, deltas: Sequence[Delta]) -> bool:
    """Whether the pod may never get the fix, however often it restarts.

    A fix in another object, such as a generated ConfigMap or a chart's values, may arrive as a new template.
    """
    if not _carries(pod, workload, deltas):
        return True
    revision, newest = workload.revision_of(pod), next(iter(workload.revisions), None)
    is_superseded = revision and newest and pod_spec(revision) != pod_spec(newest)
    return bool(is_superseded) and not all(_is_in_template(delta, workload) for delta in deltas)


def _without_old_pods(workload: WorkloadState, deltas: Sequence[Delta]) -> WorkloadState:
    old = {ref_of(pod) for pod in workload.pods.values() if _may_lack_fix(pod, workload, deltas)}
    objects = {ref: obj for ref, obj in workload.state.objects.items() if ref not in old}
    return replace(workload, state=replace(workload.state, objects=objects))


def _has_restarted(pod: Object, container: str | None, since: datetime) -> bool:
    started = time_at(statuses(pod).get(container or ""), "state", "running", "startedAt")
    return bool(started and started > since)


def _is_warming_up(workload: WorkloadState, symptom: Symptom, since: datetime) -> bool:
    """Whether it is only unready, in containers that have restarted with the fix and still have time.

    A container that has crashed before is never `is_young`, but this run is its first with the fix.
    """
    earliest = max(since, workload.state.now - workload.progress_deadline)
    is_unready = symptom.kind is Kind.PROBE and not _was_killed(symptom) and bool(symptom.pods)
    return is_unready and all(
        at(statuses(pod), symptom.container or "", "restartCount")
        and _has_restarted(pod, symptom.container, earliest)
        for pod in (workload.pods[name] for name in symptom.pods)
    )


def _was_killed(symptom: Symptom) -> bool:
    return "killed" in symptom.summary


def _fails_with_fix(
    workload: WorkloadState, symptom: Symptom, deltas: Sequence[Delta], since: datetime
) -> bool:
    """Whether this symptom arose with the fix in effect, and isn't left over from before."""
    is_own = all(_is_in_template(delta, workload) for delta in deltas)
    if symptom.kind is Kind.JOB and not symptom.pods:
        starts = [time_at(next(iter(workload.revisions), workload.obj), "metadata", "creationTimestamp")]
    elif is_own:
        return True
    # The fix is in another object, so only what began after it counts.
    elif symptom.kind is Kind.REJECTED:
        starts = _refusals(workload)
    elif symptom.pods and workload.ref.kind == "CronJob":
        # A run's retries keep the template that it began with.
        runs = (workload.revision_of(workload.pods[name]) for name in symptom.pods)
        starts = [time_at(run, "metadata", "creationTimestamp") for run in runs]
    elif symptom.pods:
        starts = [_start(workload.pods[name], symptom) for name in symptom.pods]
    else:
        return True
    return any(start and start > since + _PROPAGATION for start in starts)


def _refusals(workload: WorkloadState) -> list[datetime | None]:
    """When its controller was refused a pod. The condition stays during the back-off, so only events tell."""
    events = (e for each in (workload.obj, *workload.revisions[:1]) for e in workload.state.events_of(each))
    times = (last_seen(event) for event in events if event.get("reason") == "FailedCreate")
    return [datetime.fromisoformat(time) for time in times if time]


def _start(pod: Object, symptom: Symptom) -> datetime | None:
    """When the failing container started, or for a failure before any start, when its pod was created."""
    if symptom.kind not in {*VAGUE, Kind.MEMORY}:
        return time_at(pod, "metadata", "creationTimestamp")
    status = statuses(pod).get(symptom.container or "", {})
    has_ended = symptom.kind in (Kind.CRASH, Kind.MEMORY) or _was_killed(symptom)
    return time_at(last_end(status) if has_ended else at(status, "state", "running"), "startedAt")


def _healthy(workloads: Sequence[WorkloadState]) -> Reading:
    root = workloads[0]
    state = root.readiness
    return Reading(
        state=State.HEALTHY,
        summary=f"{root.ref.name} is healthy: {state}.",
        mark=restart_mark(workloads),
        evidence=(Citation(f"status {root.ref}", state),),
    )


def _starting(workload: WorkloadState) -> Reading:
    return Reading(state=State.UNSETTLED, summary=f"{workload.ref.name} is starting with the merged change.")


def _awaiting(workload: WorkloadState, pods: Sequence[str], since: datetime) -> Reading:
    return Reading(
        state=State.AWAITING_RESTART,
        summary=f"The change is live, but {workload.ref.name} hasn't restarted with it yet.",
        next_command=_restart_command(workload, pods, since),
    )


def _restart_command(workload: WorkloadState, pods: Sequence[str], since: datetime) -> str:
    ref, spec = workload.ref, workload.obj.get("spec")
    if ref.kind == "CronJob":
        # An earlier incident's job may still be there.
        return kubectl(ref, f"create job --from={target(ref)} {ref.name[:45]}-verify-{since:%H%M%S}")
    if ref.kind in ("Job", "Pod") and ref not in workload.state.owners:
        return kubectl(ref, f"replace --force -f <its rendered manifest> # a {ref.kind} can't be restarted")
    if pods and (ref.kind in ("StatefulSet", "Pod") or at(spec, "updateStrategy", "type") == "OnDelete"):
        return kubectl(ref, f"delete pod {' '.join(list(dict.fromkeys(pods))[:5])}")
    return rollout_command(ref, "resume" if at(spec, "paused") else "restart")
