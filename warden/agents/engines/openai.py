"""The `openai` engine, for any server that speaks the Responses API or Chat Completions.

`openai_responses` and `openai_chat` translate the two formats, and this module chooses between them and maps
errors. Unless the settings name an API, OpenAI's own host gets Responses and any other gets Chat Completions.
If a server refuses that and names the Responses API, the engine switches for that model.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

import openai
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from pydantic import ValidationError

from warden.agents.engines.failures import failed, failure_of_status
from warden.agents.engines.openai_chat import chat_reply, chat_request
from warden.agents.engines.openai_responses import Conversation, ResponseError
from warden.agents.engines.protocol import Endpoint
from warden.agents.engines.retries import RetryingModel, retry_after
from warden.domain.errors import Failure, ModelError

_CODES = {
    "insufficient_quota": Failure.NO_CREDIT,  # a 429, like a rate limit
    "billing_hard_limit_reached": Failure.NO_CREDIT,
    "billing_not_active": Failure.NO_CREDIT,
    "model_not_found": Failure.UNKNOWN_MODEL,
    "unsupported_country_region_territory": Failure.WRONG_LOCATION,
    "content_filter": Failure.SAFETY_STOP,
}
# For a response that failed, which has no HTTP status to go by.
_RESPONSE_CODES = {
    "server_error": Failure.UNAVAILABLE,
    "rate_limit_exceeded": Failure.RATE_LIMITED,
    "invalid_prompt": Failure.SAFETY_STOP,
}
Api = Literal["responses", "chat"]


@dataclass(kw_only=True)
class OpenAIEngine:
    endpoint: Endpoint
    api: Api | None = None  # None leaves it to the server's address, and to what the server says
    reasoning_effort: str | None = None
    name: str = "openai"
    is_metered: bool = True
    _refusing_chat: set[str] = field(default_factory=set)  # the models that asked for the Responses API

    def model_name(self, agent: str) -> str:
        return self.endpoint.models[agent]

    @asynccontextmanager
    async def model(self, agent: str) -> AsyncIterator[BaseLlm]:
        endpoint, name = self.endpoint, self.model_name(agent)
        if not endpoint.url:
            raise ValueError("The endpoint has no URL, so the client would pick an address of its own.")
        key = endpoint.api_key() if endpoint.api_key else None
        async with openai.AsyncOpenAI(
            base_url=endpoint.url, api_key=key or "unsent", max_retries=0, timeout=None
        ) as client:
            ask = partial(self._ask, client, name, key, Conversation())
            yield RetryingModel(
                model=name, engine=self.name, timeout_seconds=endpoint.timeout_seconds, ask=ask
            )

    async def _ask(
        self,
        client: openai.AsyncOpenAI,
        model: str,
        key: str | None,
        conversation: Conversation,
        request: LlmRequest,
    ) -> LlmResponse:
        common = {"model": model, "extra_headers": {} if key else {"Authorization": openai.omit}}
        api = self.api or default_api(client.base_url.host)
        # Only a conversation's start can change API, since the two keep their earlier turns differently.
        is_opening = not any(content.role == "model" for content in request.contents)
        has_switched = conversation.has_begun or (is_opening and model in self._refusing_chat)
        try:
            if api == "chat" and not has_switched:
                try:
                    return await self._chat(client, common, request)
                except openai.APIStatusError as error:
                    if self.api or not is_opening or not _asks_for_responses(error):
                        raise
                    self._refusing_chat.add(model)
            reply = await self._respond(client, common, conversation, request)
        except openai.APIStatusError as error:
            raise self._refusal(error, key) from None
        except openai.APIConnectionError as error:
            cause = f"the connection to {client.base_url.host} failed ({error.__cause__ or error})"
            raise failed(self.name, Failure.UNAVAILABLE, cause, key=key) from None
        except ValidationError:
            raise failed(self.name, Failure.BAD_REPLY, "its answer is not in this API's format") from None
        if isinstance(reply, ResponseError):
            failure = (_CODES | _RESPONSE_CODES).get(str(reply.code), Failure.BAD_REQUEST)
            raise failed(self.name, failure, f"its response failed ({reply.message or reply.code})", key=key)
        return reply

    async def _chat(
        self, client: openai.AsyncOpenAI, common: dict[str, Any], request: LlmRequest
    ) -> LlmResponse:
        body = chat_request(request)
        body[limit_field(client.base_url.host)] = self.endpoint.max_output_tokens
        if self.reasoning_effort:
            body["reasoning_effort"] = self.reasoning_effort
        answer = await client.chat.completions.with_raw_response.create(**common, **body)
        return chat_reply(answer.http_response.content)

    async def _respond(
        self,
        client: openai.AsyncOpenAI,
        common: dict[str, Any],
        conversation: Conversation,
        request: LlmRequest,
    ) -> LlmResponse | ResponseError:
        body = conversation.request(request)
        body["max_output_tokens"] = self.endpoint.max_output_tokens
        if self.reasoning_effort:
            # OpenAI sends its reasoning unasked. Other servers may not, and a model with none may refuse.
            body |= {
                "reasoning": {"effort": self.reasoning_effort},
                "include": ["reasoning.encrypted_content"],
            }
        answer = await client.responses.with_raw_response.create(**common, **body)
        return conversation.reply(answer.http_response.content)

    def _refusal(self, error: openai.APIStatusError, key: str | None) -> ModelError:
        named = _CODES.get(str(error.code)) or _CODES.get(str(error.type))
        said = error.body.get("message") if isinstance(error.body, dict) else error.body
        cause = f"it answered {error.status_code} ({said or error.body or 'no reason given'})"
        failure = named or failure_of_status(error.status_code)
        return failed(self.name, failure, cause, key=key, retry_after=retry_after(error.response.headers))


def default_api(host: str) -> Api:
    """OpenAI's newer models take tools only through the Responses API. Most other servers lack it."""
    return "responses" if host.endswith(".openai.com") else "chat"


def _asks_for_responses(error: openai.APIStatusError) -> bool:
    """A gateway passes on OpenAI's refusal, which names the path to use."""
    return error.status_code in (400, 404) and "v1/responses" in str(error.body)


def limit_field(host: str) -> str:
    """The field for the limit on output tokens.

    OpenAI's reasoning models refuse `max_tokens`, and some other servers ignore `max_completion_tokens`.
    """
    return "max_completion_tokens" if host.endswith((".openai.com", ".azure.com")) else "max_tokens"
