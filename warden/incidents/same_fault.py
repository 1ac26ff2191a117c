"""Decides whether a workload's present failure is the one that an incident is about.

A workload can have two faults at once. While the fix for a bad setting waits for review, someone may push a
bad image. That alert must open an incident of its own, and not disappear into the first. Faults are compared
by their kinds of symptom and by the patterns of their error lines.
"""

from collections.abc import Sequence
from dataclasses import replace

from warden.diagnosis.health.alert_conditions import Condition, condition_of
from warden.diagnosis.health.workloads import WorkloadState
from warden.domain.alerts import Alert
from warden.domain.incidents import Incident, Stage
from warden.incidents.recoveries import has_recovered_since, note_failure
from warden.investigation.alert_groups import AlertGroup, failure_kinds, kinds_in, of_workload
from warden.investigation.estate import Estate
from warden.investigation.verification import expected_in_cluster, is_replaced, time_to_fail
from warden.store.protocol import Store


def open_under(store: Store, last: Incident | None) -> list[Incident]:
    """The open incidents of one key, newest first. `last` is the key's latest, which lists the others."""
    every = [last, *map(store.incident, last.alongside)] if last else []
    return [each for each in every if each and each.stage is not Stage.CLOSED]


def as_diagnosed(
    store: Store, estate: Estate, incident: Incident, examined: Sequence[WorkloadState]
) -> Incident:
    """The incident, with its record of the failure updated to what the diagnosis saw.

    After a halt or an outage, that may differ from the failure that opened it.
    """
    incident = replace(incident, seconds_to_fail=time_to_fail(examined).total_seconds())
    if not (incident.situation and incident.workload):
        return incident
    group = of_workload(estate, incident.workload, examined[0].state)
    if group.key != incident.key:
        return incident
    if not group.is_well:
        note_failure(store, incident.key, incident.workload)
    return replace(incident, situation=group.state, signatures=group.signatures)


def answers_for(store: Store, incident: Incident, alert: Alert, group: AlertGroup) -> bool:
    """Whether the alert should join this open incident."""
    if group.workload is None or incident.stage in (Stage.TRIAGE, Stage.DIAGNOSE):
        return True  # its diagnosis is still to come, and takes the cluster as it is then
    if group.is_well and condition_of(alert) not in (Condition.ERRORS, Condition.OTHER):
        return True  # the alert is about pods, and they are well now
    is_unchanged = group.state == incident.situation
    if not is_unchanged and incident.patched and is_replaced(expected_in_cluster(incident), group.objects):
        return False
    if group.is_well:  # the cluster shows no failure, so there is only the alert to go by
        return is_unchanged or alert.name == incident.alert.name
    return is_still_its_failure(store, incident, group)


def is_still_its_failure(store: Store, incident: Incident, group: AlertGroup) -> bool:
    """Whether the workload fails as it did for this incident, with no recovery in between."""
    kinds, signatures = kinds_in(incident.situation), set(incident.signatures)
    if diagnosis := incident.diagnosis:
        kinds |= failure_kinds(diagnosis.symptoms)
        signatures |= set(diagnosis.signatures)
    if signatures and group.signatures and signatures.isdisjoint(group.signatures):
        return False
    return kinds_in(group.state) <= kinds and not has_recovered_since(store, incident)
