"""How often the service reads a workload between an alert and its pull request."""

import json
from datetime import UTC, datetime
from unittest.mock import patch

import pytest

from tests.support.recorded_shop import LOCAL_FORGE, POD, alertmanager_body, broken_shop, clones, heal
from tests.support.service import move_clock
from warden.domain.errors import ClusterError, ReadDenied
from warden.domain.evidence import ClusterState
from warden.domain.incidents import Outcome
from warden.incidents.read_cache import LONGEST_WAIT, CachedRead, ReadCache

NOW = datetime(2026, 3, 10, tzinfo=UTC)


@pytest.fixture
def shop(tmp_path):
    return broken_shop(tmp_path)


def routed(service, *pods):
    for pod in pods or [POD]:
        service.intake.accept(json.dumps(alertmanager_body(pod=pod)).encode())
    return service.reconciler.route("default")


def worked(service, incident_id):
    """Its outcome, and how many gathers that took: each lists the events once."""
    cluster = service.fleet.estates["default"].cluster
    with patch.object(cluster, "objects", wraps=cluster.objects) as listings:
        service.reconciler.work(incident_id)
    gathers = sum(call.args[1] == "Event" for call in listings.call_args_list)
    return service.fleet.store.incident(incident_id).outcome, gathers


@pytest.mark.parametrize(("delay", "gathers"), [("none", 0), ("too long", 1), ("another replica", 1)])
def test_only_a_prompt_diagnosis_in_the_same_process_uses_what_routing_read(shop, delay, gathers):
    service = shop.service()
    object.__setattr__(service.fleet, "clock", lambda: NOW)
    (incident,) = routed(service)
    move_clock(service, seconds=LONGEST_WAIT.total_seconds() + (delay == "too long"))

    worker = shop.service() if delay == "another replica" else service

    assert worked(worker, incident) == (Outcome.PROPOSED, gathers)


def test_the_look_before_the_write_is_fresh(shop):
    service = shop.service(forge=LOCAL_FORGE)
    object.__setattr__(service.fleet, "clock", lambda: NOW)
    (incident,) = routed(service)
    heal(shop)

    assert (worked(service, incident), shop.branches()) == ((Outcome.NO_ACTION, 1), ["main"])


def test_a_workload_that_was_well_is_read_again(shop):
    heal(shop)
    service = shop.service()

    assert worked(service, *routed(service)) == (Outcome.NO_ACTION, 1)


def test_a_state_with_another_workloads_reading_of_the_events_is_not_used(shop):
    clones(shop, ["other"])
    service = shop.service()
    object.__setattr__(service.fleet, "clock", lambda: NOW)

    incidents = routed(service, POD, POD.replace("web", "other"))

    assert sorted(worked(service, each)[1] for each in incidents) == [0, 1]


def look(**unread):
    return CachedRead(ClusterState(namespace="shop", now=NOW, objects={}, unread=unread), NOW)


def test_a_look_is_given_once_and_the_oldest_make_room():
    looks = ReadCache(capacity=2 * len(repr(look())))
    for _ in range(2):  # what is taken gives its room back
        for name in "abc":
            looks.keep(name, look())

        assert [bool(looks.take(name, NOW)) for name in "abcc"] == [False, True, True, False]


@pytest.mark.parametrize(("error", "is_kept"), [(ReadDenied, True), (ClusterError, False)])
def test_a_read_that_may_work_next_time_is_made_again(error, is_kept):
    looks = ReadCache()
    looks.keep("a", look(Node=error("No.")))

    assert bool(looks.take("a", NOW)) == is_kept
