"""Retention and expiry, under a wall clock that jumps."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.recorded_shop import (
    GOOD_URL,
    LOCAL_FORGE,
    WORKLOAD,
    alertmanager_body,
    broken_shop,
    heal,
    warden,
)
from tests.support.service import client_of, drain, jump_clock, move_clock, sweep
from tests.support.stepping import Stepper
from tests.support.storage import open_store
from warden.oversight import ages
from warden.store.records import Tick

DAY, START = timedelta(days=1), datetime(2026, 5, 3, tzinfo=UTC)


@pytest.mark.parametrize("days_run", [0, 200])
def test_a_jump_deletes_and_expires_nothing_and_real_time_still_does(tmp_path, days_run):
    shop = broken_shop(tmp_path)
    service = shop.service(forge=LOCAL_FORGE, ledger={"retention_days": 30})
    fleet, store = service.fleet, service.fleet.store
    if days_run:
        move_clock(service, days=days_run)
    client_of(service).post("/alerts", json=alertmanager_body())
    drain(service)
    steps = Stepper(fleet)
    steps.offset = days_run * DAY
    closed = steps.proposed("shop/Deployment/catalog")
    heal(shop, GOOD_URL)
    object.__setattr__(service.sweep.ledger_maintenance.signer, "clock", lambda: fleet.clock())
    service.sweep.ledger_maintenance.run(None)
    warden("silence", WORKLOAD, "--until", "300d")

    jump_clock(fleet, days=500)

    for _ in range(2):
        swept = sweep(service)
        assert (swept.pruned, swept.expired) == (0, [])
    assert (len(store.incidents(9)), len(store.open_incidents()), store.alert_count()) == (2, 1, 1)
    assert fleet.ledger.of_incident(closed.id) and store.marks("silence ")

    move_clock(service, days=91)

    assert (sweep(service).pruned, fleet.ledger.of_incident(closed.id)) == (3, [])


@pytest.mark.parametrize("seed", range(5))
def test_nothing_is_taken_for_older_than_it_is(monkeypatch, seed):
    monkeypatch.setattr(ages, "_MOST_ERAS", 5)
    dice, store, stamps = random.Random(seed), open_store(), []
    real, error, boot = timedelta(), timedelta(), 0
    store.tick = lambda: Tick(str(boot), real.total_seconds())
    for sweeps in range(120):
        stamps.append((real, START + real + error))
        real += dice.random() * DAY
        if sweeps < 80 and dice.random() < 0.15:
            error = dice.choice([0, dice.uniform(-100, 100)]) * DAY
        if sweeps < 80 and dice.random() < 0.05:
            boot += 1
        stamps.append((real, now := START + real + error))

        cutoff = ages.count_time(store, now).before(10 * DAY)

        assert all(
            real - made >= 10 * DAY - timedelta(seconds=61) for made, stamp in stamps if stamp < cutoff
        )
    assert abs(cutoff - (now - 10 * DAY)) < timedelta(seconds=61)  # once the clock has settled
