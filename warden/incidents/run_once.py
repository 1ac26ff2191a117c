"""Runs alerts through their steps in the foreground, for `warden investigate`.

The steps are the service's own, but there is no lease and no retry, since a person is waiting. It stops where
an incident would wait for a merge, and stores it then, so that a running service can follow it up.
"""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from warden.domain.alerts import Alert
from warden.domain.errors import BadInput, WardenError
from warden.domain.incidents import WAITING, Incident, Outcome, Stage
from warden.incidents.estate_matching import NOT_DEPLOYING, covering_estates, may_deploy
from warden.incidents.fleet import Fleet
from warden.incidents.same_fault import open_under
from warden.incidents.steps.advance import Interrupted, advance
from warden.investigation.alert_groups import AlertGroup, key_of, new_incident, of_nothing
from warden.investigation.estate import Estate
from warden.investigation.subjects import find_workload


def open_incidents(fleet: Fleet, alerts: Iterable[Alert]) -> list[Incident]:
    """One unstored incident for each workload. If no alert opens one, the dismissals are returned."""
    opened: dict[str, Incident] = {}
    dismissed: dict[str, Incident] = {}
    estates = list(fleet.estates.values())

    def incident(alert: Alert, estate: Estate, group: AlertGroup) -> Incident:
        new = new_incident(alert, estate, group, engine=fleet.engine.name, now=fleet.clock())
        return replace(new, is_manual=True)

    def dismiss(alert: Alert, reason: str) -> None:
        unopened = incident(alert, estates[0], of_nothing(estates[0], alert))
        dismissed.setdefault(reason, unopened.closed(Outcome.DISMISSED, reason))

    for alert in alerts:
        is_resolved = alert.status == "resolved" and not alert.ignore_reason
        matching = "The alert is resolved." if is_resolved else covering_estates(alert, estates)
        if isinstance(matching, str):
            dismiss(alert, matching)
            continue
        for estate in matching:
            if group := _group_for(estate, alert):
                opened.setdefault(group.key, incident(alert, estate, group))
            else:
                dismiss(alert, NOT_DEPLOYING)
    return list((opened or dismissed).values())


def _group_for(estate: Estate, alert: Alert) -> AlertGroup | None:
    """None for an alert about a deployer that turns out not to be this estate's."""
    with suppress(WardenError):  # the diagnosis tries again, and reports it
        if workload := find_workload(estate, alert):
            return AlertGroup(key=key_of(estate, workload), workload=workload)
        if may_deploy(estate, alert):
            return None
    return of_nothing(estate, alert)


def investigate(fleet: Fleet, incident: Incident) -> Incident:
    try:
        while incident.stage not in (Stage.CLOSED, *WAITING):
            incident = advance(fleet, incident)
    except Interrupted as error:
        incident = fleet.record_outcome(error.incident.closed(Outcome.FAILED, str(error)))
        if isinstance(error.cause, BadInput):
            raise error.cause from None
    # Stored only now, so that a running `serve` takes over at the merge and no earlier.
    if incident.stage is not Stage.CLOSED:
        last = fleet.store.latest(incident.key)
        others = open_under(fleet.store, last)
        incident = replace(incident, alongside=tuple(each.id for each in others))
        if any(each.pull_request == incident.pull_request for each in others):
            incident = replace(incident, stage=Stage.CLOSED)  # the earlier incident follows it
        elif fleet.store.open(incident, incident.key, after=last.id if last else None):
            return incident
    if incident.stage is Stage.CLOSED and not incident.receipt:
        incident = fleet.record_outcome(incident)
    # Under a key of its own, so that it doesn't stand in for the service's view of the workload.
    fleet.store.open(incident, incident.id, after=None)
    return incident
