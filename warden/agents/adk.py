"""Runs one agent with a model, through Google's Agent Development Kit (ADK).

ADK owns the loop between the model and the tools, so Warden's checks are callbacks in `GatePlugin`.
`before_tool_callback` asks the gate about each call, and the model callbacks enforce the budgets and count
tokens. No callback raises. An error is left in `gate.stopped` and the run is ended with a made-up final
reply, and `runtime` raises it afterwards.
"""

import asyncio
import os
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from google.adk.agents import LlmAgent
from google.adk.agents.callback_context import CallbackContext
from google.adk.agents.run_config import RunConfig
from google.adk.apps import App
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.adk.plugins.base_plugin import BasePlugin
from google.adk.runners import Runner
from google.adk.sessions import InMemorySessionService
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.tool_context import ToolContext
from google.genai import types

from warden.agents.engines.failures import failed, fault_in
from warden.agents.engines.meter import Meter
from warden.agents.engines.prompts import NUDGE, as_text, fold_opening, message
from warden.agents.engines.protocol import ModelEngine
from warden.agents.task import NOT_OFFERED, Result, Task, denied, offered_tools, run_tool
from warden.domain.errors import Failure, ModelError, StorageError, WardenError
from warden.domain.incidents import Usage
from warden.policy.gate import Gate
from warden.policy.manifests import Manifest
from warden.policy.tools import TOOLS


def run_model(
    manifest: Manifest, engine: ModelEngine, task: Task[Any], request: Result, plugin: "GatePlugin"
) -> None:
    # ADK would copy prompts and replies into its spans.
    os.environ["ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS"] = "false"
    asyncio.run(_run(manifest, engine, task, request, plugin))


async def _run(
    manifest: Manifest, engine: ModelEngine, task: Task[Any], request: Result, plugin: "GatePlugin"
) -> None:
    gate = plugin.gate
    async with engine.model(manifest.name) as model:
        # No other plugin, agent callback, sub-agent or output schema: each is a way round the gate.
        app = App(name="warden", root_agent=_agent(manifest, model, gate, task), plugins=[plugin])
        runner = Runner(app=app, session_service=InMemorySessionService(), auto_create_session=True)
        config = RunConfig(max_llm_calls=manifest.budgets.model_calls + 3)
        # A model that answers in prose, with no tool call, gets one reminder.
        for prompt in (message(request), NUDGE):
            async for _ in runner.run_async(
                user_id="warden", session_id="run", new_message=prompt, run_config=config
            ):
                pass
            if task.is_done() or gate.stopped or not (engine.is_metered and plugin.made_no_call):
                break


def _agent(manifest: Manifest, model: BaseLlm, gate: Gate, task: Task[Any]) -> LlmAgent:
    return LlmAgent(
        name=manifest.name,
        model=model,
        instruction=lambda _: manifest.instruction,  # as a string, its braces would be a template
        tools=[_Tool(name, gate, task) for name in offered_tools(manifest, task)],
    )


