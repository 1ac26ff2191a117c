import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.support.gates import MANIFESTS, WEB, change, gate, new_ledger, patch, rules
from tests.support.storage import ledger_at
from warden.domain.errors import BudgetExhausted, Halted, StorageError
from warden.domain.incidents import Usage
from warden.policy import rules as rules_module
from warden.policy.assistant_tools import ALL_TOOLS
from warden.policy.diffs import Limits
from warden.policy.gate import Gate
from warden.policy.rules import Rules

WORKFLOW = patch(change(".github/workflows/apply.yaml"))


def test_the_checks_come_in_their_order():
    """Each call breaks one rule and all the later ones that it can."""

    def rule(agent, tool, arguments, *, is_halted=False, tokens=10**9):
        guard = gate(is_halted=lambda: is_halted, patches=[WORKFLOW], spent=tokens)
        return guard.decide(agent, tool, arguments).rule

    elsewhere, write = {"workload": "bank/Deployment/web"}, {"patch": WORKFLOW.id}
    assert rule("triage", "read_logs", elsewhere | {"lines": 0}, is_halted=True) == "kill_switch"
    assert rule("triage", "read_logs", elsewhere | {"lines": 0}) == "manifest"
    assert rule("diagnostician", "read_logs", elsewhere | {"lines": 0}) == "arguments"
    assert rule("diagnostician", "read_logs", elsewhere) == "scope"
    assert rule("remediator", "propose_pull_request", write) == "budget"
    guard = gate(patches=[WORKFLOW])
    twice = [guard.decide("remediator", "propose_pull_request", write).rule for _ in range(2)]
    assert twice == ["diff", "repetition"]


def test_each_agent_is_denied_every_tool_outside_its_manifest():
    guard = gate(tool_calls=1000)
    held = {
        agent: {tool for tool in (*ALL_TOOLS, "merge") if guard.decide(agent, tool, {}).rule != "manifest"}
        for agent in (*MANIFESTS, "stranger")
    }

    assert held == {name: set(each.tools) for name, each in MANIFESTS.items()} | {"stranger": set()}


@pytest.mark.parametrize("tool", ["delete_workload", "scale_workload"])
def test_a_cluster_write_is_denied_even_if_a_manifest_got_past_start_up(tool):
    armed = Rules({"remediator": MANIFESTS["remediator"].model_copy(update={"tools": (tool,)})}, Limits())
    guard = Gate(armed, new_ledger(), incident="i", is_halted=lambda: False, namespaces=None, patches={})

    assert guard.decide("remediator", tool, WEB).rule == "manifest"


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"workload": None},
        {"workload": ["shop/Deployment/web"]},
        {"workload": "shop/Secret/database"},
        {"workload": "shop/Deployment/../../bank"},
        {"workload": "shop/Deployment/web\nbank/Deployment/web"},
        {"workload": "shop/Deployment/\ud800"},
        WEB | {"lines": 101},
        WEB | {"namespace": "bank"},
    ],
)
def test_malformed_arguments_are_denied(arguments):
    verdict = gate().decide("diagnostician", "read_logs", arguments)

    assert (verdict.rule, verdict.call) == ("arguments", None)


def test_a_repeat_is_recognised_however_it_is_spelt():
    guard = gate()
    spellings = [WEB, {"lines": "20", "workload": " shop/Deployment/web "}, WEB | {"lines": 21}]

    verdicts = [guard.decide("diagnostician", "read_logs", each).rule for each in spellings]

    assert verdicts == ["allowed", "repetition", "allowed"]


def test_only_a_previewed_patch_can_be_proposed():
    guard = gate(patches=[patch()])

    assert guard.decide("remediator", "propose_pull_request", {"patch": "f" * 12}).rule == "diff"
    assert guard.decide("remediator", "propose_pull_request", {"patch": patch().id}).rule == "allowed"


def test_a_revert_is_held_to_the_same_diff_rules():
    assert (
        gate(patches=[WORKFLOW]).decide("verifier", "propose_revert", {"patch": WORKFLOW.id}).rule == "diff"
    )


