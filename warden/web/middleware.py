"""Every request passes here before any route. A path that isn't named below is the operator's."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Literal, get_args

from fastapi import HTTPException, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from warden.alerts.reader import MAX_BODY_BYTES
from warden.assembly.auth import Checks
from warden.auth.errors import Unauthenticated
from warden.auth.people import Person, local_user
from warden.auth.senders import SenderCheck
from warden.settings.auth import Family
from warden.web.authentication import identify, needs_no_login, read_action
from warden.web.bodies import read_body
from warden.web.limits import Room
from warden.web.refusals import EXPECTED, refusal
from warden.web.sessions import Sessions
from warden.web.sites import Site, refuse_another_host
from warden.web.wrong_tokens import WrongTokens

_FAMILIES: dict[str, Family | Literal["anyone"]] = {
    "/health": "anyone",
    "/forge/webhook": "anyone",  # the route checks each estate's own signature, and takes nothing without
    "/alerts": "alerts",
    "/pubsub/push": "google",
    "/pubsub/work": "google",
    "/sweep": "google",
}
_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        b"img-src 'self' data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),  # with no-referrer, the Origin of our own forms would be null
    (b"cache-control", b"no-store"),
]


def family_of(method: str, path: str) -> Family | Literal["anyone"]:
    is_page = (method, path) == ("GET", "/alerts")  # senders only post there
    return "operator" if is_page else _FAMILIES.get(path, "operator")


class AccessMiddleware:
    def __init__(
        self, app: ASGIApp, checks: Checks, site: Site | None = None, sessions: Sessions | None = None
    ) -> None:
        self._app, self._checks, self._site = app, checks, site or Site(None)
        self._sessions, self._wrong_tokens = sessions, WrongTokens()
        # Apart, so that callers who have proved nothing yet can't crowd out those who have.
        self._known, self._strangers = Room(), Room()
        # A check may wait for a secret, the store or Google's keys, which must hold up no other family.
        self._threads = {each: ThreadPoolExecutor(4, f"door-{each}") for each in get_args(Family)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        if scope["type"] != "http":
            await send({"type": "websocket.close"})
            return
        family, request = family_of(scope["method"], scope["path"]), Request(scope, receive)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *_HEADERS]
                if message["status"] == 401 and family != "anyone":
                    self._wrong_tokens.note(family, request)
            await send(message)

        try:
            body = None if family == "anyone" else await self._admit(family, request)
        except EXPECTED as error:
            await refusal(error)(scope, receive, send_with_headers)
            return
        room = self._strangers if family == "anyone" or needs_no_login(scope["path"]) else self._known
        with room.metering(receive if body is None else _replaying(body)) as metered:
            await self._app(scope, metered, send_with_headers)

    async def _admit(self, family: Family, request: Request) -> bytes | None:
        """Returns the body, if it had to be read."""
        checks, authorization = self._checks, request.headers.get("authorization", "")
        run, threads = asyncio.get_running_loop().run_in_executor, self._threads[family]
        if family in checks.closed:
            raise HTTPException(403, "This route is closed by `auth.closed`.")
        if family == "operator":
            return await self._admit_person(request)
        if family == "alerts" and checks.alerts:
            return await self._admit_sender(checks.alerts, request)
        if family == "google" and checks.google:
            await run(threads, checks.google.verify, authorization)
        else:
            refuse_another_host(request.headers)
            if _is_write(request) and "origin" in request.headers:
                raise HTTPException(403, "This route takes nothing from a web page.")
        return None

    async def _admit_person(self, request: Request) -> bytes | None:
        run, threads = asyncio.get_running_loop().run_in_executor, self._threads["operator"]
        if (check := self._checks.operator) is None:
            refuse_another_host(request.headers)
        if _is_write(request):
            self._site.refuse_another_page(request.headers)
        if needs_no_login(request.scope["path"]):
            return None
        request.state.person = person = (
            await run(threads, identify, request, check, self._sessions)
            if check
            else Person(local_user(), "operator")
        )
        return await read_action(request, person) if _is_write(request) else None

    async def _admit_sender(self, check: SenderCheck, request: Request) -> bytes | None:
        run, threads = asyncio.get_running_loop().run_in_executor, self._threads["alerts"]
        in_url = request.query_params.get("token", "") if request.scope["query_string"] else ""
        has_token = partial(check.has_token, request.headers, in_url)
        # In a storm, the trip to a thread costs more than the check.
        is_at_hand = check.token is not None and check.token.read.is_fresh
        if has_token() if is_at_hand else await run(threads, has_token):
            return None
        if check.claims_signature(request.headers):
            with self._strangers.metering(request.receive) as metered:
                body = await read_body(Request(request.scope, metered), MAX_BODY_BYTES)
                if await run(threads, check.is_signed, request.headers, body):
                    return body
        raise Unauthenticated("Send the sender's token, or sign the body with the sender's secret.")


def _is_write(request: Request) -> bool:
    return request.method not in ("GET", "HEAD")


def _replaying(body: bytes) -> Receive:
    messages: list[Message] = [{"type": "http.request", "body": body}]

    async def receive() -> Message:
        return messages.pop() if messages else {"type": "http.disconnect"}

    return receive
