"""Finds out which person sent a request to the dashboard or the API, and whether they may write.

The middleware calls this. A person proves who they are with a token, with the signed header of Google's
Identity-Aware Proxy (IAP), or with a session cookie, and these are tried in that order.
"""

from urllib.parse import quote, urlencode

from fastapi import HTTPException, Request

from warden.assembly.auth import PeopleCheck
from warden.auth import iap
from warden.auth.errors import Forbidden
from warden.auth.people import Person
from warden.auth.tokens import token_in
from warden.web.bodies import TooLarge, read_body
from warden.web.refusals import ASK_FOR_PASSWORD
from warden.web.sessions import Sessions

MAX_ACTION_BYTES = 16 * 1024
_FOR_PROGRAMS = ("/api/", "/metrics", "/openapi.json")


def needs_no_login(path: str) -> bool:
    return path in ("/login", "/logout") or path.startswith("/static/")


def identify(request: Request, check: PeopleCheck, sessions: Sessions | None) -> Person:
    """The person behind a request. It blocks while it reads a secret, the store or Google's keys."""
    headers, token_login = request.headers, check.token_login
    # Behind IAP the header may hold the token that was meant for IAP, so a wrong one isn't refused.
    if token_login and (person := token_login.of_token(token_in(headers.get("authorization", "")))):
        return person
    if check.iap and iap.HEADER in headers:
        return check.iap.verify(headers[iap.HEADER])
    if sessions is None:
        raise _unauthenticated(
            request, "Come through Identity-Aware Proxy: this request has no signed identity."
        )
    if person := sessions.person(request):
        return person
    if _is_for_a_page(request):
        query = request.scope["query_string"].decode("latin-1")
        here = quote(request.scope["path"])
        if query:
            here += f"?{query}"
        raise HTTPException(303, "Sign in first.", {"Location": f"/login?{urlencode({'next': here})}"})
    raise _unauthenticated(request, "Sign in, or send your token as a bearer token or as the password.")


async def read_action(request: Request, person: Person) -> bytes:
    """The body of a write, if an operator sent it as JSON.

    Every write passes here, so a route that is added later is closed to viewers too.
    """
    if person.role != "operator":
        raise Forbidden(f"Only an operator may do this, and {person.name} is a viewer.")
    # No form can send JSON, and another site's script can't without a preflight, which is refused.
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        raise HTTPException(415, "Send a JSON object, with `Content-Type: application/json`.")
    return await read_small_body(request)


async def read_small_body(request: Request) -> bytes:
    try:
        return await read_body(request, MAX_ACTION_BYTES)
    except TooLarge:
        raise HTTPException(413, f"The body is larger than {MAX_ACTION_BYTES // 1024} KiB.") from None


def _is_for_a_page(request: Request) -> bool:
    """Whether a browser is opening a page, and so should be sent to the login form. A script gets 401."""
    return (
        request.method in ("GET", "HEAD")
        and not request.scope["path"].startswith(_FOR_PROGRAMS)
        and "text/html" in request.headers.get("accept", "")
        and request.headers.get("sec-fetch-mode", "navigate") == "navigate"
    )


def _unauthenticated(request: Request, message: str) -> HTTPException:
    # Asked for a password, a browser would cover the page with a dialog, from which there is no signing out.
    is_browser = request.headers.get("user-agent", "").startswith("Mozilla/")
    return HTTPException(401, message, {"WWW-Authenticate": "Bearer"} if is_browser else ASK_FOR_PASSWORD)
