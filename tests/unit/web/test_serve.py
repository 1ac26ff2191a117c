"""The service's routes and its worker, in this process."""

import base64
import hmac
import json
import socket
import sqlite3
import threading
from contextlib import closing
from dataclasses import replace
from html.parser import HTMLParser

import pytest

from tests.support.cluster_standin import ClusterStandIn
from tests.support.forge_git import merge_in_bare
from tests.support.recorded_shop import (
    ERROR,
    LOCAL_FORGE,
    POD,
    alertmanager_body,
    broken_shop,
    complaint,
    warden,
)
from tests.support.service import client_of, drain, move_clock, service_of
from tests.support.storage import put
from warden.agents.engines.rules import PLAYBOOKS
from warden.alerts.reader import MAX_BODY_BYTES
from warden.cluster import live
from warden.domain.incidents import Stage
from warden.incidents import grouping
from warden.incidents.steps.advance import advance
from warden.settings import home

HOSTILE = '"><script>alert(1)</script><img src=x onerror=alert(1)>{{7*7}}'


@pytest.fixture
def shop(tmp_path):
    return broken_shop(tmp_path)


@pytest.fixture
def fleet(shop):
    return shop.fleet(forge=LOCAL_FORGE)


@pytest.fixture
def client(fleet):
    return client_of(fleet)


def pushed(body, message_id="1"):
    data = base64.b64encode(json.dumps(body).encode()).decode()
    return {"message": {"data": data, "messageId": message_id}, "subscription": "projects/p/subscriptions/s"}


def listed(client):
    return client.get("/api/incidents").json()["incidents"]


def received(client):
    return client.get("/api/status").json()["alerts_received"]


def test_both_envelopes_and_their_redeliveries_give_one_pull_request(shop, fleet, client):
    for _ in range(2):
        assert client.post("/pubsub/push", json=pushed(alertmanager_body())).status_code == 202
        assert client.post("/alerts", json=alertmanager_body()).status_code == 202
        drain(fleet)

    (incident,) = listed(client)
    assert (incident["outcome"], incident["pull_request"]["number"]) == ("proposed", 1)
    assert (len(shop.branches()), received(client)) == (2, 3)  # only Pub/Sub names its messages
    assert client.get(f"/api/incidents/{incident['id']}").json() == incident
    assert client.get("/api/incidents/absent").status_code == 404
    assert "propose_pull_request" in client.get(f"/incidents/{incident['id']}").text
    assert client.get("/incidents/absent").status_code == 404
    assert client.get("/api/calls").json()["calls"][0]["tool"] == "propose_pull_request"


def test_the_running_service_takes_up_an_alert_stored_before_it_started(fleet, client, monkeypatch):
    client.post("/alerts", json=alertmanager_body())
    is_saved, save = threading.Event(), fleet.store.save
    monkeypatch.setattr(
        fleet.store, "save", lambda each, *a, **k: save(each, *a, **k) or (each.outcome and is_saved.set())
    )

    with client:
        assert is_saved.wait(60)

    assert listed(client)[0]["stage"] == "await_merge"


def test_a_malformed_body_is_refused_and_pubsub_is_not_asked_to_resend_it(fleet, client):
    for body in (b"", b'{"alerts": [', b'{"hello": 1}', b'{"message": {"data": "%%%", "messageId": "7"}}'):
        answers = [client.post(path, content=body) for path in ("/alerts", "/pubsub/push")]
        assert [(each.status_code, each.json()["action"]) for each in answers] == [
            (400, "refuse"),
            (200, "refuse"),
        ]
    assert client.post("/alerts", content=b" " * (MAX_BODY_BYTES + 1)).status_code == 413

    drain(fleet)

    assert (listed(client), received(client)) == ([], 0)
    assert "Refused:" in client.get("/alerts").text


def test_with_the_store_down_nothing_is_acknowledged(client):
    with closing(sqlite3.connect(home() / "state.db")) as other:
        other.execute("DROP TABLE alerts")

    answers = [
        client.post("/alerts", json=alertmanager_body()),
        client.post("/pubsub/push", json=pushed(alertmanager_body())),
        client.post("/pubsub/push", content=b""),
        client.get("/api/status"),
        client.get("/health"),
    ]

    assert [each.status_code for each in answers] == [503, 503, 503, 503, 200]


def test_the_status_counts_unmatched_alerts_and_survives_a_restart(shop, fleet, client):
    client.post("/alerts", json=alertmanager_body(namespace="staging"))
    drain(fleet)
    warden("halt")

    status = client_of(shop.fleet()).get("/api/status").json()

    promised = {"engine": "rules", "store": "sqlite", "halted": True, "alerts_received": 1}
    assert {name: status[name] for name in promised} == promised
    assert (listed(client), shop.branches()) == ([], ["main"])
    assert "No estate covers namespace staging." in client.get("/alerts").text


