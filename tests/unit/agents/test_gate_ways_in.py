"""Each way in which a call could get round the gate, tried through ADK itself and through the rules' loop."""

import os
import sqlite3
import threading
from contextlib import closing

import pytest
from google.adk.plugins.base_plugin import BasePlugin

from tests.support.gates import MANIFESTS, WEB, gate, new_ledger, rules
from tests.support.storage import ledger_at
from warden.agents import adk
from warden.agents.adk import GatePlugin
from warden.agents.drill import prove_the_gate
from warden.agents.engines.rules import RulesEngine
from warden.agents.engines.scripted import ScriptedEngine
from warden.agents.runtime import run_agent
from warden.agents.task import Task
from warden.domain.errors import BudgetExhausted, ClusterError, Halted, ModelError, StorageError, WardenError
from warden.policy.tools import TOOLS, ReadLogs


class Run:
    """The diagnostician, with a model that makes these turns, and tools that only note their calls."""

    engine = ScriptedEngine

    def __init__(self, *turns, effect=lambda: None, **manifest):
        self.ran, self.seen, self._turns, self._effect = [], [], list(turns), effect
        self._manifest = MANIFESTS["diagnostician"].model_copy(update=manifest)

    def behind(self, guard):
        task = Task(request={}, handlers=dict.fromkeys(TOOLS, self._tool))
        run_agent(self._manifest, self.engine({"diagnostician": self._model}), guard, task)
        return self

    def _model(self, request, results):
        self.seen.append(results)
        return self._turns.pop(0) if self._turns else []

    def _tool(self, call):
        self.ran.append(call)
        self._effect()
        return {"ran": True}


def reads(count):
    return [("read_logs", WEB | {"lines": number + 1}) for number in range(count)]


def rules_of(guard):
    return [verdict.rule for verdict in guard.verdicts]


@pytest.fixture(params=[ScriptedEngine, RulesEngine])
def either_way(request, monkeypatch):
    monkeypatch.setattr(Run, "engine", request.param)


both_ways = pytest.mark.usefixtures("either_way")


@pytest.fixture
def apps(monkeypatch):
    built, runner = [], adk.Runner
    monkeypatch.setattr(adk, "Runner", lambda **given: built.append(given["app"]) or runner(**given))
    return built


@both_ways
def test_the_verdict_is_on_disk_before_the_tool_runs(tmp_path):
    found = []

    def read_from_another_connection():
        with closing(sqlite3.connect(tmp_path / "ledger.db")) as other:
            found.append(other.execute("SELECT kind FROM entries").fetchall())

    Run(reads(2), effect=read_from_another_connection).behind(gate(ledger=ledger_at(tmp_path / "ledger.db")))

    assert found == [[("allow",)], [("allow",), ("allow",)]]


@pytest.mark.parametrize("tool", ["delete_workload", "invented", "transfer_to_agent", "set_model_response"])
@both_ways
def test_a_tool_that_the_agent_was_never_given_is_denied_and_recorded(tool):
    run = Run([(tool, WEB)]).behind(gate(ledger=(ledger := new_ledger())))

    (entry,) = ledger.of_incident("incident")
    assert (entry.actor_name, entry.kind, entry.body["tool"], run.ran) == ("diagnostician", "deny", tool, [])


@both_ways
def test_a_tool_that_is_granted_but_not_offered_does_not_hold_up_the_next():
    run = Run([("read_events", WEB), *reads(1)], tools=("read_logs",)).behind(gate())

    assert "rejected" in run.seen[1]["read_events"]
    assert len(run.ran) == 1


@pytest.mark.parametrize("callback", ["before_tool_callback", "before_model_callback"])
def test_a_misnamed_callback_fails_open_so_the_start_up_proof_fails(monkeypatch, callback):
    prove_the_gate(rules(model_calls=1), through_adk=True)
    monkeypatch.delattr(GatePlugin, callback)

    with pytest.raises(WardenError, match="let a forbidden call through"):
        prove_the_gate(rules(), through_adk=True)


def test_a_missing_return_fails_open_so_the_start_up_proof_fails(monkeypatch):
    judge = GatePlugin.before_tool_callback

    async def forgetful(self, **call):
        await judge(self, **call)

    monkeypatch.setattr(GatePlugin, "before_tool_callback", forgetful)

    with pytest.raises(WardenError, match="let a forbidden call through"):
        prove_the_gate(rules(), through_adk=True)


def test_every_callback_of_the_plugin_is_one_that_adk_knows():
    assert {name for name in vars(GatePlugin) if not name.startswith("_")} <= set(vars(BasePlugin))