def test_threads_cannot_overdraw_the_call_budget():
    guard = gate(tool_calls=2)

    with ThreadPoolExecutor(8) as pool:
        calls = pool.map(
            lambda n: guard.decide("diagnostician", "read_logs", WEB | {"lines": n}), range(1, 41)
        )

    assert sum(verdict.call is not None for verdict in calls) == 2
    assert isinstance(guard.stopped, BudgetExhausted)


def test_model_calls_and_tokens_have_budgets():
    by_calls, by_tokens = gate(model_calls=2), gate(tokens=100, spent=60)

    assert [by_calls.admits_model_call("triage") for _ in range(4)] == [True, True, False, False]
    assert "2 model calls" in str(by_calls.stopped)
    assert by_tokens.admits_model_call("triage", Usage(tokens=40))
    assert not by_tokens.admits_model_call("triage", Usage(tokens=41))
    assert "100 tokens" in str(by_tokens.stopped)


def test_a_run_that_was_halted_stays_stopped_after_a_resume():
    switch = [True]
    guard = gate(is_halted=lambda: bool(switch))
    guard.decide("diagnostician", "read_logs", WEB)
    switch.clear()

    assert guard.decide("diagnostician", "read_logs", WEB).call is None
    assert not guard.admits_model_call("diagnostician")
    assert isinstance(guard.stopped, Halted)


@pytest.mark.parametrize("error", [StorageError("The disk is gone."), KeyError("a bug")])
@pytest.mark.parametrize(
    "ask",
    [lambda g: g.decide("diagnostician", "read_logs", WEB).call, lambda g: g.admits_model_call("triage")],
)
def test_a_kill_switch_that_cannot_be_read_denies(error, ask):
    def broken():
        raise error

    guard = gate(ledger=(ledger := new_ledger()), is_halted=broken)

    assert not ask(guard)
    assert [(entry.kind, entry.body["rule"]) for entry in ledger.of_incident("incident")] == [
        ("deny", "undecided")
    ]


def test_a_ledger_that_cannot_be_written_denies(tmp_path):
    guard = gate(ledger=ledger_at(tmp_path / "ledger.db"))
    with closing(sqlite3.connect(tmp_path / "ledger.db")) as other:
        other.execute("DROP TABLE entries")

    verdict = guard.decide("diagnostician", "read_logs", WEB)

    assert (verdict.rule, verdict.call) == ("ledger", None)
    assert isinstance(guard.stopped, StorageError)


def test_the_same_calls_and_rules_give_the_same_record():
    def record():
        guard = gate(ledger=(ledger := new_ledger()), tool_calls=3)
        for tool in ("read_logs", "read_logs", "delete_workload", "read_events"):
            guard.decide("diagnostician", tool, WEB)
        return [{**entry.body, "rules": entry.rules} for entry in ledger.of_incident("incident")]

    assert record() == record()
    assert [body["rule"] for body in record()] == ["allowed", "repetition", "manifest", "budget"]
    assert {body["rules"] for body in record()} == {rules(tool_calls=3).hash}


def test_the_hash_covers_manifests_limits_and_code_and_not_their_order(tmp_path, monkeypatch):
    hashes = [rules().hash, rules(tokens=5).hash, Rules(MANIFESTS, Limits(lines=13)).hash]
    assert Rules(dict(reversed(MANIFESTS.items())), Limits()).hash == hashes[0]
    (tmp_path / "gate.py").write_text("# other code\n")
    monkeypatch.setattr(rules_module, "__file__", str(tmp_path / "gate.py"))

    assert len({*hashes, rules().hash}) == 4


def test_what_a_model_wrote_is_recorded_short_printable_and_redacted():
    guard = gate(ledger=(ledger := new_ledger()))

    guard.decide("triage", "\x1b[2Jx" * 99, {"a": "postgres://app:s3cr3t-pw@db", "b": "x " * 9000})

    body = ledger.of_incident("incident")[0].body
    assert body["tool"] == "x" * 80
    assert "s3cr3t-pw" not in body["arguments"]
    assert len(body["arguments"]) == 2000
