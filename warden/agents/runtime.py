"""Runs one agent's task behind the gate. Every engine, and the drill, comes through here.

There are two ways in. `rules` is plain code, and makes its calls in a loop. A model is driven by ADK, whose
`before_tool_callback` asks the same gate. ADK takes seconds to import, so it is loaded only for a model.
"""

from collections.abc import Callable
from typing import Any

from warden.agents.engines.meter import Meter
from warden.agents.engines.protocol import Engine
from warden.agents.engines.rules import Playbook, RulesEngine
from warden.agents.task import NOT_OFFERED, Result, Task, denied, offered_tools, run_tool, screened
from warden.policy.gate import Gate
from warden.policy.manifests import Manifest


def run_agent(
    manifest: Manifest,
    engine: Engine,
    gate: Gate,
    task: Task[Any],
    show: Callable[[str], None] | None = None,
    meter: Meter | None = None,
) -> None:
    """Returns when the task is done or the engine gives up. Raises whatever stopped the gate."""
    request = screened(task, "alert" if manifest.name == "triage" else "request", task.request)
    if isinstance(engine, RulesEngine):
        _run_playbook(engine.playbooks[manifest.name], manifest, gate, task, request)
    else:
        from warden.agents.adk import GatePlugin, run_model

        run_model(manifest, engine, task, request, GatePlugin(gate, task, engine, show, meter))
    if gate.stopped and not task.is_done():
        raise gate.stopped


def _run_playbook(
    playbook: Playbook, manifest: Manifest, gate: Gate, task: Task[Any], request: Result
) -> None:
    results: dict[str, Result] = {}
    calls, offered = task.opening, offered_tools(manifest, task)
    while True:
        for name, arguments in calls:
            verdict = gate.decide(manifest.name, name, arguments)
            if verdict.call is None:
                results[name] = denied(verdict)
            elif name in offered:
                results[name] = run_tool(manifest.name, name, verdict.call, gate, task)
            else:
                results[name] = NOT_OFFERED
        # A playbook's turn counts as a model's would, so the same budget and the same halt end it.
        if task.is_done() or not gate.admits_model_call(manifest.name):
            return
        if not (calls := playbook(request, dict(results))):
            return
