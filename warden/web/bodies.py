"""Reads a request's body with a limit on its size and on the time that it may take to arrive."""

import asyncio

from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect

_BODY_SECONDS = 30


class TooLarge(HTTPException):
    def __init__(self, limit: int) -> None:
        super().__init__(413, f"the body is larger than {limit / 2**20:g} MiB; send less at a time")


async def read_body(request: Request, limit: int) -> bytes:
    """Raises TooLarge: before reading where the length is declared, and otherwise just past the limit."""
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and float(declared) > limit:
        raise TooLarge(limit)
    body = bytearray()
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > limit:
                    raise TooLarge(limit)
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, f"The body didn't arrive within {_BODY_SECONDS} s.") from None
    return bytes(body)
