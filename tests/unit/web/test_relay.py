import json
import subprocess
import sys

import pytest
from fastapi.testclient import TestClient

from tests.support.recorded_shop import alertmanager_body, complaint, warden
from tests.support.topics import KeptTopic, pushed
from warden.alerts.reader import read_delivery
from warden.assembly.pubsub import build_relay_checks
from warden.settings import Settings
from warden.web.relay import MAX_RELAYED_BYTES, create_relay

BODY = json.dumps(alertmanager_body()).encode()


@pytest.fixture
def topic():
    return KeptTopic()


def relay(topic, **auth):
    app = create_relay(topic, build_relay_checks(Settings(auth=auth)), 1000)
    return TestClient(app, base_url="http://127.0.0.1")


def test_a_body_is_published_unchanged(topic):
    reply = relay(topic).post("/alerts", content=BODY)
    assert (reply.status_code, reply.json()) == (202, {"action": "investigate", "alerts": 1})
    assert topic.messages == [BODY]


def test_what_isnt_published_isnt_acknowledged(topic):
    topic.is_down = True
    assert relay(topic).post("/alerts", content=BODY).status_code == 503


@pytest.mark.parametrize(
    ("body", "status"),
    [(b'{"a": 1}', 400), (b"", 400), (pushed(BODY), 400), (BODY.ljust(MAX_RELAYED_BYTES + 1), 413)],
    ids=["unknown", "empty", "wrapped", "large"],
)
def test_what_serve_would_refuse_isnt_published(topic, body, status):
    assert (relay(topic).post("/alerts", content=body).status_code, topic.messages) == (status, [])


def test_a_wrong_method_gets_the_same_kind_of_error_as_any_other(topic):
    assert relay(topic).put("/alerts", content=BODY).json() == {"error": "Method Not Allowed"}


def test_the_largest_body_still_fits_in_a_push(topic):
    relay(topic).post("/alerts", content=BODY.ljust(MAX_RELAYED_BYTES))
    assert len(read_delivery(pushed(*topic.messages)).alerts) == 1


def test_a_sender_needs_its_token_and_health_needs_none(topic, monkeypatch):
    monkeypatch.setenv("SENDER", token := "the-token-of-a-sender")
    client = relay(topic, sender_token="env:SENDER")
    tries = ({}, {"Authorization": "Bearer wrong"}, {"Authorization": f"Bearer {token}"})
    assert [client.post("/alerts", content=BODY, headers=h).status_code for h in tries] == [401, 401, 202]
    assert (topic.messages, client.get("/health").status_code) == ([BODY], 200)
    assert client.get("/api/status").status_code == 403


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--topic", "alerts", "--host", "0.0.0.0"), "`auth.sender_token`"),
        (("--topic", "alerts"), "has no project"),
        (("--topic", "projects/p/subscriptions/alerts"), "isn't a Pub/Sub name"),
    ],
)
def test_a_mistake_stops_the_start(flags, words, monkeypatch):
    monkeypatch.setattr("warden.telemetry.logs.start_logging", lambda *_: None)
    assert words in complaint(warden("relay", "--port", 0, *flags), 2)


def test_the_relay_loads_no_agent_and_no_google_client_until_it_has_a_topic():
    modules = "warden.cli.main, warden.web.relay, warden.web.listening, warden.assembly.pubsub"
    script = f"import sys, {modules}, warden.assembly.storage; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    slow = ("google.adk", "google.pubsub", "google.cloud.firestore", "kubernetes", "warden.incidents")
    assert [name for name in loaded.stdout.split() if name.startswith(slow)] == []
