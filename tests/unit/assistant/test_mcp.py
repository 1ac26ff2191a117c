"""`warden mcp`, through the official client."""

import hashlib
import json
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest
import yaml

from tests.support.assistant import assistant_of, connected, over_stdio
from tests.support.cluster_standin import ClusterStandIn
from tests.support.forge_git import git
from tests.support.gates import MANIFESTS, WEB, copy_manifests
from tests.support.recorded_shop import LOCAL_FORGE, POD, WORKLOAD, broken_shop, complaint, incidents, warden
from tests.support.service import client_of
from tests.support.storage import open_ledger
from tests.unit.agents.test_injections import Injection, planted
from tests.unit.agents.test_review import deployed_by_flux
from warden.assembly.assistant import build_session
from warden.assembly.estates import build_estate
from warden.assembly.storage import open_store
from warden.assistant.session import UNTRUSTED, Session
from warden.assistant.tools import Tools
from warden.ledger import actors
from warden.mcp.server import create_server
from warden.policy.assistant_tools import ALL_TOOLS
from warden.policy.manifests import load_manifests
from warden.policy.tools import Write
from warden.settings import load_settings

ACTOR = "spiffe://warden/agent/assistant"


@pytest.fixture
def shop(tmp_path):
    return broken_shop(tmp_path)


def recorded():
    """The assistant's verdicts, oldest first."""
    entries = reversed(open_ledger().verdicts(limit=500))
    return [(each.body["tool"], each.body["rule"]) for each in entries if each.actor == ACTOR]


def audited(tmp_path):
    assert warden("ledger", "export", "--out", tmp_path / "ledger.jsonl").exit_code == 0
    command = [sys.executable, "-m", "warden.auditor", tmp_path / "ledger.jsonl", "--json"]
    return json.loads(subprocess.run(command, capture_output=True).stdout)


class Clock:
    def __init__(self):
        self.now = datetime.now(UTC)

    def __call__(self):
        return self.now


def with_clock(shop, clock, **settings):
    loaded = load_settings(shop.settings_file(**settings))
    estate = build_estate(loaded, loaded.estates[0], opens_pull_requests=False)
    session = Session(
        estate=estate, rules=estate.rules, store=open_store(loaded), ledger=open_ledger(), clock=clock
    )
    return connected(create_server(session))


def test_over_stdio_it_goes_from_a_failing_pod_to_a_patch_and_signs_its_entries(shop, tmp_path):
    with over_stdio("--config", shop.settings_file(forge=LOCAL_FORGE), mode="legacy") as assistant:
        tools = assistant.tools()
        found = assistant.call("investigate", workload=f"shop/Pod/{POD}", alert_name="KubePodCrashLooping")
        logs = assistant.call("read_logs", **WEB)
        preview = assistant.call("preview_fix", **found["wardens_answer"]["preview_fix_arguments"])

    assert list(tools) == list(MANIFESTS["assistant"].tools)
    assert (found["investigation"], found["wardens_answer"]["commit"]) == (WORKLOAD, shop.culprit)
    assert "catalg" in str(logs["evidence"]) and logs["notice"] == UNTRUSTED
    assert (preview["patch"]["is_draft"], shop.branches()) == (False, ["main"])
    git(shop.repo, "apply", stdin=preview["patch"]["diff"].encode())
    assert git(shop.repo, "diff", f"{shop.culprit}~", "--", "k8s") == ""
    assert recorded() == [(tool, "allowed") for tool in ("investigate", "read_logs", "preview_fix")]
    assert json.loads(open_ledger().chains.last_checkpoint().content)["actor"] == actors.service("mcp")
    assert audited(tmp_path)["sound"]


def test_with_no_settings_it_starts_prints_only_the_protocol_and_says_what_it_needs(tmp_path, monkeypatch):
    monkeypatch.setenv("WARDEN_MISSPELT", "1")  # which brings a warning
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    call = {"name": "investigate", "arguments": WEB}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        [sys.executable, "-m", "warden", "mcp"], cwd=tmp_path, text=True, **pipes
    ) as server:

        def send(**message):
            server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}) + "\n")
            server.stdin.flush()
            return json.loads(server.stdout.readline()) if "id" in message else None

        greeting = send(id=1, method="initialize", params=hello)["result"]
        send(method="notifications/initialized")
        result = send(id=2, method="tools/call", params=call)["result"]
        rest, errors = server.communicate(timeout=60)

    assert "untrusted" in greeting["instructions"]
    assert result["isError"] and "Add --repo" in result["content"][0]["text"]
    assert (rest, server.returncode, "WARDEN_MISSPELT" in errors) == ("", 0, True)
    assert recorded() == [("investigate", "settings")]


