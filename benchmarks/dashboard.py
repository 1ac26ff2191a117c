"""Each view's data from a real `warden serve`, over a large store. Needs no lab."""

import os
import random
import statistics
import sys
import tempfile
import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest import mock

import httpx

from tests.support.recorded_shop import LOCAL_FORGE, WORKLOAD, broken_shop
from tests.support.serving import serving
from tests.support.stepping import Stepper
from warden.domain.incidents import Incident, Outcome, Stage
from warden.domain.objects import Ref
from warden.incidents.fleet import Fleet
from warden.incidents.memory_lookup import MemoryLookup, learn_from
from warden.store.records import ReceivedAlert

INCIDENTS, CALLS_EACH, ALERTS_EACH, SERVICES = 10_000, 20, 5, 100
_RUNS = 9
_CPU_RUNS = 100
# The first is the measure of the rest. The costliest search reads every label, and then fills a page.
_SEARCHES = ("", "q=catalg", "q=matches-nothing", "q=catalg+app7+%231", "workload=app99", "outcome=failed")
_MOST_FOR_A_SEARCH = 5
_ENDINGS = (Outcome.RECOVERED, Outcome.ESCALATED, Outcome.NO_ACTION, Outcome.REJECTED)


def dashboard() -> None:
    with tempfile.TemporaryDirectory() as name, mock.patch.dict(os.environ, WARDEN_HOME=f"{name}/home"):
        shop, settings = broken_shop(Path(name)), {"forge": LOCAL_FORGE, "service": {"sweep_seconds": 0}}
        last = _fill(shop.fleet(**settings))
        belief, middle = last.remembered[-1].id, (datetime.now(UTC) - timedelta(seconds=20)).strftime("%FT%T")
        paths = (
            *("/api/status", "/api/attention", "/api/trends", "/api/incidents", "/api/policy", "/api/alerts"),
            *(f"/api/incidents/{last.id}/story", "/api/calls", "/api/calls?denied=true&agent=remediator"),
            *(f"/api/calls?until={middle}&estate=default", "/api/calls?tool=matches_nothing", "/api/memory"),
            *(f"/api/memory/{belief.partition('-')[0]}", f"/api/memory/{belief}/rewind"),
            *("/", "/incidents", f"/incidents/{last.id}", "/calls", "/policy", "/alerts", "/memory"),
            *("/api/alerts?q=matches-nothing", "/workloads/default/shop/Deployment/app99"),
        )
        command = ("warden", "serve", "--config", shop.settings_file(**settings), "--port", 0)
        with (
            serving(Path(name, "log"), *command) as (url, server),
            httpx.Client(base_url=url, timeout=60) as client,
        ):
            floor = statistics.median(_milliseconds(client, "/health"))
            print(f"{INCIDENTS:,} incidents, {INCIDENTS * CALLS_EACH:,} calls; /health takes {floor:.1f} ms")
            for path in paths:
                times = _milliseconds(client, path)
                print(f"{path}: median {statistics.median(times):.0f} ms, first {times[0]:.0f} ms")
            if client.get("/api/trends").json()["total"]["incidents"] <= INCIDENTS:
                sys.exit("The charts don't cover every incident.")
            _compare_searches(client, server.pid)


def _compare_searches(client: httpx.Client, server: int) -> None:
    """By the server's CPU time, which other work on the machine disturbs less than the time on the clock."""
    costs = dict.fromkeys(_SEARCHES, 0.0)
    for _ in range(4):  # they take turns
        for query in _SEARCHES:
            before = _cpu_seconds(server)
            for _ in range(_CPU_RUNS // 4):
                client.get(f"/api/incidents?{query}").raise_for_status()
            costs[query] += (_cpu_seconds(server) - before) / _CPU_RUNS
    for query, cost in costs.items():
        print(f"/api/incidents?{query}: {cost * 1000:.1f} ms of CPU, {cost / costs['']:.1f} times the list")
    if max(costs.values()) > _MOST_FOR_A_SEARCH * costs[""]:
        sys.exit(f"A search costs over {_MOST_FOR_A_SEARCH} times the unfiltered list.")


def _cpu_seconds(process: int) -> float:
    user, system = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def _milliseconds(client: httpx.Client, path: str) -> list[float]:
    times = []
    for _ in range(_RUNS):
        started = time.perf_counter()
        client.get(path).raise_for_status()
        times.append((time.perf_counter() - started) * 1000)
    return times


def _fill(fleet: Fleet) -> Incident:
    """Copies of one real incident, all within the charts' span. Returns the last."""
    real, chance, now = Stepper(fleet).proposed(WORKLOAD), random.Random(1), datetime.now(UTC)
    verdicts = fleet.ledger.verdicts(limit=CALLS_EACH)
    for store in (fleet.store, fleet.ledger.chains):
        store._database.rows("PRAGMA synchronous = OFF")  # only reading is timed
    for number in range(SERVICES):  # which each of its incidents then cites
        fleet.memory.note("default", f"shop/Deployment/app{number}", "A note", person="operator", now=now)
    for number in range(INCIDENTS):
        opened, name = now - timedelta(days=13) * (1 - number / INCIDENTS), f"app{number % SERVICES}"
        incident = replace(
            real,
            id=f"{opened:%Y%m%d-%H%M%S}-{number:08x}",
            key=name,
            workload=Ref("shop", "Deployment", name),
            opened=opened,
            proposed=opened + timedelta(seconds=chance.uniform(1, 30)),
            stage=Stage.CLOSED,
            outcome=chance.choice(_ENDINGS),
        )
        for entry in chance.choices(verdicts, k=CALLS_EACH):
            kind, rule = ("deny", "scope") if chance.random() < 0.01 else ("allow", "allowed")
            fleet.ledger.append(incident.id, actor=entry.actor, kind=kind, body=entry.body | {"rule": rule})
        incident = MemoryLookup(fleet.memory, incident, opened).with_diagnosis(real.diagnosis)
        learn_from(fleet.memory, incident, repeat=timedelta(hours=1))
        fleet.store.open(incident, incident.id, after=None)
        said = {"time": opened, "source": "alertmanager", "alert": real.alert, "disposition": "Joined."}
        fleet.store.receive([ReceivedAlert(id=f"{number}-{each}", **said) for each in range(ALERTS_EACH)])
    return incident
