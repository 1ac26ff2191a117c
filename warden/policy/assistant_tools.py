"""The tools that only `warden mcp` offers. A docstring is what the user's assistant reads."""

from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator, Field

from warden.common.since import parse_since
from warden.policy.tools import TOOLS, Call, OnSubject, ReportDiagnosis


def _readable_time(text: str) -> str:
    parse_since(text, datetime.now(UTC))
    return text


Since = Annotated[str, Field(max_length=40), AfterValidator(_readable_time)]
IncidentId = Annotated[str, Field(pattern="^[0-9A-Za-z-]{1,64}$")]


class Investigate(OnSubject):
    """Read a workload, pod, Service or route afresh, with what it depends on and its history in git.

    Gives Warden's own answer, the symptoms, and the candidate changes with their evidence. Pass the alert if
    there is one: without it, ready pods may count as healthy while requests fail.
    """

    needs = frozenset({"cluster:read", "repository:read"})
    alert_name: str | None = Field(None, max_length=200, description="Such as HighErrorRate")
    alert_text: str = Field("", max_length=2000, description="The alert's summary or description")
    alert_started: Since | None = Field(None, description="When it began to fire: a time, or an age like 20m")


class WhatChanged(OnSubject):
    """The commits, rollouts and edits by hand around a workload, newest first, whether or not it fails."""

    needs = frozenset({"cluster:read", "repository:read"})
    since: Since | None = Field(None, description="List every change since this time, date or age, like 2h")


class PreviewFix(ReportDiagnosis):
    """Show the smallest patch that undoes the chosen candidates of the latest investigation.

    Code checks every id and supplies every value. Nothing is written, and no pull request is opened.
    """

    needs = frozenset({"repository:read"})


class ListIncidents(Call):
    """The incidents that Warden has handled in this estate, newest first."""

    needs = frozenset({"incidents:read"})
    limit: int = Field(20, ge=1, le=50)
    before: IncidentId | None = Field(None, description="The `next` of the page before")


class ReadIncident(Call):
    """One incident: its cause, evidence, patch and outcome, and its receipt once it has closed."""

    needs = frozenset({"incidents:read"})
    incident: IncidentId


ALL_TOOLS: dict[str, type[Call]] = TOOLS | {
    "investigate": Investigate,
    "what_changed": WhatChanged,
    "preview_fix": PreviewFix,
    "list_incidents": ListIncidents,
    "read_incident": ReadIncident,
}
