"""Trends from a real Prometheus. The past is synthetic and backfilled, and one alert is evaluated live."""

import json
from datetime import UTC, datetime, timedelta

import httpx
import pytest

from tests.support.forge_http import Response, serve
from tests.support.lab import require
from tests.support.prometheus import PROMETHEUS, backfill, prometheus
from tests.support.recorded_shop import GOOD_URL, POD, alertmanager_body, broken_shop, heal, incidents, warden
from warden.domain.alerts import Alert, Subject
from warden.domain.objects import Ref
from warden.lab import toolbox
from warden.lab.progress import wait_until
from warden.metrics.prometheus import Prometheus
from warden.redaction import Redactor

END = datetime.now(UTC).replace(microsecond=0) - timedelta(hours=4)
POD_SUFFIX = POD.removeprefix("web-")
HOSTILE = 'A"} or up{a="\\ .* \N{FIRE}'
LIVE = {"alert": "Live", "expr": "broken > 0", "for": "1h"}


def ago(minutes):
    return END - timedelta(minutes=minutes)


def scraped(series, first, last, *, every=30, rate=lambda minutes: 0):
    """From `first` minutes ago to `last`. It grows by `rate` a second."""
    value = 1
    for second in range(first * 60, last * 60 - 1, -every):
        value += every * rate(second / 60)
        yield series, value, END - timedelta(seconds=second)


def requests(app, status, rate, *, first=60, last=0, every=30, metric="http_requests_total", more=""):
    series = f'{metric}{{namespace="shop",pod="{app}-{POD_SUFFIX}",{status}{more}}}'
    return scraped(series, first, last, every=every, rate=rate)


def alerts(name, first, last, state="firing", **labels):
    pairs = {"alertname": name, "alertstate": state, **labels}.items()
    text = ",".join(f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in pairs)
    return scraped(f"ALERTS{{{text}}}", first, last)


def past():
    yield from scraped('up{job="past"}', 60, 0)
    yield from requests("web", 'code="200"', lambda _: 6)
    yield from requests("web", 'code="503"', lambda _: 4, first=10)
    yield from requests("web", 'code="200"', lambda _: 900, more=',handler="/healthz"')
    yield from requests("web-admin", 'code="200"', lambda _: 5, more=',endpoint="metrics"')
    spring = {"metric": "http_server_requests_seconds_count"}
    yield from requests("mended", 'status="200"', lambda _: 5, **spring)
    yield from requests("mended", 'status="500"', lambda minutes: 5 * (1.5 <= minutes < 20), **spring)
    yield from requests("seldom", 'status="2xx"', lambda _: 5, every=60)
    yield from requests("seldom", 'status="5xx"', lambda minutes: 5 * (minutes < 10), every=60)
    yield from requests("idle", 'code="200"', lambda minutes: 5 * (minutes > 10))
    yield from requests("idle", 'code="200"', lambda _: 1, more=',path="/ready"')
    yield from requests("idle", 'code="200"', lambda _: 1, metric="promhttp_metric_handler_requests_total")
    istio = {"metric": "istio_requests_total"}
    yield from requests("caller", 'response_code="200"', lambda _: 5, more=',reporter="destination"', **istio)
    yield from requests("caller", 'response_code="503"', lambda _: 5, more=',reporter="source"', **istio)

    yield from alerts("Down", 20, 15, "pending", namespace="shop", deployment="web")
    yield from alerts("Down", 15, 0, namespace="shop", deployment="web")
    yield from alerts("Down", 50, 30, namespace="shop", deployment="db")
    yield from alerts("Down", 55, 0, namespace="bank", deployment="web")
    yield from alerts("Down", 40, 0, namespace="shop", exported_namespace="mail", deployment="web")
    yield from alerts("Slow", 12, 0, namespace="shop", job="shop/web")
    yield from alerts("Early", 60, 0, namespace="shop")
    yield from alerts(HOSTILE, 5, 0, namespace="shop")


@pytest.fixture(scope="module")
def gauge():
    return {"broken": 1}


@pytest.fixture(scope="module")
def server(tmp_path_factory, gauge):
    require(toolbox.why_not_installable(PROMETHEUS))
    folder = tmp_path_factory.mktemp("prometheus")
    backfill(folder, past())

    def exposition(_):
        body = f'broken{{namespace="shop"}} {gauge["broken"]}\n'.encode()
        return Response(200, body, {"Content-Type": "text/plain; version=0.0.4"})

    with serve(exposition) as exporter, prometheus(folder, exporter, [LIVE]) as url:
        wait_until(
            "Waiting for Prometheus",
            lambda: httpx.get(f"{url}/-/ready").is_success,
            seconds=60,
            remedy="read prometheus.log",
        )
        yield Prometheus(url=url, redactor=Redactor())


