"""Masking must not blind the diagnosis: a commit that changes only a hidden value is still found."""

import json

import pytest
import yaml

from tests.support.forge_git import git
from tests.support.recorded_shop import BAD_URL, GOOD_URL, POD, WORKLOAD, broken_shop, incidents, warden

OLD, NEW = "Zq7oldXw93kLm2", "Zq7newXw93kLm2"
REFUSED = 'FATAL password authentication failed for user "shop"'
LONG_AGO, EARLY, LATE = "2026-03-01T01:00:00Z", "2026-03-10T00:30:00Z", "2026-03-10T03:00:00Z"
FROM_SECRET = {"name": "DB_PASSWORD", "valueFrom": {"secretKeyRef": {"name": "db", "key": "login"}}}


def unbroken(tmp_path, error, **settings):
    """web has rolled out and crashes, and no commit has changed it yet."""
    shop = broken_shop(tmp_path, **settings)
    git(shop.repo, "reset", "--hard", f"{shop.culprit}~")
    shop.objects = json.loads(json.dumps(shop.objects).replace(BAD_URL, GOOD_URL))
    shop.logs = {f"{POD}/web/previous": [error]}
    return shop


def change(shop, path, old, new, when=LATE):
    """In git, and in the cluster but for the earlier revision."""
    shop.commit("Tidy", {path: (shop.repo / path).read_text().replace(old, new)}, when)
    shop.objects = [
        each
        if each["metadata"]["name"] == "web-57d859c598"
        else json.loads(json.dumps(each).replace(old, new))
        for each in shop.objects
    ]
    return git(shop.repo, "rev-parse", "HEAD")


def investigated(shop):
    shop.save()
    result = warden("investigate", WORKLOAD, *shop.flags, "--json")
    assert OLD not in result.output and NEW not in result.output
    return incidents(result)[0]


@pytest.mark.parametrize(
    ("path", "settings"),
    [
        ("k8s/web.yaml", {"env": {"DB_PASSWORD": OLD}}),
        ("k8s/web.yaml", {"env": {"DB_URL": f"postgres://shop:{OLD}@db.example.test/shop"}}),
        ("k8s/web.yaml", {"env": {"CACHE_PASSWORD": OLD.swapcase(), "DB_PASSWORD": OLD}}),
        ("k8s/settings.yaml", {"data": {"DB_PASSWORD": OLD}}),
        ("k8s/settings.yaml", {"data": {"DB_INI": f"[db]\nuser = shop\npassword = {OLD}\n"}}),
    ],
)
def test_the_commit_that_changed_a_password_is_named_and_not_patched(tmp_path, path, settings):
    shop = unbroken(tmp_path, REFUSED, **settings)
    culprit = change(shop, path, OLD, NEW)

    incident = investigated(shop)

    assert (incident["outcome"], incident["cause"]["commit"], incident["diff"]) == (
        "escalated",
        culprit,
        None,
    )
    assert "neither shows nor writes" in incident["cause"]["summary"]


@pytest.mark.parametrize(
    "secret",
    [
        lambda value: {"kind": "Secret", "stringData": {"login": value}},
        lambda value: {"kind": "Secret", "data": {"login": f"ENC[AES256_GCM,data:{value}]"}, "sops": {}},
        lambda value: {"kind": "SealedSecret", "spec": {"encryptedData": {"login": value}}},
    ],
    ids=["plain", "SOPS", "sealed"],
)
def test_the_commit_that_changed_a_secret_which_the_pod_reads_is_named(tmp_path, secret):
    shop = unbroken(tmp_path, REFUSED)
    web = yaml.safe_load((shop.repo / "k8s/web.yaml").read_text())
    for each in (web, *(obj for obj in shop.objects if obj["metadata"]["name"].startswith("web"))):
        if "spec" in each:
            each["spec"].get("template", each)["spec"]["containers"][0]["env"].append(FROM_SECRET)
    manifest = {"apiVersion": "v1", "metadata": {"name": "db", "namespace": "shop"}} | secret(OLD)
    shop.commit("Log in", {"k8s/web.yaml": yaml.dump(web), "k8s/db.yaml": yaml.dump(manifest)}, EARLY)
    culprit = change(shop, "k8s/db.yaml", OLD, NEW)

    incident = investigated(shop)

    assert (incident["outcome"], incident["cause"]["commit"], incident["diff"]) == (
        "escalated",
        culprit,
        None,
    )


