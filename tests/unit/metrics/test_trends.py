"""The arithmetic of trends. tests/live/test_prometheus_trends.py runs their queries."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.forge_http import Response, json_response, serve
from warden.domain.alerts import Alert
from warden.domain.errors import Rejected
from warden.domain.objects import Ref
from warden.metrics.alert_history import alert_trend
from warden.metrics.error_share import Sample, error_trend
from warden.metrics.prometheus import Prometheus
from warden.metrics.promql import STEP
from warden.metrics.request_counters import counters_in
from warden.redaction import Redactor

NOW = datetime(2026, 3, 10, 12, tzinfo=UTC)


def ago(steps):
    return NOW - steps * STEP


def judged(*stretches):
    """Each stretch is its steps, and the requests and errors of each. The last ends now."""
    counts = [(requests, errors) for steps, requests, errors in stretches for _ in range(steps)]
    samples = [Sample(ago(len(counts) - 1 - index), *each) for index, each in enumerate(counts)]
    return error_trend("http_requests_total", samples, NOW)


def test_a_rise_is_failing_and_is_quoted_with_its_figures():
    trend = judged((100, 100, 0.2), (20, 100, 40))

    assert (trend.is_failing, trend.first_bad, trend.last_good) == (True, ago(19), ago(24))
    assert trend.citation.source == "metric http_requests_total"
    assert trend.citation.quote == (
        "40.0% of about 2,000 requests were 5xx from 11:55:15 UTC, against 0.2% before. Now 40.0% are."
    )


@pytest.mark.parametrize(
    ("stretches", "is_failing"),
    [
        ([(100, 100, 0)], False),
        ([(100, 100, 0), (20, 100, 40), (1, 100, 0)], False),
        ([(100, 100, 0), (20, 100, 3)], True),
        ([(8, 100, 0), (1400, 100, 30)], True),
        ([(1441, 100, 100)], True),
        ([(1, 100, 100)], True),
        ([(100, 1, 0), (100, 1, 0.1), (3, 1, 0)], True),  # too few good requests to show a recovery
        ([(100, 1, 0), (1, 1, 1), (300, 1, 0)], False),  # one stray error, long ago
        ([(100, 1, 0), (1, 1, 1)], None),
        ([(100, 1, 0.06), (3, 1, 0)], None),
        ([(100, 100, 3), (20, 100, 4)], None),
        ([(100, 100, 0), (8, 0, 0)], None),
        ([(100, 100, 50), (8, 0, 0)], None),
        ([], None),
    ],
)
def test_failing_well_or_unknown(stretches, is_failing):
    trend = judged(*stretches)
    assert (trend and trend.is_failing) is is_failing


def test_only_the_latest_failure_counts_and_one_with_no_start_has_no_last_good():
    assert judged((50, 100, 0), (10, 100, 50), (50, 100, 0), (10, 100, 50)).first_bad == ago(9)
    assert judged((200, 100, 50)).last_good is None


def test_a_gap_in_traffic_is_not_taken_for_the_last_good_time():
    assert judged((50, 100, 0), (40, 0, 0), (10, 100, 50)).last_good == ago(54)


@pytest.mark.parametrize("seed", range(10))
def test_chance_neither_starts_a_failure_nor_ends_one(seed):
    chance = random.Random(seed)

    def noisy(steps, requests, share):
        return [(1, requests, sum(chance.random() < share for _ in range(requests))) for _ in range(steps)]

    for quiet in (judged(*noisy(600, 30, 0.003)), judged(*noisy(1400, 10, 0.02))):
        assert quiet is None or not quiet.is_failing
    assert judged(*noisy(400, 3, 0), *noisy(200, 3, 0.2)).is_failing
    sparse = judged(*noisy(200, 1, 0), *noisy(200, 1, 0.1))
    assert sparse is None or sparse.is_failing


def test_only_counters_of_served_requests_with_an_http_status_are_read():
    found = counters_in(
        [
            {"__name__": "http_server_requests_seconds_count", "status": "200"},
            {"__name__": "api_requests_total", "status": "ok", "code": "2xx"},
            {"__name__": "queue_requests_total", "status": "ok"},
            {"__name__": "rest_client_requests_total", "code": "500"},
            {"__name__": "promhttp_metric_handler_requests_total", "code": "200"},
            {"__name__": "up) or (x_requests_total", "code": "200"},
        ]
    )
    assert found == [("http_server_requests_seconds_count", "status"), ("api_requests_total", "code")]


def history(*spans, scraping=lambda _: True):
    active = [ago(step) for first, last in spans for step in range(first, last - 1, -1)]
    return alert_trend("Errors", active, NOW, scraping)


def test_an_alert_s_latest_spell_gives_its_bounds():
    trend = history((90, 80), (20, 0))

    assert (trend.is_failing, trend.last_good, trend.first_bad) == (True, ago(21), ago(20))
    assert "active 2 times" in trend.citation.quote
    assert history() is None and history((1440, 0)).last_good is None


def test_an_alert_s_absence_counts_only_while_prometheus_scrapes():
    assert not history((20, 1)).is_failing
    assert history((20, 8), scraping=lambda time: time < NOW - timedelta(minutes=2)).is_failing
    assert history((20, 0), scraping=lambda time: time >= ago(20)).last_good is None


@pytest.mark.parametrize(
    "reply",
    [
        Response(503),
        Response(200, b"<html>"),
        json_response(200, {"data": {"result": [1]}}),
        json_response(200, {"data": {"result": [{"metric": 1, "values": [[1e300, "x"]]}]}}),
    ],
)
def test_a_bad_answer_is_rejected(reply):
    with serve(lambda _: reply) as url:
        prometheus = Prometheus(url=url, redactor=Redactor())
        with pytest.raises(Rejected):
            prometheus.alert_trend(Alert(key="k", status="firing", name="A"), NOW)
        with pytest.raises(Rejected):
            prometheus.error_trend(Ref("shop", "Deployment", "web"), NOW)
