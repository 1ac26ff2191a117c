"""The routes through which Google's services set Warden to work.

Cloud Run gives no CPU between requests, so there each piece of work must run inside one. Cloud Scheduler
calls /sweep, and Pub/Sub pushes each message of the work topic to /pubsub/work.
"""

import asyncio

from fastapi import APIRouter, HTTPException, Request
from pydantic import BaseModel

from warden.alerts import pubsub
from warden.alerts.documents import read_document
from warden.assembly.service import Service
from warden.domain.errors import BadAlert, WardenError
from warden.incidents.dispatchers.topic import TopicDispatcher
from warden.oversight.sweep import Swept
from warden.web.bodies import TooLarge, read_body
from warden.web.description import ANY_BODY

_MOST_BYTES = 64 * 1024
# Pub/Sub waits 600 s at most. Past this the work goes on under its lease, and the message comes again.
_WORK_SECONDS = 540.0


class Worked(BaseModel):
    action: str


def routes(service: Service) -> APIRouter:
    router = APIRouter()

    @router.post("/sweep")
    def sweep() -> Swept:
        """For Cloud Scheduler, or any other timer."""
        return service.sweep.run()

    @router.post("/pubsub/work", openapi_extra=ANY_BODY)
    async def push_work(request: Request) -> Worked:
        """The work topic's push. Any status but 200 makes Pub/Sub send the message again."""
        if not isinstance(dispatcher := service.dispatcher, TopicDispatcher):
            raise HTTPException(404, "This Warden has no work topic. Set `pubsub.work_topic`.")
        data = await _message(request)
        try:
            action = await asyncio.wait_for(asyncio.wrap_future(dispatcher.take(data)), _WORK_SECONDS)
        except TimeoutError:
            raise HTTPException(503, "The work is still going on.") from None
        except WardenError as error:
            raise HTTPException(503, str(error)) from None
        return Worked(action=action)

    return router


async def _message(request: Request) -> bytes:
    """A subscription may push its messages with or without their envelope."""
    try:
        document = read_document(body := await read_body(request, _MOST_BYTES))
        return pubsub.unwrap(document) if isinstance(document, dict) and pubsub.recognises(document) else body
    except (BadAlert, TooLarge):
        return b""
