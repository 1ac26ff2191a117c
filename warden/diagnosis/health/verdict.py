"""Decides whether a workload is failing, well or unknown.

Failing takes a symptom, and well takes positive evidence of the kind that the alert calls for. Ready pods are
enough for a crash loop alert, but an alert about errors needs successful requests. Everything else is
unknown, so that Warden never gives an all-clear just because it saw nothing.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from warden.diagnosis.controller_status import status_of
from warden.diagnosis.graph.kinds import adapter_for
from warden.diagnosis.graph.kinds.workload import claims_of
from warden.diagnosis.graph.walk import targets
from warden.diagnosis.health.alert_conditions import (
    Condition,
    condition_of,
    is_about_refusals,
    may_count_refusals,
)
from warden.diagnosis.health.controllers import controllers_of
from warden.diagnosis.health.workloads import WorkloadState
from warden.diagnosis.logs.streaks import Streak
from warden.diagnosis.pod_status import created_at, last_end, statuses
from warden.diagnosis.symptoms import Symptom
from warden.domain.alerts import Alert
from warden.domain.deployers import GITOPS_KINDS
from warden.domain.errors import ApiMissing, ClusterError
from warden.domain.evidence import Citation
from warden.domain.objects import ROUTE_KINDS, Object, ref_of

# Without these, the absence of a symptom proves nothing.
ESSENTIAL = ("Pod", "ReplicaSet", "Job", "Event", "log", "Service", "ConfigMap")
_RECENT = timedelta(minutes=5)
_ENOUGH_SUCCESSES = 3
_BURST = 10
_MANY_REFUSALS = 1 / 3  # scanners and mistyped addresses account for fewer


@dataclass(frozen=True, kw_only=True)
class Health:
    value: Literal["failing", "well", "unknown"]
    reason: str
    evidence: tuple[Citation, ...] = ()
    unread: ClusterError | None = None


def health_of(
    workloads: Sequence[WorkloadState], alert: Alert | None, *, about_errors: bool = False
) -> Health:
    """The health of the subject, which comes first, given the dependencies that were followed from it."""
    subject, state = workloads[0], workloads[0].state
    if symptom := next((s for each in workloads for s in each.symptoms if s.is_certain), None):
        return Health(value="failing", reason=symptom.summary, evidence=symptom.citations)
    condition = Condition.ERRORS if about_errors else condition_of(alert)
    if subject.ref.kind in GITOPS_KINDS:
        return _by_its_status(subject.obj)
    if unread := state.why_unread(ESSENTIAL, {each.ref.namespace for each in workloads}):
        return Health(value="unknown", reason=str(unread), unread=unread)
    if trend := next((each for each in state.trends if each.is_failing), None):
        reason = "Its pods and logs show no failure, but Prometheus still does."
        return Health(value="unknown", reason=reason, evidence=(trend.citation,))
    ready = Citation(f"status {subject.ref}", subject.readiness)
    ended = tuple(each.citation for each in state.trends if each.is_the_alerts)
    for place, streak in _open_streaks(subject):
        is_burst = len(streak.failures) >= _BURST and not streak.is_noise
        is_known = streak.example.is_kill or streak.example.pattern in subject.signatures
        if (
            is_burst
            or is_known
            or (condition is Condition.ERRORS and not ended and _may_go_on(streak, alert))
        ):
            reason = (
                f"It logged this {_times(streak)}, and nothing shows that it is over: {streak.example.quote}"
            )
            return Health(value="unknown", reason=reason, evidence=(Citation(place, streak.example.quote),))
    if condition is Condition.MEMORY and alert and _may_hide_kills(subject, alert):
        reason = (
            "No container was killed for memory, so it may be a process inside one, which no status shows."
        )
        return Health(value="unknown", reason=reason, evidence=(ready,))
    if ended:
        return Health(value="well", reason=subject.readiness, evidence=(ready, *ended))
    if condition is Condition.RELEASE:
        if controller := _asked(subject, alert):
            return _by_its_status(controller)
        if denied := state.why_unread(GITOPS_KINDS, [namespace for namespace, _ in state.unread]):
            return Health(value="unknown", reason=str(denied), unread=denied)
    if condition in (Condition.OTHER, Condition.RELEASE):
        attached = next(_attached_symptoms(subject), None)
        reason = (
            f"It has {subject.readiness}, but that doesn't show whether what the alert describes has ended."
        )
        reason += f" Its {attached.summary}." if attached else ""
        return Health(value="unknown", reason=reason, evidence=attached.citations if attached else (ready,))
    if condition is not Condition.ERRORS:
        return Health(value="well", reason=subject.readiness, evidence=(ready,))
    return _health_of_requests(workloads, alert, ready)


def _health_of_requests(workloads: Sequence[WorkloadState], alert: Alert | None, ready: Citation) -> Health:
    """For an alert about errors, where no error shows. The subject is well only if requests succeed."""
    subject, state = workloads[0], workloads[0].state
    routes = state.why_unread(ROUTE_KINDS[:1], [subject.ref.namespace])
    is_about_a_route = alert and alert.subject and alert.subject.kind in ROUTE_KINDS
    if routes and is_about_a_route and not isinstance(routes, ApiMissing):
        return Health(value="unknown", reason=str(routes), unread=routes)
    since = max(filter(None, (state.now - _RECENT, subject.fixed, alert.started if alert else None)))
    least = 0 if is_about_refusals(alert) else _MANY_REFUSALS
    if may_count_refusals(alert) and (refusal := _recent_refusal(workloads, since, least)):
        reason = f"It still refuses requests, which the alert may count: {refusal.quote}"
        return Health(value="unknown", reason=reason, evidence=(refusal,))
    if success := _recent_success(workloads, since) or next((each.citation for each in state.trends), None):
        return Health(
            value="well", reason=f"{subject.readiness}, and its requests succeed", evidence=(ready, success)
        )
    reason = f"It has {subject.readiness}, but only successful requests end errors, and no log shows any."
    return Health(value="unknown", reason=reason, evidence=(ready,))


def _asked(subject: WorkloadState, alert: Alert | None) -> Object | None:
    """The controller that the alert names or, if it names none, the nearest one."""
    named = alert.resource if alert else None
    controllers = controllers_of(subject.state, subject.ref)
    if named:
        controllers = [
            each for each in controllers if (each["kind"], ref_of(each).name) == (named.kind, named.name)
        ]
    return next(iter(controllers), None)


def _by_its_status(obj: Object) -> Health:
    ref, status = ref_of(obj), status_of(obj)
    evidence = (Citation(f"status {ref}", status.quote[:600]),)
    if status.value == "well":
        return Health(value="well", reason=f"{ref.kind} {ref.name} is ready", evidence=evidence)
    how = "doesn't say that it is ready" if status.value == "unknown" else f"is {status.value}"
    return Health(
        value="unknown", reason=f"{ref.kind} {ref.name} {how}: {status.quote[:300]}", evidence=evidence
    )


def _may_hide_kills(workload: WorkloadState, alert: Alert) -> bool:
    """True if the alert's pods are still here and no container of theirs has ended.

    The OOM kill that the alert reports must then have hit a process inside a container.
    """
    pods = workload.pods.values()
    are_the_same = any(alert.started and (created_at(pod) or alert.started) < alert.started for pod in pods)
    return are_the_same and not any(last_end(status) for pod in pods for status in statuses(pod).values())


def _open_streaks(workload: WorkloadState) -> Iterator[tuple[str, Streak]]:
    for (pod, container), streaks in workload.streaks.items():
        for streak in streaks:
            if streak.standing != "over":
                yield f"log {workload.ref.namespace}/{pod} {container}", streak


def _may_go_on(streak: Streak, alert: Alert | None) -> bool:
    """Whether errors too few to be a symptom may be those that the alert counts. Start-up errors aren't."""
    last = streak.failures[-1]
    return alert is not None and (streak.standing == "ongoing" or bool(last.status or last.is_exception))


