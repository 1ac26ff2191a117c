"""The routes of the JSON API that only read.

Most are one call to a function in `views/`, which the dashboard uses too, so the two can't disagree. A list's
`next` leads to the page after.
"""

import asyncio
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Path, Query, Response
from pydantic import BaseModel

from warden.assembly.service import Service
from warden.common.disk import disk_fault
from warden.proposals.receipts import receipt_text
from warden.proposals.reports import Report, report
from warden.settings import home
from warden.web.refusals import log_outage, refusing_with
from warden.web.views.alerts import Alerts, AlertSearch, alerts
from warden.web.views.attention import Attention, attention
from warden.web.views.calls import CallSearch, ToolCalls, calls
from warden.web.views.incidents import Incidents, IncidentSearch, incidents
from warden.web.views.memory import Memories, Preview, ServiceMemory, memories, preview, remembered
from warden.web.views.policy import Policy, policy
from warden.web.views.status import Status, status
from warden.web.views.story import Story, story
from warden.web.views.trends import DAYS, Trends, trends

NO_INCIDENT = "There is no such incident. It may be past `service.retention_days`."
NO_MEMORY = "Nothing is remembered under that key."

Limit = Annotated[int, Query(ge=1, le=500)]
Skip = Annotated[int, Query(ge=0, le=10**9)]
MemoryKey = Annotated[str, Path(pattern=r"^[0-9a-f]{16}$")]


class Health(BaseModel):
    status: Literal["ok"]


def routes(service: Service) -> APIRouter:
    router, fleet = APIRouter(), service.fleet

    @router.get("/health")
    async def get_health(disk: bool = True) -> Health:
        """503 while Warden's disk takes no writes. A liveness probe should add `disk=false`."""
        if disk and (fault := await asyncio.to_thread(disk_fault, home())):
            log_outage(fault)
            raise HTTPException(503, fault)
        return Health(status="ok")

    @router.get("/api/status")
    def get_status() -> Status:
        """The running engine, store and forges, when each connection last answered, and the kill switch."""
        return status(service)

    @router.get("/api/attention")
    def get_attention(limit: Limit = 20, skip: Skip = 0) -> Attention:
        """What needs a person now."""
        return attention(service, limit, skip)

    @router.get("/api/trends")
    def get_trends(days: Annotated[int, Query(ge=1, le=90)] = DAYS) -> Trends:
        """Outcomes, time to a pull request, denials and spending, by day."""
        return trends(service, days)

    @router.get("/api/incidents")
    def list_incidents(search: Annotated[IncidentSearch, Query()]) -> Incidents:
        """Newest first. Pass `next` as `before` for the page after."""
        return incidents(service, search)

    @router.get("/api/incidents/{incident_id}")
    def get_incident(incident_id: str) -> Report:
        if found := fleet.store.incident(incident_id):
            return report(found)
        raise HTTPException(404, NO_INCIDENT)

    @router.get("/api/incidents/{incident_id}/story")
    def get_story(incident_id: str, limit: Limit = 500, skip: Skip = 0) -> Story:
        """The incident with its claims, their evidence, and its timeline."""
        if found := story(service, incident_id, limit, skip):
            return found
        raise HTTPException(404, NO_INCIDENT)

    @router.get("/api/incidents/{incident_id}/receipt")
    def get_receipt(incident_id: str) -> Response:
        """The exact bytes whose SHA-256 is the receipt's digest."""
        if text := receipt_text(fleet.ledger, incident_id):
            return Response(text, media_type="application/json")
        raise HTTPException(404, "There is no such closed incident.")

    @router.get("/api/calls")
    def list_calls(search: Annotated[CallSearch, Query()]) -> ToolCalls:
        """The gate's verdicts, newest first."""
        return calls(service, search)

    @router.get("/api/policy")
    def get_policy() -> Policy:
        """Who holds which tool, the limits, and the ledger's latest check."""
        return policy(service)

    @router.get("/api/alerts")
    def list_alerts(search: Annotated[AlertSearch, Query()]) -> Alerts:
        """What became of each, newest first. `alert` is null for a body that was refused, or held none."""
        return alerts(service, search)

    @router.get("/api/memory")
    def list_memories(limit: Annotated[int, Query(ge=1, le=50)] = 10, skip: Skip = 0) -> Memories:
        """The services whose memory changed last, each with its first few beliefs."""
        return memories(service, limit, skip)

    @router.get("/api/memory/{key}")
    def get_memory(key: MemoryKey, limit: Limit = 50, skip: Skip = 0) -> ServiceMemory:
        """One service's beliefs."""
        found = remembered(service, key, limit, skip)
        if not (found.total or found.damage):
            raise HTTPException(404, NO_MEMORY)
        return found

    @router.get("/api/memory/{belief_id}/rewind")
    def get_rewind(belief_id: str, limit: Limit = 100, skip: Skip = 0) -> Preview:
        """Each decision that cited the belief, replayed without it."""
        with refusing_with(404):
            return preview(service, belief_id, limit, skip)

    return router
