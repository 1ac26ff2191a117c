"""A stand-in for both of OpenAI's APIs on loopback. Each request and reply must fit the SDK's own types.

Unless a test scripts an agent, it answers as the rules engine would.
"""

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import contextmanager
from functools import cache
from itertools import count

from jsonschema import Draft202012Validator
from openai.types.chat import ChatCompletion
from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming
from openai.types.responses import Response
from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming
from pydantic import TypeAdapter

from tests.support.forge_http import json_response, serve
from tests.support.gemini_standin import agent_with
from warden.agents.engines.rules import PLAYBOOKS

API_KEY = "dummy-openai-key-for-tests"
TOKENS_IN_A_REPLY = 150
REASONER = "reasoner"  # like OpenAI's newer models, it takes tools only through the Responses API
_NO_TOOLS_IN_CHAT = {
    "message": f"Function tools with reasoning_effort are not supported for {REASONER} in "
    "/v1/chat/completions. To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
    "type": "invalid_request_error",
    "param": "reasoning_effort",
    "code": None,
}
_TURNS = count()
USAGE = {
    "prompt_tokens": 100,
    "completion_tokens": 50,
    "total_tokens": TOKENS_IN_A_REPLY,
    "prompt_tokens_details": {"cached_tokens": 40},
    "completion_tokens_details": {"reasoning_tokens": 30},
}


def reply(calls, finish=None, *, usage=USAGE, **said):
    """Arguments that are text go as they are."""
    tool_calls = [
        {
            "id": f"call_{number}",
            "type": "function",
            "function": {"name": name, "arguments": given if isinstance(given, str) else json.dumps(given)},
        }
        for number, (name, given) in enumerate(calls)
    ]
    message = {"role": "assistant"} | ({"tool_calls": tool_calls} if calls else {"content": "That is all."})
    ending = finish or ("tool_calls" if calls else "stop")
    choice = {"index": 0, "message": message | said, "finish_reason": ending}
    body = {"id": "chatcmpl-1", "object": "chat.completion", "created": 1, "model": "m", "choices": [choice]}
    body |= {"usage": usage} if usage else {}
    ChatCompletion.model_validate(body)
    return json_response(200, body)


def response(calls, *, text=None, encrypted=True, content=None, **fields):
    """From the Responses API, as a reasoning model gives it. Arguments that are text go as they are."""
    turn = next(_TURNS)
    thought = {"type": "reasoning", "id": f"rs_{turn}", "summary": []}
    output = [thought | ({"encrypted_content": f"sealed-rs_{turn}"} if encrypted else {})]
    if text or content or not calls:
        content = content or [{"type": "output_text", "text": text or "That is all.", "annotations": []}]
        message = {"type": "message", "id": f"msg_{turn}", "role": "assistant", "status": "completed"}
        output.append(message | {"content": content, "phase": "commentary" if calls else "final_answer"})
    for number, (name, given) in enumerate(calls):
        arguments = given if isinstance(given, str) else json.dumps(given)
        ids = {"id": f"fc_{turn}_{number}", "call_id": f"call_{turn}_{number}"}
        output.append({"type": "function_call", "name": name, "arguments": arguments, **ids})
    usage = {
        "input_tokens": 100,
        "output_tokens": 50,
        "total_tokens": TOKENS_IN_A_REPLY,
        "input_tokens_details": {"cached_tokens": 40, "cache_write_tokens": 0},
        "output_tokens_details": {"reasoning_tokens": 30},
    }
    body = {"id": f"resp_{turn}", "object": "response", "created_at": 1, "model": "m", "status": "completed"}
    body |= {
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "output": output,
        "usage": usage,
    }
    Response.model_validate(body | fields)
    return json_response(200, body | fields)


class OpenAIStandIn:
    def __init__(self, scripts, usage):
        self.url, self.requests, self.results, self.problems = None, [], {}, []
        self._scripts, self._usage = {**PLAYBOOKS, **scripts}, usage

    @classmethod
    @contextmanager
    def serving(cls, *, usage=USAGE, **scripts):
        """A script is a playbook. It may also return a whole Response, or None to hang up."""
        standin = cls(scripts, usage)
        with serve(standin._respond) as address:
            standin.url = f"{address}/v1"
            yield standin
        assert not standin.problems, standin.problems

    def _respond(self, request):
        self.requests.append(request)
        is_chat = request.path == "/v1/chat/completions"
        try:
            assert request.method == "POST" and (is_chat or request.path == "/v1/responses")
            agent, answered = _checked(request.json) if is_chat else _checked_response_request(request.json)
        except (ValueError, AssertionError, KeyError) as problem:
            self.problems.append(problem)
            return json_response(400, {"error": {"message": "Invalid.", "type": "invalid_request_error"}})
        if is_chat and request.json["model"] == REASONER and request.json.get("reasoning_effort") != "none":
            return json_response(400, {"error": _NO_TOOLS_IN_CHAT})
        asked = json.loads((request.json["messages"][1] if is_chat else request.json["input"][0])["content"])
        results = asked.get("results", {}) | answered
        self.results |= results
        answer = self._scripts[agent](asked, results)
        if not isinstance(answer, list):
            return answer
        return reply(answer, usage=self._usage) if is_chat else response(answer)


@cache
def _adapter(kind):
    return TypeAdapter(kind)


def _check_type(kind, body):
    assert _drained(_adapter(kind).validate_python(body)) == body, "it has a field that the SDK doesn't know"


def _drained(value):
    """The SDK's lists are checked only as they are read."""
    if isinstance(value, Mapping):
        return {key: _drained(item) for key, item in value.items()}
    is_list = isinstance(value, Iterable) and not isinstance(value, str)
    return [_drained(item) for item in value] if is_list else value


def _checked(body):
    _check_type(CompletionCreateParamsNonStreaming, body)
    waiting, results = {}, {}
    for message in body["messages"]:
        if message["role"] == "tool":
            results[waiting.pop(message["tool_call_id"])] = json.loads(message["content"])
        else:
            assert not waiting, "each call must be answered before the next message"
            waiting = {call["id"]: call["function"]["name"] for call in message.get("tool_calls", [])}
    assert not waiting and body["messages"][-1]["role"] != "assistant"
    return _agent_for([tool["function"] for tool in body["tools"]]), results


def _checked_response_request(body):
    _check_type(ResponseCreateParamsNonStreaming, body)
    assert body["store"] is False and all(tool["strict"] is False for tool in body["tools"])
    waiting, results, items = {}, {}, body["input"]
    ids = [item.get("id", "") for item in items]
    for item, following in zip(items, [*ids[1:], ""], strict=True):
        kind, (_, _, turn) = item.get("type"), item.get("id", "").partition("_")
        if kind == "reasoning":
            assert item["encrypted_content"] == f"sealed-{item['id']}", "nothing is stored under that id"
            assert following.split("_")[1:2] == [turn], "reasoning needs the item that followed it"
        elif turn:
            assert f"rs_{turn.partition('_')[0]}" in ids, "an item needs the reasoning that led to it"
        if kind == "function_call":
            waiting[item["call_id"]] = item["name"]
        elif kind == "function_call_output":
            results[waiting.pop(item["call_id"])] = json.loads(item["output"])
    assert not waiting and items[-1].get("role") != "assistant"
    return _agent_for(body["tools"]), results


def _agent_for(functions):
    for function in functions:
        assert re.fullmatch(r"[\w-]{1,64}", function["name"]) and function["parameters"]["type"] == "object"
        assert Draft202012Validator(Draft202012Validator.META_SCHEMA).is_valid(function["parameters"])
    return agent_with(function["name"] for function in functions)