def _times(streak: Streak) -> str:
    count = len(streak.failures)
    times = "once" if count == 1 else f"{count} times"
    return f"{times}, last at {streak.latest:%H:%M:%S} UTC"


def _recent_success(workloads: Sequence[WorkloadState], since: datetime) -> Citation | None:
    """A line that shows requests succeeding, in its own log or a caller's, or for a route in a backend's."""
    subject = workloads[0]
    for each in (subject, *subject.callers) if subject.pods else subject.dependencies:
        for (pod, container), events in each.logs.items():
            recent = [event for event in events if event.time and event.time >= since and not event.is_probe]
            successes = [event for event in recent if event.is_success]
            if each is subject and subject.fixed and not any(event.status for event in events):
                # A worker serves no requests. Its ordinary lines are all that can show it at work.
                successes = [event for event in recent[1:] if not (event.is_failure or event.is_warning)]
            if len(successes) >= _ENOUGH_SUCCESSES and successes[-1].time != successes[0].time:
                return Citation(f"log {each.ref.namespace}/{pod} {container}", successes[-1].quote)
    return None


def _recent_refusal(workloads: Sequence[WorkloadState], since: datetime, least: float) -> Citation | None:
    """The last 4xx answer in a log where they are more than this share of the requests."""
    subject = workloads[0]
    for each in [subject] if subject.pods else subject.dependencies:
        for (pod, container), events in each.logs.items():
            requests = [e for e in events if e.status and e.time and e.time >= since and not e.is_probe]
            refusals = [e for e in requests if not (e.is_success or e.is_failure)]
            if len(refusals) > least * len(requests):
                return Citation(f"log {each.ref.namespace}/{pod} {container}", refusals[-1].quote)
    return None


def _attached_symptoms(workload: WorkloadState) -> Iterator[Symptom]:
    """The symptoms of its autoscalers and its volume claims."""
    state = workload.state
    scalers = state.of_kind("HorizontalPodAutoscaler", workload.ref.namespace)
    attached = [each for each in scalers if workload.ref in targets(each, workload.objects, "scales")]
    attached += [state.objects[ref] for ref in claims_of(workload.obj) if ref in state.objects]
    for obj in attached:
        yield from adapter_for(obj).symptoms(state, obj, pods_fail=False)
