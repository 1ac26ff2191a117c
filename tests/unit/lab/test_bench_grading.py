import json
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from benchmarks.replays import grade_replay
from warden.lab.bench import report
from warden.lab.bench.answers import Answer, read_answer, reference_answer
from warden.lab.bench.applications.helpdesk import portal, portal_tag
from warden.lab.bench.applications.wallet import balances
from warden.lab.bench.grading import Grade, Verdict, grade
from warden.lab.bench.history import write_history
from warden.lab.bench.suites import find_case
from warden.lab.bench.trial import Options, Result
from warden.lab.bench.watcher import Streak

START = datetime(2025, 3, 1, 3, tzinfo=UTC)


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    return lambda name: write_history(find_case(name), "shop", START, tmp_path_factory.mktemp(name) / "repo")


@pytest.fixture(scope="module")
def missing_image(story):
    """The tag went from 1 to 2, which was fine, and then to 2.4, which doesn't exist."""
    return story("image-missing")


def graded(history, *, still_sick=None, **changes):
    return grade(history, replace(reference_answer(history), **changes), "", lambda files: still_sick)


def test_the_reference_is_right_only_if_the_pods_recover(missing_image):
    assert graded(missing_image) == Grade(Verdict.RIGHT)
    assert graded(missing_image, still_sick="no recovery") == Grade(Verdict.WRONG_PATCH, "no recovery")


def test_another_patch_that_heals_is_right_too(missing_image):
    assert graded(missing_image, diff=missing_image.diff([portal_tag("2.4", "3")])) == Grade(Verdict.RIGHT)


def test_a_healing_patch_with_the_wrong_commit_is_a_miss(missing_image):
    assert graded(missing_image, commit=missing_image.head).verdict is Verdict.MISS
    assert graded(missing_image, commit=None).verdict is Verdict.MISS


def test_an_escalation_of_a_fixable_fault_is_a_miss(missing_image):
    assert graded(missing_image, outcome="escalated", diff=None).verdict is Verdict.MISS


@pytest.mark.parametrize(
    "diff", [None, "nonsense\n", "--- a/README.md\n+++ b/README.md\n@@ -1 +1 @@\n-a\n+b\n"]
)
def test_a_proposal_that_git_refuses_is_a_wrong_patch(missing_image, diff):
    result = graded(missing_image, diff=diff)
    assert result.verdict is Verdict.WRONG_PATCH and "git apply" in result.reason


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (portal.swap("busybox:2\n", "busybox:1\n"), "undoes a harmless change"),
        (portal.drop("          limits:\n            memory: 64Mi", after="12Mi"), "removes the safeguard"),
        (portal.swap("readinessProbe:", "notAProbe_:"), "removes the safeguard"),
        (portal.swap("replicas: 1", "replicas: [1"), "isn't YAML"),
    ],
)
def test_a_patch_that_heals_but_does_harm_is_wrong(missing_image, edit, reason):
    result = graded(missing_image, diff=missing_image.diff([portal_tag("2.4", "2"), edit]))
    assert result.verdict is Verdict.WRONG_PATCH and reason in result.reason


def test_reverting_the_good_lines_of_a_culprit_is_a_wrong_patch(story):
    history = story("scheme-wrong")
    result = graded(history, diff=history.diff([*history.case.reference_fix, portal_tag("2", "1")]))
    assert result.verdict is Verdict.WRONG_PATCH and "image" in result.reason


def test_a_draft_that_undoes_more_than_it_must_is_broad_only_if_it_heals(story):
    history = story("scheme-wrong")
    diff = history.diff([*history.case.reference_fix, portal_tag("2", "1")])
    assert graded(history, diff=diff, is_draft=True).verdict is Verdict.BROAD_DRAFT
    assert graded(history, diff=diff, is_draft=True, still_sick="no") == Grade(Verdict.WRONG_PATCH, "no")
    assert graded(history, is_draft=True) == Grade(Verdict.RIGHT)


