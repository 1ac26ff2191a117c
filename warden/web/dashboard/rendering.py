"""Renders templates, and shows a page's errors as pages instead of as JSON.

An error page keeps the usual header, because that holds the kill switch.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine
from functools import cache, partial
from http import HTTPStatus
from typing import Any
from urllib.parse import urlencode

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from fastapi.routing import APIRoute
from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from warden.domain.errors import StorageError
from warden.secrets import SecretError
from warden.web.dashboard import wording
from warden.web.refusals import NO_SECRET, UNEXPECTED, first_mistake, log_outage
from warden.web.views.status import status

_logger = logging.getLogger(__name__)


@cache
def templates() -> Environment:
    made = Environment(
        loader=PackageLoader("warden.web"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    made.filters.update(wording.FILTERS)
    made.globals.update(wording.TABLES)
    return made


def render(request: Request, name: str, code: int = 200, /, **models: object) -> Response:
    template = templates().get_template(f"{name}.html")
    text = template.render(
        person=request.state.person, query=request.query_params, here=partial(_here, request), **models
    )
    return HTMLResponse(text, code)


def _here(request: Request, **changes: object) -> str:
    """This page's query with some values changed. None removes one."""
    query = {**request.query_params, **changes}
    return "?" + urlencode({name: value for name, value in query.items() if value})


async def _error_page(request: Request, code: int, message: str) -> Response:
    """It has the header of any other page, unless the store that the header is read from is what failed."""
    try:
        current = await asyncio.to_thread(status, request.app.state.service)
    except (StorageError, SecretError):
        current = None
    heading = HTTPStatus(code).phrase
    return render(
        request, "error", code, status=current, heading=heading, message=message, may_pass=code >= 500
    )


class PageRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        return partial(_answer, super().get_route_handler())


async def _answer(handler: Callable[[Request], Awaitable[Response]], request: Request) -> Response:
    try:
        return await handler(request)
    except HTTPException as error:
        return await _error_page(request, error.status_code, error.detail)
    except RequestValidationError as error:
        return await _error_page(request, 400, f"{first_mistake(error)} Correct it in the address.")
    except StorageError as error:
        log_outage(str(error))
        return await _error_page(request, 503, str(error))
    except SecretError:
        return await _error_page(request, 503, NO_SECRET)
    except Exception:  # even then, the person must get a page with the kill switch
        _logger.exception("The page %s failed", request.url.path)
        return await _error_page(request, 500, UNEXPECTED)


def with_missing_page(otherwise: ASGIApp) -> ASGIApp:
    """For a path that has no route: a browser gets a page."""

    async def missing(scope: Scope, receive: Receive, send: Send) -> None:
        request, answer = Request(scope), otherwise
        if "text/html" in request.headers.get("accept", "") and hasattr(request.state, "person"):
            answer = await _error_page(request, 404, "There is no page at this address.")
        await answer(scope, receive, send)

    return missing
