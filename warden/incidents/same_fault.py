"""Whether what ails a workload now is the fault that an incident is about. It answers for no other."""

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
    """The open incidents that share a key, newest first, given the key's latest."""
    every = [last, *map(store.incident, last.alongside)] if last else []
    return [each for each in every if each and each.stage is not Stage.CLOSED]


def as_diagnosed(
    store: Store, estate: Estate, incident: Incident, examined: Sequence[WorkloadState]
) -> Incident:
    """Its fault is the one that was diagnosed. After a halt or an outage, that may not be what opened it."""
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
    """The workload fails as it did, and hasn't been seen well in between."""
    kinds, signatures = kinds_in(incident.situation), set(incident.signatures)
    if diagnosis := incident.diagnosis:
        kinds |= failure_kinds(diagnosis.symptoms)
        signatures |= set(diagnosis.signatures)
    if signatures and group.signatures and signatures.isdisjoint(group.signatures):
        return False
    return kinds_in(group.state) <= kinds and not has_recovered_since(store, incident)
