import json
import logging
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.recorded_shop import LOCAL_FORGE, WORKLOAD, alertmanager_body, broken_shop
from tests.support.service import client_of, drain
from warden.assembly.secrets import secret
from warden.domain.errors import BadInput, StorageError
from warden.domain.incidents import Usage
from warden.telemetry import events, logs, spans


@pytest.fixture
def service(tmp_path):
    return broken_shop(tmp_path).service(forge=LOCAL_FORGE)


def scrape(client):
    """By name and the labels' values, in the order of the labels' names."""
    families = text_string_to_metric_families(client.get("/metrics").text)
    samples = (each for family in families for each in family.samples if each.name.startswith("warden_"))
    return Counter({(s.name, *(s.labels[key] for key in sorted(s.labels))): s.value for s in samples})


def test_metrics_follow_an_incident(service):
    before = scrape(client := client_of(service))
    for body in (alertmanager_body(), alertmanager_body(), alertmanager_body("not-ours")):
        client.post("/alerts", json=body)
    assert scrape(client)["warden_waiting_alerts", "default"] == 2
    drain(service)
    service.sweep.run()
    (incident,) = service.fleet.store.incidents(9)
    events.step_stored(incident, replace(incident, usage=Usage(tokens=70)), incident.opened)

    risen = scrape(client) - before

    expected = {
        ("warden_alerts_received_total", "accepted", "alertmanager"): 2,
        ("warden_alerts_received_total", "unmatched", "alertmanager"): 1,
        ("warden_alerts_routed_total", "opened", "default"): 1,
        ("warden_alerts_routed_total", "joined", "default"): 1,
        ("warden_outcomes_total", "default", "proposed"): 1,
        ("warden_step_seconds_count", "done", "diagnose"): 1,
        ("warden_time_to_pull_request_seconds_count", "default"): 1,
        ("warden_verdicts_total", "triage", "allowed", "allow"): 1,
        ("warden_tokens_total", "rules", "default"): 70,
        ("warden_sweeps_total", "default", "done"): 1,
        ("warden_open_incidents", "default", "await_merge"): 1,
        ("warden_waiting_alerts", "default"): 0,
        ("warden_halted",): 0,
    }
    assert {key: risen[key] for key in expected} == expected
    assert not any(word in str(list(risen)) for word in ("not-ours", WORKLOAD, incident.id))


def test_a_store_that_is_down_shows_as_down_and_not_as_zeroes(service, monkeypatch):
    def fail():
        raise StorageError("The disk is gone.")

    client = client_of(service)
    assert scrape(client)["warden_store_up",] == 1
    monkeypatch.setattr(service.fleet.store, "open_incidents", fail)

    samples = dict(scrape(client))

    assert samples["warden_store_up",] == 0 and ("warden_halted",) not in samples


@pytest.fixture
def fault(monkeypatch):
    monkeypatch.setenv("A_SECRET", known := "plain words that are known")
    secret("env:A_SECRET", "a setting")
    try:
        raise ValueError(f"{known} at postgres://app:Zx81kq7Lm2@db/shop")
    except ValueError:
        arguments = (f"{known}\nforged",)
        return logging.LogRecord("warden.x", logging.ERROR, "", 0, "Met %s", arguments, sys.exc_info())


def test_a_json_line_holds_its_traceback_and_incident_and_no_secret(fault):
    with logs.about("inc-1"):
        (text,) = logs.JsonLines().format(fault).splitlines()

    line = json.loads(text)
    assert (line["severity"], line["incident"], line["message"]) == ("ERROR", "inc-1", "Met [secret]\nforged")
    assert "Traceback" in line["exception"] and "@db/shop" in line["exception"]
    assert "are known" not in text and "Zx81kq7Lm2" not in text


def test_text_lines_hold_no_secret_and_cannot_be_forged(fault):
    text = logs.TextLines().format(fault)

    assert "are known" not in text and "Zx81kq7Lm2" not in text
    assert all(line.startswith(" ") for line in text.splitlines()[1:])


def test_without_a_collector_there_are_no_spans(monkeypatch):
    for name in ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"):
        monkeypatch.delenv(name, raising=False)
    spans.start_exporting()

    with spans.span("step", {}):
        assert spans.current_ids() == {}


def test_a_protocol_that_is_not_http_is_refused(monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "http://127.0.0.1:4317")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")

    with pytest.raises(BadInput, match="http/protobuf"):
        spans.start_exporting()


def test_help_and_investigate_load_no_telemetry():
    script = (
        "import sys, warden.cli.main, warden.assembly.fleet, warden.incidents.run_once; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True, timeout=120).split()

    assert not {"warden.telemetry", "warden.notify", "prometheus_client"} & set(loaded)
