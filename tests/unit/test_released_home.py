"""A whole home that release 0.1.0 wrote, beside what that release answered about it.

In `staging`, two people confirmed one failure. It was revoked by its first id, and still dismissed an alert.
In `prod`, a fix was merged, a belief was confirmed again after its revocation, and a revoked note was
added anew. Then two people halted Warden.

That release also exported this home, and took a snapshot of the lab's shop while `web` was crashing.
"""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.recorded_shop import LOCAL_FORGE, WORKLOAD, broken_shop, warden
from tests.support.service import client_of
from tests.support.storage import open_ledger
from warden.auditor.command import main as audit
from warden.cluster.snapshot import SnapshotCluster
from warden.domain.objects import ref_of
from warden.ledger.hashing import hash_of
from warden.memory.memory import Memory
from warden.oversight.re_evaluation import ReEvaluation
from warden.redaction import Redactor
from warden.settings import home

SAMPLE = Path(__file__).parents[1] / "samples/format-1/home"
ANSWERS = json.loads((SAMPLE / "answers.json").read_text())


@pytest.fixture
def service(tmp_path):
    for name in ("state", "ledger"):
        with closing(sqlite3.connect(home() / f"{name}.db")) as connection:
            connection.executescript((SAMPLE / f"{name}.sql").read_text())
    return broken_shop(tmp_path).service({"name": "staging"}, forge=LOCAL_FORGE)


def known_part(now, then):
    """Without the keys that have been added since."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: known_part(now[key], then[key]) for key in then}
    if isinstance(now, list) and isinstance(then, list):
        return [known_part(*pair) for pair in zip(now, then, strict=True)]
    return now


@pytest.mark.parametrize("path", [each for each in ANSWERS if each.startswith("/")])
def test_its_incidents_alerts_and_calls_read_as_they_did(service, path):
    assert known_part(client_of(service).get(path).json(), ANSWERS[path]) == ANSWERS[path]


def test_every_page_opens_and_every_receipt_has_its_digest(service):
    client, incidents = client_of(service), ANSWERS["/api/incidents"]["incidents"]
    pages = ["/", "/incidents", "/calls", "/policy", "/alerts", "/memory"]
    pages += [f"/incidents/{each['id']}" for each in incidents]
    pages += [f"/memory/{each['id']}/rewind" for each in ANSWERS["beliefs"]]

    assert [each for each in pages if client.get(each).status_code != 200] == []
    for each in incidents:
        assert hash_of(client.get(f"/api/incidents/{each['id']}/receipt").text) == each["receipt"]["digest"]
    assert "A load test" in service.fleet.store.marks("silence ").popitem()[1]
    assert "example.test/web:9" in warden("mark", "list").stdout


def test_its_incidents_and_alerts_can_be_searched(service):
    client, incidents = client_of(service), ANSWERS["/api/incidents"]["incidents"]

    def found(what, **query):
        return [each["id"] for each in client.get(f"/api/{what}", params=query).json()[what]]

    assert found("incidents", workload="Shop/Web") == [each["id"] for each in incidents]
    for each in incidents:
        assert each["id"] in found("incidents", q=each["cause"]["summary"][:60], outcome=each["outcome"])
        assert found("incidents", q=each["id"], estate=each["estate"]) == [each["id"]]
    assert found("alerts", q="crashloop") == found("alerts") != found("alerts", q="absent") == []


def test_both_halts_hold_and_the_first_is_known_again(service):
    client = client_of(service)
    status = client.get("/api/status").json()

    halts = [(each["by"], each["reason"]) for each in (status["halt"], *status["later_halts"])]
    assert halts == [("on-call", "A leak"), ("lead", "A freeze")]
    assert client.post(f"/api/resume?halt_id={status['halt_id']}", json={}).status_code == 200
    assert service.fleet.halts() is None


def test_each_copy_of_a_belief_shares_its_fate(service):
    beliefs = json.loads(warden("memory", "list", "--all", "--json").stdout)["beliefs"]

    assert sorted((b["estate"], b["claim"], len(b["earlier_ids"]), b["standing"]) for b in beliefs) == [
        ("prod", "fixed", 0, "held"),
        ("prod", "known", 2, "revoked"),
        ("prod", "note", 0, "held"),
        ("prod", "note", 0, "revoked"),
        ("staging", "known", 2, "revoked"),
    ]
    ids = [each for belief in beliefs for each in (belief["id"], *belief["earlier_ids"])]
    assert sorted(ids) == sorted(each["id"] for each in ANSWERS["beliefs"])


def test_the_dismissal_that_outlived_its_belief_is_corrected_once(service):
    fleet = service.fleet

    first, second = (ReEvaluation(fleet, fleet.estates["staging"]).open_corrections() for _ in range(2))

    assert ([fleet.store.incident(each).correction.leaning for each in first], second) == (["dismissed"], [])


def test_both_verifiers_find_it_sound_after_it_has_grown(service, tmp_path, capsys):
    Memory(open_ledger()).note("staging", WORKLOAD, "A new note", person="lead", now=service.fleet.clock())
    (keys := tmp_path / "keys").write_text(
        (SAMPLE / "ledger.pub").read_text() + warden("ledger", "key").stdout
    )
    trust = ["--key", str(keys), "--checkpoint", ANSWERS["checkpoint"]]
    warden("ledger", "export", "--out", out := tmp_path / "export.jsonl")

    assert warden("ledger", "verify", *trust).exit_code == audit([str(out), *trust]) == 0
    assert "revoked under another of its ids: 1" in capsys.readouterr().out


def test_its_export_is_sound_and_a_new_export_holds_the_same_entries(service, tmp_path):
    def entries(export):
        return [line for line in map(json.loads, export.read_text().splitlines()) if line["type"] == "entry"]

    (keys := tmp_path / "keys").write_text(
        (SAMPLE / "ledger.pub").read_text() + (SAMPLE / "export.pub").read_text()
    )
    warden("ledger", "export", "--out", out := tmp_path / "export.jsonl")

    assert (
        audit([str(SAMPLE / "export.jsonl"), "--key", str(keys), "--checkpoint", ANSWERS["checkpoint"]]) == 0
    )
    then, now = entries(SAMPLE / "export.jsonl"), entries(out)
    assert len(then) == 40 and [each for each in then if each not in now] == []


def test_its_snapshot_gives_back_every_object_and_every_line_of_the_logs():
    path = SAMPLE.parent / "lab-snapshot.json"
    written, cluster = json.loads(path.read_text()), SnapshotCluster(path, redactor=Redactor())

    assert (len(written["objects"]), len(written["logs"])) == (53, 6)
    for obj in written["objects"]:
        assert known_part(cluster.get(ref_of(obj)), obj) == obj
    for key, log in written["logs"].items():
        namespace, pod, container, which = key.split("/")
        read = cluster.log(namespace, pod, container, previous=which == "previous")
        assert [line.text for line in read.lines] == [line["text"] for line in log["lines"]]
