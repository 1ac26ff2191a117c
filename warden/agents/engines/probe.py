"""The smallest call that shows that a model can be reached and can call a tool, for `warden doctor`."""

import asyncio
from typing import NamedTuple

from google.adk.models.llm_request import LlmRequest
from google.genai import types

from warden.agents.engines.failures import failed, fault_in
from warden.agents.engines.protocol import ModelEngine


class Probe(NamedTuple):
    called_the_tool: bool
    tokens: int | None


def probe(engine: ModelEngine, agent: str) -> Probe:
    """Raises ModelError."""
    return asyncio.run(_probe(engine, agent))


async def _probe(engine: ModelEngine, agent: str) -> Probe:
    ready = types.FunctionDeclaration(
        name="ready", description="Say that you are ready.", parameters_json_schema={"type": "object"}
    )
    request = LlmRequest(
        model=engine.model_name(agent),
        contents=[types.UserContent("Call ready.")],
        config=types.GenerateContentConfig(
            system_instruction="Use the tool.", tools=[types.Tool(function_declarations=[ready])]
        ),
    )
    async with engine.model(agent) as model:
        (reply,) = [each async for each in model.generate_content_async(request)]
    if fault := fault_in(reply):
        raise failed(engine.name, *fault)
    called = any(call.name == ready.name for call in reply.get_function_calls())
    return Probe(called, reply.usage_metadata.total_token_count if reply.usage_metadata else None)
