"""The diagnosis of an alert that leads to no workload."""

from warden.diagnosis.health.nodes import node_problem
from warden.domain.alerts import Alert
from warden.domain.evidence import Citation
from warden.domain.incidents import Category, Diagnosis
from warden.domain.objects import Ref, at
from warden.fleet.estate import Estate


def diagnose_without_workload(estate: Estate, alert: Alert) -> Diagnosis:
    subject = alert.subject
    assert subject
    if subject.kind == "Node" and (node := estate.cluster.get(Ref("", "Node", subject.name))):
        problem = node_problem(node) or ("unschedulable=true" if at(node, "spec", "unschedulable") else None)
        return Diagnosis(
            category=Category.NODE if problem else Category.HEALTHY,
            summary=(
                f"Node {subject.name} is {'unwell, and no patch helps a node' if problem else 'ready now'}."
            ),
            evidence=(Citation(f"status Node/{subject.name}", problem or "Ready=True"),),
            next_command=f"kubectl describe node/{subject.name}" if problem else None,
        )
    name = "/".join(part for part in (subject.namespace, subject.kind, subject.name) if part)
    return Diagnosis(
        category=Category.UNKNOWN,
        summary=f"Warden can't find one workload for {name}. It may be deleted, or in another cluster.",
        next_command=f"kubectl get all {f'-n {subject.namespace}' if subject.namespace else '-A'}",
    )
