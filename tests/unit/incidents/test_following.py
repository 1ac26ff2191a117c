"""Fixes and reverts are followed to their end through a crash, and the forge is asked sparingly."""

from collections import Counter
from dataclasses import replace

import pytest

from tests.support.fault_injection import Crash, crash_after, of_kind, once
from tests.support.forge_git import git
from tests.support.recorded_shop import GOOD_URL, WORKLOAD, warden
from tests.support.service import client_of
from tests.support.stepping import page
from tests.support.world import APPLY, BAD_POOL, POLL, WINDOW, World
from warden.auditor.audit import audit
from warden.auditor.command import main as warden_audit
from warden.auditor.keys import Trust
from warden.domain.incidents import Stage
from warden.forge.local import LocalForge
from warden.forge.proposing import Unanswered
from warden.ledger.chain import Ledger

PAST_THE_WINDOW = WINDOW + 3 * POLL


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)


def crashing(world, monkeypatch, owner, method, action, *applies):
    once(monkeypatch, owner, method, crash_after, *applies)
    with pytest.raises(Crash):
        action()
    world.start()


def assert_accounted_for(world):
    effects = [each["pull_request"] for each in world.entries("effect")]
    assert effects == [each.url for each in world.pull_requests]
    findings = audit(world.export(), Trust())
    assert (findings.is_sound, findings.unsettled) == (True, [])


def test_a_fix_that_is_merged_while_warden_is_dead_is_recorded_and_verified(world, monkeypatch, capsys):
    crashing(world, monkeypatch, LocalForge, "_open", world.alert)
    warden_audit([str(world.export())])
    (said,) = (line for line in capsys.readouterr().out.splitlines() if line.startswith("NO KNOWN RESULT"))
    assert world.incidents[0].id in said and world.pull_requests[0].branch in said
    world.merge(1)
    world.apply()

    world.wait(PAST_THE_WINDOW)

    (incident,) = world.incidents
    assert (incident.outcome, incident.pull_request.state) == ("recovered", "merged")
    assert incident.diff and incident.receipt in page(incident)
    assert_accounted_for(world)


def test_what_a_person_pushed_meanwhile_is_not_taken_for_wardens(world, monkeypatch):
    crashing(world, monkeypatch, LocalForge, "_open", world.alert)
    git(world.shop.repo, "pull", world.shop.bare(), branch := world.pull_requests[0].branch)
    world.shop.commit("By hand", {"NOTES.md": "Mine.\n"})
    git(world.shop.repo, "push", world.shop.bare(), f"HEAD:{branch}")

    world.wait(POLL)

    assert world.incidents[0].is_touched


def test_a_branch_that_a_crash_left_on_an_old_base_blocks_nothing(world, monkeypatch):
    crashing(world, monkeypatch, LocalForge, "_publish", world.alert)
    world.commit(POOL_SIZE="large")

    world.wait(POLL)

    assert (world.incidents[0].outcome, len(world.entries("abandonment"))) == ("proposed", 1)
    assert_accounted_for(world)


def test_a_write_that_was_allowed_and_never_sent_is_entered_as_abandoned(world, monkeypatch):
    crashing(world, monkeypatch, Ledger, "append", world.alert, lambda *_, body, **__: "ruling" in body)
    world.apply(CATALOG_URL=GOOD_URL)

    world.wait(POLL)

    assert (world.incidents[0].outcome, len(world.entries("abandonment"))) == ("no_action", 1)
    assert_accounted_for(world)


def test_the_sweep_takes_over_from_an_investigate_that_was_killed(world, monkeypatch):
    command = ("investigate", WORKLOAD, "--open-pr", "--config", world.shop.repo.parent / "warden.yaml")
    crashing(world, monkeypatch, LocalForge, "_open", lambda: warden(*command))
    world.merge(1)
    world.apply()
    world.pass_time(600)

    world.sweep()
    world.wait(PAST_THE_WINDOW)

    assert [each["outcome"] for each in world.inbox.reports] == ["proposed", "recovered"]
    assert_accounted_for(world)


def test_an_incident_that_failed_with_its_write_in_doubt_is_taken_up_again(world, monkeypatch):
    def down(*_):
        raise Unanswered("The forge is down.")

    def opens_and_goes_down(call):
        call()
        outage.setattr(LocalForge, "_find_pull", down)
        down()

    with monkeypatch.context() as outage:
        once(monkeypatch, LocalForge, "_open", opens_and_goes_down)
        world.alert()
        world.wait(900)
    assert [each.outcome for each in world.incidents] == ["failed"]

    world.sweep()

    (incident,) = world.incidents
    assert (incident.stage, incident.pull_request.number) == (Stage.AWAIT_MERGE, 1)
    assert_accounted_for(world)


@pytest.fixture
def unhelped(world):
    """The second fault's fix is live, and web fails as before. Its revert will be the second pull request."""
    world.commit(CATALOG_URL=GOOD_URL)
    world.apply()
    world.commit(POOL_SIZE="four")
    world.apply()
    world.alert()
    world.ail(BAD_POOL)
    world.merge(1)
    world.apply()
    return world


@pytest.fixture
def reverting(unhelped):
    unhelped.wait(PAST_THE_WINDOW)
    assert unhelped.incidents[0].outcome == "revert_proposed"
    return unhelped


def end_of(world):
    world.wait(PAST_THE_WINDOW)
    first = world.incidents[0]
    assert (first.stage, world.inbox.reports[-1]["receipt"]) == (Stage.CLOSED, {"digest": first.receipt})
    assert first.revert.state == world.pull_requests[1].state
    assert_accounted_for(world)
    return first.outcome, first.revert.state


