"""The route that Prometheus scrapes. `warden/telemetry` defines the metrics."""

from fastapi import APIRouter, Response

from warden.assembly.service import Service
from warden.telemetry.metrics import CONTENT_TYPE, exposition


def routes(service: Service) -> APIRouter:
    router = APIRouter()

    @router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
    def get_metrics() -> Response:
        """In Prometheus's format."""
        fleet = service.fleet
        return Response(exposition(fleet.store, fleet.ledger, fleet.estates), media_type=CONTENT_TYPE)

    return router
