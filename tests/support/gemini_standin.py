"""A stand-in for Gemini on loopback. Each request must fit the SDK's own types, which refuse unknown fields.

Unless a test scripts an agent, it answers as the rules engine would.
"""

import json
import re
from contextlib import contextmanager
from itertools import count
from ssl import SSLContext
from unittest.mock import patch

from google.genai import types
from jsonschema import Draft202012Validator

from tests.support.forge_http import json_response, serve
from warden.agents.engines.rules import PLAYBOOKS

API_KEY = "dummy-key-for-tests"
TOKENS_IN_A_REPLY = 150
SIGNATURE = "c2lnbmF0dXJl"
_IDS = count()
_AGENT_WITH = {"accept_alert": "triage", "read_logs": "diagnostician", "propose_pull_request": "remediator"}


def agent_with(tools):
    return next((_AGENT_WITH[name] for name in tools if name in _AGENT_WITH), "verifier")


def reply(calls, finish="STOP", *, tokens=TOKENS_IN_A_REPLY):
    parts = [
        {"functionCall": {"id": f"call-{next(_IDS)}", "name": name, "args": args}} for name, args in calls
    ]
    parts = parts or [{"text": "That is all."}]
    parts[0]["thoughtSignature"] = SIGNATURE
    body = {"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": finish}]}
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 20, "totalTokenCount": tokens}
    usage |= {"cachedContentTokenCount": 40, "thoughtsTokenCount": 30}
    return json_response(200, body | ({"usageMetadata": usage} if tokens else {}))


class GeminiStandIn:
    def __init__(self, scripts, tokens):
        self.url, self.requests, self.results, self.problems = None, [], {}, []
        self._scripts, self._tokens = {**PLAYBOOKS, **scripts}, tokens

    @classmethod
    @contextmanager
    def serving(cls, *, tokens=TOKENS_IN_A_REPLY, **scripts):
        """A script is a playbook. It may also return a whole Response, or None to hang up."""
        standin = cls(scripts, tokens)
        # Each new client would read every trusted certificate three times, and this is plain HTTP.
        with patch.object(SSLContext, "load_verify_locations"), serve(standin._respond) as standin.url:
            yield standin
        assert not standin.problems, standin.problems

    def _respond(self, request):
        self.requests.append(request)
        try:
            agent, parts = _checked(request.json)
        except (ValueError, AssertionError) as problem:
            self.problems.append(problem)
            return json_response(400, {"error": {"code": 400, "status": "INVALID_ARGUMENT"}})
        responses = (part.function_response for part in parts if part.function_response)
        request = json.loads(parts[0].text)
        results = request.get("results", {}) | {each.name: each.response for each in responses}
        self.results |= results
        answer = self._scripts[agent](request, results)
        return reply(answer, tokens=self._tokens) if isinstance(answer, list) else answer


def _checked(body):
    assert set(body) <= {"contents", "systemInstruction", "tools", "generationConfig", "labels"}, set(body)
    types.GenerationConfig.model_validate(body.get("generationConfig", {}))
    assert not {"temperature", "topP", "topK", "candidateCount"} & {*body.get("generationConfig", {})}
    types.Content.model_validate(body["systemInstruction"])
    contents = [types.Content.model_validate(each) for each in body["contents"]]
    assert [each.role for each in contents] == ["user", *["model", "user"] * (len(contents) // 2)]
    for asked, answered in zip(contents[1::2], contents[2::2], strict=True):
        assert asked.parts[0].thought_signature, "a call must come back with its signature"
        calls = [p.function_call for p in asked.parts if p.function_call]
        responses = [p.function_response for p in answered.parts if p.function_response]
        assert all(each.id for each in responses), "a response must name its call's id"
        assert [(each.id, each.name) for each in calls] == [(each.id, each.name) for each in responses]
    (tool,) = map(types.Tool.model_validate, body["tools"])
    for declaration in tool.function_declarations:
        assert re.fullmatch(r"[A-Za-z_][\w.:-]{0,63}", declaration.name) and declaration.description
        schema = declaration.parameters_json_schema
        assert Draft202012Validator(Draft202012Validator.META_SCHEMA).is_valid(schema)
        assert types.JSONSchema.model_validate(schema).type is types.JSONSchemaType.OBJECT
        assert declaration.parameters is None
    agent = agent_with(declaration.name for declaration in tool.function_declarations)
    return agent, [part for content in contents for part in content.parts]
