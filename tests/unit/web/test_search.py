"""The lists' filters, as they are given in an address."""

import html
import json
import re
from dataclasses import replace

import pytest

from tests.support.recorded_shop import LOCAL_FORGE, WORKLOAD, alertmanager_body, broken_shop, warden
from tests.support.service import client_of, drain
from tests.support.storage import put
from tests.support.store_contract import ALERT, incident, received
from warden.domain.alerts import Subject
from warden.web.views import alerts


@pytest.fixture
def service(tmp_path):
    return broken_shop(tmp_path).service(forge=LOCAL_FORGE)


@pytest.fixture
def client(service):
    return client_of(service)


@pytest.fixture
def proposed(service):
    service.intake.accept(json.dumps(alertmanager_body()).encode())
    drain(service)
    return service.fleet.store.incidents(1)[0]


def count(client, what, **query):
    return len(client.get(f"/api/{what}", params=query).raise_for_status().json()[what])


def test_filters_forgive_case_spaces_and_empty_fields(client, proposed):
    day, minute = f"{proposed.opened:%F}", f"{proposed.opened:%FT%R}"
    matching = [
        {"q": "  CRASH   looping ", "workload": "", "outcome": "", "since": "", "until": "", "before": ""},
        *({"workload": each} for each in (" Web ", "shop / web", "Shop/deploy/web", WORKLOAD)),
        {"estate": "Default ", "outcome": " Proposed", "since": day, "until": day},
    ]
    others = [{"q": "crash absent"}, {"workload": "we"}, {"estate": "x"}, {"outcome": "Not Applied"}]
    for what in ("incidents", "alerts"):
        assert [count(client, what, **each) for each in matching] == [1] * len(matching)
        assert [count(client, what, **each) for each in others] == [0] * len(others)
    assert count(client, "incidents", since=minute, until=minute) == 1
    for text in (proposed.diagnosis.commit.short, "#1", "CATALOG_URL", proposed.id):
        assert count(client, "incidents", q=text) == 1


def test_the_calls_filters_forgive_the_same_and_drills_can_be_hidden(client, proposed):
    warden("drill")
    every = client.get("/api/calls").json()["calls"]
    real = [each for each in every if not each["drill"]]
    minute = real[0]["time"][:16]

    assert client.get("/api/calls?drills=false&limit=3").json()["calls"] == real[:3] != every[:3]
    loose = {"agent": "Diagnostician ", "tool": " Inspect workload", "rule": "Allowed", "estate": "DEFAULT"}
    assert count(client, "calls", **loose) == 1
    assert count(client, "calls", since=minute, until=minute) > 0


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("outcome=fine", "must be one of"),
        ("since=2026-02-02&until=2026-01-01", "earlier than"),
        ("until=2026-13-01", "until"),
    ],
)
def test_a_filter_that_can_match_nothing_is_refused_with_its_cause(client, query, cause):
    for path in ("/incidents", "/alerts", "/api/incidents", "/api/alerts"):
        reply = client.get(f"{path}?{query}")
        assert reply.status_code == 400 and cause in reply.text


def test_a_storm_is_one_row_and_paging_loses_no_alert(service, client, monkeypatch):
    def about(number):
        return replace(ALERT, subject=Subject(namespace="shop", kind="Pod", name=f"web-{number % 7}"))

    storm = [received(f"s{n}", alert=about(n), disposition="Joined.", incident="one") for n in range(600)]
    lone = [received(name, disposition=f"Ignored: {name}.") for name in "ab"]
    service.fleet.store.receive([lone[0], *storm[:300], lone[1], *storm[300:]])

    def pages(limit):
        page = {"next": ""}
        while page["next"] is not None:
            page = client.get(f"/api/alerts?fold=true&limit={limit}&before={page['next']}").json()
            yield [(each["count"], each["subjects"]) for each in page["alerts"]]

    assert list(pages(2)) == [[(600, 7), (1, 0)], [(1, 0)]]
    assert (count(client, "alerts"), client.get("/alerts").text.count('<tr id="alert-')) == (100, 3)
    monkeypatch.setattr(alerts, "_MOST_FOLDED", 250)
    assert [sum(number for number, _ in page) for page in pages(9)] == [250, 250, 102]


def test_the_next_page_keeps_the_search(service, client):
    for number in range(9):
        put(service.fleet.store, incident(f"i{number}", number, reason="odd" if number % 2 else "even"))
    query, seen = ["?q=odd&limit=3"], []
    while query:
        page = client.get(f"/incidents{html.unescape(query[0])}").text
        seen += re.findall(r'id="incident-(.*?)"', page)
        query = re.findall(r'rel="next" href="(.*?)"', page)

    assert seen == ["i7", "i5", "i3", "i1"]


@pytest.mark.parametrize("path", ["/incidents", "/alerts"])
def test_a_page_after_an_unknown_one_does_not_claim_that_there_are_none(client, proposed, path):
    assert "Nothing is listed after that one" in client.get(f"{path}?before=unknown").text


def test_a_workload_s_page_holds_only_its_own(client, proposed):
    warden("memory", "add", WORKLOAD, "It is slow on Mondays")
    own, other = (client.get(f"/workloads/default/shop/deploy/{name}").text for name in ("web", "catalog"))

    assert proposed.id in own and "slow on Mondays" in own
    assert proposed.id not in other and "slow on Mondays" not in other
    assert client.get("/workloads/default/web").status_code == 404
