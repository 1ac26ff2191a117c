"""FastAPI as both `serve` and `relay` need it."""

from typing import Any

from fastapi import FastAPI, Request, Response

from warden.web.refusals import EXPECTED, refusal


def plain_app(**options: Any) -> FastAPI:
    """An application with Warden's error replies, and without FastAPI's telemetry and docs pages.

    FastAPI's spans would record each URL, which may hold a sender's token. Its docs pages load remote
    scripts.
    """
    return FastAPI(
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        # Any other exception is raised again after its reply, and so is logged.
        exception_handlers=dict.fromkeys((*EXPECTED, Exception), _refuse),
        **options,
    )


async def _refuse(request: Request, error: Exception) -> Response:
    return refusal(error)
