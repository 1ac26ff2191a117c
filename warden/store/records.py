"""What a store keeps besides incidents."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from warden.domain.alerts import Alert
from warden.domain.incidents import Incident

Cap = Literal["open", "per_day"]


@dataclass(frozen=True, kw_only=True)
class ReceivedAlert:
    id: str  # the same for a redelivery of a message, and otherwise unique
    time: datetime
    source: str | None
    alert: Alert | None  # None for a body that was refused, or that holds no alert
    estate: str | None = None
    disposition: str | None = None  # what became of it. None until its estate has routed it
    incident: str | None = None


@dataclass(frozen=True, kw_only=True)
class Lease:
    name: str
    token: str  # unique to this claim


@dataclass(frozen=True, kw_only=True)
class Notice:
    """A message that is still to be delivered."""

    id: str
    channel: str
    incident: str
    body: str
    created: datetime
    due: datetime
    attempts: int = 0
    pull_request: int | None = None  # where a comment goes, if not on the incident's own


@dataclass(frozen=True, kw_only=True)
class Caps:
    """On an estate's pull requests."""

    open: int
    per_day: int  # in any 24 hours


@dataclass(frozen=True, kw_only=True)
class Reservation:
    """An incident's reservation of a pull request."""

    cause: str
    time: datetime
    is_waiting: bool  # it is being opened, or is open


@dataclass(frozen=True, kw_only=True)
class Spending:
    tokens: int
    usd: float  # of the calls whose price is known


@dataclass(frozen=True)
class Tick:
    """A reading of a clock that doesn't jump. Only readings of the same clock can be compared."""

    clock: str
    seconds: float


class IncidentSummary(NamedTuple):
    """The few fields of an incident that charts and lists need. Thousands are read at once."""

    id: str
    key: str  # empty for a manual investigation with no pull request, which replaces no other incident
    opened: float  # seconds since the epoch
    outcome: str | None
    seconds_to_pull_request: float | None
    denials: int
    tokens: int
    usd: float
    unpriced_calls: int


def summary_of(incident: Incident) -> IncidentSummary:
    wait = (incident.proposed - incident.opened).total_seconds() if incident.proposed else None
    outcome, used = incident.outcome and incident.outcome.value, incident.usage
    numbers = (used.denials, used.tokens, used.usd, used.unpriced_calls)
    key = "" if incident.is_manual and not incident.pull_request else incident.key
    return IncidentSummary(incident.id, key, incident.opened.timestamp(), outcome, wait, *numbers)


def incident_lease(incident_id: str) -> str:
    return f"incident/{incident_id}"
