"""Who may use which route."""

import base64
import hmac
import json
import re
import socket
import time

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from tests.support.forge_http import serve
from tests.support.google_tokens import ACCOUNT, AUDIENCE, KeyServer, google_token
from tests.support.recorded_shop import alertmanager_body, broken_shop, complaint, warden
from tests.support.service import client_of
from warden.assembly import secrets
from warden.assembly.auth import build_checks
from warden.auth.errors import KeysUnavailable
from warden.auth.google_keys import FRESH_SECONDS, PAUSE_SECONDS, USABLE_SECONDS, GoogleKeys
from warden.domain.errors import BadInput
from warden.settings.auth import AuthSettings

NAMES = ("operator_token", "sender_token", "pagerduty_secret", "grafana_secret", "flux_secret")
OPERATOR, SENDER, PAGERDUTY, GRAFANA, FLUX = (f"the-value-of-{name}" for name in NAMES)
BODY = json.dumps(alertmanager_body()).encode()


@pytest.fixture
def shop(tmp_path):
    return broken_shop(tmp_path)


@pytest.fixture
def keys():
    with serve(server := KeyServer()) as server.url:
        yield server


@pytest.fixture
def auth(tmp_path, keys):
    for name in NAMES:
        (tmp_path / name).write_text(f"the-value-of-{name}\n")
    google = {"audience": AUDIENCE, "service_accounts": [ACCOUNT], "keys_url": keys.url}
    return {name: f"file:{tmp_path / name}" for name in NAMES} | {"google": google}


@pytest.fixture
def service(shop, auth):
    return shop.service(auth=auth)


@pytest.fixture
def client(service):
    return client_of(service)


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def signature(key, body=BODY):
    return hmac.new(key.encode(), body, "sha256").hexdigest()


def stamped(age):
    stamp = str(int(time.time()) - age)
    signed = signature(GRAFANA, f"{stamp}:".encode() + BODY)
    return {"X-Grafana-Alerting-Timestamp": stamp, "X-Grafana-Alerting-Signature": signed}


def test_every_route_opens_to_its_own_credential_and_to_no_other(client):
    client.app.get("/added-later")(lambda: None)
    routes = [("get", path) for path in ("/", "/openapi.json", "/static", "/absent", "/health/")]
    for path, methods in client.app.openapi()["paths"].items():
        routes += [(method, re.sub(r"\{\w+\}", "x", path)) for method in methods]
    tokens = {"nobody": None, "operator": OPERATOR, "sender": SENDER, "google": google_token()}
    expected = {"/health": set(tokens), "/forge/webhook": set(), "/alerts": {"sender"}}
    assert {*expected, "/sweep", "/metrics", "/api/alerts", "/added-later"} <= {path for _, path in routes}

    for method, path in routes:
        admitted = {
            caller
            for caller, token in tokens.items()
            if client.request(method, path, headers=token and bearer(token)).status_code != 401
        }
        is_googles = path.startswith(("/pubsub/", "/sweep"))
        assert admitted == expected.get(path, {"google" if is_googles else "operator"}), path


def test_each_wrong_google_token_is_refused_with_its_reason(service, client, keys):
    wrong = [
        ("", "not signed by Google"),
        ("a.b.c", "not signed by Google"),
        (google_token(key="another"), "not signed by Google"),
        (google_token(kid="unknown"), "not signed by Google"),
        (google_token(algorithm="none", key=None), "not signed by Google"),
        (google_token(algorithm="HS256", key="k" * 32), "not signed by Google"),
        (google_token(iss="https://accounts.example.test"), "not issued by Google"),
        (google_token(aud="https://other.example.test"), "auth.google.audience"),
        (google_token(age=3700), "expired"),
        (google_token(age=-600), "not valid yet"),
        (google_token(email="other@project.iam.gserviceaccount.com"), "auth.google.service_accounts"),
        *((google_token(email_verified=each), "not verified") for each in (False, "false", None)),
        *((google_token(**{claim: None}), "lacks") for claim in ("iss", "aud", "exp", "iat", "email")),
    ]
    for token, reason in wrong:
        answer = client.post("/pubsub/push", content=BODY, headers=bearer(token))
        assert (answer.status_code, reason in answer.json()["error"]) == (401, True), reason
    assert service.fleet.store.alerts(1) == []

    for token in (google_token(), google_token(iss="accounts.google.com"), google_token(age=-10)):
        assert client.post("/pubsub/push", content=BODY, headers=bearer(token)).status_code == 202
    assert keys.fetches == 1


