"""Notices when a fault ends while its pull request still waits, so that Warden can withdraw it.

One healthy reading proves little, since a crash loop looks healthy between crashes. So each poll extends a
`HealthyPeriod`, which is stored with the incident (as `offer.lull`) and starts again after a restart or a gap
in the readings. Health alone isn't enough either: after `kubectl rollout undo` the pods are well, but git
still holds the fault and the fix is still needed.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from warden.diagnosis.health.examination import examine
from warden.diagnosis.health.recovery import restart_mark
from warden.diagnosis.health.verdict import health_of
from warden.diagnosis.health.workloads import WorkloadState
from warden.domain.errors import RenderError
from warden.domain.evidence import ClusterState
from warden.domain.incidents import HealthyPeriod, Incident
from warden.domain.objects import Object, Ref
from warden.domain.pull_requests import PullRequest
from warden.incidents.recoveries import note_health
from warden.investigation.estate import Estate
from warden.investigation.verification import expected_in_cluster, fresh_state, healthy_window, is_recent
from warden.store.marks import resolved_at
from warden.store.protocol import Store

_OUT_OF_ORDER = timedelta(minutes=10)


def examine_workload(incident: Incident, state: ClusterState) -> list[WorkloadState]:
    """The incident's workload and what it depends on. Empty if it has been deleted."""
    workload = incident.plan.workload
    return examine(state, workload, incident.alert) if workload in state.objects else []


def healthy_period(
    estate: Estate, store: Store, incident: Incident, examined: Sequence[WorkloadState], now: datetime
) -> HealthyPeriod | None:
    """The period that this reading starts or extends, or None if the workload isn't healthy.

    Once the period has lasted a whole window, it is also stored as a recovery.
    """
    earlier_symptoms = incident.plan.diagnosis.symptoms
    symptoms = (symptom for member in examined for symptom in member.symptoms)
    if any(not each.is_latent or each.kind.name.lower() in earlier_symptoms for each in symptoms):
        return None
    if examined and health_of(examined, None, about_errors="errors" in earlier_symptoms).value != "well":
        return None
    period = incident.offer.lull if incident.offer else None
    mark = restart_mark(examined)
    if not (period and period.mark == mark and is_recent(period.looked, now, estate.timeouts)):
        return HealthyPeriod(since=now, looked=now, mark=mark)
    if now - period.since >= healthy_window(estate, incident):
        note_health(store, incident.key, now)
    return replace(period, looked=now, ending=None)


def healthy_period_of(
    estate: Estate, store: Store, incident: Incident, now: datetime
) -> HealthyPeriod | None:
    """The healthy period, with an `ending` once that makes the pull request needless."""
    examined = examine_workload(incident, fresh_state(estate, incident))
    period = healthy_period(estate, store, incident, examined, now)
    if period is None or now - period.since < healthy_window(estate, incident):
        return period
    is_in_git = _is_fault_in_git(estate, incident)
    how = f"{incident.plan.workload.name} {'is healthy' if examined else 'has been deleted'}"
    if not is_in_git:
        return replace(period, ending=f"{how}, and another commit has already changed the same settings.")
    # After a rollback by hand the fault is still in git, and the next apply would bring it back.
    runs_with_fault = examined and all(
        delta.inverse().holds_in(examined[0].objects.get(delta.ref))
        for delta in expected_in_cluster(incident)
    )
    # Deliveries can arrive out of order, so a `resolved` from shortly before the incident opened counts too.
    resolved = resolved_at(store, incident.key)
    is_resolved = resolved and resolved > incident.opened - _OUT_OF_ORDER
    if runs_with_fault and (is_resolved or now - period.since >= estate.timeouts.quiet):
        return replace(
            period, ending=f"{how} without this change, and has been since {period.since:%H:%M} UTC."
        )
    return replace(period, is_only_in_git=not runs_with_fault)


def is_needless(store: Store, incident_id: str, pull_request: PullRequest) -> bool:
    """Whether every other incident that waits on this pull request has ended too."""
    others = (each for each in store.open_incidents() if each.id != incident_id)
    return all(_ending(each) for each in others if each.followed and each.followed.url == pull_request.url)


def objects_in_git(estate: Estate, incident: Incident) -> Mapping[Ref, Object]:
    environment = estate.gitops.environment(incident.plan.diagnosis.sources, incident.plan.workload.namespace)
    return environment.render(estate.gitops.head()).objects


def _ending(incident: Incident) -> str | None:
    if incident.verification:
        return incident.verification.ending
    return incident.offer.lull.ending if incident.offer and incident.offer.lull else None


def _is_fault_in_git(estate: Estate, incident: Incident) -> bool:
    try:
        objects = objects_in_git(estate, incident)
    except RenderError:
        return True  # nothing shows that it has gone
    return any(delta.inverse().holds_in(objects.get(delta.ref)) for delta in incident.patched)
