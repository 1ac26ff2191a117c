"""Turns each exception into an HTTP status and a body of one sentence: `{"error": "..."}`.

The middleware and the routes share this, so that every error has the same shape. The text of an unexpected
exception goes only to the log.
"""

import logging
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from cachetools import LRUCache, cached
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from warden.auth.errors import Forbidden, KeysUnavailable, Unauthenticated
from warden.common.text import printable
from warden.domain.errors import BadInput, StorageError
from warden.secrets import SecretError

# Cloud Monitoring, and some programs, send their password only once they are asked for it.
ASK_FOR_PASSWORD = {"WWW-Authenticate": 'Basic realm="Warden"'}
NO_SECRET = "Warden can't read a secret that it needs. Its log says which."
UNEXPECTED = "Warden met a fault that it didn't expect. Its log has the details."
EXPECTED = (
    HTTPException,
    RequestValidationError,
    Unauthenticated,
    Forbidden,
    KeysUnavailable,
    SecretError,
    StorageError,
)
_QUIET_SECONDS = 10
_log = logging.getLogger(__name__)


class Problem(BaseModel):
    error: str


def problem(status: int, sentence: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"error": sentence}, status, headers)


def refusal(error: Exception) -> JSONResponse:
    if isinstance(error, HTTPException):
        return problem(error.status_code, error.detail, error.headers)
    if isinstance(error, RequestValidationError):
        return problem(400, first_mistake(error))
    if isinstance(error, Unauthenticated):
        return problem(401, str(error), ASK_FOR_PASSWORD)
    if isinstance(error, Forbidden):
        return problem(403, str(error))
    if isinstance(error, SecretError):
        return problem(503, NO_SECRET)
    if isinstance(error, KeysUnavailable | StorageError):
        log_outage(str(error))
        return problem(503, str(error))
    return problem(500, UNEXPECTED)


@cached(LRUCache(100), key=lambda cause: (cause, time.monotonic() // _QUIET_SECONDS), lock=threading.Lock())
def log_outage(cause: str) -> None:
    """Logs the cause of a 503, since a sender may not show it. Each is logged once in ten seconds."""
    _log.error("Answered 503: %s", cause)


@contextmanager
def refusing_with(status: int) -> Iterator[None]:
    """Turns a `BadInput` that is raised within it into a reply with this status."""
    try:
        yield
    except BadInput as error:
        raise HTTPException(status, str(error)) from None


def first_mistake(error: RequestValidationError) -> str:
    mistake = error.errors()[0]
    place, *path = mistake["loc"]
    if place == "body" and (not path or mistake["type"] == "json_invalid"):
        return "The body must be a JSON object."
    name = printable(".".join(map(str, path)))[:100]
    if mistake["type"] == "missing":
        return f"`{name}` is required."
    message = mistake["msg"].removeprefix("Value error, ").rstrip(".")
    return f"`{name}` is wrong: {message[:1].lower()}{message[1:]}."
