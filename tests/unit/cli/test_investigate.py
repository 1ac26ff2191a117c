"""The public contract of `warden investigate`, and its answer to bad input."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.support.forge_git import git
from tests.support.github_standin import GitHubStandIn
from tests.support.recorded_shop import (
    BAD_URL,
    ERROR,
    GOOD_URL,
    LOCAL_FORGE,
    POD,
    WORKLOAD,
    alertmanager_body,
    broken_shop,
    complaint,
    incidents,
    warden,
)
from tests.support.storage import open_store
from warden.settings import home


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return broken_shop(tmp_path)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def from_file(shop, text):
    (path := shop.repo.parent / "alert.json").write_text(text)
    return warden("investigate", path, *shop.flags, "--json")


def test_the_json_is_as_the_contract_says_and_its_diff_applies(shop):
    result = from_file(shop, json.dumps(alertmanager_body()))

    (incident,) = incidents(result)
    assert (result.exit_code, result.stderr) == (0, "")
    expected = {"engine": "rules", "workload": WORKLOAD, "outcome": "proposed", "pull_request": None}
    assert incident.items() >= expected.items() and incident["id"]
    assert incident["cause"]["commit"] == shop.culprit and BAD_URL in incident["cause"]["summary"]
    assert incident["evidence"][0] == {"source": f"log shop/{POD} web", "quote": ERROR}
    assert isinstance(incident["usage"].pop("seconds"), float)
    assert {key: used for key, used in incident["usage"].items() if used} == {"tool_calls": 6}
    assert (incident["usage"]["tokens"], incident["usage"]["cost_usd"]) == (0, 0.0)
    git(shop.repo, "apply", stdin=incident["diff"].encode())
    assert git(shop.repo, "diff", f"{shop.culprit}~", "--", "k8s") == ""


def test_a_person_sees_the_cause_the_evidence_and_the_diff(shop):
    shown = warden("investigate", "shop/deploy/web", *shop.flags).stdout

    assert shown.startswith(f"proposed  {WORKLOAD}  [rules, recorded]")
    assert all(text in shown for text in (shop.culprit, ERROR, f"+          value: {GOOD_URL}"))


def test_an_investigation_that_proposes_nothing_still_exits_0(shop):
    results = [
        warden("investigate", "shop/Deployment/catalog", *shop.flags, "--json"),
        from_file(shop, "Hello, and good morning."),
        from_file(shop, json.dumps(alertmanager_body()).replace("firing", "resolved")),
        from_file(shop, json.dumps(alertmanager_body(pod="gone-796dcccf75-69gh2"))),
    ]

    found = [(each.exit_code, one["outcome"], one["diff"]) for each in results for one in incidents(each)]
    assert found == [(0, outcome, None) for outcome in ("no_action", "dismissed", "dismissed", "escalated")]


def test_a_typed_workload_outside_the_estate_is_bad_usage(shop):
    result = warden("investigate", "bank/Deployment/vault", *shop.flags, "--namespace", "shop")

    assert "No estate covers namespace bank. The settings cover shop. Add it to" in complaint(result, 2)


def test_a_branch_that_a_remote_lacks_is_put_down_to_the_branch(shop):
    flags = ["--repo", shop.bare().as_uri(), "--snapshot", shop.snapshot, "--branch", "absent"]

    assert warden("investigate", WORKLOAD, *flags).stderr.endswith("Check --branch.\n")


def test_the_users_tree_index_and_refs_are_untouched(shop):
    (shop.repo / "k8s/web.yaml").write_text("half: [edited")
    (shop.repo / "staged.txt").write_text("staged")
    git(shop.repo, "add", "staged.txt")
    before = contents(shop.repo)

    assert incidents(warden("investigate", WORKLOAD, *shop.flags, "--json"))[0]["outcome"] == "proposed"
    assert contents(shop.repo) == before


def test_without_open_pr_no_forge_is_written_and_no_token_is_read(shop):
    before = contents(shop.bare())
    for forge in (LOCAL_FORGE, {"kind": "gitea", "url": "http://127.0.0.1:0", "token": "file:absent"}):
        shop.settings_file(forge=forge)
        (incident,) = incidents(warden("investigate", WORKLOAD, "--json"))
        assert (incident["outcome"], incident["pull_request"]) == ("proposed", None)

    assert contents(shop.bare()) == before


def test_open_pr_twice_gives_one_pull_request_and_closed_means_no(shop, tmp_path):
    def run():
        return incidents(warden("investigate", WORKLOAD, "--open-pr", "--json"))[0]

    with GitHubStandIn.serving(shop.repo, tmp_path / "github") as github:
        (tmp_path / "app.pem").write_text(github.private_key)
        forge = {"kind": "github", "url": github.url, "app_id": 4242, "private_key": "file:app.pem"}
        shop.settings_file({"repo": github.clone_url}, forge=forge)
        first, second = run(), run()
        github.close(1)
        third = run()

    (pull,) = github.pulls.values()
    assert first["pull_request"] == second["pull_request"] and first["pull_request"]["number"] == 1
    assert [incident.id for incident in open_store().open_incidents()] == [first["id"]]
    assert git(github.git_dir, "diff", "--numstat", "main", pull.head) == "1\t1\tk8s/web.yaml"
    assert git(github.git_dir, "rev-parse", "main") == git(shop.repo, "rev-parse", "main")
    assert (third["outcome"], third["diff"]) == ("escalated", None)
    assert not any(token.encode() in data for token in github.tokens for data in contents(home()).values())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["shop/Widget/web"], "not a kind"),
        (["shop/Deployment/basket"], "There is no workload"),
        (["absent.json"], "No such file"),
        (["web"], "NAMESPACE/KIND/NAME"),
        ([f"shop/Deployment/{'x' * 300}"], "not a Kubernetes name"),
        ([WORKLOAD, "--open-pr"], "needs a forge"),
        ([WORKLOAD, "--engine", "oracle"], "--help"),
        ([WORKLOAD, "--model-url", "127.0.0.1:1"], "must start with http"),
        ([WORKLOAD, "--path", "../etc"], "inside it"),
        ([WORKLOAD, "--path", "absent"], "Check --path"),
        ([WORKLOAD, "--branch", "absent"], "--branch"),
        ([WORKLOAD, "--repo", "absent"], "Check --repo"),
        ([WORKLOAD, "--snapshot", "absent"], "Check --snapshot"),
        ([WORKLOAD, "--config", "absent"], "Check the path"),
        ([WORKLOAD, "--kubeconfig", "absent"], "not both"),
    ],
)
def test_a_bad_argument_is_named_in_one_line(shop, arguments, cause):
    result = warden("investigate", *shop.flags, *arguments, "--json")

    assert (cause in complaint(result, 2), result.stdout) == (True, "")
    assert open_store().open_incidents() == []


def test_a_malformed_alert_is_refused_before_anything_is_written(shop):
    assert "JSON" in complaint(from_file(shop, '{"alerts": [{"status": '), 2)
    assert list(home().iterdir()) == []


def test_a_malformed_snapshot_is_refused(shop):
    good, pod = shop.snapshot.read_text(), shop.object("Pod", POD)
    damaged = [
        "",
        good[:500],
        "[" * 5000,
        json.dumps({"kind": "List", "items": [pod]}),
        good.replace('"kind": "Pod", "metadata"', '"metadata"'),
        good.replace('"startedAt": "2026-03-10T03:08:00Z"', '"startedAt": "yesterday"'),
        good.replace('"creationTimestamp": "2026-03-10T03:00:00Z"', '"creationTimestamp": "2026-03-10"'),
        good.replace('"kind": "ReplicaSet", "name"', '"name"'),
    ]
    for text in damaged:
        shop.snapshot.write_text(text)
        assert "Make one with `warden snapshot`" in complaint(warden("investigate", WORKLOAD, *shop.flags), 2)


def test_a_repository_that_does_not_render_fails_and_names_the_file(shop):
    shop.commit("Break it", {"k8s/web.yaml": "apiVersion: apps/v1\nkind: Deployment\nmetadata: [web\n"})

    result = warden("investigate", WORKLOAD, *shop.flags, "--path", "k8s", "--json")

    assert "k8s/web.yaml" in complaint(result, 1)
    assert (incidents(result)[0]["outcome"], open_store().open_incidents()) == ("failed", [])


def test_a_missing_kustomize_fails_and_says_to_install_it(shop, tmp_path, monkeypatch):
    shop.commit("Use kustomize", {"k8s/kustomization.yaml": "resources: [web.yaml, catalog.yaml]\n"})
    (tmp_path / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path))

    assert "Install kustomize" in complaint(warden("investigate", WORKLOAD, *shop.flags), 1)
    monkeypatch.setenv("WARDEN_KUSTOMIZE", "'kubectl kustomize")
    assert "WARDEN_KUSTOMIZE" in complaint(warden("investigate", WORKLOAD, *shop.flags), 2)


def test_a_home_that_cannot_be_used_is_named(shop, monkeypatch):
    monkeypatch.setenv("WARDEN_HOME", str(shop.snapshot))

    assert "Check WARDEN_HOME" in complaint(warden("investigate", WORKLOAD, *shop.flags), 1)


@pytest.mark.parametrize("argument", ["--bogus", "investgate", "investigate"])
def test_a_usage_error_is_one_line(argument):
    assert "--help" in complaint(warden(argument), 2)


def test_a_finished_command_leaves_each_database_whole_in_one_file(shop):
    subprocess.run([sys.executable, "-m", "warden", "investigate", WORKLOAD, *shop.flags], check=True)

    assert sorted(path.name for path in home().glob("*.db*")) == ["ledger.db", "state.db"]


def test_help_imports_nothing_heavy():
    program = (
        "import sys; from warden.cli.main import cli; cli(['-h'], standalone_mode=False); print(*sys.modules)"
    )

    output = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout

    loaded = set(output.splitlines()[-1].split())
    heavy = {"google.adk", "google.genai", "kubernetes", "github", "fastapi", "uvicorn", "pydantic", "httpx"}
    assert "click" in loaded and not loaded & heavy