def test_with_googles_keys_out_of_reach_a_push_is_not_acknowledged(client, keys):
    keys.status = 500

    assert client.post("/pubsub/push", content=BODY, headers=bearer(google_token())).status_code == 503


def test_keys_follow_a_rotation_at_a_bounded_rate_and_outlast_a_short_outage(keys):
    now = 0
    cache = GoogleKeys(keys.url, lambda: now)
    assert cache.find("first")
    keys.key_ids = ["another"]
    assert (cache.find("another"), cache.find("unknown"), keys.fetches) == (None, None, 1)

    now += PAUSE_SECONDS
    assert cache.find("another") and not cache.find("first")

    now, keys.status = now + FRESH_SECONDS, 500
    assert cache.find("another") and cache.find("another") and keys.fetches == 3

    now += USABLE_SECONDS
    with pytest.raises(KeysUnavailable):
        cache.find("another")


def test_each_sender_is_admitted_in_its_own_way(service, client):
    ways = [
        {"headers": bearer(SENDER) | {"Origin": "https://grafana.example.test", "Host": "example.test"}},
        {"auth": ("any", SENDER)},
        {"params": {"token": SENDER}},
        {"headers": {"X-PagerDuty-Signature": f"v1={signature('old')}, v1={signature(PAGERDUTY)}"}},
        {"headers": {"X-Grafana-Alerting-Signature": signature(GRAFANA)}},
        {"headers": stamped(age=5)},
        {"headers": {"X-Signature": f"sha256={signature(FLUX)}"}},
    ]

    assert [client.post("/alerts", content=BODY, **way).status_code for way in ways] == [202] * len(ways)
    assert service.fleet.store.alert_count() == len(ways)


def test_a_token_in_the_url_reaches_no_span(client, monkeypatch):
    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(trace, "get_tracer_provider", lambda: provider)

    assert client.post("/alerts", content=BODY, params={"token": SENDER}).status_code == 202
    assert not any(SENDER in span.to_json() for span in exporter.get_finished_spans())


def test_a_wrong_sender_stores_nothing_and_uses_none_of_the_allowance(shop, auth):
    client = client_of(service := shop.service(auth=auth, intake={"requests_per_second": 1}))
    wrong = [
        *(bearer(each) for each in ("", SENDER[:-1], SENDER + "x", PAGERDUTY)),
        *({"Authorization": each} for each in (SENDER, f"Token {SENDER}", "Basic %", b"Basic \xff")),
        {"Authorization": b"Basic " + base64.b64encode(f"{SENDER}:".encode())},
        {"X-PagerDuty-Signature": f"v1={signature(PAGERDUTY, b'another body')}"},
        {"X-PagerDuty-Signature": f"v1={signature(FLUX)},v2={signature(PAGERDUTY)},"},
        {"X-Signature": f"sha256={signature('')}"},
        {"X-Signature": b"sha256=\xff"},
        stamped(age=600),
        stamped(age=0) | {"X-Grafana-Alerting-Timestamp": "now"},
    ]

    answers = [client.post("/alerts?token=", content=BODY, headers=each) for each in wrong]

    assert [each.status_code for each in answers] == [401] * len(wrong)
    assert service.fleet.store.alerts(1) == []
    assert client.post("/alerts", content=BODY, headers=bearer(SENDER)).status_code == 202