def alert(name, namespace="shop", kind="Deployment", subject="web"):
    about = Subject(namespace=namespace, kind=kind, name=subject)
    return Alert(key="k", status="firing", name=name, subject=about, cluster="prod (eu)")


def errors(server, name):
    return server.error_trend(Ref("shop", "Deployment", name), END)


def test_errors_are_dated_and_probes_do_not_dilute_them(server):
    trend = errors(server, "web")

    assert trend.is_failing and ago(12) < trend.last_good < ago(10) < trend.first_bad <= ago(9)
    assert trend.citation.quote.endswith("against 0.0% before. Now 40.0% are.")


def test_a_recovery_shows_within_two_minutes(server):
    trend = errors(server, "mended")

    assert not trend.is_failing and ago(20) <= trend.first_bad <= ago(19)


def test_a_counter_that_is_scraped_once_a_minute_still_has_a_trend(server):
    trend = errors(server, "seldom")

    assert trend.is_failing and trend.last_good <= ago(10) <= trend.first_bad <= ago(9)


@pytest.mark.parametrize("name", ["web-admin", "caller"])
def test_a_neighbour_s_errors_and_a_dependency_s_are_not_the_workload_s(server, name):
    trend = errors(server, name)

    assert (trend.is_failing, trend.first_bad) == (False, None)


@pytest.mark.parametrize("name", ["idle", "absent"])
def test_no_traffic_is_no_trend(server, name):
    assert errors(server, name) is None


@pytest.mark.parametrize(
    ("asked", "began", "is_failing"),
    [
        (alert("Down"), 20, True),
        (alert("Down", subject="db"), 50, False),
        (alert("Down", "mail"), 40, True),
        (alert("Slow", kind=None), 12, True),
        (alert(HOSTILE), 5, True),
    ],
)
def test_an_alert_s_history_is_its_own(server, asked, began, is_failing):
    trend = server.alert_trend(asked, END + timedelta(microseconds=999_600))

    assert (trend.first_bad, trend.is_failing) == (ago(began), is_failing)
    assert trend.last_good == ago(began + 0.25)


@pytest.mark.parametrize(
    "asked",
    [
        alert("Never"),
        alert(None),
        alert(".*"),
        alert("Down", subject=".*"),
        alert("Down", HOSTILE, "A{", HOSTILE),
    ],
)
def test_an_alert_that_prometheus_never_had_has_no_trend(server, asked):
    assert server.alert_trend(asked, END) is None


@pytest.mark.parametrize(
    ("name", "outcome"), [("mended", "no_action"), ("seldom", "escalated"), ("idle", "escalated")]
)
def test_where_no_log_shows_a_request_the_metrics_decide_whether_errors_have_ended(
    server, tmp_path, name, outcome
):
    shop = broken_shop(tmp_path)
    heal(shop, GOOD_URL)
    shop.objects = json.loads(json.dumps(shop.objects).replace("web", name))
    shop.save(taken=END.isoformat())
    body = alertmanager_body(alertname="HighErrorRate", pod=f"{name}-{POD_SUFFIX}")
    (tmp_path / "alert.json").write_text(json.dumps(body))
    settings = shop.settings_file({"prometheus": {"url": server.url}})

    (incident,) = incidents(warden("investigate", tmp_path / "alert.json", "--config", settings, "--json"))

    assert incident["outcome"] == outcome, incident["cause"]["summary"]


def test_nothing_is_good_while_prometheus_is_down(server):
    trend = server.alert_trend(alert("Early"), END + timedelta(minutes=20))

    assert (trend.last_good, trend.is_failing) == (None, True)


def test_a_live_alert_is_seen_to_be_pending_and_then_to_end(server, gauge):
    def trend():
        return server.alert_trend(alert("Live"), datetime.now(UTC))

    wait_until("Waiting for the alert", trend, seconds=60, remedy="read prometheus.log")
    pending_at = datetime.now(UTC)
    assert trend().is_failing
    gauge["broken"] = 0

    def has_ended():  # one step on from a moment when it was pending
        found = server.alert_trend(alert("Live"), pending_at + timedelta(seconds=15))
        return found and not found.is_failing

    wait_until("Waiting for its end", has_ended, seconds=30, remedy="read prometheus.log")
