"""How an incident's workload was when Warden last looked. The diagnosis only says how it was at first."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from warden.diagnosis.health.recovery import State
from warden.domain.incidents import Category, HealthyPeriod, Incident, Outcome, Stage, Verification
from warden.incidents.recoveries import recovered_at
from warden.store.protocol import Store


class Present(BaseModel):
    health: Literal["failing", "well", "unknown"]
    sentence: str
    read_at: datetime | None = None  # unknown where the diagnosis is the last reading that was kept
    well_since: datetime | None = None


def later_recovery(store: Store, incident: Incident) -> datetime | None:
    """When the workload of a closed incident was seen healthy, after the incident's own last look at it."""
    if incident.stage is not Stage.CLOSED or not incident.workload:
        return None
    looked = incident.verification.looked if incident.verification else None
    last_look = max(filter(None, (incident.opened, incident.polled, looked)))
    recovered = recovered_at(store, incident.key)
    return recovered if recovered and recovered > last_look else None


def present_of(incident: Incident, recovered: datetime | None) -> Present | None:
    """None where Warden hasn't examined a workload."""
    if incident.workload is None:
        return None
    name = incident.workload.name
    last = _last_reading(incident, name)
    if recovered and not (last and last.health == "well"):
        sentence = f"Warden saw {name} healthy after this incident had closed."
        return Present(health="well", sentence=sentence, read_at=recovered, well_since=recovered)
    return last


def _last_reading(incident: Incident, name: str) -> Present | None:
    diagnosis = incident.diagnosis
    healthy = incident.offer.lull if incident.offer else None
    if incident.verification:
        present = _after_the_merge(incident.verification)
        # The last reading of an overtaken change is only that it isn't live. Health was read beside that.
        if incident.outcome is Outcome.OVERTAKEN and healthy:
            return present.model_copy(update={"health": "well", "well_since": healthy.since})
        return present
    if healthy:
        return _before_the_merge(healthy, name)
    if diagnosis is None or incident.correction:
        return None
    if diagnosis.category is Category.ROLLING_OUT:
        return Present(health="unknown", sentence=f"Warden found {name} still starting.")
    if incident.outcome is Outcome.NO_ACTION:
        return Present(health="well", sentence=f"Warden found {name} healthy.")
    if diagnosis.symptoms:
        return Present(health="failing", sentence=f"Warden found {name} failing, and has seen no recovery.")
    return Present(health="unknown", sentence=f"Warden couldn't tell whether {name} is healthy.")


def _after_the_merge(seen: Verification) -> Present:
    if not (seen.summary and seen.reading):
        return Present(health="unknown", sentence="The merge was seen. The first reading is still to come.")
    if seen.reading.startswith(State.HEALTHY):
        return Present(health="well", sentence=seen.summary, read_at=seen.looked, well_since=seen.since)
    is_failing = seen.reading.startswith((State.FAILING, State.PARTIAL))
    return Present(health="failing" if is_failing else "unknown", sentence=seen.summary, read_at=seen.looked)


def _before_the_merge(lull: HealthyPeriod, name: str) -> Present:
    sentence = f"Warden no longer sees {name} fail, though its fix isn't merged."
    if lull.is_only_in_git:
        sentence = (
            f"The fault has left the cluster, as after a rollback of {name} by hand. Git still holds it."
        )
    return Present(health="well", sentence=sentence, read_at=lull.looked, well_since=lull.since)
