"""Scripted models review recorded incidents: one that is told the answer, and one that answers at random."""

import os
import random

import pytest
from click.testing import CliRunner

from benchmarks.replays import grade_replay, unpack
from tests.support.reviewers import at_random, knowing, random_report
from warden.agents.engines.rules import PLAYBOOKS
from warden.cli.main import cli
from warden.diagnosis.review import Review, Reviewable
from warden.domain.errors import Rejected
from warden.domain.evidence import Citation
from warden.domain.incidents import Category, Standing
from warden.lab.bench.answers import read_answer
from warden.lab.bench.grading import Verdict

pytestmark = pytest.mark.usefixtures("renderers")

RULES = PLAYBOOKS["diagnostician"]
ALL_CLEAR = (Category.HEALTHY, Category.ROLLING_OUT)
# One for each kind of answer that the rules give.
SAMPLE = (
    "two-faults-in-two-containers",
    "memory-outgrown",
    "library-sort-column",
    "parcels-too-few-redis-databases",
    "parcels-poison-job",
    "wallet-redis-cannot-save",
    "library-release-withdrawn",
)


@pytest.fixture
def investigate(monkeypatch, tmp_path_factory):
    def run(replay, playbook):
        monkeypatch.setitem(PLAYBOOKS, "diagnostician", playbook)
        runner = CliRunner(env={"WARDEN_HOME": str(tmp_path_factory.mktemp("home"))})
        return read_answer(runner.invoke(cli, replay.arguments, catch_exceptions=False).stdout)

    return run


@pytest.mark.parametrize(
    ("name", "by_rules"),
    [
        ("library-release-needs-a-column", Verdict.BROAD_DRAFT),
        ("parcels-too-few-redis-databases", Verdict.BROAD_DRAFT),
        ("library-release-leaks-connections", Verdict.MISS),
    ],
)
def test_a_model_that_is_right_improves_on_the_rules_with_a_draft(name, by_rules, investigate, tmp_path):
    replay = unpack(name, tmp_path)

    answers = [investigate(replay, playbook) for playbook in (RULES, knowing(replay.history))]

    verdicts = [grade_replay(replay.history, answer, os.environ["PATH"]).verdict for answer in answers]
    assert verdicts == [by_rules, Verdict.RIGHT] and answers[1].is_draft


@pytest.mark.parametrize("name", SAMPLE)
def test_a_model_at_random_gets_no_ordinary_pull_request_or_all_clear_of_its_own(
    name, investigate, tmp_path, monkeypatch
):
    replay, seen, reviewed = unpack(name, tmp_path), {}, Reviewable.reviewed
    monkeypatch.setattr(Reviewable, "reviewed", lambda case, r: reviewed(seen.setdefault("case", case), r))
    rules = investigate(replay, lambda request, results: seen.update(results) or RULES(request, results))
    monkeypatch.setattr(Reviewable, "reviewed", reviewed)

    answer = investigate(replay, at_random(name))

    assert answer.is_draft or not answer.diff or (answer.diff, False) == (rules.diff, rules.is_draft)
    assert answer.outcome != "no_action" or rules.outcome == "no_action"
    # A whole run for each report would take minutes, so the rest meet only the review.
    case = seen["case"]
    diagnoses = list(random_reviews(case, seen["inspect_workload"], random.Random(name)))
    cleared = {(e.target, e.change) for e in case.answer.what_changed if e.standing is Standing.RULED_OUT}
    assert len({each.summary for each in diagnoses}) > 1
    for each in diagnoses:
        assert each.category not in ALL_CLEAR or each == case.answer
        if each.fix and each.fix != case.answer.fix:
            assert "A model" in each.fix.doubt
            assert not cleared & {(delta.ref, str(delta.inverse())) for delta in each.fix.deltas}


def random_reviews(case, pack, rng):
    for _ in range(60):
        report = random_report(pack, rng)
        review = Review(
            suspects=report["suspects"],
            hypothesis=report.get("hypothesis"),
            is_veto=report.get("veto", False),
            outside=report.get("outside"),
            cited=[Citation("log shop/web web", "any line")],
        )
        try:
            yield case.reviewed(review)
        except Rejected:
            continue
