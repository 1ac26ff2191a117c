"""What `serve` and `relay` share in taking an alert: the threads that parse it, and the sender's reply."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Literal, TypeVar

from fastapi.responses import JSONResponse
from pydantic import BaseModel

from warden.domain.alerts import Delivery
from warden.web.limits import SMALL_BODY_BYTES

Result = TypeVar("Result")


class Accepted(BaseModel):
    action: Literal["investigate", "resolve", "ignore"]
    alerts: int


class Refused(BaseModel):
    action: Literal["refuse"]
    error: str


def accepted(delivery: Delivery) -> JSONResponse:
    return JSONResponse(Accepted(action=delivery.action, alerts=len(delivery.alerts)).model_dump(), 202)


def refused(cause: str, status: int) -> JSONResponse:
    return JSONResponse(Refused(action="refuse", error=cause).model_dump(), status)


class ParserPool:
    """JSON takes many times its size once it is parsed, so large bodies are read one at a time."""

    def __init__(self) -> None:
        self._small, self._large = ThreadPoolExecutor(16, "intake"), ThreadPoolExecutor(1, "intake-large")

    async def run(self, size: int, work: Callable[[], Result]) -> Result:
        threads = self._small if size <= SMALL_BODY_BYTES else self._large
        return await asyncio.get_running_loop().run_in_executor(threads, work)
