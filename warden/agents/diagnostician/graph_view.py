"""Lists the objects around an incident's subject, and how they are related.

The diagnostician is shown these edges. They also bound what it may read: an operator's resource, or a Flux or
Argo CD object, is readable only if it is on this graph.
"""

from itertools import pairwise

from warden.diagnosis.findings import Findings, objects_around
from warden.diagnosis.graph.kinds import adapter_for
from warden.diagnosis.health.controllers import gitops_objects
from warden.domain.objects import Ref, ref_of
from warden.domain.owners import Owner

GraphEdge = tuple[Ref, str, Ref]


def edges_of(findings: Findings) -> list[GraphEdge]:
    """What owns and deploys the workloads, and then the other edges, nearest first."""
    state, objects = findings.subject.state, findings.subject.objects
    edges: list[GraphEdge] = []
    for workload, owners in state.owners.items():
        edges += [(owner, "owns", owned) for owned, owner in pairwise([workload, *map(ref_of, owners)])]
    edges += [(deployer, "deploys", findings.subject.ref) for deployer in state.deployers]
    for obj in (objects[ref] for ref in objects_around(findings.workloads) if ref in objects):
        edges += [(ref_of(obj), edge.kind, edge.target) for edge in adapter_for(obj).edges(obj, objects)]
    return list(dict.fromkeys(edges))


def owners_on(findings: Findings) -> dict[Ref, Owner]:
    """The operators' resources on the graph."""
    every = (each for chain in findings.subject.state.owners.values() for each in chain)
    return {ref_of(each): Owner(str(each.get("apiVersion")), ref_of(each)) for each in every}


def gitops_objects_on(findings: Findings) -> list[Ref]:
    """The Flux and Argo CD objects on the graph. They may live outside the estate's namespaces."""
    return [ref_of(each) for each in gitops_objects(findings.subject.state, findings.subject.ref)]
