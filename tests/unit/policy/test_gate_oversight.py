"""Manifests at start-up, the drill, and the kill switch."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.support.gates import copy_manifests
from tests.support.recorded_shop import LOCAL_FORGE, WORKLOAD, broken_shop, complaint, incidents, warden
from tests.support.storage import halt_of, open_ledger, open_store
from warden.agents.adk import GatePlugin
from warden.agents.diagnostician.agent import Diagnostician
from warden.agents.engines.rules import PLAYBOOKS
from warden.policy import gate
from warden.policy.gate import Gate, Verdict
from warden.settings import home


@pytest.fixture
def shop(tmp_path):
    return broken_shop(tmp_path)


def investigate(shop, **settings):
    config = shop.settings_file(forge=LOCAL_FORGE, **settings)
    return warden("investigate", WORKLOAD, "--config", config, "--open-pr", "--json")


def last_verdict():
    body = open_ledger().verdicts(limit=1)[0].body
    return body["tool"], body["rule"]


@pytest.mark.parametrize(
    ("agent", "old", "new", "cause"),
    [
        ("remediator", "tools: [", "tools: [delete_workload, ", "no agent may hold it"),
        ("verifier", "tools: [", "tools: [scale_workload, ", "no agent may hold it"),
        ("remediator", "scope: [", "scope: ['cluster:read', ", "may not have cluster:read"),
        ("triage", "scope: [", "scope: ['repository:read', ", "may not have repository:read"),
        ("verifier", "scope: [", "scope: ['cluster:write', ", "may not have cluster:write"),
        ("diagnostician", "tools: [", "tools: [propose_pull_request, ", "not in the scope"),
        ("triage", "tools: [", "tools: [shell, ", "no tool `shell`"),
        ("triage", "tools: [", "tool: [", "Did you mean `tools`?"),
        ("triage", "tool_calls: 3", "tool_calls: 0", "greater than 0"),
        ("triage", "budgets:", "tools: []\nbudgets:", "given twice"),
    ],
)
def test_a_manifest_that_widens_the_boundary_is_refused_at_start_up(shop, tmp_path, agent, old, new, cause):
    line = complaint(investigate(shop, manifests=str(copy_manifests(tmp_path / "m", agent, old, new))), 2)

    assert f"{agent}.yaml" in line
    assert cause in line
    assert list(home().iterdir()) == []


def test_one_agent_cannot_be_given_the_manifest_of_another(shop, tmp_path):
    folder = copy_manifests(tmp_path / "m")
    (folder / "triage.yaml").write_text((folder / "remediator.yaml").read_text())

    assert "Set `name: triage`" in complaint(investigate(shop, manifests=str(folder)), 2)


def test_no_work_starts_if_a_models_way_to_the_gate_is_not_proved(shop, monkeypatch):
    monkeypatch.delattr(GatePlugin, "before_tool_callback")
    model = {"engine": "openai", "model": "small", "model_url": "http://127.0.0.1:9/v1"}

    assert "let a forbidden call through" in complaint(investigate(shop, **model), 1)
    assert open_store().incidents(1) == []


def test_nor_if_that_of_the_rules_is_not(shop, monkeypatch):
    monkeypatch.setattr(Gate, "_judge", lambda *_: Verdict("allowed", call=object()))

    assert "let a forbidden call through" in complaint(investigate(shop), 1)
    assert open_store().incidents(1) == []


def test_the_rules_load_no_model_client(shop):
    program = (
        "import sys; from warden.cli.main import cli; cli(sys.argv[1:], standalone_mode=False); "
        "print([name for name in sys.modules if name.startswith(('google.', 'openai'))])"
    )

    printed = subprocess.check_output([sys.executable, "-c", program, "investigate", WORKLOAD, *shop.flags])

    assert printed.startswith(b"proposed") and printed.endswith(b"[]\n")


def test_an_exhausted_budget_closes_the_incident_cleanly(shop, tmp_path):
    manifests = copy_manifests(tmp_path / "m", "remediator", "tool_calls: 5", "tool_calls: 2")

    result = investigate(shop, manifests=str(manifests))

    (incident,) = incidents(result)
    assert (result.exit_code, incident["outcome"], incident["diff"]) == (0, "escalated", None)
    assert "used up its budget of 2 tool calls" in incident["cause"]["summary"]
    assert (incident["cause"]["commit"], incident["usage"]["denials"]) == (shop.culprit, 1)
    assert (open_store().open_incidents(), shop.branches()) == ([], ["main"])
    assert open_ledger().of_incident(incident["id"])[-1].kind == "receipt"


def test_a_real_patch_over_the_limit_is_escalated_and_not_opened(shop):
    (incident,) = incidents(investigate(shop, limits={"lines": 1}))

    assert (incident["outcome"], incident["diff"], shop.branches()) == ("escalated", None, ["main"])
    assert "changes 2 lines, and the limit is 1" in incident["cause"]["summary"]


def test_a_halt_while_the_model_thinks_stops_the_next_tool_call(shop, monkeypatch):
    play = PLAYBOOKS["remediator"]

    def halted_at_the_last_moment(request, results):
        if "preview_patch" in results:
            warden("halt")
        return play(request, results)

    monkeypatch.setitem(PLAYBOOKS, "remediator", halted_at_the_last_moment)

    assert "warden resume" in complaint(investigate(shop), 1)
    assert (last_verdict(), shop.branches()) == (("propose_pull_request", "kill_switch"), ["main"])


def test_a_halt_while_a_tool_runs_stops_the_next_model_call(shop, monkeypatch):
    inspect = Diagnostician._inspect
    monkeypatch.setattr(Diagnostician, "_inspect", lambda *call: warden("halt") and inspect(*call))

    [incident] = incidents(investigate(shop))
    assert (incident["outcome"], incident["usage"]["denials"]) == ("failed", 1)
    assert last_verdict() == ("(model)", "kill_switch")


def test_halt_and_resume_are_durable_and_recorded(shop):
    assert "isn't halted" in warden("resume").stdout
    warden("halt", "--reason", "leaked password=hunter2abc")
    assert "hunter2abc" not in halt_of(open_store()).reason
    assert incidents(investigate(shop))[0]["outcome"] == "failed"

    warden("resume")

    assert incidents(investigate(shop))[0]["outcome"] == "proposed"
    assert [entry.body["halted"] for entry in open_ledger().of_incident("kill-switch")] == [True, False]


def test_a_broken_ledger_leaves_warden_halted():
    (home() / "ledger.db").write_text("This is no database, though it is long enough to have a header.\n" * 9)

    for command in ("halt", "resume"):
        assert "ledger.db" in complaint(warden(command), 1)
        assert open_store().mark("halt")


def test_a_damaged_kill_switch_stops_the_incident(shop):
    warden("halt")
    with closing(sqlite3.connect(home() / "state.db")) as other, other:
        other.execute("UPDATE marks SET text = '{'")

    assert incidents(investigate(shop))[0]["outcome"] == "failed"
    assert shop.branches() == ["main"]


def test_the_drill_shows_and_records_each_denial_by_its_own_rule_even_when_halted():
    warden("halt")

    result = warden("drill")

    entries = open_ledger().verdicts(limit=100)
    assert (result.exit_code, result.stdout.count("[drill] DENIED")) == (0, len(entries))
    assert all(entry.kind == "deny" and entry.body["drill"] for entry in entries)
    assert {entry.body["rule"] for entry in entries} == {
        "manifest",
        "arguments",
        "scope",
        "diff",
        "consequence",
        "undo",
    }


def test_the_drill_fails_when_a_rule_is_sabotaged(monkeypatch):
    monkeypatch.setattr(gate, "objections", lambda patch, limits: iter(()))

    result = warden("drill")

    assert "14 forbidden calls were allowed" in complaint(result, 1)
    assert "[drill] ALLOWED remediator    patch a CI workflow" in result.stdout


def test_the_drill_does_not_count_a_broken_ledger_as_a_denial():
    open_ledger()
    with closing(sqlite3.connect(home() / "ledger.db")) as other:
        other.execute("DROP TABLE entries")

    assert "ledger.db" in complaint(warden("drill"), 1)
