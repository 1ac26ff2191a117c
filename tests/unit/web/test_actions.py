"""What an operator does from the dashboard, and what the ledger says of it."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.people import people_settings, token_of
from tests.support.recorded_shop import WORKLOAD, broken_shop, warden
from tests.support.service import client_of
from tests.support.stepping import Stepper
from tests.support.storage import halt_of
from warden.auditor.command import main as audit
from warden.domain.beliefs import Belief, Claim, Influence, Origin, Rank
from warden.domain.errors import StorageError
from warden.ledger.actors import FLEET
from warden.ledger.sentences import sentence_of
from warden.oversight.ledger_check import LEASE
from warden.settings import home
from warden.store.leases import holding
from warden.store.marks import verified


@pytest.fixture
def service(tmp_path):
    return broken_shop(tmp_path).service(auth=people_settings(tmp_path))


@pytest.fixture
def client(service):
    client = client_of(service)
    client.headers.update(token_of("on-call"))
    return client


def act(client, path, **body):
    return client.post(f"/api/{path}", json=body)


def story(service, chain):
    return [(each.actor, sentence_of(each)) for each in service.fleet.ledger.of_incident(chain)]


def tamper(*statements):
    with closing(sqlite3.connect(home() / "ledger.db")) as other, other:
        for each in statements:
            other.execute(each)


def test_halt_and_resume_are_entered_in_the_persons_name(service, client):
    assert act(client, "resume").status_code == 409
    halt = act(client, "halt", reason=" Leaked password=hunter2abc\x1b ").json()["halt"]
    assert halt["by"] == "on-call" and halt["reason"].startswith("Leaked") and "hunter2" not in halt["reason"]
    assert act(client, "halt", reason="Again").status_code == 409
    assert halt_of(service.fleet.store).reason == halt["reason"]

    path = f"/api/resume?halt_id={client.get('/api/status').json()['halt_id']}"
    assert client.post(path, json={}, headers=token_of("operator")).json()["halt"] is None

    assert halt_of(service.fleet.store) is None
    assert story(service, "kill-switch") == [
        ("person:on-call", "Halted Warden."),
        ("person:shared operator token", "Resumed Warden."),
    ]


def test_a_ledger_that_fails_leaves_warden_halted_and_says_so(service, client, monkeypatch):
    def fail(*_, **__):
        raise StorageError("The disk is full.")

    monkeypatch.setattr(service.fleet.ledger, "append", fail)

    halted, resumed = act(client, "halt", reason="r"), act(client, "resume")

    assert (halted.status_code, resumed.status_code) == (503, 503) and halt_of(service.fleet.store)
    assert halted.json()["error"].startswith("Warden is halted, but")


def test_a_bad_request_gets_one_sentence_and_changes_nothing(service, client):
    for body, status, sentence in (
        (b"{}", 400, "`reason` is required."),
        (b'{"reason": " \\u001b "}', 400, "`reason` is wrong: it must say why."),
        (b'{"reason": 1}', 400, "valid string"),
        (b'{"reason": "\\ud800"}', 400, "`reason` is wrong"),
        (b'{"reason": "%s"}' % (b"x" * 501), 400, "at most 500 characters"),
        (b'{"reason": "r", "by": "another"}', 400, "`by` is wrong"),
        *((each, 400, "The body must be a JSON object.") for each in (b"", b"{", b"[]", b"null")),
        *((each, 400, "body") for each in (b"\xff", b"[" * 10_000)),
        (iter([b" " * 10_000] * 2), 413, "16 KiB"),
    ):
        answer = client.post("/api/halt", content=body, headers={"Content-Type": "application/json"})
        assert answer.status_code == status and sentence in answer.json()["error"], body
    assert halt_of(service.fleet.store) is None
    assert client.get("/api/incidents?limit=0").json()["error"].startswith("`limit` is wrong")
    assert client.get("/api/halt").json() == {"error": "Method Not Allowed"}


def test_the_actions_and_their_errors_are_described(client):
    paths = client.get("/openapi.json").json()["paths"]

    for each in (
        "halt",
        "resume",
        "ledger/verify",
        "memory/{belief_id}/confirm",
        "memory/{belief_id}/revoke",
    ):
        action = paths[f"/api/{each}"]["post"]
        assert action["requestBody"]["required"] and set(action["responses"]) == {"200", "4XX", "5XX"}


def test_a_belief_is_confirmed_and_revoked_in_the_persons_name(service, client):
    memory = service.fleet.memory
    read = Belief(
        estate="default",
        workload=WORKLOAD,
        claim=Claim.NOTE,
        about=(),
        text="It restarts at night.",
        origin=Origin.LOG,
        rank=Rank.READ,
        ceiling=Influence.INFORM,
        seen=datetime.now(UTC),
    )
    old = memory.remember(read, actor=FLEET)

    new = act(client, f"memory/{old.id}/confirm").json()["id"]

    assert (memory.belief(new).rank, memory.belief(new).by) == (Rank.CONFIRMED, "person:on-call")
    assert [act(client, f"memory/{each}/confirm").status_code for each in (old.id, new)] == [409, 409]
    assert client.get("/memory").text.count("It restarts at night.") == 1
    assert act(client, f"memory/{new}/revoke", reason="").status_code == 400
    assert act(client, f"memory/{old.id}/revoke", reason="Wrong").json() == {
        "id": old.id,
        "standing": "revoked",
    }
    assert [(each.by, each.reason) for each in memory.revoked(5)] == [("person:on-call", "Wrong")]
    for belief, status in ((old.id, 409), (new, 409), (f"{new}0", 404), ("absent", 404)):
        assert act(client, f"memory/{belief}/confirm").status_code == status
        assert act(client, f"memory/{belief}/revoke", reason="r").status_code == status


def test_a_verification_is_stored_and_entered_and_the_auditor_knows_it(service, client, tmp_path, capsys):
    act(client, "halt", reason="r")
    warden("ledger", "checkpoint")
    act(client, "resume")

    result = act(client, "ledger/verify").json()

    assert [result[each] for each in ("entries", "uncovered", "fault", "signed")] == [2, 1, None, True]
    assert verified(service.fleet.store).by == "on-call"
    assert story(service, "verifications") == [
        ("person:on-call", "Verified the ledger, and found its 2 entries sound.")
    ]
    warden("ledger", "export", "--out", out := tmp_path / "ledger.jsonl")
    assert audit([str(out)]) == 0 and "verification" not in capsys.readouterr().out


def test_a_verification_names_an_altered_entry(service, client):
    act(client, "halt", reason="Lunch")
    tamper("UPDATE entries SET content = replace(content, 'Lunch', 'Fire')")

    fault = act(client, "ledger/verify").json()["fault"]

    assert fault == verified(service.fleet.store).fault == "entry 1 of kill-switch doesn't match its hash"
    assert fault in story(service, "verifications")[0][1]


def test_a_verification_does_not_hide_a_wiped_ledger_from_the_next(service, client):
    Stepper(service.fleet).proposed(WORKLOAD)
    tamper("DELETE FROM entries")

    assert all("is empty" in act(client, "ledger/verify").json()["fault"] for _ in range(2))


def test_there_is_no_verification_beside_another_or_without_the_key(service, client):
    with holding(service.fleet.store, LEASE, timedelta(minutes=1)):
        assert "already being verified" in act(client, "ledger/verify").json()["error"]
    act(client, "halt", reason="r")
    warden("ledger", "checkpoint")
    (home() / "ledger.key").unlink()

    answer = act(client, "ledger/verify")

    assert (answer.status_code, verified(service.fleet.store)) == (409, None) and "no key" in answer.text
