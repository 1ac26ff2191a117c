"""The application of `warden relay`, which takes a sender's webhook and publishes it to Pub/Sub.

It stores nothing. If it can't publish, it answers 503 and the sender tries again.
"""

import logging
import socket
import threading

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse

from warden.alerts.reader import MAX_BODY_BYTES, read_delivery
from warden.assembly.auth import RouteAuth
from warden.domain.alerts import Delivery
from warden.domain.errors import BadAlert
from warden.pubsub.protocol import PubSubError, Topic
from warden.web.bodies import read_body
from warden.web.deliveries import ParserPool, accepted, refused
from warden.web.framework import plain_app
from warden.web.limits import Overloaded, RateLimiter
from warden.web.listening import url_of
from warden.web.middleware import AccessMiddleware
from warden.web.stopping import StoppableServer

# A push adds a third for base64, and an envelope. What the relay acknowledges, `serve` must be able to take.
MAX_RELAYED_BYTES = MAX_BODY_BYTES // 4 * 3 - 2**18
_log = logging.getLogger(__name__)


def create_relay(topic: Topic, checks: RouteAuth, requests_per_second: int) -> FastAPI:
    app = plain_app(title="Warden relay", openapi_url=None)
    app.add_middleware(AccessMiddleware, checks)
    limiter, parsers = RateLimiter(requests_per_second), ParserPool()

    def forward(body: bytes) -> Delivery:
        delivery = read_delivery(body)
        if delivery.envelope:  # a push would wrap it a second time, and `serve` unwraps once
            raise BadAlert("the body is a Pub/Sub envelope; send the sender's own body")
        topic.publish(body)
        return delivery

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.post("/alerts", status_code=202)
    async def alerts(request: Request) -> JSONResponse:
        with limiter.admit():
            body = await read_body(request, MAX_RELAYED_BYTES)
            try:
                return accepted(await parsers.run(len(body), lambda: forward(body)))
            except BadAlert as error:
                _log.warning("Refused: %s", error)
                return refused(str(error), 400)
            except PubSubError as error:
                _log.warning("%s", error)
                raise Overloaded("The relay can't publish, and its log says why") from error

    return app


def run(app: FastAPI, listener: socket.socket) -> None:
    _log.info("Listening on %s as a relay", url_of(listener))
    StoppableServer(app, threading.Event()).run([listener])
