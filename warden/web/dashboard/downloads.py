"""An incident's patches and its receipt, as files to save."""

from fastapi import APIRouter, HTTPException, Response

from warden.assembly.service import Service
from warden.domain.incidents import Incident
from warden.proposals.receipts import receipt_text
from warden.web.api import NO_INCIDENT
from warden.web.dashboard.rendering import PageRoute
from warden.web.views.advice import patch_file


def routes(service: Service) -> APIRouter:
    router, fleet = APIRouter(include_in_schema=False, route_class=PageRoute), service.fleet

    def stored(incident_id: str) -> Incident:
        if found := fleet.store.incident(incident_id):
            return found
        raise HTTPException(404, NO_INCIDENT)

    @router.get("/incidents/{incident_id}/fix.patch")
    def download_fix(incident_id: str) -> Response:
        incident = stored(incident_id)
        return _file(incident.diff, patch_file(incident.id), "text/x-diff", "patch")

    @router.get("/incidents/{incident_id}/undo.patch")
    def download_undo(incident_id: str) -> Response:
        incident = stored(incident_id)
        undo = incident.offer.undo if incident.offer else None
        return _file(undo, patch_file(f"{incident.id}-undo"), "text/x-diff", "patch to undo")

    @router.get("/incidents/{incident_id}/receipt.json")
    def download_receipt(incident_id: str) -> Response:
        incident = stored(incident_id)
        text = receipt_text(fleet.ledger, incident.id)
        return _file(text, f"warden-{incident.id}-receipt.json", "application/json", "receipt")

    return router


def _file(text: str | None, name: str, media_type: str, what: str) -> Response:
    if not text:
        raise HTTPException(404, f"This incident has no {what}.")
    return Response(
        text, media_type=media_type, headers={"Content-Disposition": f'attachment; filename="{name}"'}
    )
