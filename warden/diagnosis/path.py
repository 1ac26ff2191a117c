"""Lists the objects between an alert's subject and the one that fails, each with its health.

For example: Ingress shop, Service web, Deployment web, Service db, StatefulSet db. People see this path in
the report. It plays no part in choosing the cause.
"""

from collections import deque

from warden.diagnosis.evidence.facts import Failure
from warden.diagnosis.findings import Findings
from warden.diagnosis.graph.walk import callees
from warden.diagnosis.health.verdict import Health, health_of
from warden.diagnosis.health.workloads import WorkloadState
from warden.diagnosis.symptoms import Kind, Symptom
from warden.domain.changes import shown
from warden.domain.incidents import Hop, Relation
from warden.domain.objects import ROUTE_KINDS, Ref, ref_of

_LONGEST_DETAIL = 240

# An object, and how the one before it leads to it.
Route = list[tuple[Relation | None, Ref]]


def path_to(findings: Findings, failure: Failure | None) -> list[Hop]:
    """The subject comes first. Where nothing fails, it is the whole path."""
    route = _route(findings, failure.workload if failure else findings.subject)
    broken = _broken_service(failure.workload, failure.symptom) if failure else None
    if failure and broken and all(ref != broken for _, ref in route):
        workload = failure.workload
        is_called = any(address.service == broken for address in workload.addresses)
        is_ahead = is_called or workload.ref.kind in ROUTE_KINDS
        route.append((_sends(workload.ref) if is_ahead else "reached_through", broken))
    hops = []
    for relation, ref in route:
        health = _health(findings, ref, failure)
        detail = shown(health.reason, _LONGEST_DETAIL)
        hops.append(Hop(ref=ref, relation=relation, health=health.value, detail=detail))
    return hops


def _route(findings: Findings, goal: WorkloadState) -> Route:
    """The shortest way from the subject to the goal, through the workloads that were read."""
    subject = findings.subject
    start: Route = [(None, subject.ref)]
    unvisited = {each.ref: each for each in findings.around if each.ref != subject.ref}
    queue = deque([(subject, start)])
    while queue:
        workload, route = queue.popleft()
        if workload.ref == goal.ref:
            return route
        for service, obj in callees(workload.obj, workload.objects):
            if callee := unvisited.pop(ref_of(obj), None):
                via: Route = [] if service == workload.ref else [(_sends(workload.ref), service)]
                queue.append((callee, [*route, *via, ("selects", callee.ref)]))
        for peer in workload.peers:
            if peer.ref == goal.ref:
                queue.append((peer, [*route, ("shares_dependency", peer.ref)]))
    is_caller = any(each.ref == goal.ref for each in subject.callers)
    return [*start, ("called_by" if is_caller else "shares_dependency", goal.ref)]


def _sends(sender: Ref) -> Relation:
    return "routes_to" if sender.kind in ROUTE_KINDS else "calls"


def _broken_service(workload: WorkloadState, symptom: Symptom) -> Ref | None:
    """The Service at which requests get lost, since it is missing or doesn't fit what names it."""
    return workload.reference(symptom).service if symptom.kind is Kind.REFERENCE else None


def _health(findings: Findings, ref: Ref, failure: Failure | None) -> Health:
    broken = _broken_service(failure.workload, failure.symptom) if failure else None
    if failure and ref == broken:
        return Health(value="failing", reason=failure.workload.reference(failure.symptom).problem)
    workload = next((each for each in findings.around if each.ref == ref), None)
    if workload is None or ref.kind == "Service":
        return _service_health(findings.subject, ref)
    symptoms = [each for each in workload.symptoms if each.is_certain or each.is_young]
    if failure and failure.workload.ref == ref:
        symptoms.insert(0, failure.symptom)
    if broken and ref.kind not in ROUTE_KINDS:
        # That is a symptom of each workload that needs the Service, and is shown on the Service itself.
        symptoms = [each for each in symptoms if _broken_service(workload, each) != broken]
    if symptoms:
        return Health(value="unknown" if symptoms[0].is_young else "failing", reason=symptoms[0].summary)
    if ref.kind in ROUTE_KINDS:
        return Health(value="unknown", reason="it shows no fault, and has no pods or log to read")
    health = health_of([workload], findings.alert if workload is findings.subject else None)
    return Health(value="unknown", reason=workload.readiness) if health.value == "failing" else health


def _service_health(subject: WorkloadState, service: Ref) -> Health:
    if subject.is_serving(service):
        return Health(value="well", reason="it has a ready endpoint")
    if not any(subject.state.is_read(service.namespace, kind) for kind in ("EndpointSlice", "Pod")):
        return Health(value="unknown", reason="its endpoints couldn't be read")
    return Health(value="failing", reason="it has no ready endpoint")