@both_ways
def test_parallel_calls_do_not_race_past_the_budget():
    run, guard = Run(reads(10)), gate(tool_calls=2)

    with pytest.raises(BudgetExhausted):
        run.behind(guard)

    assert len(run.ran) == 2
    assert rules_of(guard) == ["allowed", "allowed", "budget", *["stopped"] * 7]


@both_ways
def test_identical_parallel_calls_run_once():
    assert len(Run(reads(1) * 10).behind(gate()).ran) == 1


@both_ways
def test_a_halt_stops_the_sibling_calls_of_the_same_turn():
    switch = threading.Event()
    run, guard = Run(reads(3), reads(1), effect=switch.set), gate(is_halted=switch.is_set)

    with pytest.raises(Halted):
        run.behind(guard)

    assert (len(run.ran), len(run.seen)) == (1, 1)
    assert rules_of(guard) == ["allowed", "kill_switch", "kill_switch"]


@both_ways
def test_an_error_in_the_gate_is_a_latched_denial_and_so_stops_sibling_calls():
    answers = [False, StorageError("The disk is gone."), False, False]

    def is_halted():
        if isinstance(answer := answers.pop(0), Exception):
            raise answer
        return answer

    run, guard = Run(reads(3)), gate(is_halted=is_halted)
    with pytest.raises(StorageError):
        run.behind(guard)

    assert (run.ran, rules_of(guard)) == ([], ["undecided", "stopped", "stopped"])


@pytest.mark.parametrize("error", [ClusterError("It is down."), ZeroDivisionError()])
@both_ways
def test_a_tool_that_raises_ends_the_run_and_its_siblings(error):
    def fail():
        raise error

    run = Run(reads(3), effect=fail)
    with pytest.raises(type(error)):
        run.behind(gate())

    assert len(run.ran) == 1


@both_ways
def test_after_callbacks_run_on_denials_too_and_leave_them_as_they_are():
    run = Run([("delete_workload", WEB), *reads(1)]).behind(gate())

    assert run.seen[1]["delete_workload"]["rule"] == "manifest"
    assert run.seen[1]["read_logs"] == {"ran": True}


@both_ways
def test_raw_arguments_are_validated_and_the_tool_gets_what_was_judged():
    calls = [("read_logs", {"workload": " shop/Deployment/web"}), ("read_events", {"workload": 7})]

    run = Run(calls).behind(guard := gate())

    assert run.ran == [ReadLogs(**WEB, lines=20)] == [guard.verdicts[0].call]
    assert rules_of(guard) == ["allowed", "arguments"]


def test_the_gate_is_the_only_plugin_so_no_earlier_one_can_answer(apps):
    Run().behind(gate())

    assert [type(plugin) for plugin in apps[0].plugins] == [GatePlugin]


def test_no_agent_callback_can_edit_arguments_after_the_gate(apps):
    Run().behind(gate())

    assert not [name for name, value in apps[0].root_agent if name.endswith("_callback") and value]


def test_no_agent_tool_or_sub_agent_can_run_without_the_plugin(apps):
    Run().behind(gate())

    assert {type(tool) for tool in apps[0].root_agent.tools} == {adk._Tool}
    assert apps[0].root_agent.sub_agents == []


def test_no_output_schema_injects_a_tool_and_plain_text_is_no_result(apps):
    run = Run().behind(guard := gate())

    assert (apps[0].root_agent.output_schema, apps[0].root_agent.output_key) == (None, None)
    assert (len(run.seen), run.ran, guard.verdicts) == (1, [], [])


def test_three_hundred_calls_in_one_turn_run_none():
    run = Run(reads(300))

    with pytest.raises(ModelError, match="over 32 calls at once"):
        run.behind(gate())

    assert run.ran == []


@both_ways
def test_a_plain_denial_lets_the_model_go_on_until_its_budget_stops_it():
    run, guard = Run(*[[("delete_workload", WEB)]] * 50), gate(model_calls=3)

    with pytest.raises(BudgetExhausted, match="3 model calls"):
        run.behind(guard)

    assert (len(run.seen), rules_of(guard)) == (3, ["manifest"] * 3 + ["budget"])


def test_a_blocking_tool_runs_off_the_event_loop():
    threads = []

    Run(reads(1), effect=lambda: threads.append(threading.current_thread())).behind(gate())

    assert threads and threads != [threading.current_thread()]


def test_braces_in_an_instruction_are_no_template():
    assert len(Run(reads(1), instruction="Fix {workload}.").behind(gate()).ran) == 1


def test_prompts_are_kept_out_of_spans(monkeypatch):
    monkeypatch.setenv("ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS", "true")

    Run().behind(gate())

    assert os.environ["ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS"] == "false"