def test_a_password_that_was_set_by_hand_is_drift(tmp_path):
    shop = unbroken(tmp_path, REFUSED, env={"DB_PASSWORD": OLD})
    path = ["spec", "template", "spec", "containers", "web", "env", "DB_PASSWORD", "value"]
    manager = {"manager": "kubectl-set", "time": LATE, "fields": [path]}
    shop.object("Deployment", "web")["metadata"]["managedFields"] = [manager]

    cause = investigated(shop)["cause"]

    assert (
        cause["category"] == "drift"
        and "kubectl-set (DB_PASSWORD, whose value is hidden)" in cause["summary"]
    )


def test_a_password_that_changed_before_the_good_run_is_no_suspect(tmp_path):
    shop = unbroken(tmp_path, "panic: it broke", env={"DB_PASSWORD": OLD, "MODE": "calm"})
    change(shop, "k8s/web.yaml", OLD, NEW, LONG_AGO)
    culprit = change(shop, "k8s/web.yaml", "calm", "wild")

    incident = investigated(shop)

    assert (incident["outcome"], incident["cause"]["commit"]) == ("proposed", culprit)


@pytest.mark.parametrize(("error", "is_drafted"), [("FATAL start-up failed", True), (REFUSED, False)])
def test_a_hidden_value_keeps_a_draft_back_only_if_the_error_points_at_it(tmp_path, error, is_drafted):
    shop = unbroken(tmp_path, error, env={"DB_PASSWORD": OLD})
    hidden = change(shop, "k8s/web.yaml", OLD, NEW)
    change(shop, "k8s/web.yaml", "example.test/web:1", "example.test/web:2")

    incident = investigated(shop)

    assert (incident["diff"] is not None) == is_drafted
    assert (f"This leaves {hidden[:7]}'s change" in " ".join(incident["warnings"])) == is_drafted


def test_a_later_rotation_doesnt_hide_a_typo_in_the_same_address(tmp_path):
    address = GOOD_URL.replace("//", f"//shop:{OLD}@")
    shop = unbroken(tmp_path, "ERROR bad address 'catalg:8080'", good=address, bad=f"{address}/2")
    shop.objects = json.loads(json.dumps(shop.objects).replace(f"{address}/2", address))
    culprit = change(shop, "k8s/web.yaml", "@catalog", "@catalg")
    change(shop, "k8s/web.yaml", OLD, NEW)

    incident = investigated(shop)

    git(shop.repo, "apply", stdin=incident["diff"].encode())
    assert incident["cause"]["commit"] == culprit
    assert address.replace(OLD, NEW) in (shop.repo / "k8s/web.yaml").read_text()


@pytest.mark.parametrize("was_hidden", [False, True], ids=["today's snapshot", "one that hid it"])
def test_a_duration_under_a_secret_name_is_readable_and_patched(tmp_path, was_hidden):
    shop = unbroken(tmp_path, "FATAL invalid TOKEN_REFRESH value '30sec'", env={"TOKEN_REFRESH": "30s"})
    culprit = change(shop, "k8s/web.yaml", "30s", "30sec")
    if was_hidden:
        text = json.dumps(shop.objects).replace("30sec", "[redacted]").replace("30s", "[redacted]")
        shop.objects = json.loads(text)

    incident = investigated(shop)

    assert (incident["cause"]["commit"], incident["rendered_change"]) == (
        culprit,
        [f"{WORKLOAD}: TOKEN_REFRESH 30sec → 30s"],
    )
