"""The route for a forge's webhook, which tells Warden sooner that a pull request has changed.

Nothing in the event is believed. It only wakes the incidents that it concerns, which then ask the forge. So a
lost or repeated event changes nothing but the delay.
"""

import asyncio
from contextlib import suppress

from fastapi import APIRouter, HTTPException, Request
from pydantic import BaseModel

from warden.assembly.service import Service
from warden.domain.pull_requests import PullRequest
from warden.forge.webhooks import MAX_BODY_BYTES, EventTarget, is_signed, target_of
from warden.incidents.pull_requests.polling import note_event
from warden.secrets import SecretError
from warden.store.marks import wake
from warden.web.bodies import read_body
from warden.web.description import ANY_BODY
from warden.web.refusals import refusing_with


class Woken(BaseModel):
    woken: int  # incidents


def routes(service: Service) -> APIRouter:
    router, fleet = APIRouter(), service.fleet

    def wake_concerned(estates: set[str], event: EventTarget) -> int:
        woken = 0
        for incident in fleet.store.open_incidents():
            pull_request = incident.followed
            if incident.estate in estates and pull_request and _is_about(event, pull_request):
                note_event(fleet.store, pull_request)
                wake(fleet.store, incident.id, fleet.clock())
                service.dispatcher.incident_is_due(incident.estate, incident.id)
                woken += 1
        return woken

    def signers(request: Request, body: bytes) -> set[str]:
        names = set()
        for estate in fleet.estates.values():
            # One estate's unreadable secret, which is logged, must not shut out the others.
            with suppress(SecretError):
                if estate.webhook_secret and is_signed(body, request.headers, estate.webhook_secret()):
                    names.add(estate.name)
        return names

    @router.post("/forge/webhook", status_code=202, openapi_extra=ANY_BODY)
    async def post_forge_event(request: Request) -> Woken:
        """GitHub's or Gitea's pull request, push and status events, signed with `forge.webhook_secret`."""
        body = await read_body(request, MAX_BODY_BYTES)
        estates = await asyncio.to_thread(signers, request, body)
        if not estates:
            raise HTTPException(401, "The signature doesn't match any `forge.webhook_secret`.")
        with refusing_with(400):
            event = target_of(body)
        return Woken(woken=await asyncio.to_thread(wake_concerned, estates, event) if event else 0)

    return router


def _is_about(event: EventTarget, pull: PullRequest) -> bool:
    return pull.branch == event.branch or (event.commit is not None and pull.head == event.commit)
