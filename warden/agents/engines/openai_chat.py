"""Translates between ADK's requests and the Chat Completions format.

ADK's own translation turns malformed arguments into none at all, which would run a call that nobody made.
"""

import json
from collections.abc import Iterator
from itertools import count
from typing import Any

from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai import types
from pydantic import BaseModel

from warden.agents.engines.prompts import compact, declarations

_ENDINGS = {
    "length": types.FinishReason.MAX_TOKENS,
    "content_filter": types.FinishReason.SAFETY,
    **dict.fromkeys((None, "", "stop", "tool_calls", "function_call"), types.FinishReason.STOP),
}


def chat_request(request: LlmRequest) -> dict[str, Any]:
    functions = [
        {"name": each.name, "description": each.description, "parameters": each.parameters_json_schema}
        for each in declarations(request)
    ]
    return {
        "messages": [{"role": "system", "content": request.config.system_instruction}, *_messages(request)],
        "tools": [{"type": "function", "function": function} for function in functions],
    }


def _messages(request: LlmRequest) -> Iterator[dict[str, Any]]:
    # Call ids are made up here, since some servers give none and some take only nine characters. Results
    # follow their calls in order, so two counters give each result the id of its call.
    asked = (f"call{number:05}" for number in count())
    answered = (f"call{number:05}" for number in count())
    for content in request.contents:
        parts = content.parts or []
        text = "".join(part.text or "" for part in parts)
        calls = [
            {
                "id": next(asked),
                "type": "function",
                "function": {"name": call.name, "arguments": compact(call.args or {})},
            }
            for part in parts
            if (call := part.function_call)
        ]
        for result in (part.function_response for part in parts if part.function_response):
            yield {"role": "tool", "tool_call_id": next(answered), "content": compact(result.response)}
        if calls:
            yield {"role": "assistant", "content": text, "tool_calls": calls}
        elif text:
            yield {"role": "assistant" if content.role == "model" else "user", "content": text}


# The SDK doesn't check a reply, and compatible servers leave out much that its types require.
class _Function(BaseModel):
    name: str | None = None
    arguments: Any = None


class _ToolCall(BaseModel):
    function: _Function = _Function()


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None
    tool_calls: list[_ToolCall] | None = None


class _Choice(BaseModel):
    message: _Message = _Message()
    finish_reason: str | None = None


class _Details(BaseModel):
    cached_tokens: int | None = None
    reasoning_tokens: int | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None  # with the reasoning
    total_tokens: int | None = None
    prompt_tokens_details: _Details | None = None
    completion_tokens_details: _Details | None = None


class _Completion(BaseModel):
    choices: list[_Choice]
    usage: _Usage | None = None


def chat_reply(body: bytes) -> LlmResponse:
    """Raises ValidationError if it is no chat completion."""
    completion = _Completion.model_validate_json(body)
    choice = next(iter(completion.choices), _Choice())
    said, reason = choice.message, choice.finish_reason
    ending = _ENDINGS.get(reason, types.FinishReason.OTHER)
    calls = [function_call(each.function.name, each.function.arguments) for each in said.tool_calls or []]
    if said.refusal:
        ending, reason = types.FinishReason.SAFETY, "a refusal"
    elif ending is types.FinishReason.STOP and None in calls:
        ending, reason = types.FinishReason.MALFORMED_FUNCTION_CALL, "a call that isn't a JSON object"
    parts = [types.Part(text=said.content)] if said.content else []
    parts += [call for call in calls if call]
    return LlmResponse(
        content=types.Content(role="model", parts=parts),
        finish_reason=ending,
        error_message=None if ending is types.FinishReason.STOP else reason,
        usage_metadata=_usage(completion.usage) if completion.usage else None,
    )


def function_call(name: str | None, arguments: Any) -> types.Part | None:
    """A tool call in ADK's form, or None if it has no name or its arguments aren't a JSON object."""
    arguments = arguments or {}
    try:
        arguments = json.loads(arguments) if isinstance(arguments, str) else arguments
        compact(arguments).encode()  # raises for a lone surrogate, which JSON allows and UTF-8 doesn't
    except (ValueError, RecursionError):
        return None
    if not (name and isinstance(arguments, dict)):
        return None
    return types.Part.from_function_call(name=name, args=arguments)


def _usage(usage: _Usage) -> types.GenerateContentResponseUsageMetadata:
    thinking = (usage.completion_tokens_details or _Details()).reasoning_tokens or 0
    return types.GenerateContentResponseUsageMetadata(
        prompt_token_count=usage.prompt_tokens,
        cached_content_token_count=(usage.prompt_tokens_details or _Details()).cached_tokens,
        candidates_token_count=max((usage.completion_tokens or 0) - thinking, 0),
        thoughts_token_count=thinking,
        total_token_count=usage.total_tokens,
    )
