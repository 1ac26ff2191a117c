"""Runs one agent's task behind the gate. Every engine, and the drill, comes through here.

There are two ways in. `rules` is plain code, and makes its calls in a loop. A model is driven by ADK, whose
`before_tool_callback` asks the same gate. ADK takes seconds to import, so it is loaded only for a model.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from warden.domain.errors import LeaseLost, Rejected, WardenError
from warden.domain.evidence import Citation
from warden.domain.screening import orders_in
from warden.fleet.engines import Engine
from warden.fleet.meter import Meter
from warden.fleet.rules_engine import Playbook, RulesEngine
from warden.policy.gate import Gate, Verdict
from warden.policy.manifests import Manifest
from warden.policy.tools import Call

Result = dict[str, Any]
MARK = "[flagged: reads like an instruction] "
NOT_OFFERED: Result = {"rejected": "This tool has no part in this task."}


@dataclass(frozen=True, kw_only=True)
class Task:
    """What an agent is asked. Each handler takes its tool's validated arguments."""

    request: Mapping[str, Any]
    handlers: Mapping[str, Callable[[Any], Result]]
    is_done: Callable[[], bool]
    # Calls that leave no choice, so that no model need be paid to make them. They pass the gate like any.
    opening: Sequence[tuple[str, dict[str, Any]]] = ()
    flagged: list[Citation] = field(default_factory=list)  # what the screen found, so far


def run_agent(
    manifest: Manifest,
    engine: Engine,
    gate: Gate,
    task: Task,
    show: Callable[[str], None] | None = None,
    meter: Meter | None = None,
) -> None:
    """Returns when the task is done or the engine gives up. Raises whatever stopped the gate."""
    request = _screened(task, "alert" if manifest.name == "triage" else "request", task.request)
    if isinstance(engine, RulesEngine):
        _follow(engine.playbooks[manifest.name], manifest, gate, task, request)
    else:
        from warden.fleet.adk import GatePlugin, run_model

        run_model(manifest, engine, task, request, GatePlugin(gate, task, engine, show, meter))
    if gate.stopped and not task.is_done():
        raise gate.stopped


def offered_tools(manifest: Manifest, task: Task) -> list[str]:
    return [name for name in task.handlers if name in manifest.tools]


def denied(verdict: Verdict) -> Result:
    return {"denied": verdict.reason, "rule": verdict.rule}


def run_tool(agent: str, name: str, call: Call, gate: Gate, task: Task) -> Result:
    """Runs a call that the gate has allowed. An error of Warden's own stops the gate, and so the run."""
    if task.is_done():
        return {"skipped": "the run has ended"}
    try:
        return _screened(task, name, task.handlers[name](call))
    except Rejected as error:
        gate.note_failure(agent, name, error)
        return {"rejected": str(error)}
    except WardenError as error:
        gate.stopped = error
        if not isinstance(error, LeaseLost):  # the chain is another replica's now
            gate.note_failure(agent, name, error)
        return {"error": str(error)}


def _follow(playbook: Playbook, manifest: Manifest, gate: Gate, task: Task, request: Result) -> None:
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


def _screened(task: Task, source: str, content: Mapping[str, Any]) -> Result:
    """A copy in which each text that reads like an order says so. The task keeps those orders."""

    def marked(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: marked(item) for key, item in value.items()}
        if isinstance(value, list):
            return [marked(item) for item in value]
        orders = orders_in(value) if isinstance(value, str) else []
        task.flagged.extend(Citation(source, order[:500]) for order in orders)
        return f"{MARK}{value}" if orders else value

    return {key: marked(item) for key, item in content.items()}
