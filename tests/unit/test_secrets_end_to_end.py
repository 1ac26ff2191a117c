"""A different marker is planted wherever evidence enters, and none may reach anywhere that it leaves."""

import json

import pytest

from tests.support.cluster_standin import ClusterStandIn
from tests.support.forge_git import git
from tests.support.gates import WEB
from tests.support.gemini_standin import API_KEY, GeminiStandIn
from tests.support.github_standin import GitHubStandIn
from tests.support.scenes import (
    BAD_URL,
    ERROR,
    GOOD_URL,
    POD,
    WORKLOAD,
    alertmanager_body,
    broken_shop,
    incidents,
    warden,
)
from tests.support.service import client_of, drain
from warden.fleet.rules_engine import PLAYBOOKS
from warden.settings import home

PLACES = ("env", "url", "map", "pod", "log", "key", "event", "commit", "alert")
SECRETS = {place: f"Zq7{place}Xw93kLm2" for place in PLACES}


def leaks(*outputs):
    data = b"".join(each if isinstance(each, bytes) else each.encode() for each in outputs)
    return [place for place, secret in SECRETS.items() if secret.encode() in data]


def stored():
    return b"".join(path.read_bytes() for path in home().rglob("*") if path.is_file())


def with_password(url):
    return url.replace("//", f"//shop:{SECRETS['url']}@")


@pytest.fixture
def shop(tmp_path):
    """The faulty line holds a password, and so does its neighbour. Some secrets recur with no sign."""
    shop = broken_shop(
        tmp_path,
        good=with_password(GOOD_URL),
        bad=with_password(BAD_URL),
        env={"DB_PASSWORD": SECRETS["env"]},
        data={"API_TOKEN": SECRETS["map"]},
        message=f"Use {SECRETS['env']} and token={SECRETS['commit']}",
    )
    pod, bare = shop.object("Pod", POD), f"{SECRETS['env']} {SECRETS['map']} {SECRETS['pod']}"
    pod["spec"]["containers"][0]["env"].append({"name": "INJECTED_SECRET", "value": SECRETS["pod"]})
    pod["status"]["containerStatuses"][0]["lastState"]["terminated"]["message"] = f"tried {bare}"
    pod["status"]["ephemeralContainerStatuses"] = [{"state": {"terminated": {"message": f"saw {bare}"}}}]
    shop.object("Event", f"{POD}.1")["message"] += f" with {bare} password={SECRETS['event']}"
    shop.logs[f"{POD}/web/previous"] = [
        "-----BEGIN PRIVATE KEY-----",
        SECRETS["key"] * 4,
        "-----END PRIVATE KEY-----",
        f"{ERROR.replace(BAD_URL, with_password(BAD_URL))} with {bare} api_key\x1b[0m={SECRETS['log']}",
    ]
    shop.save()
    return shop


def thorough(request, results):
    if "inspect_workload" in results and "read_logs" not in results:
        return [
            *((tool, WEB) for tool in ("read_logs", "read_events", "read_rollout_history")),
            ("read_commits", {}),
        ]
    return PLAYBOOKS["diagnostician"](request, results)


def test_the_model_the_pull_request_the_dashboard_and_the_home_hold_none(shop, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("GEMINI_API_KEY", API_KEY)
    caplog.set_level("INFO")
    with (
        GeminiStandIn.serving(diagnostician=thorough) as gemini,
        GitHubStandIn.serving(shop.repo, tmp_path / "github") as github,
    ):
        (tmp_path / "app.pem").write_text(github.private_key)
        forge = {"kind": "github", "url": github.url, "repository": github.repository}
        fleet = shop.fleet(
            model_url=gemini.url, forge=forge | {"app_id": 4242, "private_key": "file:app.pem"}
        )
        client = client_of(fleet)
        client.post("/alerts", json=alertmanager_body(description=f"Down: password={SECRETS['alert']}"))
        drain(fleet)

    (pull,) = github.pulls.values()
    pages = (
        "/",
        "/incidents",
        f"/incidents/{fleet.store.incidents(1)[0].id}",
        "/calls",
        "/alerts",
        "/memory",
    )
    outputs = {
        "model": b"".join(each.content for each in gemini.requests),
        "pull request": f"{pull} {git(github.git_dir, 'log', '-1', pull.head)}",
        "service": "".join(client.get(path).text for path in (*pages, "/api/incidents", "/api/calls")),
        "home": stored(),
    }
    assert {name: leaks(output) for name, output in outputs.items()} == {name: [] for name in outputs}
    assert all("[redacted]@catalg" in str(output) for output in outputs.values())
    assert (leaks(caplog.text), API_KEY.encode() in stored()) == ([], False)
    assert with_password(GOOD_URL) in git(github.git_dir, "show", f"{pull.head}:k8s/web.yaml")


def test_the_json_diff_applies_and_holds_none_though_the_faulty_line_does(shop):
    result = warden("investigate", WORKLOAD, *shop.flags, "--json")
    shown = warden("investigate", WORKLOAD, *shop.flags)

    git(shop.repo, "apply", stdin=incidents(result)[0]["diff"].encode())

    assert git(shop.repo, "diff", f"{shop.culprit}~", "--", "k8s") == ""
    assert leaks(result.output, shown.output, stored()) == []


def test_a_snapshot_holds_none_and_still_gives_the_fix(shop):
    with ClusterStandIn.serving(shop) as api:
        warden("snapshot", "--namespace", "shop", "--kubeconfig", api.kubeconfig, "--out", shop.snapshot)

    assert "[redacted]@catalg" in json.dumps(json.loads(shop.snapshot.read_text())["logs"])
    assert leaks(shop.snapshot.read_text()) == []
    result = warden("investigate", WORKLOAD, *shop.flags, "--json")
    assert (incidents(result)[0]["outcome"], leaks(result.output)) == ("proposed", [])