def test_an_estate_that_lists_no_namespaces_opens_no_pull_request(shop):
    client = client_of(fleet := shop.fleet({"namespaces": []}, forge=LOCAL_FORGE))
    client.post("/alerts", json=alertmanager_body())

    drain(fleet)

    assert [(each["outcome"], each["pull_request"]) for each in listed(client)] == [("proposed", None)]
    assert shop.branches() == ["main"]


def test_a_halted_incident_goes_on_from_its_last_step_after_a_resume(shop, fleet, client, monkeypatch):
    client.post("/alerts", json=alertmanager_body())
    with monkeypatch.context() as patch:
        patch.setitem(PLAYBOOKS, "remediator", lambda *_: warden("halt") and [("locate_source", {})])
        drain(fleet)
    drain(fleet)
    assert (fleet.store.open_incidents()[0].stage, shop.branches()) == (Stage.REMEDIATE, ["main"])

    warden("resume")
    drain(shop.fleet(forge=LOCAL_FORGE))

    assert listed(client)[0]["outcome"] == "proposed"
    assert [call["tool"] for call in client.get("/api/calls").json()["calls"]].count("inspect_workload") == 1


def test_an_incident_names_the_engine_that_diagnosed_it_after_a_restart(fleet, client):
    client.post("/alerts", json=alertmanager_body())
    warden("halt")
    drain(fleet)
    put(fleet.store, replace(fleet.store.open_incidents()[0], engine="gemini"))
    warden("resume")

    drain(fleet)

    assert listed(client)[0]["engine"] == "rules"


def test_an_alert_that_meets_a_bug_does_not_hold_up_the_next(fleet, client, monkeypatch):
    find = grouping.find_workload
    monkeypatch.setattr(
        grouping, "find_workload", lambda e, alert: 1 / 0 if alert.name == "Odd" else find(e, alert)
    )
    client.post("/alerts", json=alertmanager_body(alertname="Odd", pod="odd"))
    client.post("/alerts", json=alertmanager_body())

    drain(fleet)

    assert [each["outcome"] for each in listed(client)] == ["proposed"]
    assert "ZeroDivisionError" in fleet.store.alerts(2)[-1].disposition


def test_a_snapshot_that_has_gone_fails_the_incident_and_not_the_queue(shop, fleet, client):
    shop.snapshot.unlink()
    client.post("/alerts", json=alertmanager_body())

    drain(fleet)

    assert [(each["outcome"], each["stage"]) for each in listed(client)] == [("failed", "closed")]


def test_hostile_text_stays_text_on_the_dashboard(tmp_path):
    shop = broken_shop(tmp_path, env={"NOTE": "<script>alert(1)</script>"}, message=HOSTILE)
    shop.logs[f"{POD}/web/previous"] = [f"{ERROR} {HOSTILE}"]
    shop.save()
    client = client_of(fleet := shop.fleet())
    for namespace in ("shop", "staging"):
        client.post("/alerts", json=alertmanager_body(namespace, alertname=HOSTILE))
    drain(fleet)
    body = dict.fromkeys(("tool", "arguments", "rule", "reason"), HOSTILE) | {"drill": False}
    fleet.ledger.append(HOSTILE, actor=HOSTILE, kind="deny", body=body)
    warden("halt", "--reason", HOSTILE)

    for path in ("/", "/calls", "/alerts", "/memory", f"/incidents/{listed(client)[0]['id']}"):
        page, parser, tags, texts = client.get(path), HTMLParser(), [], []
        parser.handle_starttag, parser.handle_data = lambda *tag, tags=tags: tags.append(tag), texts.append
        parser.feed(page.text)

        loaded = [dict(attributes).get("src") for name, attributes in tags if name in ("script", "img")]
        assert [each for each in loaded if each != "/static/incident.js"] == [
            "/static/dashboard.js",
            "/static/warden.svg",
        ]
        assert HOSTILE in "".join(texts)
        assert "default-src 'none'" in page.headers["content-security-policy"]
    assert f"{ERROR} {HOSTILE}" in "".join(texts)


def test_a_page_in_a_browser_cannot_use_the_service(client):
    hosts = ("rebound.example.test", "re^bound.example.test", "[bad", "localhost:8080", "[::1]:8080")
    statuses = [client.get("/api/incidents", headers={"Host": host}).status_code for host in hosts]
    assert statuses == [403, 403, 403, 200, 200]
    assert client.post("/alerts", json=alertmanager_body(), headers={"Origin": "null"}).status_code == 403
    assert received(client) == 0


