"""The list of incidents, and the title under which each is shown."""

from typing import Annotated

from pydantic import BaseModel, Field

from warden.assembly.service import Service
from warden.domain.incidents import Incident, Outcome
from warden.investigation.alert_groups import OUTAGE
from warden.proposals.reports import Report, report
from warden.store.search import OPEN
from warden.web.views.filters import ListSearch, Word, one_of


class IncidentSearch(ListSearch):
    outcome: Annotated[Word, one_of((*Outcome, OPEN))] = Field(
        default=None, description="An outcome, or `open`"
    )
    limit: int = Field(default=50, ge=1, le=500)


class Incidents(BaseModel):
    incidents: list[Report]
    titles: dict[str, str]  # what each is about, by its id
    next: str | None


def incidents(service: Service, search: IncidentSearch) -> Incidents:
    found = service.fleet.store.incidents(search.limit + 1, search.before, search.for_store(service))
    page = found[: search.limit]
    return Incidents(
        incidents=list(map(report, page)),
        titles={each.id: title_of(each) for each in page},
        next=page[-1].id if len(found) > search.limit else None,
    )


def title_of(incident: Incident) -> str:
    """Its workload, or else whatever its alert names."""
    if incident.workload:
        return str(incident.workload)
    if incident.situation == OUTAGE:
        return f"The cluster of {incident.estate}"
    if subject := incident.alert.subject:
        return "/".join(filter(None, (subject.namespace, subject.kind, subject.name)))
    return incident.alert.name or "An alert with no name"