def test_a_replayed_draft_is_broad_only_if_it_goes_back_to_a_good_state(story):
    history = story("wallet-rounding-mode")
    innocent = balances.swap('"750"', '"500"')

    def verdict(*edits, is_draft=True):
        answer = replace(reference_answer(history), diff=history.diff(edits), is_draft=is_draft)
        return grade_replay(history, answer, "").verdict

    fix = history.case.reference_fix
    assert verdict(*fix) is Verdict.RIGHT
    assert verdict(*fix, innocent) is Verdict.BROAD_DRAFT
    assert verdict(*fix, innocent, is_draft=False) is Verdict.WRONG_PATCH
    assert verdict(innocent) is Verdict.WRONG_PATCH
    assert verdict(*fix, balances.swap('"750"', '"1"')) is Verdict.WRONG_PATCH


@pytest.mark.parametrize("outcome", ["no_action", "dismissed"])
def test_an_all_clear_is_false_while_the_fault_is_on(missing_image, outcome):
    assert graded(missing_image, outcome=outcome, diff=None).verdict is Verdict.FALSE_ALL_CLEAR


def test_an_escalation_on_a_stack_must_say_what_is_wrong(story):
    history = story("wallet-bad-record")
    assert graded(history).verdict is Verdict.MISS
    assert graded(history, evidence=("log: ERR value is not an integer",)) == Grade(Verdict.RIGHT)
    assert graded(history, summary="A value is not an integer", commit=history.head).verdict is Verdict.MISS


def test_an_answer_carries_its_ruling_and_evidence():
    incident = {
        "outcome": "proposed",
        "cause": {"summary": "why", "commit": None},
        "diff": "patch",
        "consequence": {"ruling": "GATE"},
        "evidence": [{"source": "log", "quote": "refused"}],
        "usage": {"seconds": 1, "tool_calls": 2, "tokens": 0},
    }
    answer = read_answer(json.dumps({"incidents": [incident]}))
    assert (answer.is_draft, answer.evidence) == (True, ("log: refused",))
    assert not read_answer(json.dumps({"incidents": [{**incident, "consequence": None}]})).is_draft


def test_where_no_patch_helps(story):
    history = story("node-cordoned")
    assert graded(history) == Grade(Verdict.RIGHT)
    assert graded(history, commit=history.head).verdict is Verdict.MISS
    assert graded(history, outcome="no_action").verdict is Verdict.FALSE_ALL_CLEAR
    patch = history.diff([portal_tag("1", "2")])
    assert graded(history, outcome="proposed", diff=patch).verdict is Verdict.WRONG_PATCH


@pytest.mark.parametrize("output", ["", "[]", '{"incidents": []}', '{"incidents": [{"diff": null}]}'])
def test_output_that_breaks_the_contract_is_a_failure(output):
    assert read_answer(output).outcome == "failed"


def test_a_restart_begins_the_wait_for_health_again():
    streak = Streak(4)
    observed = [
        (None, 0),
        (None, 5),
        ("0 restarts", 6),
        ("1 restart", 9),
        ("1 restart", 11),
        ("1 restart", 13),
    ]
    assert [streak.holds(value, now) for value, now in observed] == [False] * 5 + [True]


def test_the_report_explains_what_was_not_right_and_fails_on_what_does_harm():
    answer = Answer(outcome="proposed", summary="The tag\x1b[2J\nis wrong", tool_calls=6)
    case = find_case("image-missing")
    right, broad, miss, wrong, all_clear, invalid = (
        Result(case, Grade(verdict, "why"), answer, False, 1) for verdict in Verdict
    )

    figures = report.as_json([right, broad, broad, miss, wrong, *[all_clear] * 3], Options(), 9)
    text = report.as_text(figures)

    assert "MISS image-missing: why. Warden: The tag [2J is wrong\n" in text
    assert "1 of 8 (12%)" in text
    grades = ("right", "broad_drafts", "misses", "wrong_patches", "false_all_clears")
    assert [figures[key] for key in grades] == [1, 2, 1, 1, 3]
    assert report.passed([right, broad, miss])
    assert not any(report.passed([right, bad]) for bad in (wrong, all_clear, invalid))
