"""The one deadline and the one retry policy for model calls. The vendors' clients have theirs turned off.

`RetryingModel` wraps an engine's single attempt. It covers only short trouble, within one step. A longer
outage fails the step, which goes to the fallback engine or is retried by the reconciler.
"""

import asyncio
from asyncio import sleep
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping

from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from tenacity import (
    AsyncRetrying,
    RetryCallState,
    retry_if_exception,
    stop_after_attempt,
    wait_exponential_jitter,
)

from warden.agents.engines.failures import failed
from warden.common.retry_after import seconds_asked
from warden.domain.errors import Failure, ModelUnavailable

ATTEMPTS = 3
LONGEST_WAIT_SECONDS = 60
_BACKOFF = wait_exponential_jitter(initial=0.5, jitter=0.5)


class RetryingModel(BaseLlm):
    engine: str
    timeout_seconds: float
    ask: Callable[[LlmRequest], Awaitable[LlmResponse]]  # one attempt

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        retrying = AsyncRetrying(
            retry=retry_if_exception(_may_pass_soon),
            wait=_wait,
            stop=stop_after_attempt(ATTEMPTS),
            sleep=sleep,
            reraise=True,
        )
        yield await retrying(self._attempt, llm_request)

    async def _attempt(self, request: LlmRequest) -> LlmResponse:
        try:
            # For the whole reply: a client's own timeout starts again with each byte.
            async with asyncio.timeout(self.timeout_seconds):
                return await self.ask(request)
        except TimeoutError:
            cause = f"it didn't answer within `model_timeout_seconds` ({self.timeout_seconds:g})"
            raise failed(self.engine, Failure.TIMEOUT, cause) from None


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a server asks for. OpenAI and Azure may give them as milliseconds."""
    milliseconds = headers.get("retry-after-ms", "")
    return float(milliseconds) / 1000 if milliseconds.isdecimal() else seconds_asked(headers)


def _may_pass_soon(error: BaseException) -> bool:
    # A call that timed out may still be running, and be billed.
    if not isinstance(error, ModelUnavailable) or error.failure is Failure.TIMEOUT:
        return False
    return (error.retry_after or 0) <= LONGEST_WAIT_SECONDS


def _wait(state: RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    asked = error.retry_after if isinstance(error, ModelUnavailable) else None
    return max(asked or 0, _BACKOFF(state))
