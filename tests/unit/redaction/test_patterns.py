"""The user's own patterns, alone and end to end."""

import json

import pytest

from tests.support.cluster_standin import ClusterStandIn
from tests.support.forge_git import git
from tests.support.gates import WEB
from tests.support.recorded_shop import (
    BAD_URL,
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
from tests.support.service import client_of, drain
from warden.agents.engines.rules import PLAYBOOKS
from warden.redaction import redact_text, use_patterns
from warden.settings import home

PLACES = ("alert", "line", "env", "map", "note", "log", "event", "commit", "comment", "model")
SECRETS = {place: f"ACME-{place}-4821" for place in PLACES}
REDACTION = {"patterns": [r"ACME-\w+-\d{4}"]}


@pytest.fixture(autouse=True)
def no_patterns_afterwards():
    yield
    use_patterns(())


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        (r"ACME-\d+", "née ACME-12, ACME-3", "née [redacted], [redacted]"),
        (r"pin (\d+)", "pin 1234 ok", "pin [redacted] ok"),
        (r"pin (\d+)|ACME-\d+", "ACME-1", "[redacted]"),
        (r"pin=(\d*)", "pin= none", "pin= none"),
        (r"^\d{4}$", "a\r\n1234\r\n12345", "a\r\n[redacted]\r\n12345"),
        (r"[a-z]{8}", "is abcdefgh!", "is [redacted]!"),
        (r"ACME-\d+", "\udcff ACME-1", "\udcff [redacted]"),
        (r"\d", "1 " * 70 + "end\nnext", "[redacted] " * 64 + "[redacted]\nnext"),
    ],
)
def test_group_one_or_else_the_whole_match_is_masked_once(pattern, text, expected):
    assert redact_text(text) == text
    use_patterns([pattern])

    assert redact_text(text) == redact_text(expected) == expected


def test_a_pattern_that_would_backtrack_for_ever_finishes():
    use_patterns([r"(a+)+b", r"(x|xx)+y"])
    text = "a" * 100_000 + " " + "x" * 100_000

    assert redact_text(f"{text} aab") == f"{text} [redacted]b"


@pytest.mark.parametrize(
    ("pattern", "why"),
    [("hunter2(", "missing )"), ("(?<=hunter2)x", "lookaround"), ("(hunter2)?", "empty"), (r"\b", "empty")],
)
def test_a_bad_pattern_is_named_and_not_quoted(tmp_path, pattern, why):
    config = broken_shop(tmp_path).settings_file(redaction={"patterns": ["fine", pattern]})

    line = complaint(warden("investigate", WORKLOAD, "--config", config), 2)

    assert "`redaction.patterns.1`" in line and why in line and "hunter2" not in line


@pytest.fixture
def shop(tmp_path, monkeypatch):
    shop = broken_shop(
        tmp_path,
        good=f"{GOOD_URL}/{SECRETS['line']}",
        bad=f"{BAD_URL}/{SECRETS['line']}",
        env={"TENANT": SECRETS["env"]},
        data={"OWNER": SECRETS["map"]},
        message=f"Move {SECRETS['commit']}",
    )
    line, text = "        - name: CATALOG_URL\n", (shop.repo / "k8s/web.yaml").read_text()
    shop.commit("Explain", {"k8s/web.yaml": text.replace(line, f"{line[:-1]}  # {SECRETS['comment']}\n")})
    shop.object("Deployment", "web")["metadata"]["annotations"]["note"] = SECRETS["note"]
    shop.object("Event", f"{POD}.1")["message"] += f" for {SECRETS['event']}"
    shop.logs[f"{POD}/web/previous"][-1] += f" for {SECRETS['log']}"
    shop.save()
    usual = PLAYBOOKS["diagnostician"]

    def thorough(request, results):
        objects = [("read_object", {"object": each}) for each in (WORKLOAD, "shop/ConfigMap/settings")]
        questions = [("read_events", WEB), ("search_logs", WEB | {"text": SECRETS["model"]}), *objects]
        return usual(request, results) if "read_events" in results else [*questions, ("read_commits", {})]

    monkeypatch.setitem(PLAYBOOKS, "diagnostician", thorough)
    return shop


def leaks(*outputs):
    return {place for place, secret in SECRETS.items() if secret in str(outputs)}


def stored():
    return b"".join(path.read_bytes() for path in home().rglob("*") if path.is_file())


ALERT = alertmanager_body(description=f"Down for {SECRETS['alert']}")


@pytest.mark.parametrize("redaction", [REDACTION, {}], ids=["with", "without"])
def test_prompts_json_store_and_ledger_hold_them_only_without_the_pattern(shop, tmp_path, redaction):
    (alert := tmp_path / "alert.json").write_text(json.dumps(ALERT))
    config = shop.settings_file(redaction=redaction)

    result = warden("investigate", alert, "--config", config, "--show-prompts", "--json")

    # The model's own words come back to it as it wrote them.
    found = leaks(result.stdout, stored()) | leaks(result.stderr) - {"model"}
    assert found == (set() if redaction else set(PLACES))
    git(shop.repo, "apply", stdin=incidents(result)[0]["diff"].encode())
    assert f"{GOOD_URL}/{SECRETS['line']}" in (shop.repo / "k8s/web.yaml").read_text()


def test_the_service_and_its_pull_request_hold_none(shop):
    service = shop.service(forge=LOCAL_FORGE, redaction=REDACTION)
    client = client_of(service)

    client.post("/alerts", json=ALERT)
    drain(service)

    (page,) = [path.read_text() for path in shop.bare().rglob("*.md")]
    answers = [client.get(path).text for path in ("/", "/api/incidents", "/api/calls", "/api/alerts")]
    assert "products/[redacted]" in page and leaks(page, answers, stored()) == set()


def test_a_snapshot_holds_none(shop):
    assert leaks(shop.snapshot.read_text()) == {"line", "env", "map", "note", "log", "event"}
    config = shop.settings_file(redaction=REDACTION)

    with ClusterStandIn.serving(shop) as api:
        warden("snapshot", "--config", config, "--kubeconfig", api.kubeconfig, "--out", shop.snapshot)

    assert "products/[redacted]" in shop.snapshot.read_text() and leaks(shop.snapshot.read_text()) == set()