class GatePlugin(BasePlugin):
    """Puts the gate into ADK's loop.

    A callback that returns None lets ADK go on, and any other result stands in for the call. Nothing here
    raises, since an exception wouldn't stop the other calls of the same turn.
    """

    def __init__(
        self,
        gate: Gate,
        task: Task[Any],
        engine: ModelEngine,
        show: Callable[[str], None] | None,
        meter: Meter | None,
    ) -> None:
        if engine.is_metered and meter is None:
            raise ValueError("A metered engine can't run without a meter, or no budget would stop it.")
        super().__init__(name="gate")
        self.gate, self._task, self._engine, self._show = gate, task, engine, show
        self._has_sent_opening = not task.opening
        self._meter = meter
        self.made_no_call = False
        # A turn's calls are judged and run one by one. Judged all at once, later ones would outrun a halt.
        self._turn = asyncio.Lock()

    async def before_tool_callback(
        self, *, tool: BaseTool, tool_args: dict[str, Any], tool_context: ToolContext
    ) -> Result | None:
        await self._turn.acquire()
        verdict = self.gate.decide(tool_context.agent_name, tool.name, tool_args)
        if verdict.call is None:
            return denied(verdict)
        # The tool must get what was judged, defaults included.
        tool_args.clear()
        tool_args.update(verdict.call.model_dump())
        return None if isinstance(tool, _Tool) else NOT_OFFERED

    async def after_tool_callback(
        self, *, tool: BaseTool, tool_args: dict[str, Any], tool_context: ToolContext, result: Result
    ) -> None:
        """ADK calls this after a denial too. Where a tool raises, it cancels the calls that wait."""
        if self._turn.locked():
            self._turn.release()

    async def before_model_callback(
        self, *, callback_context: CallbackContext, llm_request: LlmRequest
    ) -> LlmResponse | None:
        # The first turn is played by code. It makes the task's opening calls in the model's place.
        if not self._has_sent_opening:
            self._has_sent_opening = True
            calls = [
                types.Part.from_function_call(name=name, args=dict(args)) for name, args in self._task.opening
            ]
            return LlmResponse(content=types.Content(role="model", parts=calls))
        if self._task.is_done():
            return _end()
        if self._task.opening:
            fold_opening(llm_request, [name for name, _ in self._task.opening])
        expected = self._meter.expect(llm_request) if self._meter else Usage()
        if not self.gate.admits_model_call(callback_context.agent_name, expected):
            return _end()
        if self._show:
            self._show(as_text(callback_context.agent_name, llm_request))
        return None

    async def after_model_callback(
        self, *, callback_context: CallbackContext, llm_response: LlmResponse
    ) -> LlmResponse | None:
        if self.gate.stopped:  # this is the reply that stands in for a failed call
            return None
        fault = fault_in(llm_response)
        self._record(llm_response, fault[0] if fault else None)
        if fault:
            return self._fail(failed(self._engine.name, *fault))
        self.made_no_call = not llm_response.get_function_calls()
        return _end() if self.gate.stopped else None

    async def on_model_error_callback(
        self, *, callback_context: CallbackContext, llm_request: LlmRequest, error: Exception
    ) -> LlmResponse | None:
        if not isinstance(error, ModelError):
            error = failed(self._engine.name, Failure.BAD_REPLY, repr(error))
        if error.failure in (Failure.TIMEOUT, Failure.BAD_REPLY):  # unlike a refusal, these may be billed
            self._record(LlmResponse(), error.failure)
        return self._fail(error)

    def _record(self, reply: LlmResponse, failure: Failure | None) -> None:
        try:
            if self._meter:
                self._meter.record(reply, failure)
        except StorageError as error:
            self._fail(error)

    def _fail(self, error: WardenError) -> LlmResponse:
        self.gate.stopped = self.gate.stopped or error
        return _end()


def _end() -> LlmResponse:
    """A reply with no tool call, which makes ADK end the run."""
    return LlmResponse(content=types.Content(role="model", parts=[types.Part(text="Finished.")]))


@cache  # ADK asks for every tool's schema at every turn
def _schema_of(tool: str) -> Result:
    return TOOLS[tool].model_json_schema()


def _short_schema(schema: Mapping[str, Any]) -> Result:
    """The parts of an argument's schema that help a model. Each request pays for them in tokens."""
    typed = next(each for each in schema.get("anyOf", [schema]) if each.get("type") != "null")
    helpful = ("type", "description", "maximum", "enum")
    kept = {key: value for key, value in {**typed, **schema}.items() if key in helpful}
    return kept | ({"items": _short_schema(typed["items"])} if "items" in typed else {})


class _Tool(BaseTool):
    def __init__(self, name: str, gate: Gate, task: Task[Any]) -> None:
        super().__init__(name=name, description=TOOLS[name].__doc__ or name)
        self.gate, self._task = gate, task

    def _get_declaration(self) -> types.FunctionDeclaration:
        schema = _schema_of(self.name)
        properties = {name: _short_schema(each) for name, each in schema["properties"].items()}
        parameters = {"type": "object", "properties": properties, "required": schema.get("required", [])}
        return types.FunctionDeclaration(
            name=self.name, description=self.description, parameters_json_schema=parameters
        )

    async def run_async(self, *, args: dict[str, Any], tool_context: ToolContext) -> Result:
        # Off the loop, since handlers block.
        agent, call = tool_context.agent_name, TOOLS[self.name](**args)
        return await asyncio.to_thread(run_tool, agent, self.name, call, self.gate, self._task)
