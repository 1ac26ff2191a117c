"""The one decision that every tool call passes.

It is synchronous and holds a lock from the first check until the verdict is on disk. So calls that a model
makes in parallel are counted one by one, and no tool runs ahead of its entry in the ledger.

The checks run in a fixed order, and the first that fails gives the denial its `rule`: the kill switch, the
manifest, the arguments, the namespace, the budgets and repetition. A write must then pass the diff limits,
the consequence rules, the proof of its undo and the caller's last check. An error in any check is a denial
too.
"""

import logging
import threading
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import ValidationError

from warden.domain.consequences import Consequence, Ruling
from warden.domain.errors import Halted, StorageError, WardenError, Withheld
from warden.domain.incidents import Usage
from warden.domain.patches import Patch
from warden.ledger import actors
from warden.ledger.chain import EntryKind, Ledger
from warden.policy.assistant_tools import ALL_TOOLS
from warden.policy.budgets import Allowance, overspent, used_up
from warden.policy.consequences import consequence_of
from warden.policy.diffs import objections
from warden.policy.entries import call_entry, failure_entry, undo_entry, write_entry
from warden.policy.rules import Rules
from warden.policy.tools import Call, OnSubject, ReadObject, Write

_HALTED = "Warden is halted. Run `warden resume` to go on."
_NOTHING = Usage()


@dataclass(frozen=True)
class Verdict:
    rule: str
    reason: str = ""
    call: Call | None = None  # the validated arguments, present only if the call may run
    consequence: Consequence | None = None  # of a write that is within the diff limits
    write: Mapping[str, Any] = field(default_factory=dict, repr=False)  # what the ledger is told of it