def test_an_open_revert_waits_for_a_person_and_answers_for_the_failure(reverting):
    reverting.alert()
    reverting.sweep()

    (wanted,) = client_of(reverting.service).get("/api/attention").json()["wanted"]
    assert (wanted["need"], len(reverting.incidents)) == ("revert", 1)


def test_a_revert_that_is_closed_ends_its_incident_and_is_not_offered_again(reverting):
    reverting.close(2)

    assert end_of(reverting) == ("escalated", "closed")
    assert "closed without a merge" in reverting.incidents[0].reason
    reverting.sweep()
    assert len(reverting.pull_requests) == 2


def test_a_merged_revert_is_verified_too(reverting):
    reverting.merge(2)
    reverting.wait(APPLY + 2 * POLL)
    assert reverting.incidents[0].outcome == "not_applied"
    reverting.apply()

    assert end_of(reverting) == ("escalated", "merged")
    assert "nothing more to try" in reverting.incidents[0].reason


def test_a_revert_after_which_all_is_well_is_no_success_of_the_fix(reverting, monkeypatch):
    reverting.merge(2)
    monkeypatch.setattr(World, "error", None)
    reverting.apply()

    assert end_of(reverting) == ("reverted", "merged")


def test_a_revert_is_withdrawn_once_the_fix_works_after_all(reverting):
    reverting.ail(None)

    assert end_of(reverting) == ("recovered", "closed")


def test_and_once_another_commit_has_replaced_the_fix(reverting):
    reverting.ail(None)
    reverting.commit(POOL_SIZE="large")
    reverting.apply()

    assert end_of(reverting) == ("overtaken", "closed")


@pytest.mark.parametrize("method", ["_open", "_close"])
def test_a_revert_that_is_needless_after_a_crash_is_withdrawn_once(unhelped, monkeypatch, method):
    def recovering():
        unhelped.wait(PAST_THE_WINDOW)
        unhelped.ail(None)
        unhelped.wait(PAST_THE_WINDOW)

    crashing(unhelped, monkeypatch, LocalForge, method, recovering)
    unhelped.ail(None)

    assert end_of(unhelped) == ("recovered", "closed")
    assert len(unhelped.entries("withdrawal")) == 1


@pytest.mark.parametrize(("end", "said"), [(World.close, "already offered"), (World.merge, "already tried")])
def test_a_fix_that_brings_a_new_failure_gets_one_revert_and_no_rival(tmp_path, end, said):
    world = World(tmp_path, service={"repeat_seconds": 60})
    world.commit(CATALOG_URL=GOOD_URL)
    world.apply()
    world.commit(POOL_SIZE="four")
    world.apply()
    world.alert()
    world.forget_old_revisions()
    world.ail("FATAL invalid POOL_SIZE 'small': too few since the migration")
    world.merge(1)
    world.apply()

    world.alert()
    world.wait(PAST_THE_WINDOW)

    assert [each.outcome for each in world.incidents] == ["revert_proposed", "dismissed"]
    end(world, 2)
    world.apply()
    world.wait(PAST_THE_WINDOW)
    world.alert()
    assert said in world.incidents[-1].reason and len(world.pull_requests) == 2


def test_a_comment_waits_out_a_halt_and_is_entered_before_it_is_posted(world, monkeypatch):
    world.alert()
    world.close(1)
    crashing(world, monkeypatch, Ledger, "append", lambda: world.wait(POLL), of_kind("comment"))
    warden("halt", "--reason", "Lunch")
    world.wait(POLL)
    (entered,) = world.entries("comment")
    assert entered["text"] not in page(world.incidents[0])

    warden("resume")
    world.wait(POLL)

    assert entered["text"] in page(world.incidents[0]) and len(world.entries("comment")) == 1
    # It follows the receipt, and retention may still remove the chain.
    warden("ledger", "checkpoint")
    assert world.incidents[0].id in [head.incident for head, _ in world.fleet.ledger.chains.closed_heads()]


@pytest.fixture
def asked(world, monkeypatch):
    """Three incidents follow one pull request. This counts what Warden asks of the forge."""
    world.alert()
    first, asked, forge = world.incidents[0], Counter(), world.fleet.estates["default"].forge
    for name in ("second", "third"):
        world.fleet.store.open(replace(first, id=name, polled=None), name, after=None)
    ask = forge.pull_request
    monkeypatch.setattr(forge, "pull_request", lambda number: asked.update([number]) or ask(number))
    return asked


def test_a_pull_request_is_polled_once_for_all_and_less_as_it_ages(world, asked):
    world.wait(5 * POLL)
    assert asked.pop(1) == 5
    world.pass_time(3600)

    world.wait(15 * POLL)

    assert asked[1] == 3


def test_an_old_pull_request_is_asked_about_at_once_when_its_workload_recovers(world):
    world.alert()
    world.pass_time(3600)
    world.wait(POLL)
    world.merge(1)
    world.apply()

    world.wait(2 * POLL)

    assert {each.stage for each in world.incidents} == {Stage.VERIFY}


def test_nobody_is_asked_to_deploy_a_fix_that_is_marked_as_bad(world):
    world.alert()
    world.merge(1)
    world.wait(POLL)
    config = world.shop.repo.parent / "warden.yaml"
    assert warden("mark", "change", "1", "--reason", "It is wrong", "--config", config).exit_code == 0

    world.wait(APPLY + POLL)

    assert [each["outcome"] for each in world.inbox.reports] == ["proposed", "escalated"]
    assert world.incidents[0].reason.startswith("Don't put the merged change into effect, since ")
