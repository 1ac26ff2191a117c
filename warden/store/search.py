"""What incidents and alerts can be found by.

Each record is stored with two labels in lower case, so that a search reads no record that it doesn't return.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from warden.domain.alerts import Subject
from warden.domain.incidents import Incident
from warden.domain.objects import Ref
from warden.store.records import ReceivedAlert

# Besides an incident's outcomes, a search can ask for these.
OPEN = "open"  # an incident that hasn't closed, whatever its outcome is so far
WAITING = "waiting"  # an alert that hasn't been routed
NO_INCIDENT = "no_incident"  # an alert that led to none


@dataclass(frozen=True, kw_only=True)
class Search:
    """A record must meet every condition. An alert also has the workload and the outcome of its incident."""

    words: tuple[str, ...] = ()  # in lower case. Each may be a part of a longer word
    workload: str | None = None  # in lower case: name, namespace/name, kind/name or namespace/kind/name
    estate: str | None = None
    outcome: str | None = None
    incident: str | None = None  # only for alerts
    since: datetime | None = None
    until: datetime | None = None  # the first moment that is left out


EVERYTHING = Search()


class SearchLabels(NamedTuple):
    names: str  # each way to write its workload, with a space on either side
    words: str


def incident_labels(incident: Incident) -> SearchLabels:
    about = incident.workload or incident.alert.subject
    commit = incident.diagnosis.commit if incident.diagnosis else None
    pulls = (each for each in (incident.pull_request, incident.revert) if each)
    words = (
        *(incident.id, incident.estate, _path(about), incident.alert.name, incident.alert.text),
        *(incident.summary, incident.verification.summary if incident.verification else None),
        *((commit.sha, commit.subject) if commit else ()),
        *(f"#{each.number}" for each in pulls),
    )
    return SearchLabels(_names(about), _text(*words))


def alert_labels(received: ReceivedAlert) -> SearchLabels:
    """The disposition is searched too, but has its own field since it is written later."""
    alert = received.alert
    if alert is None:
        return SearchLabels("", _text(received.source))
    words = (alert.name, alert.status, _path(alert.subject), alert.text, received.source, received.estate)
    return SearchLabels(_names(alert.subject), _text(*words))


def _names(about: Ref | Subject | None) -> str:
    if about is None:
        return ""
    name = about.name
    return f" {name} {about.namespace or ''}/{name} {about.kind or ''}/{name} {_path(about)} ".casefold()


def _path(about: Ref | Subject | None) -> str:
    return "/".join(filter(None, (about.namespace, about.kind, about.name))) if about else ""


def _text(*parts: str | None) -> str:
    """Each word once, which keeps the label short."""
    return " ".join(dict.fromkeys(" ".join(filter(None, parts)).casefold().split()))