def test_no_other_command_loads_the_sdk():
    code = "import sys, warden.cli.main, warden.assembly.service; sys.exit('mcp' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_it_holds_every_read_of_the_diagnostician_and_nothing_that_writes():
    held = set(MANIFESTS["assistant"].tools)

    assert set(MANIFESTS["diagnostician"].tools) - held == {"inspect_workload", "report_diagnosis"}
    assert not any(issubclass(ALL_TOOLS[tool], Write) for tool in held)
    assert all(need.endswith(":read") for tool in held for need in ALL_TOOLS[tool].needs)


DENIALS = [
    ("delete_workload", WEB, "manifest", "only reads"),
    ("propose_pull_request", {"patch": "0" * 12}, "manifest", "preview_fix"),
    ("no such tool", {}, "manifest", "investigate"),
    ("read_object", {"object": "shop/Secret/database"}, "arguments", "never a Secret"),
    ("investigate", {"workload": "bank/Deployment/vault"}, "scope", "only these namespaces: shop"),
    ("what_changed", {"workload": "bank/Deployment/vault"}, "scope", "only these namespaces: shop"),
    ("investigate", {}, "arguments", "workload: Field required"),
    ("investigate", {"workload": "web"}, "arguments", "namespace/Kind/name"),
    ("what_changed", WEB | {"since": "last week"}, "arguments", "such as 2h"),
    ("read_logs", WEB | {"lines": "many"}, "arguments", "lines"),
    ("preview_fix", {"suspects": ["s1"], "diff": "+x"}, "arguments", "diff"),
]


def test_a_forbidden_or_malformed_call_is_denied_with_a_remedy_and_recorded(shop, tmp_path):
    with assistant_of(shop) as assistant:
        for tool, arguments, rule, words in DENIALS:
            refusal = assistant.refusal(tool, **arguments)
            assert refusal["rule"] == rule and words in f"{refusal['denied']} {refusal['advice']}", refusal
        assistant.call("investigate", **WEB)

    assert recorded() == [*((tool, rule) for tool, _, rule, _ in DENIALS), ("investigate", "allowed")]
    assert audited(tmp_path)["sound"]


def test_an_unknown_id_or_object_is_refused_with_a_remedy(shop, tmp_path):
    with assistant_of(shop) as assistant:
        assert "Call investigate first" in assistant.refusal("read_logs", **WEB)["rejected"]
        assistant.call("investigate", **WEB)
        assert "no suspect s9" in assistant.refusal("preview_fix", suspects=["s9"])["rejected"]
        assert "`prometheus`" in assistant.refusal("read_metric", **WEB)["rejected"]
        assert "list_incidents" in assistant.refusal("read_incident", incident="absent")["rejected"]
        assert "Deployment/web" in assistant.refusal("investigate", workload="shop/Deployment/wbe")["error"]
        # The ids of the investigation before must not pass for those of the one that failed.
        assert "Call investigate first" in assistant.refusal("preview_fix", suspects=["s1"])["rejected"]

    assert [each.actor for each in open_ledger().newest(["failure"], 10)] == [ACTOR] * 6
    assert audited(tmp_path)["sound"]


def test_a_choice_that_rests_on_the_assistant_alone_is_a_draft(tmp_path):
    shop = planted(tmp_path, Injection("nowhere", "", None, "mystery"))
    with assistant_of(shop) as assistant:
        found = assistant.call("investigate", **WEB)
        (banner,) = [key for key, each in found["other_changes"].items() if "BANNER" in each["change"]]
        uncited = assistant.refusal("preview_fix", suspects=[], hypothesis=banner)
        patch = assistant.call("preview_fix", suspects=[], hypothesis=banner, evidence=["e1"])["patch"]

    assert "preview_fix_arguments" not in found["wardens_answer"] and "must cite" in uncited["rejected"]
    assert patch["is_draft"] and "+  BANNER: Welcome" in patch["diff"]


