"""What the pages say, without a browser."""

import html
import re
import sqlite3
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import get_args, get_type_hints

import pytest

from tests.support.late_facts import RESTORED, Story, shop_with_releases
from tests.support.people import TOKENS, people_settings
from tests.support.recorded_shop import LOCAL_FORGE, WORKLOAD, broken_shop, warden
from tests.support.service import client_of
from tests.support.stepping import Stepper
from tests.support.storage import put
from tests.support.store_contract import ALERT
from tests.support.store_contract import incident as bare_incident
from warden.domain.alerts import Subject
from warden.domain.consequences import Ruling, Tier
from warden.domain.errors import StorageError
from warden.domain.incidents import (
    Category,
    ChangeEvidence,
    Hop,
    Outcome,
    Refuted,
    Relation,
    Setback,
    Sign,
    Stage,
    Standing,
    Usage,
)
from warden.domain.pull_requests import RehearsalVerdict
from warden.oversight.needs import Need
from warden.settings import home
from warden.web.dashboard import pages, wording
from warden.web.dashboard.charts import BASE, TOP, charts_of
from warden.web.dashboard.progress import progress_of
from warden.web.views.milestones import MilestoneKind
from warden.web.views.story import story
from warden.web.views.trends import trends

BROWSER = {"Accept": "text/html"}


@pytest.fixture
def service(tmp_path):
    return broken_shop(tmp_path).service(forge=LOCAL_FORGE)


@pytest.mark.parametrize(
    ("path", "advice"),
    [
        ("/", "warden demo"),
        ("/incidents", "/pubsub/push"),
        ("/calls", "warden drill"),
        ("/calls?agent=triage&since=", "Widen the filters"),
        ("/policy", "warden ledger verify"),
        ("/alerts", "warden alerts parse"),
        ("/memory", "warden memory add"),
    ],
)
def test_an_empty_view_says_what_to_do(service, path, advice):
    assert advice in client_of(service).get(path).text


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("/absent", 404, "no page at this address"),
        ("/incidents/absent", 404, "retention_days"),
        ("/memory/0123456789abcdef", 404, "Nothing is remembered"),
        ("/memory/absent/rewind", 404, "warden memory list"),
        ("/calls?since=yesterday", 400, "<code>since</code>"),
        ("/?skip=-1", 400, "<code>skip</code>"),
    ],
)
def test_an_error_is_a_page_that_names_its_cause(service, path, status, cause):
    reply = client_of(service).get(path, headers=BROWSER)
    assert (reply.status_code, reply.headers["content-type"]) == (status, "text/html; charset=utf-8")
    assert cause in reply.text


def test_a_store_that_fails_still_gets_a_page(service, monkeypatch):
    def fail(*_):
        raise StorageError("The disk is full.")

    monkeypatch.setattr(type(service.fleet.store), "marks", fail)
    reply = client_of(service).get("/")
    assert reply.status_code == 503 and "<p>The disk is full.</p>" in reply.text
    assert 'data-opens="halt"' in reply.text and "can't tell whether it is halted" in reply.text


def test_a_senders_token_does_not_read_the_alerts(tmp_path):
    (token := tmp_path / "sender").write_text("dummy-sender-token-for-these-tests")
    auth = people_settings(tmp_path) | {"sender_token": f"file:{token}"}
    client = client_of(broken_shop(tmp_path).service(auth=auth))
    replies = [
        client.get("/alerts", headers={"Authorization": f"Bearer {each}"})
        for each in (token.read_text(), TOKENS["on-call"])
    ]
    assert [each.status_code for each in replies] == [401, 200]


def test_paging_keeps_the_filters_and_loses_no_call(service):
    warden("drill")
    client, query, seen = client_of(service), ["?agent=remediator&limit=4"], []
    while query:
        page = client.get(f"/calls{html.unescape(query[0])}").text
        seen += re.findall(r'id="call-(.*?)"', page)
        query = re.findall(r'rel="next" href="(.*?)"', page)
    every = client.get("/api/calls?agent=remediator").json()["calls"]
    assert seen == [f"{each['incident']}-{each['entry']}" for each in every] and len(seen) > 8


def test_the_steps_and_the_charts_follow_the_incidents(service):
    steps = Stepper(service.fleet)
    proposed, healthy = steps.proposed(WORKLOAD), steps.proposed("shop/Deployment/catalog")

    def states(incident):
        return " ".join(each.state for each in progress_of(story(service, incident.id)))

    assert states(proposed) == "done done done waiting ahead ahead"
    assert states(healthy) == "done done skipped skipped skipped done"
    charts = charts_of(trends(service))
    today = charts["outcomes"].bars[-1]
    assert today.reading == "1 working or proposed, 1 no change"
    assert [each.y for each in today.blocks] == [(TOP + BASE) / 2, TOP]
    assert charts["denials"].peak is None


def test_every_value_has_its_words():
    kinds = {"OUTCOMES": Outcome, "STAGES": Stage, "TIERS": Tier, "RULINGS": Ruling, "NEEDS": Need.__args__}
    kinds |= {"STANDINGS": Standing, "CATEGORIES": Category, "MILESTONES": get_args(MilestoneKind)}
    kinds |= {"RELATIONS": get_args(Relation), "REHEARSALS": get_args(RehearsalVerdict)}
    kinds["HEALTHS"] = get_args(get_type_hints(Hop)["health"])
    kinds["SORTS"] = get_args(get_type_hints(ChangeEvidence)["sort"])
    assert {name: set(table) for name, table in wording.TABLES.items()} == {
        name: set(kind) for name, kind in kinds.items()
    }


