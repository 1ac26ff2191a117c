"""A different marker is planted wherever evidence enters, and none may reach anywhere that it leaves."""

import json

import pytest
import yaml

from tests.support.assistant import assistant_of
from tests.support.cluster_standin import ClusterStandIn
from tests.support.forge_git import git
from tests.support.gates import WEB
from tests.support.gemini_standin import API_KEY, GeminiStandIn
from tests.support.github_standin import GitHubStandIn
from tests.support.receiver import receiving
from tests.support.recorded_shop import (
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
from tests.support.service import client_of, drain, move_clock
from warden.agents.engines.rules import PLAYBOOKS
from warden.settings import home

PLACES = (
    *("env", "url", "path", "map", "pod", "log", "key", "event", "commit", "subject", "alert", "argument"),
    *("annotation", "header", "directive", "xml", "list", "oracle", "session", "secret", "comment"),
)
SECRETS = {place: f"Zq7{place}Xw93kLm2" for place in PLACES} | {
    "email": "ada.l@example.org",
    "card": "4111 1111 1111 1111",
    "phone": "+44 7700 900123",
    "visitor": "Lovelace",  # no pattern knows a name, so it must be left out of the quote
}
FILES = {
    "nginx.conf": 'proxy_set_header Authorization "Basic {header}";\n'
    "proxy_set_header X-Api-Key {directive};\n",
    "pool.xml": '<pool>\n<property name="password" value="{xml}"/>\n</pool>\n',
    "app.yaml": "api_keys:\n  - {list}\ndb: jdbc:oracle:thin:shop/{oracle}@db.example.test:1521/shop\n",
}


def leaks(*outputs):
    data = b"".join(each if isinstance(each, bytes) else each.encode() for each in outputs)
    return [place for place, secret in SECRETS.items() if secret.encode() in data]


def stored():
    return b"".join(path.read_bytes() for path in home().rglob("*") if path.is_file())


def with_password(url):
    """One password is where a URL has one. Another is in its path, and only a variable shows what that is."""
    return url.replace("//", f"//shop:{SECRETS['url']}@") + f"/{SECRETS['path']}"


def plant_in_template(template):
    template["metadata"]["annotations"] = {"acme.test/api-token": SECRETS["annotation"]}
    template["spec"]["containers"][0]["args"] = ["--db-password", SECRETS["argument"]]


@pytest.fixture
def shop(tmp_path):
    """The faulty line holds passwords, and so do its neighbours. Some secrets recur with no sign."""
    shop = broken_shop(
        tmp_path,
        good=with_password(GOOD_URL),
        bad=with_password(BAD_URL),
        env={"DB_PASSWORD": SECRETS["env"], "PUSH_TOKEN": SECRETS["path"]},
        data={"API_TOKEN": SECRETS["map"]} | {name: text.format(**SECRETS) for name, text in FILES.items()},
    )
    web = yaml.safe_load(git(shop.repo, "show", f"{shop.culprit}~:k8s/web.yaml"))
    plant_in_template(web["spec"]["template"])
    good = yaml.safe_dump(web, sort_keys=False).replace(
        "- name: CATALOG_URL", f"- name: CATALOG_URL  # token: {SECRETS['comment']}"
    )
    only_in_git = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db", "namespace": "shop"}}
    only_in_git["stringData"] = {"login": SECRETS["secret"]}
    git(shop.repo, "reset", "--hard", f"{shop.culprit}~")
    shop.commit("Grow", {"k8s/web.yaml": good, "k8s/db.yaml": yaml.dump(only_in_git)}, "2026-03-10T01:00:00Z")
    message = "Use {env} and token={commit}, and rotate the DB password to {subject}".format(**SECRETS)
    shop.commit(message, {"k8s/web.yaml": good.replace("@catalog", "@catalg")})
    shop.culprit = git(shop.repo, "rev-parse", "HEAD")
    for each in shop.objects:
        if each["metadata"]["name"].startswith("web") and "spec" in each:
            plant_in_template(each["spec"].get("template", each))

    pod, bare = shop.object("Pod", POD), "{env} {map} {pod} {argument} {xml}".format(**SECRETS)
    pod["spec"]["containers"][0]["env"].append({"name": "INJECTED_SECRET", "value": SECRETS["pod"]})
    pod["status"]["containerStatuses"][0]["lastState"]["terminated"]["message"] = f"tried {bare}"
    pod["status"]["ephemeralContainerStatuses"] = [{"state": {"terminated": {"message": f"saw {bare}"}}}]
    shop.object("Event", f"{POD}.1")["message"] += f" with {bare} password={SECRETS['event']}"
    visitor = "for {email}, {card}, {phone}, JSESSIONID={session} customer={visitor}".format(**SECRETS)
    error = ERROR.replace(BAD_URL, with_password(BAD_URL))
    shop.logs[f"{POD}/web/previous"] = [
        "-----BEGIN PRIVATE KEY-----",
        SECRETS["key"] * 4,
        "-----END PRIVATE KEY-----",
        f"{error} with {bare} {SECRETS['secret']} api_key\x1b[0m={SECRETS['log']} {visitor}",
    ]
    shop.save()
    return shop


def thorough(request, results):
    if "inspect_workload" in results and "read_logs" not in results:
        return [
            *((tool, WEB) for tool in ("read_logs", "read_events", "read_rollout_history")),
            ("read_commits", {}),
            ("read_diff", {"commit": results["inspect_workload"]["suspects"][0]["commit"]}),
            ("read_object", {"object": "shop/ConfigMap/settings"}),
        ]
    return PLAYBOOKS["diagnostician"](request, results)


def test_no_output_of_the_service_holds_any(shop, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("GEMINI_API_KEY", API_KEY)
    caplog.set_level("INFO")
    with (
        GeminiStandIn.serving(diagnostician=thorough) as gemini,
        GitHubStandIn.serving(shop.repo, tmp_path / "github") as github,
        receiving() as hook,
    ):
        monkeypatch.setenv("HOOK", hook.url)
        (tmp_path / "app.pem").write_text(github.private_key)
        forge = {"kind": "github", "url": github.url, "repository": github.repository}
        settings = {
            "model_url": gemini.url,
            "forge": forge | {"app_id": 4242, "private_key": "file:app.pem"},
            "notify": {"channels": {"audit": {"kind": "webhook", "url": "env:HOOK"}}},
        }
        service = shop.service(**settings)
        client = client_of(service)
        client.post("/alerts", json=alertmanager_body(description=f"Down: password={SECRETS['alert']}"))
        drain(service)
        (pull,) = github.pulls.values()
        # The fix is merged and applied, and the pod goes on failing, so that the verifier quotes it too.
        github.merge(pull.number)
        shop.objects = json.loads(json.dumps(shop.objects).replace("@catalg", "@catalog"))
        shop.save()
        service = shop.service(**settings)  # a new process, which has yet to learn what is secret
        for _ in range(8):
            move_clock(service, seconds=45)
            drain(service)

    pages = (
        "/",
        "/incidents",
        f"/incidents/{service.fleet.store.incidents(1)[0].id}",
        f"/incidents/{service.fleet.store.incidents(1)[0].id}/fix.patch",
        f"/incidents/{service.fleet.store.incidents(1)[0].id}/undo.patch",
        "/calls",
        "/alerts",
        "/memory",
    )
    outputs = {
        "model": b"".join(each.content for each in gemini.requests),
        "pull request": f"{github.pulls} {git(github.git_dir, 'log', '-1', pull.head)}",
        "service": "".join(client.get(path).text for path in (*pages, "/api/incidents", "/api/calls")),
        "home": stored(),
        "notification": b"".join(post.body for post in hook.posts),
    }
    assert {name: leaks(output) for name, output in outputs.items()} == {name: [] for name in outputs}
    assert [name for name, output in outputs.items() if "[redacted]@catalg" not in str(output)] == []
    assert pull.comments and service.fleet.store.incidents(1)[0].diagnosis.commit.sha == shop.culprit
    assert (leaks(caplog.text), API_KEY.encode() in stored()) == ([], False)
    assert with_password(GOOD_URL) in git(github.git_dir, "show", f"{pull.head}:k8s/web.yaml")


def test_no_commit_s_diff_and_no_operator_s_resource_holds_any(shop, monkeypatch):
    bare = "{env} {map} {secret}".format(**SECRETS)
    settings, secret = ((shop.repo / f"k8s/{name}.yaml").read_text() for name in ("settings", "db"))
    shop.commit(
        "Explain", {"k8s/settings.yaml": settings.replace("Welcome", f"Welcome  # {bare}\n  MODE: a")}
    )
    shop.commit("Rotate", {"k8s/db.yaml": secret.replace("login", "pin: xyzw\n  login")})
    owner = {"apiVersion": "acme.test/v1", "kind": "Storefront", "name": "main"}
    shop.object("Deployment", "web")["metadata"]["ownerReferences"] = [owner]
    spec = {"note": bare, "adminPassword": SECRETS["alert"]}
    shop.save(owners=[{**owner, "metadata": {"name": "main", "namespace": "shop"}, "spec": spec}])
    commits, answers = git(shop.repo, "log", "-4", "--format=%H").split(), []
    questions = [("read_diff", {"commit": sha}) for sha in commits]
    questions.append(("read_object", {"object": "shop/Storefront/main"}))

    def reading(request, results):
        answers.append(json.dumps(results, ensure_ascii=False))
        return [questions.pop()] if questions else []

    monkeypatch.setitem(PLAYBOOKS, "diagnostician", reading)
    warden("investigate", WORKLOAD, *shop.flags, "--json")

    read = "".join(answers)
    assert leaks(read) == [] and "xyzw" not in read
    for shown in ("+  MODE: a", "[redacted]@catalg", "spec.note: [redacted]", "changes a Secret"):
        assert shown in read


def test_the_json_diff_applies_and_holds_none_though_the_faulty_line_does(shop):
    result = warden("investigate", WORKLOAD, *shop.flags, "--json")
    shown = warden("investigate", WORKLOAD, *shop.flags)

    git(shop.repo, "apply", stdin=incidents(result)[0]["diff"].encode())

    assert git(shop.repo, "diff", f"{shop.culprit}~", "--", "k8s") == ""
    assert leaks(result.output, shown.output, stored()) == []


def test_nothing_that_an_assistant_or_a_timeline_is_given_holds_any(shop):
    (stored_incident,) = incidents(warden("investigate", WORKLOAD, *shop.flags, "--json"))
    with assistant_of(shop) as assistant:
        # These come first, while the server has yet to learn what is secret.
        assistant.call("list_incidents")
        assistant.call("read_incident", incident=stored_incident["id"])
        assistant.call("what_changed", **WEB, since="30d")
        found = assistant.call("investigate", **WEB, alert_text=f"Down: password={SECRETS['alert']}")
        for tool, arguments in thorough({}, {"inspect_workload": found}):
            assistant.call(tool, **arguments)
        assistant.call("search_logs", **WEB, text="with")
        for commit in (shop.culprit, git(shop.repo, "rev-parse", f"{shop.culprit}~")):
            assistant.call("read_diff", commit=commit)
        assistant.call("read_object", object=f"shop/Pod/{POD}")
        assistant.call("read_object", object=WORKLOAD)
        patch = assistant.call("preview_fix", **found["wardens_answer"]["preview_fix_arguments"])["patch"]
    timelines = [warden("changes", WORKLOAD, *shop.flags, *more) for more in ([], ["--json", "--since=30d"])]

    assert leaks(*assistant.received, *(each.output for each in timelines), stored()) == []
    assert "[redacted]@catalg" in patch["readable_diff"] and "[redacted]@catalg" in timelines[1].output
    git(shop.repo, "apply", stdin=patch["diff"].encode())
    assert git(shop.repo, "diff", f"{shop.culprit}~", "--", "k8s") == ""


def test_a_snapshot_holds_none_and_still_gives_the_fix(shop):
    with ClusterStandIn.serving(shop) as api:
        warden("snapshot", "--namespace", "shop", "--kubeconfig", api.kubeconfig, "--out", shop.snapshot)

    assert "[redacted]@catalg" in json.dumps(json.loads(shop.snapshot.read_text())["logs"])
    # A snapshot keeps whole log lines, and is taken with no repository to show what its Secrets hold.
    assert leaks(shop.snapshot.read_text()) == ["secret", "visitor"]
    result = warden("investigate", WORKLOAD, *shop.flags, "--json")
    assert (incidents(result)[0]["outcome"], leaks(result.output)) == ("proposed", [])