@pytest.mark.parametrize("header", ["Forwarded", "X-Forwarded-For", "X-Real-IP", "Via"])
def test_a_proxy_does_not_open_a_route_that_has_no_credential(client, header):
    client.headers[header] = "192.0.2.1"

    answers = [
        client.get("/api/incidents"),
        client.post("/alerts", json=alertmanager_body()),
        client.get("/health"),
    ]

    assert [each.status_code for each in answers] == [403, 403, 200]


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.1"])
def test_serve_refuses_an_address_that_is_not_loopback(shop, monkeypatch, host):
    monkeypatch.delattr(socket, "create_server")  # so that a broken check can't listen

    assert "no authentication" in complaint(warden("serve", *shop.flags, "--host", host), 2)


def test_serve_refuses_a_taken_port(shop):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in complaint(warden("serve", *shop.flags, "--port", taken.getsockname()[1]), 2)


@pytest.mark.parametrize("right", [("list", "secrets"), ("create", "pods"), ("delete", "deployments")])
def test_serve_refuses_a_credential_that_can_do_more_than_read(shop, monkeypatch, right):
    monkeypatch.setattr(live, "FORBIDDEN", [each for each in live.FORBIDDEN if each[:2] == right])
    with ClusterStandIn.serving(shop) as api:
        api.rights = {right}
        result = warden("serve", "--repo", shop.repo, "--kubeconfig", api.kubeconfig, "--port", 0)

    assert f"can {' '.join(right)}" in complaint(result, 2)


@pytest.fixture
def hooked_fleet(shop, tmp_path):
    (secret := tmp_path / "secret").write_text("s3cret\n")
    forge = LOCAL_FORGE | {"repository": str(shop.bare()), "webhook_secret": f"file:{secret}"}
    return shop.fleet({"repo": str(shop.bare())}, forge=forge)


def post_event(client, body, key=b"s3cret"):
    signature = "sha256=" + hmac.new(key, body.encode(), "sha256").hexdigest()
    return client.post("/forge/webhook", content=body, headers={"X-Hub-Signature-256": signature})


@pytest.mark.parametrize("news", ["webhook", "resolved"])
def test_news_that_comes_during_a_look_at_the_forge_gets_another_look(hooked_fleet, monkeypatch, news):
    service = service_of(hooked_fleet)
    client, looks = client_of(service), []

    def tell(incident):
        if news == "resolved":
            client.post("/alerts", content=json.dumps(alertmanager_body()).replace("firing", "resolved"))
            return service.reconciler.route(incident.estate)
        event = json.dumps({"pull_request": {"head": {"ref": incident.pull_request.branch}}})
        return post_event(client, event)

    def told_just_too_late(fleet, incident, hold):
        after = advance(fleet, incident, hold)
        if incident.stage == "await_merge":
            looks.append(tell(after) if not looks else None)
        return after

    monkeypatch.setattr("warden.incidents.reconciler.advance", told_just_too_late)
    client.post("/alerts", json=alertmanager_body())
    drain(service)

    assert len(looks) == 2
    assert service.fleet.store.marks("woken ") == {}


def test_a_webhook_has_an_old_pull_request_asked_about_at_once(shop, hooked_fleet):
    client = client_of(hooked_fleet)
    client.post("/alerts", json=alertmanager_body())
    drain(hooked_fleet)
    move_clock(hooked_fleet, hours=2)
    drain(hooked_fleet)
    branch = listed(client)[0]["pull_request"]["branch"]
    merge_in_bare(shop.bare(), branch)
    move_clock(hooked_fleet, minutes=1)
    drain(hooked_fleet)
    assert listed(client)[0]["stage"] == "await_merge"

    post_event(client, json.dumps({"pull_request": {"head": {"ref": branch}}}))
    drain(hooked_fleet)

    assert listed(client)[0]["stage"] == "verify"


def test_a_forge_webhook_counts_only_with_its_signature(hooked_fleet):
    client = client_of(hooked_fleet)
    client.post("/alerts", json=alertmanager_body())
    drain(hooked_fleet)
    event = json.dumps({"pull_request": {"head": {"ref": listed(client)[0]["pull_request"]["branch"]}}})

    assert post_event(client, event).json() == {"woken": 1}
    assert post_event(client, "{}").json() == {"woken": 0}
    assert post_event(client, event, b"wrong").status_code == 401
    assert post_event(client, "[").status_code == 400
    assert client.post("/forge/webhook", content=event).status_code == 401
