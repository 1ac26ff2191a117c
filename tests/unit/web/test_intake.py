"""The reply that each sender gets, the limits, and the lists of what came."""

import asyncio
import json
from pathlib import Path

import pytest

from tests.support.recorded_shop import alertmanager_body, broken_shop
from tests.support.service import client_of, drain
from warden.alerts.reader import MAX_BODY_BYTES
from warden.web import limits
from warden.web.app import create_app
from warden.web.limits import SMALL_BODY_BYTES, Overloaded, RateLimiter

SAMPLES = Path(__file__).parents[2] / "samples/alerts"


@pytest.fixture
def service(tmp_path):
    return broken_shop(tmp_path).service()


@pytest.fixture
def client(service):
    return client_of(service)


async def status_of(app, receive, headers=(), path="/alerts"):
    """Unlike the test client, it leaves the body to be pulled."""
    sent = asyncio.Queue()
    scope = {"type": "http", "method": "POST", "path": path, "query_string": b""}
    await app(scope | {"headers": [(b"host", b"localhost"), *headers]}, receive, sent.put)
    return sent.get_nowait()["status"]


def test_every_sample_gets_the_reply_that_its_sender_needs(client):
    for file in set(SAMPLES.iterdir()) - {SAMPLES / "expected.json"}:
        answers = [client.post(path, content=file.read_bytes()) for path in ("/alerts", "/pubsub/push")]
        expected = [400, 200] if file.name.startswith("malformed") else [202, 202]
        assert [each.status_code for each in answers] == expected, file.name


def test_an_unwrapped_push_is_stored_once_for_its_message_id(service, client):
    for message_id in ("1", "1", "2"):
        client.post(
            "/pubsub/push", json=alertmanager_body(), headers={"X-Goog-Pubsub-Message-Id": message_id}
        )

    assert service.fleet.store.alert_count() == 2


@pytest.mark.parametrize(("path", "status"), [("/alerts", 413), ("/pubsub/push", 200)])
def test_a_body_that_is_too_large_is_recorded_and_not_read_to_its_end(service, path, status):
    app, chunks = create_app(service), []

    async def endless():
        chunks.append(2**20)
        return {"type": "http.request", "body": b" " * 2**20, "more_body": True}

    declared = [(b"content-length", str(MAX_BODY_BYTES + 1).encode())]
    assert (asyncio.run(status_of(app, endless, declared, path)), chunks) == (status, [])
    assert (asyncio.run(status_of(app, endless, (), path)), sum(chunks)) == (status, MAX_BODY_BYTES + 2**20)
    assert ["larger than 4 MiB" in each.disposition for each in service.fleet.store.alerts(9)] == [True] * 2


def test_a_stranger_who_fills_the_room_shuts_out_no_known_sender(service, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BUFFERED_BYTES", 1000)
    app, body = create_app(service), json.dumps(alertmanager_body()).encode().ljust(SMALL_BODY_BYTES + 1000)

    async def whole():
        return {"type": "http.request", "body": body}

    async def scenario():
        stalled = asyncio.Queue()
        stalled.put_nowait({"type": "http.request", "body": body, "more_body": True})
        first = asyncio.create_task(status_of(app, stalled.get, path="/forge/webhook"))
        while not stalled.empty():
            await asyncio.sleep(0)
        during = [await status_of(app, whole, path=path) for path in ("/forge/webhook", "/alerts")]
        stalled.put_nowait({"type": "http.disconnect"})
        return [*during, await first, await status_of(app, whole, path="/forge/webhook")]

    assert asyncio.run(scenario()) == [503, 202, 408, 401]


def test_the_rate_limiter_refills_to_one_seconds_worth():
    times = [0]
    limiter = RateLimiter(2, lambda: times[-1])
    for now in (0, 100):
        times.append(now)
        with limiter.admit(), limiter.admit(), pytest.raises(Overloaded, match="2 deliveries a second"):
            limiter.admit().__enter__()


def test_overload_gets_the_503_that_alertmanager_retries(service, client, monkeypatch):
    monkeypatch.setattr(limits, "MAX_WAITING", 0)

    answer = client.post("/alerts", json=alertmanager_body())

    assert (answer.status_code, answer.headers["retry-after"]) == (503, "1")
    assert service.fleet.store.alerts(1) == []


def test_every_alert_is_listed_in_pages_with_what_became_of_it(service, client):
    client.post("/alerts", json=alertmanager_body())
    drain(service)
    client.post("/alerts", content=b"{")
    client.post("/alerts", json=alertmanager_body("staging"))
    client.post("/alerts", json=alertmanager_body())

    first = client.get("/api/alerts?limit=2").json()
    last = client.get("/api/alerts", params={"limit": 2, "before": first["next"]}).json()

    waiting, unmatched, refused, routed = first["alerts"] + last["alerts"]
    assert (waiting["disposition"], waiting["alert"]["name"]) == (
        "Waiting to be routed.",
        "KubePodCrashLooping",
    )
    assert unmatched["disposition"] == "No estate covers namespace staging."
    assert (refused["disposition"][:8], refused["alert"], last["next"]) == ("Refused:", None, None)
    assert routed["incident"] == client.get("/api/incidents").json()["incidents"][0]["id"]


def test_incidents_are_listed_in_pages(service, client):
    for name in ("web", "catalog"):
        client.post("/alerts", json=alertmanager_body(deployment=name))
    drain(service)

    first = client.get("/api/incidents?limit=1").json()
    last = client.get("/api/incidents", params={"limit": 1, "before": first["next"]}).json()

    assert len({each["id"] for each in first["incidents"] + last["incidents"]}) == 2
    assert last["next"] is None
