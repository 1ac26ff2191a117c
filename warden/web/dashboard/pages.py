"""The route of each page. It reads a view, and hands that to the template of the same name."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import Field

from warden.alerts.subjects import kind_named
from warden.assembly.service import Service
from warden.ledger.names import MEMORY_PREFIX
from warden.memory.history import chain_of_service
from warden.web.api import NO_INCIDENT, NO_MEMORY, MemoryKey, Skip
from warden.web.dashboard import downloads
from warden.web.dashboard.charts import charts_of
from warden.web.dashboard.incident_page import models_of
from warden.web.dashboard.rendering import PageRoute, render
from warden.web.refusals import refusing_with
from warden.web.views.alerts import AlertSearch, alerts
from warden.web.views.attention import attention
from warden.web.views.calls import CallSearch, calls
from warden.web.views.filters import canonical_name, flag
from warden.web.views.incidents import IncidentSearch, incidents
from warden.web.views.memory import memories_by_name, preview, remembered
from warden.web.views.policy import policy
from warden.web.views.status import status
from warden.web.views.story import story
from warden.web.views.trends import trends

_GLANCE, _SOME, _ROWS, _MOMENTS = 6, 20, 50, 200


class AlertPage(AlertSearch):
    fold: Annotated[bool, flag(True)] = True
    limit: int = Field(_ROWS, ge=1, le=500)


def routes(service: Service) -> APIRouter:
    router = APIRouter(include_in_schema=False, route_class=PageRoute)

    def page(request: Request, name: str, **models: object) -> Response:
        return render(request, name, status=status(service), now=service.fleet.clock(), **models)

    @router.get("/frame")
    def frame(request: Request) -> Response:
        """Only the header, for a page whose content is an error or is costly to read again."""
        return page(request, "frame", section=None)

    @router.get("/")
    def overview(request: Request, skip: Skip = 0) -> Response:
        return page(
            request,
            "overview",
            attention=attention(service, _GLANCE, skip),
            trends=(found := trends(service)),
            charts=charts_of(found),
            recent=incidents(service, IncidentSearch(limit=_GLANCE)),
        )

    @router.get("/incidents")
    def list_incidents(request: Request, search: Annotated[IncidentSearch, Query()]) -> Response:
        return page(request, "incidents", found=incidents(service, search), search=search)

    @router.get("/incidents/{incident_id}")
    def one_incident(request: Request, incident_id: str, skip: Skip = 0) -> Response:
        if (found := story(service, incident_id, _MOMENTS, skip)) is None:
            raise HTTPException(404, NO_INCIDENT)
        return page(request, "incident", **models_of(found))

    @router.get("/calls")
    def list_calls(request: Request, search: Annotated[CallSearch, Query()]) -> Response:
        return page(request, "calls", found=calls(service, search), search=search, policy=policy(service))

    @router.get("/policy")
    def show_policy(request: Request) -> Response:
        return page(request, "policy", policy=policy(service))

    @router.get("/alerts")
    def list_alerts(request: Request, search: Annotated[AlertPage, Query()]) -> Response:
        return page(request, "alerts", found=alerts(service, search), search=search)

    @router.get("/workloads/{estate}/{namespace}/{kind}/{name}")
    def one_workload(request: Request, estate: str, namespace: str, kind: str, name: str) -> Response:
        workload = f"{namespace}/{kind_named(kind) or kind}/{name}"
        estate = canonical_name(estate, service.fleet.estates) or estate
        found = incidents(
            service, IncidentSearch.model_construct(estate=estate, workload=workload, limit=_SOME)
        )
        key = chain_of_service(estate, workload).removeprefix(MEMORY_PREFIX)
        memory = remembered(service, key, _SOME, folded=True)
        return page(request, "workload", estate=estate, workload=workload, found=found, memory=memory)

    @router.get("/memory")
    def list_memories(request: Request, skip: Skip = 0) -> Response:
        found = memories_by_name(service, _GLANCE, skip)
        return page(request, "memory", services=found.services, next=found.next, is_whole=False)

    @router.get("/memory/{key}")
    def one_memory(request: Request, key: MemoryKey, skip: Skip = 0) -> Response:
        found = remembered(service, key, _ROWS, skip, folded=True)
        if not (found.total or found.damage):
            raise HTTPException(404, NO_MEMORY)
        return page(request, "memory", services=[found], next=found.next, is_whole=True)

    @router.get("/memory/{belief_id}/rewind")
    def rewind(request: Request, belief_id: str, skip: Skip = 0) -> Response:
        with refusing_with(404):
            return page(request, "rewind", preview=preview(service, belief_id, _ROWS, skip))

    router.include_router(downloads.routes(service))
    return router
