"""The routes that take alerts: a sender's webhook, and a push from Pub/Sub.

An alert is stored before the sender is answered, and investigated only afterwards. So an acknowledged alert
is never lost, and a slow investigation never makes a sender time out.
"""

from fastapi import APIRouter, Request
from fastapi.responses import JSONResponse

from warden.alerts.reader import MAX_BODY_BYTES, Refusal
from warden.assembly.service import Service
from warden.web.bodies import TooLarge, read_body
from warden.web.deliveries import Accepted, ParserPool, Refused, accepted, refused
from warden.web.description import ANY_BODY
from warden.web.limits import RateLimiter


def routes(service: Service) -> APIRouter:
    router, intake, parsers = APIRouter(), service.intake, ParserPool()
    webhooks, pushes = (RateLimiter(service.settings.intake.requests_per_second) for _ in range(2))

    async def receive(request: Request, message_id: str | None, if_refused: int | None) -> JSONResponse:
        try:
            body = await read_body(request, MAX_BODY_BYTES)
            return accepted(await parsers.run(len(body), lambda: intake.accept(body, message_id)))
        except TooLarge as error:
            cause = error.detail
            await parsers.run(0, lambda: intake.refuse(cause, None, message_id))
            return refused(cause, if_refused or 413)
        except Refusal as error:
            return refused(str(error), if_refused or 400)

    @router.post("/alerts", status_code=202, response_model=Accepted, openapi_extra=ANY_BODY)
    async def post_alerts(request: Request) -> JSONResponse:
        """Any sender's webhook, or plain text."""
        with webhooks.admit():
            return await receive(request, None, if_refused=None)

    @router.post(
        "/pubsub/push",
        status_code=202,
        response_model=Accepted,
        responses={200: {"model": Refused}},
        openapi_extra=ANY_BODY,
    )
    async def push_alerts(request: Request) -> JSONResponse:
        """Pub/Sub resends whatever isn't acknowledged, so a malformed message is recorded and gets 200."""
        with pushes.admit():
            message_id = request.headers.get("x-goog-pubsub-message-id") or None
            return await receive(request, message_id, if_refused=200)

    return router
