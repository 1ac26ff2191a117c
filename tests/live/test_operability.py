"""A real `warden serve` on a recorded cluster: its log, its spans, and how it stops."""

import json
import os
import socket
import subprocess
import sys
from contextlib import contextmanager
from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.receiver import receiving
from tests.support.recorded_shop import ERROR, LOCAL_FORGE, POD, alertmanager_body, broken_shop
from warden.assembly.storage import open_store
from warden.lab.demo.service import Service
from warden.lab.progress import wait_until
from warden.settings import load_settings
from warden.store.records import incident_lease

SECRET = "Zx81kq7Lm2planted"
LAUNCHER = """
import logging, threading
from warden.cli.main import main
from warden.incidents.reconciler import Reconciler
from warden.forge.local import LocalForge
from warden.web import stopping
step, log = Reconciler._step, logging.getLogger("warden.test")
{}
main()
"""
UNTIL_STOPPED = """
def slow(reconciler, incident, hold):
    if incident.stage == "remediate":
        log.info("In a long step")
        {}
    return step(reconciler, incident, hold)
Reconciler._step = slow
"""
FAULTY_TOOL = f"""
def fail(*_):
    raise ValueError("password={SECRET}")
LocalForge.propose = fail
"""


@pytest.fixture
def config(tmp_path):
    shop = broken_shop(tmp_path)
    shop.logs[f"{POD}/web/previous"].insert(0, f"INFO using postgres://app:{SECRET}@db/shop")
    shop.save()
    return shop.settings_file(forge=LOCAL_FORGE, service={"lease_seconds": 600})


@contextmanager
def launched(config, patch, **variables):
    """On leaving, it is sent SIGTERM, and must exit with 0."""
    log = config.with_name("serve.log")
    command = [sys.executable, "-c", LAUNCHER.format(patch), "serve", "--config", config, "--port", "0"]
    with log.open("wb") as output:
        process = subprocess.Popen(command, env=os.environ | variables, stdout=output, stderr=output)
    try:
        yield process, log
        process.terminate()
        assert process.wait(120) == 0, log.read_text()
    finally:
        process.kill()
        process.wait()


@contextmanager
def alerted(config, patch, **variables):
    with launched(config, patch, **variables) as (process, log):
        service = Service.when_ready(process, log)
        service.post("/alerts", alertmanager_body())
        yield service


def wait_for_line(service, text):
    wait_until(text, lambda: text in service.log.read_text(), seconds=120, remedy=f"read {service.log}")


def lines(service):
    return [json.loads(line) for line in service.log.read_text().splitlines()]


def spans_at(collector):
    requests = (ExportTraceServiceRequest.FromString(post.body) for post in collector.posts)
    scopes = (
        scope for each in requests for resource in each.resource_spans for scope in resource.scope_spans
    )
    return [span for scope in scopes for span in scope.spans]


def exporting_to(collector):
    # So long a delay that only the flush at the end can send them.
    return {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url, "OTEL_BSP_SCHEDULE_DELAY": "3600000"}


def test_sigterm_stores_the_running_step_releases_its_lease_and_flushes_spans(config):
    patch = UNTIL_STOPPED.format("reconciler.stopping.wait()")
    with receiving() as collector, alerted(config, patch, **exporting_to(collector)) as service:
        wait_for_line(service, "In a long step")
        with socket.create_connection(("127.0.0.1", urlsplit(service.url).port), 30) as connection:
            connection.sendall(b"not HTTP\r\n\r\n")
            connection.recv(100)

    store = open_store(load_settings(config))
    (incident,) = store.incidents(9)
    assert incident.outcome == "proposed"
    assert store.claim(incident_lease(incident.id), timedelta(seconds=1))

    spans = spans_at(collector)
    steps = {span.span_id: span for span in spans if span.name.startswith("step")}
    assert [span.name for span in steps.values()] == ["step triage", "step diagnose", "step remediate"]
    verdicts = [span for span in spans if span.name == "verdict allow" and span.parent_span_id in steps]
    assert len(verdicts) == incident.usage.tool_calls == len(spans) - len(steps)
    assert not any(text.encode() in post.body for post in collector.posts for text in (SECRET, ERROR))

    (inside,) = (line for line in lines(service) if line["message"] == "In a long step")
    assert (inside["incident"], inside["trace_id"]) == (incident.id, [*steps.values()][-1].trace_id.hex())
    assert any(line["logger"].startswith("uvicorn") for line in lines(service))


def test_a_step_that_never_ends_does_not_hold_up_the_stop(config):
    patch = UNTIL_STOPPED.format("threading.Event().wait()") + "stopping.STOP_SECONDS = 1"
    with alerted(config, patch) as service:
        wait_for_line(service, "In a long step")

    assert "work unfinished" in lines(service)[-1]["message"]
    assert open_store(load_settings(config)).incidents(1)[0].stage == "remediate"


@pytest.mark.parametrize(
    "stuck", ["Reconciler.__init__", "Reconciler.check_credential"], ids=["building", "checking an estate"]
)
def test_sigterm_stops_a_start_that_is_stuck(config, stuck):
    patch = f'{stuck} = lambda *_, **__: log.info("Stuck") or threading.Event().wait()'
    with launched(config, patch) as (_, log):
        wait_until("Getting stuck", lambda: "Stuck" in log.read_text(), seconds=120, remedy=f"read {log}")

    assert json.loads(log.read_text().splitlines()[-1])["message"] == "Stopped while starting"


def test_a_secret_in_an_exception_inside_an_agent_reaches_no_span_and_no_line(config):
    with receiving() as collector, alerted(config, FAULTY_TOOL, **exporting_to(collector)) as service:
        service.wait_for("The fault", lambda incident: incident["outcome"])

    (last,) = (span for span in spans_at(collector) if span.name == "step remediate")
    assert last.status.code == last.status.STATUS_CODE_ERROR
    assert not any(SECRET.encode() in post.body for post in collector.posts)
    assert any("ValueError: password=[redacted]" in line.get("exception", "") for line in lines(service))
    assert SECRET not in service.log.read_text()
