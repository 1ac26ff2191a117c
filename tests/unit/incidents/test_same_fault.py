"""An incident answers only for its own fault, whatever state it is in."""

import pytest

from tests.support.recorded_shop import BAD_URL, GOOD_URL
from tests.support.service import client_of
from tests.support.world import APPLY, BAD_POOL, BETTER_URL, OUTAGE, POLL, WINDOW, World

PAST_THE_WINDOW, PAST_THE_APPLY = WINDOW + 2 * POLL, APPLY + 2 * POLL


@pytest.fixture
def world(tmp_path):
    (world := World(tmp_path)).alert()
    return world


def outcomes(world):
    return [each.outcome for each in world.incidents]


def told(world):
    return [each["outcome"] for each in world.inbox.reports]


def test_a_fix_that_another_overtook_ends_and_the_next_crash_is_investigated(world):
    world.merge(1)
    world.wait(PAST_THE_APPLY)
    assert outcomes(world) == ["not_applied"]
    world.commit(CATALOG_URL=BETTER_URL)
    world.apply()
    world.wait(POLL)
    assert outcomes(world) == ["overtaken"]
    assert "web is healthy" in world.incidents[0].verification.summary

    world.commit(POOL_SIZE="four")
    world.apply()
    world.alert()

    assert told(world) == ["proposed", "not_applied", "overtaken", "proposed"]


def test_a_later_commit_gets_its_own_time_to_be_applied(world):
    world.merge(1)
    world.wait(PAST_THE_APPLY)
    world.commit(CATALOG_URL=BETTER_URL)
    world.wait(APPLY - POLL)
    assert outcomes(world) == ["not_applied"]

    world.apply()
    world.wait(POLL)

    assert outcomes(world) == ["overtaken"]
    assert told(world) == ["proposed", "not_applied", "overtaken"]


def test_and_then_to_work_however_late_it_was_applied(world):
    world.merge(1)
    world.wait(PAST_THE_APPLY)
    world.commit(CATALOG_URL=BETTER_URL)
    world.wait(APPLY - POLL)
    world.ail(OUTAGE)
    world.apply()
    world.wait(WINDOW)

    world.ail(None)
    world.wait(POLL)

    assert outcomes(world) == ["overtaken"]


@pytest.mark.parametrize(("is_applied", "category"), [(False, "unapplied_fix"), (True, "outside_outage")])
def test_a_failure_that_outlasts_that_time_is_investigated_afresh(world, is_applied, category):
    world.merge(1)
    world.wait(PAST_THE_APPLY)
    world.commit(CATALOG_URL=BETTER_URL)
    if is_applied:
        world.ail(OUTAGE)
        world.apply()

    world.wait(PAST_THE_WINDOW if is_applied else PAST_THE_APPLY)

    assert outcomes(world) == ["overtaken", "escalated"]
    assert world.incidents[1].diagnosis.category == category


def test_a_fix_that_a_change_by_hand_overtook_ends_once_its_apply_is_overdue(world):
    world.merge(1)
    world.apply(CATALOG_URL=BETTER_URL)
    world.wait(PAST_THE_WINDOW)
    assert outcomes(world) == ["proposed"]

    world.wait(PAST_THE_APPLY)

    assert told(world) == ["proposed", "overtaken"]


def test_where_the_fault_itself_is_committed_again_it_is_investigated_with_no_new_alert(world):
    world.merge(1)
    world.commit(CATALOG_URL=BAD_URL)

    world.wait(PAST_THE_APPLY)

    assert outcomes(world) == ["overtaken", "proposed"]
    assert [each.state for each in world.pull_requests] == ["merged", "open"]


def awaiting_merge(world):
    pass


def not_applied(world):
    world.merge(1)
    world.wait(PAST_THE_APPLY)


def verifying(world):
    world.merge(1)
    world.apply()
    world.wait(POLL)


def rejected(world):
    world.close(1)
    world.wait(POLL)


@pytest.mark.parametrize("notice", [World.alert, World.sweep])
@pytest.mark.parametrize("state", [awaiting_merge, not_applied, verifying, rejected])
def test_a_second_fault_gets_an_incident_and_the_same_one_does_not(world, state, notice):
    state(world)
    notice(world)
    assert len(world.incidents) == 1
    world.commit(POOL_SIZE="four")
    world.apply()

    for _ in range(2):
        notice(world)

    _, second = world.incidents
    assert BAD_POOL in repr(second.diagnosis.evidence)


def test_alerts_about_the_first_fault_still_join_its_incident(world):
    world.commit(POOL_SIZE="four")
    world.apply()
    world.alert()
    world.commit(POOL_SIZE="small")
    world.apply()

    world.alert()

    first, _ = world.incidents
    assert world.fleet.store.alerts(1)[0].incident == first.id


def test_an_alert_that_healthy_pods_do_not_answer_is_investigated(world):
    verifying(world)
    world.alert()
    assert len(world.incidents) == 1

    world.alert(alertname="HighLatency")

    assert outcomes(world) == ["proposed", "escalated"]


@pytest.fixture
def outage(world):
    """An incident about it has been escalated."""
    world.merge(1)
    world.apply()
    world.wait(PAST_THE_WINDOW)
    world.ail(OUTAGE)
    world.alert()
    assert outcomes(world) == ["recovered", "escalated"]
    return world


def test_another_error_with_the_same_spec_is_no_duplicate(outage):
    outage.ail("FATAL the licence has run out")

    outage.alert()

    assert outcomes(outage)[2:] == ["escalated"]


@pytest.mark.parametrize("sees_health", [World.sweep, lambda world: world.alert("resolved")])
def test_nor_is_the_same_error_after_a_recovery(outage, sees_health):
    outage.ail(None)
    sees_health(outage)
    outage.ail(OUTAGE)

    for _ in range(2):
        outage.sweep()

    assert outcomes(outage)[2:] == ["escalated"]


def test_a_fault_that_returns_after_a_rollback_is_told_again_and_keeps_its_pull_request(world):
    world.apply(CATALOG_URL=GOOD_URL)
    world.wait(PAST_THE_WINDOW)
    world.apply()

    world.alert()

    assert (told(world), len(world.pull_requests)) == (["proposed", "proposed"], 1)


def test_a_late_apply_goes_back_to_verifying_and_nobody_is_told_of_a_second_proposal(world):
    not_applied(world)
    world.apply()

    world.wait(POLL)

    client = client_of(world.service)
    page = client.get(f"/incidents/{world.incidents[0].id}").text
    before_the_timeline = page.partition('id="timeline"')[0]
    assert "Verifying" in before_the_timeline and "Not applied</" not in before_the_timeline
    assert client.get("/api/attention").json()["wanted"] == []
    world.wait(PAST_THE_WINDOW)
    assert told(world) == ["proposed", "not_applied", "recovered"]
