"""The routes for signing in and out. Signing in trades a person's token for a session cookie.

The middleware has already refused forms that other sites posted.
"""

import asyncio
import re
from urllib.parse import parse_qsl

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from warden.domain.errors import StorageError
from warden.secrets import SecretError
from warden.web.authentication import read_small_body
from warden.web.dashboard.rendering import templates
from warden.web.refusals import problem
from warden.web.sessions import Sessions

# A browser reads a backslash as a slash, and drops tabs and line ends, so any could make a path into //host.
_OWN_PATH = re.compile(r"/(?!/)[!-\[\]-~]{0,4000}")
_HALF_SIGNED_OUT = (
    "This browser is signed out, but your other sessions go on, since the store or a secret can't be read. "
    "Sign in and out again later, or change your token."
)


def routes(sessions: Sessions | None) -> APIRouter:
    """There are no sessions where nobody has a token."""
    router = APIRouter(include_in_schema=False)

    @router.get("/login")
    def form(next: str = "/") -> Response:
        if sessions is None:
            return RedirectResponse(_safe_redirect(next), 303)
        return HTMLResponse(_page(_safe_redirect(next), is_refused=False))

    @router.post("/login")
    async def sign_in(request: Request) -> Response:
        fields = dict(parse_qsl((await read_small_body(request)).decode(errors="replace")))
        token, destination = fields.get("token", "").strip(), _safe_redirect(fields.get("next", "/"))
        onward = RedirectResponse(destination, 303)
        if sessions is None or await asyncio.to_thread(sessions.begin, token, request, onward):
            return onward
        return HTMLResponse(_page(destination, is_refused=True), 401, {"WWW-Authenticate": "Bearer"})

    @router.post("/logout")
    def sign_out(request: Request) -> Response:
        response: Response = RedirectResponse("/login", 303)
        if sessions:
            try:
                sessions.end(request)
            except (StorageError, SecretError):
                response = problem(503, _HALF_SIGNED_OUT)
            sessions.delete_cookie(request, response)
        return response

    return router


def _page(destination: str, *, is_refused: bool) -> str:
    return templates().get_template("login.html").render(next=destination, is_refused=is_refused)


def _safe_redirect(destination: str) -> str:
    return destination if _OWN_PATH.fullmatch(destination) else "/"