def test_the_token_serves_as_a_password_and_another_page_cannot_write_with_that(client):
    login = ("me", OPERATOR)
    assert client.get("/").headers["www-authenticate"].startswith("Basic")
    assert client.get("/", auth=login, headers={"Host": "warden.example.test"}).status_code == 200
    assert client.get("/", params={"token": OPERATOR}).status_code == 401
    assert client.post("/api/status", auth=login, headers={"Origin": "null"}).status_code == 403


def test_tokens_overlap_during_a_rotation_and_an_emptied_one_admits_nobody(shop, auth, tmp_path, monkeypatch):
    monkeypatch.setattr(secrets, "_LOCAL_CACHE_SECONDS", 0)
    client = client_of(shop.service(auth=auth))

    new = "the-new-value-of-the-token"

    def statuses(text):
        (tmp_path / "operator_token").write_text(text)
        return [client.get("/api/status", headers=bearer(each)).status_code for each in (OPERATOR, new, "")]

    assert statuses(f"{OPERATOR}\r\n\r\n{new}\r\n") == [200, 200, 401]
    assert statuses(new) == [401, 200, 401]
    assert statuses("\n") == [503, 503, 503]


def test_a_closed_family_takes_nothing_even_on_loopback(shop):
    client = client_of(shop.service(auth={"closed": ["google", "operator"]}))

    assert [client.post(path, content=BODY).status_code for path in ("/sweep", "/alerts")] == [403, 202]
    assert [client.get(path).status_code for path in ("/", "/health")] == [403, 200]


def test_serve_says_exactly_what_an_exposed_address_lacks(shop, auth, monkeypatch):
    monkeypatch.delattr(socket, "create_server")  # so that a broken check can't listen
    file = shop.settings_file(auth={"flux_secret": auth["flux_secret"], "closed": ["operator"]})

    line = complaint(warden("serve", "--config", file, "--host", "0.0.0.0"), 2)

    assert "`auth.google`" in line and "[google]" in line and "_token" not in line


@pytest.mark.parametrize("name", NAMES[1:])
def test_a_sender_s_secret_that_is_short_or_shared_stops_the_start(auth, tmp_path, name):
    build_checks(AuthSettings(**auth)).require_all("0.0.0.0")
    (tmp_path / name).write_text("short")
    with pytest.raises(BadInput, match=rf"auth\.{name}` is under 16"):
        build_checks(AuthSettings(**auth))
    with pytest.raises(BadInput, match="a sender could read the API"):
        build_checks(AuthSettings(**auth | {name: auth["operator_token"]}))


@pytest.mark.parametrize("name", NAMES[1:])
def test_a_short_secret_that_a_rotation_brings_admits_no_sender(shop, auth, tmp_path, monkeypatch, name):
    monkeypatch.setattr(secrets, "_LOCAL_CACHE_SECONDS", 0)
    client = client_of(shop.service(auth=auth))
    short, long = "s" * 15, "l" * 16
    (tmp_path / name).write_text(f"{short}\n{long}")

    def status(key):
        signature = hmac.digest(key.encode(), BODY, "sha256").hex()
        headers = {
            "sender_token": bearer(key),
            "pagerduty_secret": {"X-PagerDuty-Signature": f"v1={signature}"},
            "grafana_secret": {"X-Grafana-Alerting-Signature": signature},
            "flux_secret": {"X-Signature": f"sha256={signature}"},
        }
        return client.post("/alerts", content=BODY, headers=headers[name]).status_code

    assert [status(short), status(long)] == [401, 202]


def test_serve_takes_its_port_from_the_environment(shop, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        monkeypatch.setenv("PORT", port := str(taken.getsockname()[1]))

        assert f"127.0.0.1:{port}" in complaint(warden("serve", *shop.flags), 2)
