"""Plays playbooks as a model would, through ADK, with no model behind them.

The drill needs it to prove ADK's way to the gate, and `--show-prompts` to print what a model would be sent.
"""

import json
from collections.abc import AsyncGenerator, Mapping
from contextlib import AbstractAsyncContextManager, nullcontext

from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai import types

from warden.agents.engines.rules import PLAYBOOKS, Playbook


class ScriptedEngine:
    name = "rules"  # the decisions are still the playbooks'
    is_metered = False

    def __init__(self, playbooks: Mapping[str, Playbook] = PLAYBOOKS) -> None:
        self._playbooks = playbooks

    def model(self, agent: str) -> AbstractAsyncContextManager[BaseLlm]:
        return nullcontext(_PlaybookModel(model=self.name, playbook=self._playbooks[agent]))

    def model_name(self, agent: str) -> str:
        return self.name


class _PlaybookModel(BaseLlm):
    playbook: Playbook

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        parts = [part for content in llm_request.contents for part in content.parts or []]
        responses = (part.function_response for part in parts if part.function_response)
        request = json.loads(str(parts[0].text))
        results = request.get("results", {}) | {str(r.name): r.response or {} for r in responses}
        calls = self.playbook(request, results)
        reply = [types.Part.from_function_call(name=name, args=arguments) for name, arguments in calls]
        yield LlmResponse(
            content=types.Content(role="model", parts=reply or [types.Part(text="Nothing more to do.")]),
            usage_metadata=types.GenerateContentResponseUsageMetadata(
                prompt_token_count=0, candidates_token_count=0, total_token_count=0
            ),
        )
