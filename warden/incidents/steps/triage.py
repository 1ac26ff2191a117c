"""The first step decides whether an alert is worth an investigation. It reads no outside system."""

from collections.abc import Collection
from dataclasses import replace

from warden.agents.triage import Triage
from warden.domain.alerts import Alert
from warden.domain.incidents import Category, Diagnosis, Incident, Outcome, Stage
from warden.incidents.memory_lookup import MemoryLookup
from warden.incidents.recoveries import recovered_at
from warden.incidents.steps.context import StepContext


def triage(context: StepContext) -> Incident:
    """Dismisses a duplicate, or an alert that names neither an object nor a covered namespace."""
    incident, estate, fleet = context.incident, context.estate, context.fleet
    memory = MemoryLookup(fleet.memory, incident, fleet.clock())
    if known := memory.duplicate_of(recovered_at(fleet.store, incident.key)):
        reason = f"A duplicate: this failure is already known ({known.headline}, belief {known.id})."
        return replace(incident, remembered=(known,)).closed(Outcome.DISMISSED, reason)

    triaged = context.run("triage", Triage(incident.alert).task(), estate.namespaces or None)
    if triaged.subject:
        return replace(incident, alert=replace(incident.alert, subject=triaged.subject), stage=Stage.DIAGNOSE)
    # To dismiss an alert about one of the estate's own namespaces would read as an all-clear.
    if namespace := _covered_namespace(incident.alert, estate.namespaces):
        return replace(incident, diagnosis=_unknown_object(namespace)).closed(Outcome.ESCALATED)
    return incident.closed(Outcome.DISMISSED, "The alert names no Kubernetes object to investigate.")


def _covered_namespace(alert: Alert, covered: Collection[str]) -> str | None:
    if alert.namespace is not None:
        return alert.namespace  # intake has already matched it with the estate
    if alert.hint and alert.hint.namespace in covered:
        return alert.hint.namespace
    return None


def _unknown_object(namespace: str) -> Diagnosis:
    return Diagnosis(
        category=Category.UNKNOWN,
        summary=(
            f"An alert is firing in {namespace}, and Warden can't tell which object it is about. "
            "Give its rule a label such as `deployment` or `service`."
        ),
        next_command=f"kubectl get pods -n {namespace}",
        not_checked=(f"Nothing in {namespace} was read.",),
    )
