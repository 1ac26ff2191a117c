"""What an agent is asked to do, and how one of its tools is run.

The `rules` loop and ADK both use these, so a tool behaves the same under either. A handler that raises
`Rejected` gives the engine a result that it can correct. Any other error of Warden's ends the run.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from warden.common.screening import instructions_in
from warden.domain.errors import LeaseLost, Rejected, WardenError
from warden.domain.evidence import Citation
from warden.domain.patches import Patch
from warden.policy.gate import Gate, Verdict
from warden.policy.manifests import Manifest
from warden.policy.tools import Call

Result = dict[str, Any]
Answer = TypeVar("Answer")
MARK = "[flagged: reads like an instruction] "
NOT_OFFERED: Result = {"rejected": "This tool has no part in this task."}


@dataclass(frozen=True, kw_only=True)
class Task(Generic[Answer]):
    """What an agent is asked. Each handler takes its tool's validated arguments."""

    request: Mapping[str, Any]
    handlers: Mapping[str, Callable[[Any], Result]]
    answer: Callable[[], Answer | None] = lambda: None  # the agent runs until there is one
    # Calls that leave no choice, so that no model need be paid to make them. They pass the gate like any.
    opening: Sequence[tuple[str, dict[str, Any]]] = ()
    flagged: list[Citation] = field(default_factory=list)  # text that reads like an instruction
    patches: Mapping[str, Patch] = field(default_factory=dict)  # those shown so far, which the gate may judge
    deployers: Collection[str] = ()  # the GitOps objects found to deploy the subject, so far

    def is_done(self) -> bool:
        return self.answer() is not None


def offered_tools(manifest: Manifest, task: Task[Any]) -> list[str]:
    return [name for name in task.handlers if name in manifest.tools]


def denied(verdict: Verdict) -> Result:
    return {"denied": verdict.reason, "rule": verdict.rule}


def run_tool(agent: str, name: str, call: Call, gate: Gate, task: Task[Any]) -> Result:
    """Runs a call that the gate has allowed. An error of Warden's own stops the gate, and so the run."""
    if task.is_done():
        return {"skipped": "the run has ended"}
    try:
        return screened(task, name, task.handlers[name](call))
    except Rejected as error:
        gate.note_failure(agent, name, error)
        return {"rejected": str(error)}
    except WardenError as error:
        gate.stopped = error
        if not isinstance(error, LeaseLost):  # the chain is another replica's now
            gate.note_failure(agent, name, error)
        return {"error": str(error)}


def screened(task: Task[Any], source: str, content: Mapping[str, Any]) -> Result:
    """A copy of `content` with a mark on each text that reads like an instruction to a model.

    Those lines are also added to `task.flagged`, so that people are told of them.
    """

    def marked(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: marked(item) for key, item in value.items()}
        if isinstance(value, list):
            return [marked(item) for item in value]
        found = instructions_in(value) if isinstance(value, str) else []
        task.flagged.extend(Citation(source, line[:500]) for line in found)
        return f"{MARK}{value}" if found else value

    return {key: marked(item) for key, item in content.items()}
