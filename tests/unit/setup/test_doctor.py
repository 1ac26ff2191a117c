"""`warden doctor` as a command, and its checks of Warden's own parts."""

import json
import sqlite3
from contextlib import closing
from itertools import groupby

import pytest

from tests.support import gemini_standin, openai_standin
from tests.support.doctor import doctor
from tests.support.emulators import free_port
from tests.support.forge_git import git
from tests.support.forge_http import json_response, serve
from tests.support.recorded_shop import complaint, warden
from tests.support.repositories import DEPLOYMENT, Repo
from warden.assembly.storage import open_store
from warden.ledger.keys import new_private_pem
from warden.settings import Settings, home

KEY = "dummy-value-that-is-never-shown"


@pytest.fixture
def estate(tmp_path):
    repo = Repo(tmp_path, {"web.yaml": DEPLOYMENT})
    git(repo.folder, "config", "core.repositoryformatversion", "0")  # the local forge needs a whole one
    return {"repo": str(repo.folder), "snapshot": "unread.json", "namespaces": ["shop"]}


def test_what_cannot_be_checked_is_not_passed_and_nothing_is_created(tmp_path, estate, monkeypatch):
    monkeypatch.setenv("WARDEN_HOME", str(tmp_path / "home"))
    remote = estate | {
        "repo": f"file://{estate['repo']}",
        "forge": {"kind": "local", "repository": estate["repo"]},
    }

    report = doctor(tmp_path, {"estates": [remote]})

    assert not report.named("failed") and not home().exists()
    assert {"reader.reads", "reader.limits", "applier.rights", "deploy.others"} < report.named("unchecked")
    report.says("forge.base", "unchecked", "The local forge has no rules")
    text = warden("doctor", "--config", tmp_path / "warden.yaml").stdout
    assert "unchecked  forge.base (default)" in text and text.endswith(" passed.\n")


def test_what_failed_is_printed_first_and_what_passed_last(tmp_path):
    result = warden("doctor", "--repo", tmp_path / "missing", "--snapshot", tmp_path / "missing.json")

    statuses = [line.split()[0] for line in result.stdout.splitlines() if line[:1].isalpha()]
    assert [status for status, _ in groupby(statuses)] == ["failed", "unchecked", "passed"]
    assert result.exit_code == 1


def test_services_that_are_down_stop_neither_other_checks_nor_other_estates(tmp_path, estate, monkeypatch):
    monkeypatch.setenv("TOKEN", KEY)
    nowhere = f"http://127.0.0.1:{free_port()}"
    kubeconfig = {
        "current-context": "c",
        "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
        "clusters": [{"name": "c", "cluster": {"server": nowhere}}],
        "users": [{"name": "u", "user": {"token": KEY}}],
    }
    (tmp_path / "kube").write_text(json.dumps(kubeconfig))
    down = {"name": "down", "repo": f"{nowhere}/a/b.git", "kubeconfig": "kube", "namespaces": ["shop"]}
    down["forge"] = {"kind": "gitea", "url": nowhere, "token": "env:TOKEN"}

    output = doctor(tmp_path, {"estates": [down, estate]}).output

    found = {(each["estate"], each["name"]): each["status"] for each in json.loads(output)["checks"]}
    of_down = {name: status for (owner, name), status in found.items() if owner == "down"}
    assert {name for name in of_down if of_down[name] == "failed"} == {
        "reader.reads",
        "forge.access",
        "repository",
    }
    assert {name for name in of_down if of_down[name] == "passed"} == {"gate"}
    assert found["default", "renderers"] == "passed" and KEY not in output


def test_every_reference_is_resolved_wherever_it_is_in_the_settings(tmp_path, estate, monkeypatch):
    monkeypatch.setenv("PEM", new_private_pem())
    monkeypatch.setenv("JUNK", KEY)
    good = {"estates": [estate], "ledger": {"signing_key": "env:PEM"}}
    report = doctor(tmp_path, good)
    report.says("secrets", "passed", "ledger.signing_key")
    report.says("ledger.key", "passed")

    bad = {"ledger": {"signing_key": "env:JUNK"}, "manifests": "absent"}
    bad["notify"] = {"channels": {"team": {"kind": "slack", "url": "env:ABSENT"}}}
    bad["auth"] = {"people": [{"name": "on-call", "role": "viewer", "token": "file:absent"}]}
    report = doctor(tmp_path, good | bad)
    report.says("secrets", "failed", "notify.channels.team.url")
    report.says("secrets", "failed", "auth.people.0.token")
    report.says("ledger.key", "failed", "Ed25519")
    report.says("gate", "failed")
    assert KEY not in report.output


def test_tokens_that_serve_would_refuse_do_not_pass(tmp_path, estate, monkeypatch):
    monkeypatch.setenv("TOKEN", KEY)
    auth = {"sender_token": "env:TOKEN", "operator_token": "env:TOKEN"}
    doctor(tmp_path, {"estates": [estate], "auth": auth}).says("secrets", "failed", "are the same")


def test_the_store_is_read_and_left_byte_for_byte(tmp_path, estate, monkeypatch):
    def files():
        return {path.name: path.read_bytes() for path in home().iterdir()}

    open_store(Settings())._database._connection.close()
    before = files()
    doctor(tmp_path, {"estates": [estate]}).says("store", "passed", "is sound")
    assert files() == before

    with closing(sqlite3.connect(home() / "state.db")) as database:
        database.execute("PRAGMA user_version = 99")
    (home() / "ledger.db").write_text("torn" * 500)
    report = doctor(tmp_path, {"estates": [estate]})
    report.says("store", "failed", "format 99")
    report.says("store", "failed", "ledger.db is damaged")

    monkeypatch.setenv("WARDEN_HOME", str(tmp_path / "warden.yaml" / "below"))
    doctor(tmp_path, {"estates": [estate]}).says("store", "failed", "not a folder")


@pytest.mark.parametrize("engine", ["openai", "gemini"])
def test_a_model_is_called_once(tmp_path, estate, monkeypatch, engine):
    monkeypatch.setenv("MODEL_KEY", KEY)
    reply = {"openai": openai_standin, "gemini": gemini_standin}[engine].reply
    answers = [reply([("ready", {})]), reply([]), json_response(401, {"error": {"message": f"Not {KEY}"}})]
    with serve(lambda request: answers.pop(0)) as url:
        settings = {"estates": [estate], "engine": engine, "model": "m", "model_url": url}
        settings["model_api_key"] = "env:MODEL_KEY"
        doctor(tmp_path, settings, "--skip-model").says("model", "unchecked", "wasn't called")
        doctor(tmp_path, settings).says("model", "passed", "cost 150 tokens")
        doctor(tmp_path, settings).says("model", "unchecked", "didn't call the tool")
        report = doctor(tmp_path, settings)
    report.says("model", "failed", "401")
    assert not answers and KEY not in report.output


def test_a_credential_is_given_by_reference_and_for_one_place(tmp_path, estate):
    assert KEY not in complaint(warden("doctor", "--repo", estate["repo"], "--admin-token", KEY), 2)
    forges = ({"kind": "gitea", "url": f"http://127.0.0.1:{free_port()}/{n}", "token": "env:T"} for n in "ab")
    settings = {"estates": [estate | {"name": str(n), "forge": forge} for n, forge in enumerate(forges)]}
    (config := tmp_path / "warden.yaml").write_text(json.dumps(settings))
    for flag in ("--admin-token", "--applier-kubeconfig"):
        assert "--estate" in complaint(warden("doctor", "--config", config, flag, "env:T"), 2)
