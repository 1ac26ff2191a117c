"""The sentence with which an incident leads."""

import re
from dataclasses import replace
from itertools import product

import pytest

from tests.support import incident_states as states
from tests.support.recorded_shop import LOCAL_FORGE, WORKLOAD, broken_shop
from tests.support.stepping import Stepper
from tests.support.world import POLL, World
from warden.domain.consequences import Ruling
from warden.domain.incidents import Category, Outcome, Setback, Stage, Verification
from warden.web.views.advice import advice_of
from warden.web.views.present import present_of


@pytest.fixture
def proposed(tmp_path):
    return Stepper(broken_shop(tmp_path).service(forge=LOCAL_FORGE).fleet).proposed(WORKLOAD)


@pytest.mark.parametrize(
    ("reach", "said", "button"),
    [
        (states.in_review, "Review and merge pull request #1, which should mend web.", "pull request #1"),
        (states.rolled_back_by_hand, "or the next deploy will break web again", "pull request #1"),
        (states.rejected, "Mend web another way", "pull request #1"),
        (states.awaiting_the_deploy, "waiting for the merged fix to be deployed", None),
        (states.not_applied, "Deploy the merged fix", "pull request #1"),
        (states.recovered, "Nothing to do", None),
        (states.revert_proposed, "Review and merge revert #2", "revert #2"),
        (states.failing_after_the_revert, "no recovery after the revert", None),
    ],
)
def test_each_stage_has_its_sentence_and_its_button(tmp_path, reach, said, button):
    advice = advice_of(reach(World(tmp_path)))

    assert said in advice.sentence
    assert (advice.button and advice.button.text.removeprefix("Open ")) == button
    assert advice.needs_person is (reach not in (states.recovered, states.awaiting_the_deploy))


def test_with_no_forge_the_patch_is_to_be_applied(tmp_path):
    incident = Stepper(broken_shop(tmp_path).service().fleet).proposed(WORKLOAD)

    advice = advice_of(incident)

    assert advice.needs_person and advice.commands == [f"git apply {advice.patch_file}"]
    assert not advice_of(incident, recovered=incident.opened).needs_person
    draft = replace(incident, consequence=replace(incident.consequence, ruling=Ruling.GATE))
    assert ["only a draft" in advice_of(each).sentence for each in (incident, draft)] == [False, True]


def test_every_ending_gets_one_sentence_in_plain_words(proposed):
    for outcome, category in product(Outcome, Category):
        diagnosis = replace(proposed.diagnosis, category=category)
        incident = replace(proposed, diagnosis=diagnosis, pull_request=None).closed(outcome)
        advice = advice_of(incident)
        assert re.fullmatch(r"[A-Z][^._{}]+\.", advice.sentence)
        if outcome is Outcome.ESCALATED:
            assert advice.needs_person and advice.commands
            assert not advice_of(incident, recovered=incident.opened).needs_person


def test_what_keeps_warden_from_going_on_comes_first(proposed):
    working = replace(proposed, stage=Stage.DIAGNOSE, outcome=None, pull_request=None)
    setback = Setback(since=proposed.opened, attempts=1, reason="The forge is down.")

    assert not advice_of(replace(working, setback=setback)).needs_person
    assert advice_of(working, is_halted=True).commands == ["warden resume"]
    held_up = replace(proposed, setback=replace(setback, is_reported=True))
    assert advice_of(held_up).commands == ["warden doctor"]


def test_a_missing_restart_comes_with_its_command(proposed):
    waiting = replace(
        proposed,
        stage=Stage.VERIFY,
        outcome=Outcome.AWAITING_RESTART,
        pull_request=replace(proposed.pull_request, state="merged"),
        verification=Verification(merge_seen=proposed.opened, next_command="kubectl rollout restart web"),
    )
    assert advice_of(waiting).commands == ["kubectl rollout restart web"]


def test_an_overtaken_fix_shows_the_health_that_was_read_beside_it(tmp_path):
    incident = states.overtaken(World(tmp_path))

    assert (incident.outcome, present_of(incident, None).health) == ("overtaken", "well")


def test_nobody_is_asked_to_deploy_a_fix_that_a_later_commit_has_replaced(tmp_path):
    states.not_applied(world := World(tmp_path))
    world.commit(CATALOG_URL="http://catalog:8080/other")
    world.wait(POLL)

    (incident,) = world.incidents
    assert advice_of(incident).sentence == "See that the commit which replaced the merged fix gets deployed."
    assert present_of(incident, None).sentence.startswith("A later commit has replaced the merged change.")