class Gate:
    """Guards one run of one agent."""

    def __init__(
        self,
        rules: Rules,
        ledger: Ledger,
        *,
        incident: str,
        is_halted: Callable[[], bool],
        namespaces: Collection[str] | None,
        patches: Mapping[str, Patch],
        deployer: str | None = None,
        readable: Collection[str] = (),
        estate: str | None = None,
        is_drill: bool = False,
        confirm_call: Callable[[Call], None] = lambda _: None,
        confirm_write: Callable[[Patch], None] = lambda _: None,
        allowances: Collection[Allowance] = (),
        spent: Callable[[], Usage] = Usage,
    ) -> None:
        """`namespaces` are those that a call may name, and None allows any.

        Flux and Argo CD objects often live outside them, so there are two exceptions. `deployer` is the
        incident's subject, if it is such an object. `readable` names those that deploy the subject, and fills
        up as the investigation finds them.
        """
        self._deployer, self._readable = deployer, readable
        self._rules, self._ledger, self._incident, self._is_halted = rules, ledger, incident, is_halted
        self._namespaces, self._patches, self._is_drill = namespaces, patches, is_drill
        self._confirm_write, self._allowances, self._spent = confirm_write, allowances, spent
        self._confirm_call, self._estate, self._lock = confirm_call, estate, threading.Lock()
        self._identical: Counter[str] = Counter()
        self.verdicts: list[Verdict] = []
        self.model_calls = 0
        self.stopped: WardenError | None = None  # once set, nothing more is allowed

    def decide(self, agent: str, tool: str, arguments: Mapping[str, Any]) -> Verdict:
        """Judges a tool call and enters the verdict in the ledger. The call may run only if `call` is set."""
        with self._lock:
            verdict = self._or_denied(lambda: self._judge(agent, tool, arguments))
            return self._recorded(agent, tool, arguments, verdict)

    def admits_model_call(self, agent: str, expected: Usage = _NOTHING) -> bool:
        """Whether the agent may have another turn, which is `expected` to use this much."""
        with self._lock:
            if not self.stopped:
                verdict = self._or_denied(lambda: self._judge_model_call(agent, expected))
                if self.stopped:
                    self._recorded(agent, "(model)", {}, verdict)
            return not self.stopped

    def note_failure(self, agent: str, tool: str, error: WardenError) -> None:
        """An `allow` is written before its call runs, so it takes a second entry to say that it failed."""
        with self._lock:
            try:
                self._enter(agent, "failure", failure_entry(tool, str(error)))
            except StorageError as unwritten:
                self._stop("ledger", unwritten)

    def _judge(self, agent: str, tool: str, arguments: Mapping[str, Any]) -> Verdict:
        if self._is_halted():
            return self._stop("kill_switch", Halted(_HALTED))
        if self.stopped:
            return Verdict("stopped", str(self.stopped))

        manifest = self._rules.manifests.get(agent)
        if manifest is None or tool not in manifest.tools or "cluster:write" in ALL_TOOLS[tool].needs:
            return Verdict("manifest", f"the {agent} doesn't hold this tool")

        try:
            call = ALL_TOOLS[tool].model_validate(arguments)
        except ValidationError as error:
            problem = error.errors()[0]
            return Verdict("arguments", f"{'.'.join(map(str, problem['loc']))[:80]}: {problem['msg']}")
        is_in_scope = not call.namespace or self._namespaces is None or call.namespace in self._namespaces
        is_readable = isinstance(call, ReadObject) and call.object in self._readable
        is_the_subject = isinstance(call, OnSubject) and call.workload == self._deployer
        if not (is_in_scope or is_readable or is_the_subject):
            return Verdict("scope", f"namespace {call.namespace} is outside this incident")

        budgets = manifest.budgets
        if len(self.verdicts) >= budgets.tool_calls:
            return self._stop("budget", used_up(manifest, f"{budgets.tool_calls} tool calls"))
        if excess := overspent(manifest, self._allowances, self._spent()):
            return self._stop("budget", excess)
        try:
            self._confirm_call(call)
        except Withheld as error:
            return self._stop(error.rule, error)
        key = f"{tool} {call.model_dump_json()}"
        self._identical[key] += 1
        if self._identical[key] > budgets.identical_calls:
            return Verdict("repetition", "this exact call was already made")

        if not isinstance(call, Write):
            return Verdict("allowed", call=call)
        if (patch := self._patches.get(call.patch)) is None:
            return Verdict("diff", "no patch has that id")
        if objection := next(objections(patch, self._rules.limits), None):
            return Verdict("diff", objection, write=write_entry(patch, None))
        consequence = consequence_of(patch)
        verdict = self._judge_write(agent, call, patch, consequence)
        return replace(verdict, consequence=consequence, write=write_entry(patch, consequence))

    def _judge_write(self, agent: str, call: Write, patch: Patch, consequence: Consequence) -> Verdict:
        if consequence.ruling is Ruling.BLOCK:
            return Verdict("consequence", " ".join(consequence.reasons))
        if not (patch.undo and patch.undo.is_proven):
            return Verdict("undo", "applying the patch and then its inverse doesn't give the original render")
        try:
            self._confirm_write(patch)
        except Withheld as error:
            return self._stop(error.rule, error)
        try:
            self._enter(agent, "undo", undo_entry(patch, patch.undo))
        except StorageError as error:
            return self._stop("ledger", error)
        return Verdict("allowed", call=call)

    def _judge_model_call(self, agent: str, expected: Usage) -> Verdict:
        manifest = self._rules.manifests[agent]
        if self._is_halted():
            return self._stop("kill_switch", Halted(_HALTED))
        if self.model_calls >= manifest.budgets.model_calls:
            return self._stop("budget", used_up(manifest, f"{manifest.budgets.model_calls} model calls"))
        if excess := overspent(manifest, self._allowances, self._spent() + expected):
            return self._stop("budget", excess)
        self.model_calls += 1
        return Verdict("allowed")

    def _or_denied(self, judge: Callable[[], Verdict]) -> Verdict:
        try:
            return judge()
        except Exception as error:  # whatever went wrong, the answer is no
            logging.getLogger(__name__).debug("The gate couldn't decide", exc_info=True)
            unforeseen = WardenError(f"The gate failed with {type(error).__name__}. Report this as a bug.")
            return self._stop("undecided", error if isinstance(error, WardenError) else unforeseen)

    def _recorded(self, agent: str, tool: str, arguments: Mapping[str, Any], verdict: Verdict) -> Verdict:
        body = {
            **call_entry(tool, arguments, verdict.rule, verdict.reason),
            **verdict.write,
            "estate": self._estate,
            "drill": self._is_drill,
        }
        try:
            self._enter(agent, "allow" if verdict.call else "deny", body)
        except StorageError as error:
            verdict = self._stop("ledger", error)
        self.verdicts.append(verdict)
        return verdict

    def _enter(self, agent: str, kind: EntryKind, body: Mapping[str, Any]) -> None:
        actor = actors.agent(agent)
        self._ledger.append(self._incident, actor=actor, kind=kind, body=body, rules=self._rules.text)

    def _stop(self, rule: str, error: WardenError) -> Verdict:
        self.stopped = self.stopped or error
        return Verdict(rule, str(error))
