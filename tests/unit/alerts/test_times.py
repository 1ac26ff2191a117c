import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.support.recorded_shop import alertmanager_body, broken_shop
from tests.support.service import client_of, drain
from warden.alerts.reader import read_delivery, read_file

SAMPLES = Path(__file__).parents[2] / "samples/alerts"
STARTED = datetime(2026, 3, 10, 3, 2, 11, tzinfo=UTC)


def starting(time):
    body = {"alerts": [{"labels": {"alertname": "A"}, "startsAt": time}]}
    return read_delivery(json.dumps(body).encode()).alerts[0]


@pytest.mark.parametrize(
    "name",
    [
        "alertmanager-job-failed",
        "grafana-firing-oom",
        "pubsub-wrapped-gcm-open",
        "azure-prometheus-fired",
        "pagerduty-triggered",
        "pagerduty-resolved",
        "flux-kustomization-health-failed",
    ],
)
def test_each_sender_s_start_is_read(name):
    assert read_file(SAMPLES / f"{name}.json").alerts[0].started.replace(microsecond=0) == STARTED


def test_a_reopened_incident_starts_again():
    body = (SAMPLES / "pagerduty-resolved.json").read_bytes().replace(b".resolved", b".reopened")
    assert f"{read_delivery(body).alerts[0].started:%H:%M}" == "03:21"


@pytest.mark.parametrize(
    "time",
    ["2026-03-10T05:02:11+02:00", "2026-03-10t03:02:11.000000001z", "2026-03-10 03:02:11", "1773111731"],
)
def test_any_zone_becomes_utc(time):
    assert starting(time).started.isoformat() == STARTED.isoformat()


@pytest.mark.parametrize(
    "time",
    [
        *(None, 0, "", "0001-01-01T00:00:00Z", "0001-01-01T00:00:00+05:00", "1970-01-01T00:00:00Z"),
        *("soon", "2026-13-40T00:00:00Z", "9999-12-31T23:59:59-05:00", True, -1, 1e300, float("nan"), [], {}),
    ],
)
def test_a_time_that_cannot_be_read_is_none_and_no_time_changes_the_key(time):
    assert starting(time).started is None
    assert starting(time).key == starting(STARTED.isoformat()).key


def test_the_start_is_stored_and_reaches_the_receipt(tmp_path):
    service, body = broken_shop(tmp_path).service(), alertmanager_body()
    body["alerts"][0]["startsAt"] = STARTED.isoformat()
    service.intake.accept(json.dumps(body).encode())
    drain(service)

    (incident,) = service.fleet.store.incidents(9)
    receipt = client_of(service).get(f"/api/incidents/{incident.id}/receipt").json()

    assert incident.alert.started == STARTED and receipt["alert"]["started"] == STARTED.isoformat()
