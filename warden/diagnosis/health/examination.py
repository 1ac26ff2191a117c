"""Finds the workloads to look at for an alert: its subject, and those that may be making it fail.

An alert on a frontend is often caused by the database two calls away. A dependency is followed only where the
caller's symptoms leave room for it. A pod that can't pull its image, for example, has no reason to blame what
it calls.
"""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta

from warden.diagnosis.graph.walk import MAX_WORKLOADS, callees, comparable_objects
from warden.diagnosis.health.alert_conditions import Condition, condition_of, is_about_refusals
from warden.diagnosis.health.controllers import controller_failure
from warden.diagnosis.health.workloads import WorkloadState
from warden.diagnosis.pod_status import created_at
from warden.diagnosis.symptoms import VAGUE, Kind, Symptom
from warden.domain.alerts import Alert
from warden.domain.deployers import GITOPS_KINDS
from warden.domain.evidence import ClusterState
from warden.domain.objects import Ref, ref_of

_TOGETHER = timedelta(minutes=5)


def examine(
    state: ClusterState,
    subject: Ref,
    alert: Alert | None = None,
    *,
    fixed: datetime | None = None,
    signatures: tuple[str, ...] = (),
) -> list[WorkloadState]:
    """Returns the subject first, and each dependency after the workload that calls it.

    To verify a fix, pass when it took effect (`fixed`) and the patterns of the old errors (`signatures`).
    """
    obj, refusals = state.objects[subject], is_about_refusals(alert)
    found = [WorkloadState(state, comparable_objects(state), obj, fixed, signatures, refusals)]
    for each in found:
        for other in _suspected_dependencies(each, is_subject=each is found[0]):
            if len(found) < MAX_WORKLOADS and all(other.ref != known.ref for known in found):
                found.append(other)
    if condition_of(alert) in (Condition.ERRORS, Condition.OTHER) and not any(each.is_sick for each in found):
        # Requests that hang, or never arrive, show only in the log of what sent them.
        found += [each for each in found[0].callers if _fails_to_call(each, found[0])]
    erring = (each for each in found if any(symptom.streak for symptom in each.symptoms))
    failing_peers = [peer for each in erring for peer in each.peers if failed_alongside(peer, each)]
    for peer in failing_peers:
        if all(peer.ref != known.ref for known in found):
            found.append(peer)
    # Just after a fix, a controller may still report the old failure. `syncing.py` reads it then.
    return found if fixed else _with_controller_failure(found, condition_of(alert))


def _with_controller_failure(found: list[WorkloadState], condition: Condition) -> list[WorkloadState]:
    """Gives the subject its controller's failure, such as a failed Helm upgrade, if no pod is failing.

    That is left out for an alert about errors or latency, which a failed release doesn't explain.
    """
    subject = found[0]
    if subject.ref.kind in GITOPS_KINDS or condition in (Condition.ERRORS, Condition.OTHER):
        return found
    if any(symptom.is_certain for each in found for symptom in each.symptoms):
        return found
    symptom = controller_failure(subject.state, subject.ref, is_asked=condition is Condition.RELEASE)
    return [replace(subject, controller_symptom=symptom), *found[1:]] if symptom else found


def failed_alongside(peer: WorkloadState, workload: WorkloadState) -> bool:
    """Whether the peer's failing pods were created in the five minutes before this workload's errors began.

    For example, a queue's worker gets a bad release, and soon the producer logs that the queue is full.
    """
    onset = min((symptom.streak.onset for symptom in workload.symptoms if symptom.streak), default=None)
    failing = (peer.pods[name] for each in peer.symptoms if each.is_certain for name in each.pods)
    births = filter(None, map(created_at, failing))
    return bool(onset and any(timedelta() <= onset - born <= _TOGETHER for born in births))


def fails_requests(symptom: Symptom) -> bool:
    """False for errors that are only logged. A database logs its clients' bad queries, and is itself well."""
    if symptom.kind is not Kind.ERRORS:
        return not symptom.is_latent
    return any(event.status or event.is_exception or event.is_kill for event in symptom.events)


def _suspected_dependencies(workload: WorkloadState, *, is_subject: bool) -> Iterator[WorkloadState]:
    own = [symptom for symptom in workload.symptoms if not symptom.is_latent]
    vague = [symptom for symptom in own if symptom.kind in VAGUE]
    if own and not vague:
        return
    named = {each.service for each in workload.addresses_in("\n".join(symptom.text for symptom in vague))}
    passes_errors_on = any(symptom.kind is Kind.ERRORS for symptom in vague) or (
        is_subject and not workload.pods
    )
    known = {each.ref: each for each in workload.dependencies}
    for service, obj in callees(workload.obj, workload.objects):
        other = known.get(ref_of(obj))
        if other is None:
            continue
        is_misrouted = any(each.service == service and not each.is_sound for each in other.references)
        is_erring = any(symptom.kind is Kind.ERRORS for symptom in other.symptoms)
        is_failing = any(map(fails_requests, other.symptoms))
        if is_erring and not is_failing and not is_misrouted:
            continue
        is_passed_on = passes_errors_on and is_failing and not (named and service not in named)
        if service in named or is_misrouted or is_passed_on or not workload.is_serving(service):
            yield other


def _fails_to_call(caller: WorkloadState, subject: WorkloadState) -> bool:
    """Whether the caller logs errors that name the subject's Service, or that name no Service at all."""
    services = {service for service, obj in callees(caller.obj, caller.objects) if obj is subject.obj}
    for symptom in (each for each in caller.symptoms if each.kind is Kind.ERRORS):
        named = [each for each in caller.addresses_in(symptom.error_text) if each.resolves(caller.objects)]
        if not named or any(each.service in services for each in named):
            return True
    return False
