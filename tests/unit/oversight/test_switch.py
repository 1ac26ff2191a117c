"""The kill switch, from the command line, the API and the dashboard."""

import html
import re
import sqlite3
from contextlib import closing

import pytest

from tests.support.people import people_settings, token_of
from tests.support.recorded_shop import LOCAL_FORGE, WORKLOAD, broken_shop, complaint, incidents, warden
from tests.support.service import client_of
from tests.support.storage import halt_of, open_ledger, open_store
from tests.support.switch_contract import SwitchContract, halt
from warden.settings import home


class TestOnSqlite(SwitchContract):
    @pytest.fixture
    def connect(self):
        return lambda: (open_store(), open_ledger())


@pytest.fixture
def client(tmp_path):
    client = client_of(broken_shop(tmp_path).service(auth=people_settings(tmp_path)))
    client.headers.update(token_of("on-call"))
    return client


@pytest.mark.parametrize("lost", ["state.db", "ledger.db"])
def test_no_pull_request_opens_after_either_database_is_lost(tmp_path, lost):
    shop = broken_shop(tmp_path)
    warden("halt", "--reason", "A leak")
    for file in home().glob(f"{lost}*"):
        file.unlink()

    result = warden(
        "investigate", WORKLOAD, "--config", shop.settings_file(forge=LOCAL_FORGE), "--open-pr", "--json"
    )

    assert (incidents(result)[0]["outcome"], shop.branches()) == ("failed", ["main"])
    assert halt_of(open_store()).reason == "A leak"


def test_a_halt_that_is_edited_into_a_resume_still_holds():
    warden("halt")
    open_store().set_mark("halt", None)
    with closing(sqlite3.connect(home() / "ledger.db")) as other, other:
        other.execute("UPDATE entries SET content = replace(content, 'true', 'false')")

    assert "damaged record" in halt_of(open_store()).reason


def test_the_command_shows_another_persons_halt_before_it_lifts_it():
    halt(open_store(), open_ledger(), "lead", "A freeze")
    assert re.search(
        r"by lead .*\(A freeze\), and by .*\(Lunch\)", warden("halt", "--reason", "Lunch").stdout
    )

    refusal = complaint(warden("resume"), 1)

    assert "by lead" in refusal and halt_of(open_store()).reason == "A freeze"
    assert warden(*re.search("`warden (.*)`", refusal)[1].split()).stdout.startswith("Resumed.")
    assert halt_of(open_store()) is None


def test_a_page_that_shows_an_earlier_halt_cannot_lift_a_newer_one(client):
    def resume_button():
        return html.unescape(re.search('data-post="(/api/resume[^"]*)"', client.get("/").text)[1])

    client.post("/api/halt", json={"reason": "A leak"})
    stale = resume_button()
    halt(open_store(), open_ledger(), "lead", "A freeze")

    refused = client.post(stale, json={})

    assert refused.status_code == 409 and "A freeze" in refused.json()["error"]
    assert all(each in client.get("/").text for each in ("Halted by on-call", "Also by lead", "A freeze"))
    assert client.post(resume_button(), json={}).status_code == 200


def test_a_program_lifts_its_own_halt_with_no_id_and_nobody_elses(client):
    made = client.post("/api/halt", json={"reason": "A release"}).json()

    refused = client.post("/api/resume", json={}, headers=token_of("operator"))

    assert refused.status_code == 409 and made["halt_id"] in refused.json()["error"]
    assert client.post("/api/resume", json={}).status_code == 200