def test_a_changed_line_that_looks_like_a_header_stays_in_the_diff():
    hunk = ["@@ -1 +1 @@", "--- a/hidden", "+++ b/hidden"]
    diff = "".join(
        "\n".join([f"diff --git a/{n} b/{n}", f"--- a/{n}", f"+++ b/{n}", *hunk, ""]) for n in "xy"
    )
    assert list(wording.diff_files(diff)) == [("x", hunk), ("y", hunk)]
    assert list(wording.diff_files("")) == []


def test_a_correction_links_to_the_incident_that_it_corrects(tmp_path):
    events = Story(shop_with_releases(tmp_path))
    earlier = events.fixed()
    events.mark("image", RESTORED)
    events.sweep()

    page = client_of(events.service).get(f"/incidents/{events.correction.id}").text
    assert f'This corrects <a href="/incidents/{earlier.id}">' in page
    assert re.search(f"<del>.*{RESTORED}</del>", page) and "Waiting for a person" in page


def test_an_incident_s_rarer_parts_are_shown(service):
    incident, now = Stepper(service.fleet).proposed(WORKLOAD), service.fleet.clock()
    other = partial(replace, incident.pull_request)
    rare = replace(
        incident,
        stage=Stage.VERIFY,
        revert=other(number=71),
        refuted=Refuted(deltas=(), pull_request=other(number=72), summary="It still failed."),
        setback=Setback(since=now, attempts=3, reason="The forge is down.", is_reported=True),
        signs=(Sign(kind="denials", summary="The gate denied three calls."),),
        replanned="the base moved",
    )
    put(service.fleet.store, rare)

    page, overview = (client_of(service).get(path).text for path in (f"/incidents/{incident.id}", "/"))

    for said in ("#71", "#72", "The forge is down.", "The gate denied three calls.", "the base moved"):
        assert said in page
    assert "Held up" in overview


def test_a_damaged_ledger_is_named_on_the_policy_page(service):
    incident, client = Stepper(service.fleet).proposed(WORKLOAD), client_of(service)
    with closing(sqlite3.connect(home() / "ledger.db")) as database, database:
        database.execute("UPDATE entries SET content = 'torn' WHERE position = 2")

    client.post("/api/ledger/verify", json={}).raise_for_status()

    assert f"entry 2 of {incident.id}" in client.get("/policy").text
    assert "warden ledger verify" in client.get(f"/incidents/{incident.id}", headers=BROWSER).text


def test_the_policy_page_and_the_overview_know_what_the_command_found(service):
    Stepper(service.fleet).proposed(WORKLOAD)
    (client := client_of(service)).post("/api/ledger/verify", json={}).raise_for_status()
    with closing(sqlite3.connect(home() / "ledger.db")) as database, database:
        database.execute("UPDATE entries SET content = 'torn' WHERE position = 2")

    assert warden("ledger", "verify").exit_code == 1

    assert "Damaged" in (page := client.get("/policy").text) and "Sound" not in page
    assert "The ledger is damaged" in client.get("/").text


@pytest.mark.parametrize("damage", ["'torn'", "json_remove(content, '$.body.tool')"])
def test_an_unreadable_call_hides_no_other(service, damage):
    Stepper(service.fleet).proposed(WORKLOAD)
    every = (client := client_of(service)).get("/api/calls").json()["calls"]
    with closing(sqlite3.connect(home() / "ledger.db")) as database, database:
        database.execute(f"UPDATE entries SET content = {damage} WHERE position = ?", [every[0]["entry"]])

    first = client.get("/api/calls?limit=1").json()

    assert (first["calls"], first["unreadable"]) == (every[1:2], 1)
    assert "1 call can't be shown" in client.get("/calls").text


def test_every_error_page_has_the_kill_switch_or_the_halt(service, monkeypatch):
    client, paths = client_of(service), ("/absent", "/incidents/absent", "/?skip=-1", "/policy")
    monkeypatch.setattr(pages, "policy", lambda _: {}["internal"])

    def pages_with(text):
        replies = [client.get(path, headers=BROWSER) for path in paths]
        return [each.status_code for each in replies if text in each.text and "internal" not in each.text]

    assert pages_with('data-opens="halt"') == [404, 404, 400, 500]
    warden("halt", "--reason", "A freeze")
    assert pages_with("A freeze") == [404, 404, 400, 500]


def test_a_row_is_named_for_what_its_alert_is_about(service):
    node = replace(ALERT, subject=Subject(namespace=None, kind="Node", name="worker-2"))
    put(service.fleet.store, replace(bare_incident("a", usage=Usage(tool_calls=1)), alert=node))
    put(service.fleet.store, bare_incident("b"))

    page = client_of(service).get("/incidents").text

    assert "worker-2" in page and ALERT.name in page and "No workload" not in page
    assert '1<span class="narrow"> call</span>' in page and "10 Mar 03:00:00" in page
