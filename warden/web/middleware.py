"""Authenticates every request before any route sees it, and adds security headers to every reply.

Routes come in three families, each with its own kind of credential: "alerts" for senders, "google" for
Pub/Sub and Cloud Scheduler, and "operator" for people. A path that isn't listed below needs a person, so a
new route is protected by default. A family with no credential in the settings is served only on loopback.
"""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Literal, get_args

from fastapi import HTTPException, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from warden.alerts.reader import MAX_BODY_BYTES
from warden.assembly.auth import RouteAuth
from warden.auth.errors import Unauthenticated
from warden.auth.people import Person, local_user
from warden.auth.senders import SenderCheck
from warden.settings.auth import Family
from warden.web.authentication import identify, needs_no_login, read_action
from warden.web.bodies import read_body
from warden.web.limits import BodyBudget
from warden.web.refusals import EXPECTED, refusal
from warden.web.sessions import Sessions
from warden.web.sites import Site, refuse_another_host
from warden.web.wrong_tokens import WrongTokenLog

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
        self, app: ASGIApp, checks: RouteAuth, site: Site | None = None, sessions: Sessions | None = None
    ) -> None:
        self._app, self._checks, self._site = app, checks, site or Site(None)
        self._sessions, self._wrong_tokens = sessions, WrongTokenLog()
        # Two budgets, so that anonymous callers can't crowd out authenticated ones.
        self._authenticated, self._anonymous = BodyBudget(), BodyBudget()
        # A check may wait for a secret, the store or Google's keys, which must hold up no other family.
        self._threads = {each: ThreadPoolExecutor(4, f"auth-{each}") for each in get_args(Family)}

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
        budget = (
            self._anonymous if family == "anyone" or needs_no_login(scope["path"]) else self._authenticated
        )
        with budget.metering(receive if body is None else _replaying(body)) as metered:
            await self._app(scope, metered, send_with_headers)

    async def _admit(self, family: Family, request: Request) -> bytes | None:
        """Raises unless the request may go on. Returns its body if that had to be read to decide."""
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
        if check:
            person = await run(threads, identify, request, check, self._sessions)
        else:
            person = Person(local_user(), "operator")
        request.state.person = person
        return await read_action(request, person) if _is_write(request) else None

    async def _admit_sender(self, check: SenderCheck, request: Request) -> bytes | None:
        run, threads = asyncio.get_running_loop().run_in_executor, self._threads["alerts"]
        in_url = request.query_params.get("token", "") if request.scope["query_string"] else ""
        has_token = partial(check.has_token, request.headers, in_url)
        # A cached token is compared right here, since handing over to a thread costs more than the check.
        is_cached = check.token is not None and check.token.read.is_fresh
        if has_token() if is_cached else await run(threads, has_token):
            return None
        if check.claims_signature(request.headers):
            with self._anonymous.metering(request.receive) as metered:
                body = await read_body(Request(request.scope, metered), MAX_BODY_BYTES)
                if await run(threads, check.is_signed, request.headers, body):
                    return body
        raise Unauthenticated("Send the sender's token, or sign the body with the sender's secret.")


def _is_write(request: Request) -> bool:
    return request.method not in ("GET", "HEAD")


def _replaying(body: bytes) -> Receive:
    """Lets the route read a body that the middleware has already taken from the connection."""
    messages: list[Message] = [{"type": "http.request", "body": body}]

    async def receive() -> Message:
        return messages.pop() if messages else {"type": "http.disconnect"}

    return receive
