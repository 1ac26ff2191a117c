from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response

from warden.assembly.service import Service
from warden.web.api import NO_INCIDENT, NO_MEMORY, Cursor, MemoryKey, Skip
from warden.web.dashboard import downloads
from warden.web.dashboard.charts import charts_of
from warden.web.dashboard.incident_page import models_of
from warden.web.dashboard.rendering import PageRoute, render
from warden.web.refusals import refusing_with
from warden.web.views.alerts import alerts
from warden.web.views.attention import attention
from warden.web.views.calls import CallSearch, calls
from warden.web.views.incidents import incidents
from warden.web.views.memory import memories, preview, remembered
from warden.web.views.policy import policy
from warden.web.views.status import status
from warden.web.views.story import story
from warden.web.views.trends import trends

_GLANCE, _ROWS, _MOMENTS = 6, 50, 200


def routes(service: Service) -> APIRouter:
    router = APIRouter(include_in_schema=False, route_class=PageRoute)

    def page(request: Request, name: str, **models: object) -> Response:
        return render(request, name, status=status(service), now=service.fleet.clock(), **models)

    @router.get("/")
    def overview(request: Request, skip: Skip = 0) -> Response:
        return page(
            request,
            "overview",
            attention=attention(service, _GLANCE, skip),
            trends=(found := trends(service)),
            charts=charts_of(found),
            recent=incidents(service, _GLANCE),
        )

    @router.get("/incidents")
    def list_incidents(request: Request, before: Cursor = None) -> Response:
        return page(request, "incidents", found=incidents(service, _ROWS, before))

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
    def list_alerts(request: Request, before: Cursor = None) -> Response:
        return page(request, "alerts", found=alerts(service, _ROWS, before))

    @router.get("/memory")
    def list_memories(request: Request, skip: Skip = 0) -> Response:
        found = memories(service, _GLANCE, skip)
        return page(request, "memory", services=found.services, next=found.next, is_whole=False)

    @router.get("/memory/{key}")
    def one_memory(request: Request, key: MemoryKey, skip: Skip = 0) -> Response:
        found = remembered(service, key, _ROWS, skip)
        if not (found.total or found.damage):
            raise HTTPException(404, NO_MEMORY)
        return page(request, "memory", services=[found], next=found.next, is_whole=True)

    @router.get("/memory/{belief_id}/rewind")
    def rewind(request: Request, belief_id: str, skip: Skip = 0) -> Response:
        with refusing_with(404):
            return page(request, "rewind", preview=preview(service, belief_id, _ROWS, skip))

    router.include_router(downloads.routes(service))
    return router
