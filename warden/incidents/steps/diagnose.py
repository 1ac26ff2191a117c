"""The second step finds the change that is to blame. Without a fix, the incident ends here."""

from dataclasses import replace

from warden.agents.diagnostician.agent import Diagnostician
from warden.diagnosis.health.nodes import node_problem
from warden.domain.alerts import Subject
from warden.domain.errors import ReadDenied
from warden.domain.evidence import Citation
from warden.domain.incidents import Category, Diagnosis, Incident, Outcome, Stage
from warden.domain.objects import Object, Ref, at
from warden.incidents.memory_lookup import MemoryLookup
from warden.incidents.same_fault import as_diagnosed
from warden.incidents.steps.context import StepContext
from warden.investigation.estate import Estate
from warden.investigation.subjects import find_workload


def diagnose(context: StepContext, subject: Subject) -> Incident:
    incident, estate = context.incident, context.estate
    try:
        if workload := incident.workload or find_workload(estate, incident.alert):
            return _next_stage(_diagnose_workload(context, workload))
        diagnosis = _without_workload(estate, subject)
    except ReadDenied as error:
        diagnosis = _denied(error)
    memory = MemoryLookup(context.fleet.memory, incident, context.fleet.clock())
    return _next_stage(memory.with_diagnosis(diagnosis))


def _diagnose_workload(context: StepContext, workload: Ref) -> Incident:
    incident, estate, fleet = context.incident, context.estate, context.fleet
    memory = MemoryLookup(fleet.memory, replace(incident, workload=workload), fleet.clock())
    diagnostician = Diagnostician(
        estate.readers,
        workload,
        incident.alert,
        incident.refuted.deltas if incident.refuted else (),
        memory.break_tie,
        fleet.read_cache.take(incident.id, fleet.clock()),
    )
    try:
        report = context.run("diagnostician", diagnostician.task(), estate.namespaces or [workload.namespace])
    except ReadDenied as error:
        return memory.with_diagnosis(_denied(error))
    return as_diagnosed(fleet.store, estate, memory.with_diagnosis(report.diagnosis), report.examined)


def _next_stage(incident: Incident) -> Incident:
    diagnosis, refuted = incident.diagnosis, incident.refuted
    if diagnosis and diagnosis.fix:
        return replace(incident, stage=Stage.REMEDIATE)
    reason = f"The fix in {refuted.pull_request.url} failed its rehearsal." if refuted else None
    if diagnosis and diagnosis.category in (Category.HEALTHY, Category.ROLLING_OUT):
        return incident.closed(Outcome.NO_ACTION, reason)
    return incident.closed(Outcome.ESCALATED, reason)


def _denied(error: ReadDenied) -> Diagnosis:
    return Diagnosis(
        category=Category.PERMISSIONS,
        summary=f"Warden can't tell what is wrong. {error}",
        next_command="kubectl auth can-i --list",
    )


def _without_workload(estate: Estate, subject: Subject) -> Diagnosis:
    if subject.kind == "Node" and (node := estate.cluster.get(Ref("", "Node", subject.name))):
        return _of_node(subject.name, node)
    name = "/".join(part for part in (subject.namespace, subject.kind, subject.name) if part)
    scope = f"-n {subject.namespace}" if subject.namespace else "-A"
    return Diagnosis(
        category=Category.UNKNOWN,
        summary=f"Warden can't find one workload for {name}. It may be deleted, or in another cluster.",
        next_command=f"kubectl get all {scope}",
    )


def _of_node(name: str, node: Object) -> Diagnosis:
    problem = node_problem(node) or ("unschedulable=true" if at(node, "spec", "unschedulable") else None)
    evidence = (Citation(f"status Node/{name}", problem or "Ready=True"),)
    if problem is None:
        return Diagnosis(category=Category.HEALTHY, summary=f"Node {name} is ready now.", evidence=evidence)
    return Diagnosis(
        category=Category.NODE,
        summary=f"Node {name} is unwell, and no patch helps a node.",
        evidence=evidence,
        next_command=f"kubectl describe node/{name}",
    )
