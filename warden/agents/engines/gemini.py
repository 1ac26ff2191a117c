"""The `gemini` engine, on Vertex AI or with an API key.

ADK already speaks Gemini's format. This adds a client for each run, Warden's own deadline and retries in
place of the client's, and the mapping of Google's errors to a `Failure`.
"""

import json
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from google import genai
from google.adk.models.base_llm import BaseLlm
from google.adk.models.google_llm import Gemini
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.auth.exceptions import GoogleAuthError, TransportError
from google.genai import errors, types

from warden.agents.engines.failures import failed, failure_of_status
from warden.agents.engines.protocol import Endpoint
from warden.agents.engines.retries import RetryingModel, retry_after
from warden.domain.errors import Failure, ModelError

DEFAULT_MODEL = "gemini-3.8-flash"
# A plain rate limit also says "check your plan and billing", so only these mean that waiting won't help.
_NO_CREDIT = re.compile(r"PerDay|credits are depleted|spend(ing)? cap|BILLING_DISABLED")


@dataclass(kw_only=True)
class GeminiEngine:
    endpoint: Endpoint
    project: str | None = None  # on Vertex, with the machine's own credentials
    location: str = "global"
    name: str = "gemini"
    is_metered: bool = True

    def model_name(self, agent: str) -> str:
        return self.endpoint.models[agent]

    @asynccontextmanager
    async def model(self, agent: str) -> AsyncIterator[BaseLlm]:
        endpoint, name = self.endpoint, self.model_name(agent)
        key = endpoint.api_key() if endpoint.api_key else None
        identity: dict[str, Any] = {"vertexai": False, "api_key": key}
        if self.project:
            identity = {"vertexai": True, "project": self.project, "location": self.location}
        options = types.HttpOptions(base_url=endpoint.url, retry_options=types.HttpRetryOptions(attempts=1))
        client = genai.Client(http_options=options, **identity)
        try:
            ask = partial(self._ask, Gemini(model=name, client=client), key)
            yield RetryingModel(
                model=name, engine=self.name, timeout_seconds=endpoint.timeout_seconds, ask=ask
            )
        finally:
            await client.aio.aclose()
            client.close()

    async def _ask(self, model: Gemini, key: str | None, request: LlmRequest) -> LlmResponse:
        request.config.max_output_tokens = self.endpoint.max_output_tokens
        try:
            (reply,) = [each async for each in model.generate_content_async(request)]
        except errors.APIError as error:
            raise self._refusal(error, key) from None
        except Exception as error:  # noqa: BLE001 - it uses whichever HTTP library is installed, unwrapped
            raise failed(self.name, _failure_of(error), f"{type(error).__name__} {error}", key=key) from None
        return reply

    def _refusal(self, error: errors.APIError, key: str | None) -> ModelError:
        details, failure = json.dumps(error.details, default=str), failure_of_status(error.code)
        if error.code < 500 and _NO_CREDIT.search(details):
            failure = Failure.NO_CREDIT
        elif "API_KEY_INVALID" in details:  # which comes as a 400
            failure = Failure.BAD_CREDENTIAL
        elif "location is not supported" in details or (error.code == 404 and self.project):
            failure = Failure.WRONG_LOCATION
        delay = re.search(r'"retryDelay": "(\d+(\.\d+)?)s"', details)
        wait = float(delay[1]) if delay else retry_after(getattr(error.response, "headers", {}))
        place = f" in {self.location}" if self.project else ""
        cause = f"it answered {error.code} {error.status or ''}{place} ({error.message or 'no reason given'})"
        return failed(self.name, failure, cause, key=key, retry_after=wait)


def _failure_of(error: Exception) -> Failure:
    if isinstance(error, GoogleAuthError):
        return Failure.UNAVAILABLE if isinstance(error, TransportError) else Failure.BAD_CREDENTIAL
    is_unreadable = isinstance(error, ValueError | TypeError | AttributeError | LookupError)
    return Failure.BAD_REPLY if is_unreadable else Failure.UNAVAILABLE
