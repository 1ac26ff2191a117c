"""A look at a whole namespace, for workloads that fail."""

from collections.abc import Iterator
from dataclasses import replace

from warden.cluster.protocol import Cluster
from warden.diagnosis.graph.walk import comparable_objects
from warden.diagnosis.health.workloads import WorkloadState
from warden.diagnosis.symptoms import Kind
from warden.domain.alerts import Alert, Subject
from warden.domain.objects import Ref, ref_of
from warden.fleet.gathering import survey

# With no alert to say otherwise, these are somebody's decision.
_DELIBERATE = (Kind.NO_REPLICAS, Kind.SUSPENDED)


def unreported(cluster: Cluster, namespace: str) -> Iterator[tuple[Ref, Alert]]:
    """Each failing workload, with the alert that nobody sent. It reads statuses and events, and no logs."""
    state = survey(cluster, namespace)
    if denied := state.unread.get((namespace, "Deployment")):
        raise denied
    kinds = ("Pod", "ReplicaSet", "ControllerRevision", "Event")
    more = {ref_of(obj): obj for kind in kinds for obj in cluster.objects(namespace, kind)}
    state = replace(state, objects={**state.objects, **more})
    objects = comparable_objects(state)
    for member in (WorkloadState(state, objects, workload) for workload in state.workloads()):
        symptoms = (s for s in member.symptoms if s.is_certain and s.kind not in _DELIBERATE)
        if symptom := next(symptoms, None):
            ref = member.ref
            alert = Alert(
                key=f"sweep {ref}",
                status="firing",
                name="Sweep",
                text=f"{ref.kind} {ref.name}: {symptom.summary}.",
                subject=Subject(namespace=ref.namespace, kind=ref.kind, name=ref.name),
            )
            yield ref, alert