def test_a_patch_that_brings_back_what_a_person_marked_as_bad_is_not_shown(shop):
    web = (shop.repo / "k8s/web.yaml").read_text()
    shop.commit("Mend", {"k8s/web.yaml": web.replace("catalg", "catalog")})
    marked = git(shop.repo, "rev-parse", "HEAD")
    shop.commit("Tidy again", {"k8s/web.yaml": web})
    result = warden("mark", "change", marked, "--reason", "It leaks", "--config", shop.settings_file())
    assert result.exit_code == 0, result.output
    with assistant_of(shop) as assistant:
        assistant.call("investigate", **WEB)
        preview = assistant.call("preview_fix", suspects=["s1"])

    assert preview["patch"] is None and "It leaks" in preview["why_no_patch"]


def test_a_patch_that_warden_would_not_propose_is_not_shown(shop):
    with assistant_of(shop, limits={"lines": 1}) as assistant:
        assistant.call("investigate", **WEB)
        preview = assistant.call("preview_fix", suspects=["s1"])

    assert preview["patch"] is None and "the limit is 1" in preview["why_no_patch"]


def test_the_kill_switch_stops_it_until_someone_resumes(shop):
    with assistant_of(shop) as assistant:
        assistant.call("investigate", **WEB)
        warden("halt")
        halted = [assistant.refusal("read_logs", **WEB), assistant.refusal("list_incidents")]
        warden("resume")
        assistant.call("read_logs", **WEB)

    assert [each["rule"] for each in halted] == ["kill_switch"] * 2


@pytest.mark.parametrize(
    ("old", "new"), [("tool_calls: 200", "tool_calls: 1"), ("result_bytes: 1000000", "result_bytes: 100")]
)
def test_a_budget_holds_for_an_hour(shop, tmp_path, old, new):
    clock, manifests = Clock(), copy_manifests(tmp_path / "m", "assistant", old, new)
    with with_clock(shop, clock, manifests=str(manifests)) as assistant:
        assistant.call("investigate", **WEB)
        clock.now += timedelta(minutes=59)
        refusal = assistant.refusal("list_incidents")
        clock.now += timedelta(minutes=1)
        assistant.call("list_incidents")

    assert refusal["rule"] == "budget" and "start again at" in refusal["advice"]


def test_old_evidence_is_not_passed_off_as_current(shop):
    with with_clock(shop, clock := Clock()) as assistant:
        assistant.call("investigate", **WEB)
        clock.now += timedelta(minutes=16)

        assert "Call investigate again" in assistant.refusal("read_logs", **WEB)["rejected"]


def test_a_credential_that_can_write_is_refused_before_anything_is_read(shop):
    with ClusterStandIn.serving(shop) as api:
        api.rights = {("delete", "deployments")}
        with assistant_of(shop, {"snapshot": None, "kubeconfig": str(api.kubeconfig)}) as assistant:
            refusal = assistant.refusal("investigate", **WEB)

    assert "can delete deployments" in refusal["denied"] and recorded() == [("investigate", "credential")]
    assert all(each.path.endswith("selfsubjectaccessreviews") for each in api.requests)


def test_an_unforeseen_error_is_not_quoted_and_ends_only_its_call(shop, monkeypatch):
    with assistant_of(shop) as assistant:
        with monkeypatch.context() as patched:
            patched.setattr(Tools, "run", lambda *_: {}["hunter2"])
            failure = assistant.refusal("investigate", **WEB)
        assistant.call("investigate", **WEB)

    assert "KeyError" in failure["error"] and "hunter2" not in str(failure)


def test_text_goes_as_it_was_written_and_half_a_character_breaks_nothing(shop, monkeypatch):
    monkeypatch.setattr(Tools, "run", lambda *_: {"line": "接続 → \ud800"})
    with assistant_of(shop) as assistant:
        result = assistant.call("investigate", **WEB)

    assert result["line"] == "接続 → \ud800" and "接続 →" in assistant.received[0]


def test_only_the_investigated_workload_s_deployer_can_be_read_outside_the_estate(renderers, tmp_path):
    scenario, own = deployed_by_flux(tmp_path), {"object": "flux-system/Kustomization/apps"}
    scenario.write()
    with assistant_of(scenario, {"namespaces": ["shop"]}) as assistant:
        refusals = [assistant.refusal("read_object", **own)]
        assistant.call("investigate", **WEB)
        fields = assistant.call("read_object", **own)["evidence"]
        refusals.append(assistant.refusal("read_object", object="flux-system/Kustomization/bank"))
        assistant.refusal("investigate", workload="shop/Deployment/absent")
        refusals.append(assistant.refusal("read_object", **own))

    assert "spec.path: ./apps" in fields.values()
    assert [each["rule"] for each in refusals] == ["scope"] * 3


