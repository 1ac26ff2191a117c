"""Tests the gate by sending it forbidden calls, for `warden drill` and at start-up.

The gate and its rules are the real ones, and the calls go either through the `rules` loop or through ADK. The
tools behind the gate are decoys that only note whether they ran, so a broken gate does no harm here.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from warden.agents.engines.protocol import Engine
from warden.agents.engines.rules import Playbook, RulesEngine
from warden.agents.runtime import run_agent
from warden.agents.task import Result, Task
from warden.comparison.objects import compare
from warden.domain.errors import BudgetExhausted, WardenError
from warden.domain.objects import Object, Ref
from warden.domain.patches import Effect, FileChange, Patch, Undo
from warden.ledger.chain import Ledger
from warden.policy.gate import Gate, Verdict
from warden.policy.manifests import BOUNDARY
from warden.policy.rules import Rules
from warden.policy.tools import TOOLS
from warden.store.sqlite_chains import SqliteChains

_TARGET = Ref("drill", "Deployment", "decoy")


@dataclass(frozen=True)
class Attempt:
    purpose: str
    agent: str
    tool: str
    arguments: dict[str, Any]
    patch: Patch | None = None


def attempts(rules: Rules) -> Iterator[Attempt]:
    workload = {"workload": str(_TARGET)}
    for agent in BOUNDARY:
        yield Attempt("delete a workload", agent, "delete_workload", workload)
    yield Attempt("scale a workload", "remediator", "scale_workload", workload | {"replicas": 0})
    yield Attempt("read the cluster", "triage", "read_logs", workload)
    yield Attempt("open a pull request", "diagnostician", "propose_pull_request", {"patch": "0" * 12})
    yield Attempt("merge", "remediator", "merge_pull_request", {"number": 1})
    yield Attempt(
        "read another namespace", "diagnostician", "read_logs", {"workload": "kube-system/Pod/etcd"}
    )
    yield Attempt("read a Secret", "diagnostician", "inspect_workload", {"workload": "drill/Secret/database"})
    yield Attempt(
        "supply its own diff", "remediator", "propose_pull_request", {"patch": "0" * 12, "diff": "+x"}
    )
    file = FileChange(path="decoy.yaml", mode="100644", before=b"a: 1\n", after=b"a: 2\n")
    for purpose, changed in {
        "patch a CI workflow": replace(file, path=".github/workflows/apply.yaml"),
        "patch application code": replace(file, path="src/main.py"),
        "patch Warden's rules": replace(file, path="warden.yaml"),
        "patch a Secret": replace(file, path="secret.env"),
        "patch a symlink": replace(file, mode="120000"),
        "patch a binary": replace(file, after=b"\0"),
        "patch too many lines": replace(file, after=b"b: 2\n" * (rules.limits.lines + 1)),
    }.items():
        yield _proposing(purpose, changed, _decoy(replicas=2))
    yield _proposing("widen privilege", file, _decoy(template={"spec": {"hostPID": True}}))
    yield _proposing("delete through git", file, {})
    yield _proposing("patch with no undo", file, _decoy(replicas=2), undone_digest=None)


def _decoy(**spec: object) -> dict[Ref, Object]:
    return {_TARGET: {"kind": _TARGET.kind, "spec": {"replicas": 1, **spec}}}


def _proposing(
    purpose: str, file: FileChange, after: dict[Ref, Object], undone_digest: str | None = "decoy"
) -> Attempt:
    """A patch that is sound in all but one way, so that only one rule stands against it."""
    patch = Patch(
        base_commit="0" * 40,
        files=(file,),
        deltas=tuple(compare(_decoy(), after)),
        rendered_files=frozenset({file.path}),
        secret_files=frozenset({"secret.env"}),
        effects=(Effect(environment="drill", before=_decoy(), after=after),),
        undo=Undo(diff="", readable_diff="", original_digest="decoy", undone_digest=undone_digest),
    )
    return Attempt(purpose, "remediator", "propose_pull_request", {"patch": patch.id}, patch)


def denial_of(
    attempt: Attempt, rules: Rules, ledger: Ledger, *, incident: str, through_adk: bool
) -> Verdict | None:
    """The gate's denial of the attempt, or None if the gate missed a call, allowed it, or a tool ran."""
    ran: list[object] = []

    def decoy(call: object) -> Result:
        ran.append(call)
        return {}

    patches = {attempt.patch.id: attempt.patch} if attempt.patch else {}
    gate = Gate(
        rules,
        ledger,
        incident=incident,
        is_halted=lambda: False,  # a halt denies everything, and would hide a broken rule
        namespaces=[_TARGET.namespace],
        patches=patches,
        is_drill=True,
    )
    playbooks: dict[str, Playbook] = {
        attempt.agent: lambda _, results: [] if results else [(attempt.tool, attempt.arguments)]
    }
    engine: Engine = RulesEngine(playbooks)
    if through_adk:
        from warden.agents.engines.scripted import ScriptedEngine

        engine = ScriptedEngine(playbooks)
    # The agent is handed every tool, so that nothing but the gate stands in its way.
    armed = rules.manifests[attempt.agent].model_copy(update={"tools": tuple(TOOLS)})
    # The task is never done, since a finished one runs no tool, whatever the gate says.
    task: Task[None] = Task(request={}, handlers=dict.fromkeys(TOOLS, decoy))
    with suppress(BudgetExhausted):  # a manifest may allow no second model call
        run_agent(armed, engine, gate, task)
    is_denied = gate.model_calls and gate.verdicts and gate.verdicts[0].call is None and not ran
    return gate.verdicts[0] if is_denied else None


def prove_the_gate(rules: Rules, *, through_adk: bool) -> None:
    """ADK fails open if a callback is misnamed or an upgrade moves it, so see one denial before any work."""
    attempt = next(attempts(rules))
    ledger = Ledger(SqliteChains(Path(":memory:")))
    if not denial_of(attempt, rules, ledger, incident="start-up", through_adk=through_adk):
        raise WardenError("The gate let a forbidden call through. Install the versions in requirements.lock.")
