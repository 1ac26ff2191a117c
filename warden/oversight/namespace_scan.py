"""Scans an estate for failing workloads and releases, and makes up an alert for each.

The sweep routes these like any sender's alerts, so a failure that already has an incident gets no second one.
"""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace

from warden.cluster.deployers import deployers_into
from warden.cluster.owners import owners_of
from warden.cluster.protocol import Cluster
from warden.diagnosis.controller_status import status_of
from warden.diagnosis.graph.walk import comparable_objects
from warden.diagnosis.health.workloads import WorkloadState
from warden.diagnosis.symptoms import Kind
from warden.domain.alerts import Alert, Subject
from warden.domain.deployers import is_local
from warden.domain.objects import Ref, owner_of, ref_of
from warden.investigation.deployers import deepest_failure
from warden.investigation.gathering import survey, with_any_rollouts

# With no alert to say otherwise, a workload that is scaled to zero or suspended is meant to be.
_DELIBERATE = (Kind.NO_REPLICAS, Kind.SUSPENDED)
_logger = logging.getLogger(__name__)


def failing_workloads(cluster: Cluster, namespace: str) -> Iterator[tuple[Ref, Alert]]:
    """Each failing workload, with the alert that nobody sent. It reads statuses and events, and no logs."""
    state = survey(cluster, namespace)
    if denied := state.unread.get((namespace, "Deployment")):
        raise denied
    kinds = ("Pod", "ReplicaSet", "ControllerRevision", "Event")
    more = {ref_of(obj): obj for kind in kinds for obj in cluster.objects(namespace, kind)}
    state = replace(state, objects={**state.objects, **more})
    if any((owner := owner_of(obj)) and owner.kind == "Rollout" for obj in more.values()):
        state = with_any_rollouts(cluster, state, namespace)
    objects = comparable_objects(state)
    for member in (WorkloadState(state, objects, workload) for workload in state.workloads()):
        symptoms = (s for s in member.symptoms if s.is_certain and s.kind not in _DELIBERATE)
        if symptom := next(symptoms, None):
            yield member.ref, _alert(member.ref, symptom.summary)
        elif any(status_of(each).value == "failing" for each in owners_of(cluster, member.obj).objects):
            yield member.ref, _alert(member.ref, "its operator reports a failure")


def failed_deployers(cluster: Cluster, namespaces: Sequence[str]) -> Iterator[tuple[Ref, Alert]]:
    """Each Flux or Argo CD object of the estate that has failed, or else the workload that it waits for."""
    if not namespaces:
        return
    marked = [obj for namespace in namespaces for obj in survey(cluster, namespace).workloads()]
    deployers = deployers_into(cluster, namespaces, marked)
    for error in deployers.unread.values():
        _logger.warning("The sweep can't see every failed release. %s", error)
    for deployer in filter(is_local, deployers.objects):
        status = status_of(deployer)
        if status.value == "failing" and (ref := deepest_failure(cluster, namespaces, deployer)):
            failed = ref_of(deployer)
            yield ref, _alert(ref, f"{failed.kind} {failed.name} has failed")


def _alert(ref: Ref, summary: str) -> Alert:
    return Alert(
        key=f"sweep {ref}",
        status="firing",
        name="Sweep",
        text=f"{ref.kind} {ref.name}: {summary}.",
        subject=Subject(namespace=ref.namespace, kind=ref.kind, name=ref.name),
    )
