"""The graph around an incident's subject, as the diagnostician is shown it and may read it."""

from warden.diagnosis.findings import Findings, objects_around
from warden.diagnosis.graph.kinds import adapter_for
from warden.domain.deployers import marked_deployer
from warden.domain.objects import Ref, ref_of
from warden.domain.owners import Owner, custom_owner_of

GraphEdge = tuple[Ref, str, Ref]


def edges_of(findings: Findings) -> list[GraphEdge]:
    """Nearest first."""
    objects = findings.subject.objects
    nearby = [objects[ref] for ref in objects_around(findings.workloads) if ref in objects]
    edges: list[GraphEdge] = [(owner.ref, "owns", owned) for owner, owned in owners_of(findings).items()]
    for obj in nearby:
        edges += [(ref_of(obj), edge.kind, edge.target) for edge in adapter_for(obj).edges(obj, objects)]
    for workload in findings.around:
        if deployer := marked_deployer(workload.obj):
            edges.append((deployer, "deploys", workload.ref))
    return list(dict.fromkeys(edges))


def owners_of(findings: Findings) -> dict[Owner, Ref]:
    """Each operator's resource that owns a workload on the graph, with that workload."""
    found = {}
    for workload in findings.around:
        if owner := custom_owner_of(workload.obj):
            found[owner] = workload.ref
    return found
