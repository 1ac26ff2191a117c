"""Translates between ADK's requests and OpenAI's Responses API.

Nothing is stored with the vendor. So each request carries the whole conversation, and with it the encrypted
reasoning that came with each earlier reply, which ADK has no place for.
"""

from collections.abc import Iterator
from typing import Any

from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai import types
from pydantic import BaseModel

from warden.agents.engines.openai_chat import function_call
from warden.agents.engines.prompts import compact, declarations

_CUT_SHORT = {
    "max_output_tokens": types.FinishReason.MAX_TOKENS,
    "content_filter": types.FinishReason.SAFETY,
}


class _Content(BaseModel):
    type: str
    text: str | None = None
    refusal: str | None = None


class _Item(BaseModel):
    """A message, a call or some reasoning."""

    type: str
    id: str | None = None
    content: list[_Content] | None = None
    phase: str | None = None
    call_id: str | None = None
    name: str | None = None
    arguments: str | None = None
    summary: list[dict[str, Any]] = []
    encrypted_content: str | None = None

    @property
    def text(self) -> str:
        return "".join(each.text or "" for each in self.content or [])


class _Details(BaseModel):
    cached_tokens: int | None = None
    reasoning_tokens: int | None = None


class _Usage(BaseModel):
    input_tokens: int | None = None
    output_tokens: int | None = None  # with the reasoning
    total_tokens: int | None = None
    input_tokens_details: _Details | None = None
    output_tokens_details: _Details | None = None


class _Incomplete(BaseModel):
    reason: str | None = None


class ResponseError(BaseModel):
    code: str | None = None
    message: str | None = None


class _Response(BaseModel):
    output: list[_Item]
    status: str | None = None
    incomplete_details: _Incomplete | None = None
    error: ResponseError | None = None
    usage: _Usage | None = None


class Conversation:
    """Keeps the server's replies during one run of one agent, to send them back with each request."""

    def __init__(self) -> None:
        self._replies: list[list[_Item]] = []

    @property
    def has_begun(self) -> bool:
        return bool(self._replies)

    def request(self, request: LlmRequest) -> dict[str, Any]:
        # Left to its default, this API would make every optional argument a required one.
        tools = [
            {
                "type": "function",
                "name": each.name,
                "description": each.description,
                "parameters": each.parameters_json_schema,
                "strict": False,
            }
            for each in declarations(request)
        ]
        instructions = request.config.system_instruction
        return {
            "instructions": instructions,
            "input": list(self._input(request)),
            "tools": tools,
            "store": False,
        }

    def _input(self, request: LlmRequest) -> Iterator[dict[str, Any]]:
        replies = iter(self._replies)
        unanswered: list[str | None] = []
        for content in request.contents:
            if content.role == "model":
                reply = next(replies)
                unanswered = [item.call_id for item in reply if item.type == "function_call"]
                yield from _sent_back(reply)
                continue
            for part in content.parts or []:
                if result := part.function_response:  # results follow their calls in order
                    output = compact(result.response)
                    yield {"type": "function_call_output", "call_id": unanswered.pop(0), "output": output}
                elif part.text:
                    yield {"role": "user", "content": part.text}

    def reply(self, body: bytes) -> LlmResponse | ResponseError:
        """Raises ValidationError if it is no response. One that failed still comes with the status 200."""
        response = _Response.model_validate_json(body)
        if response.error:
            return response.error
        self._replies.append(response.output)
        messages = [item for item in response.output if item.type == "message"]
        calls = [
            function_call(item.name, item.arguments) if item.call_id else None
            for item in response.output
            if item.type == "function_call"
        ]
        ending, reason = types.FinishReason.STOP, None
        if any(each.type == "refusal" for message in messages for each in message.content or []):
            ending, reason = types.FinishReason.SAFETY, "a refusal"
        elif response.status not in (None, "completed"):
            reason = (response.incomplete_details or _Incomplete()).reason or response.status
            ending = _CUT_SHORT.get(str(reason), types.FinishReason.OTHER)
        elif None in calls:
            ending, reason = types.FinishReason.MALFORMED_FUNCTION_CALL, "a call that isn't a JSON object"
        parts = [types.Part(text=message.text) for message in messages if message.text]
        return LlmResponse(
            content=types.Content(role="model", parts=[*parts, *filter(None, calls)]),
            finish_reason=ending,
            error_message=reason,
            usage_metadata=_usage(response.usage) if response.usage else None,
        )


def _sent_back(reply: list[_Item]) -> Iterator[dict[str, Any]]:
    """An earlier reply, as input for the next request.

    The server pairs each reasoning item with the item after it by their ids, and refuses half of a pair. So
    ids are sent only if all the reasoning can be sent too.
    """
    reasoning = [item for item in reply if item.type == "reasoning"]
    is_paired = bool(reasoning) and all(item.encrypted_content for item in reasoning)
    for item in reply:
        named = {"id": item.id} if is_paired and item.id else {}
        if item.type == "reasoning" and is_paired:
            yield item.model_dump(include={"type", "id", "summary", "encrypted_content"})
        elif item.type == "function_call":
            yield item.model_dump(include={"type", "call_id", "name", "arguments"}) | named
        elif item.type == "message":
            message = {
                "type": "message",
                "role": "assistant",
                **({"phase": item.phase} if item.phase else {}),
            }
            if named:
                content = [{"type": "output_text", "text": item.text, "annotations": []}]
                yield message | named | {"status": "completed", "content": content}
            else:
                yield message | {"content": item.text}


def _usage(usage: _Usage) -> types.GenerateContentResponseUsageMetadata:
    thinking = (usage.output_tokens_details or _Details()).reasoning_tokens or 0
    return types.GenerateContentResponseUsageMetadata(
        prompt_token_count=usage.input_tokens,
        cached_content_token_count=(usage.input_tokens_details or _Details()).cached_tokens,
        candidates_token_count=max((usage.output_tokens or 0) - thinking, 0),
        thoughts_token_count=thinking,
        total_token_count=usage.total_tokens,
    )