def test_with_several_estates_it_asks_which(shop):
    settings = yaml.safe_load((file := shop.settings_file()).read_text())
    settings["estates"].append(settings["estates"][0] | {"name": "bank", "namespaces": ["bank"]})
    file.write_text(yaml.safe_dump(settings))

    with connected(create_server(build_session(load_settings(file)))) as assistant:
        assert "--estate with one of default, bank" in assistant.refusal("investigate", **WEB)["denied"]


def test_it_reads_only_its_own_estate_s_incidents_with_their_receipts(shop):
    first, second = (incidents(warden("investigate", WORKLOAD, *shop.flags, "--json"))[0] for _ in range(2))
    with assistant_of(shop) as assistant:
        page = assistant.call("list_incidents", limit=1)
        last_page = assistant.call("list_incidents", before=page["next"])
        shown = assistant.call("read_incident", incident=first["id"])["incident"]

    listed = [each["id"] for each in (*page["incidents"], *last_page["incidents"])]
    assert (sorted(listed), last_page["next"]) == (sorted([first["id"], second["id"]]), None)
    assert (shown["cause"], shown["readable_diff"]) == (first["cause"], first["readable_diff"])
    receipt = warden("receipt", first["id"]).stdout_bytes
    assert shown["receipt"]["digest"] == hashlib.sha256(receipt).hexdigest()
    assert (shown["receipt"]["alert"], shown["receipt"]["denials"]) == (json.loads(receipt)["alert"], [])
    assert open_ledger().newest(["flag"], 1) == []
    for other in ({"name": "bank"}, {"namespaces": ["bank"]}):
        with assistant_of(shop, other) as assistant:
            assert assistant.call("list_incidents")["incidents"] == []
            assert "no incident" in assistant.refusal("read_incident", incident=first["id"])["rejected"]


def test_its_calls_show_in_the_dashboard(shop):
    with assistant_of(shop) as assistant:
        assistant.refusal("delete_workload", **WEB)
    client = client_of(shop.service())

    (call,) = client.get("/api/calls?agent=assistant").json()["calls"]
    page = client.get("/calls?agent=assistant").text
    assert (call["tool"], call["allowed"], call["estate"]) == ("delete_workload", False, "default")
    assert f"call-{call['incident']}-1" in page and f"/incidents/{call['incident']}" not in page


def test_a_manifests_folder_without_its_manifest_works_and_widens_nothing(shop, tmp_path):
    folder = copy_manifests(tmp_path / "m", "diagnostician", "read_logs, ", "")
    (folder / "assistant.yaml").unlink()

    assert set(MANIFESTS["assistant"].tools) - set(load_manifests(folder)["assistant"].tools) == {"read_logs"}
    with assistant_of(shop, manifests=str(folder)) as assistant:
        assistant.call("investigate", **WEB)
        assert assistant.refusal("read_logs", **WEB)["rule"] == "manifest"


def test_a_manifest_that_gives_it_a_forge_is_refused_at_the_start(shop, tmp_path):
    folder = copy_manifests(tmp_path / "m", "assistant", "scope: [", "scope: ['forge:propose', ")

    line = complaint(warden("mcp", "--config", shop.settings_file(manifests=str(folder))), 2)

    assert "may not have forge:propose" in line


@pytest.mark.parametrize(
    ("actor", "kind", "tool", "check"),
    [
        (ACTOR, "allow", "propose_pull_request", "boundary"),
        (ACTOR, "allow", "delete_workload", "boundary"),
        (ACTOR, "undo", "", "actor"),
        (actors.agent("diagnostician"), "allow", "read_logs", "actor"),
    ],
)
def test_the_auditor_finds_what_does_not_belong_in_its_chain(shop, tmp_path, actor, kind, tool, check):
    with assistant_of(shop) as assistant:
        assistant.call("list_incidents")
    (own,) = open_ledger().verdicts(limit=1)
    open_ledger().append(own.incident, actor=actor, kind=kind, body={**own.body, "tool": tool})

    assert [(each["check"], each["position"]) for each in audited(tmp_path)["faults"]] == [(check, 2)]
