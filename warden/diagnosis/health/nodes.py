"""Reads a node's conditions: not ready, or under memory, disk or PID pressure.

A pod on such a node can fail whatever its spec says, so this symptom outranks all others.
"""

from collections.abc import Iterator

from warden.diagnosis.pod_status import is_ready
from warden.diagnosis.symptoms import Kind, Symptom
from warden.domain.evidence import Citation, ClusterState
from warden.domain.objects import Object, Ref, at, mapping_at


def node_problem(node: Object) -> str | None:
    conditions = mapping_at(node, "status", "conditions")
    if at(conditions, "Ready", "status") != "True":
        return f"Ready={at(conditions, 'Ready', 'status')}: {at(conditions, 'Ready', 'message')}"
    pressures = [
        name for name, each in conditions.items() if name.endswith("Pressure") and each["status"] == "True"
    ]
    return ", ".join(f"{name}=True" for name in pressures) or None


def node_symptoms(state: ClusterState, workload: Ref, pod: Object) -> Iterator[Symptom]:
    name = str(at(pod, "spec", "nodeName"))
    node = state.objects.get(Ref("", "Node", name))
    if node and not is_ready(pod) and (problem := node_problem(node)):
        status = Citation(f"status Node/{name}", problem)
        yield Symptom(
            kind=Kind.NODE, workload=workload, summary=f"node {name} is unwell", status=status, detail=name
        )
