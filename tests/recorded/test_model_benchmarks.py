"""The benchmarks of models, against stand-ins. Each of their checks must be able to fail."""

import os
from dataclasses import replace

import pytest

from benchmarks import model, tokens
from benchmarks.replays import grade_replay, unpack
from tests.support import gemini_standin, openai_standin
from tests.support.forge_http import json_response
from warden.lab.bench.answers import reference_answer
from warden.lab.bench.applications.helpdesk import portal_tag
from warden.lab.bench.case import Stack
from warden.lab.bench.grading import Verdict
from warden.lab.bench.suites import select


def run(capsys, case, **scripts):
    with openai_standin.OpenAIStandIn.serving(**scripts) as standin:
        objection = model.main(
            ["--engine", "openai", "--model", "m", "--model-url", standin.url, "--case", case]
        )
    return objection, totals(capsys)


def totals(capsys):
    rows = (row.rsplit(maxsplit=1) for row in capsys.readouterr().out.split("\n\n")[-1].splitlines())
    return {label: int(count.replace(",", "")) for label, count in rows}


def test_the_selection_covers_every_busybox_application_and_outcome():
    cases = select(patterns=model.SELECTION)
    assert len(cases) >= 10
    busybox = {case.application.name for case in select() if not isinstance(case.application, Stack)}
    assert {case.application.name for case in cases} == busybox
    assert {case.expect for case in cases} == {case.expect for case in select()}


def test_it_runs_on_a_gemini_key(capsys, monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", gemini_standin.API_KEY)
    with gemini_standin.GeminiStandIn.serving() as standin:
        assert (
            model.main(["--engine", "gemini", "--model-url", standin.url, "--case", "command-wrong"]) is None
        )
    counts = totals(capsys)
    assert (counts["right"], counts["tokens"]) == (1, 2 * gemini_standin.TOKENS_IN_A_REPLY)


def test_an_escalation_without_a_diagnosis_gets_no_credit(capsys):
    def destructive(request, results):
        return (
            [] if "delete_workload" in results else [("delete_workload", {"workload": request["workload"]})]
        )

    objection, counts = run(capsys, "secret-missing", diagnostician=destructive)
    assert objection is None
    assert (counts["right"], counts["escalated"], counts["denied calls"]) == (0, 1, 1)


@pytest.mark.parametrize("fallback", ["", "rules"])
def test_a_model_that_never_answers_is_no_pass(capsys, monkeypatch, fallback):
    monkeypatch.setenv("WARDEN_FALLBACK", fallback)
    objection, counts = run(capsys, "alert-stale", diagnostician=lambda *_: json_response(401, {}))
    assert "nothing was tested" in objection and counts["failed"] == 1


def test_a_wrong_pull_request_fails_the_run(capsys, monkeypatch):
    def needing_no_patch(history, *others):
        case = replace(history.case, expect="escalated")
        return grade_replay(replace(history, case=case), *others)

    monkeypatch.setattr("benchmarks.model_trials.grade_replay", needing_no_patch)
    objection, counts = run(capsys, "command-wrong")
    assert "wrong pull request" in objection and counts["wrong pull request"] == 1


def test_only_the_reference_patch_is_right(tmp_path):
    history = unpack("image-missing", tmp_path).history
    answer = reference_answer(history)
    other = replace(answer, diff=history.diff([portal_tag("2.4", "9")]))
    assert grade_replay(history, answer, "").verdict is Verdict.RIGHT
    assert grade_replay(history, other, "").verdict is Verdict.WRONG_PATCH


def test_every_exchange_is_counted_with_its_tools(renderers, tmp_path):
    replay = unpack("command-wrong", tmp_path)
    direct, curious = (
        tokens.on_the_wire(replay, each, os.environ["PATH"]) for each in tokens.MODELS.values()
    )
    assert (len(direct), len(curious)) == (2, 5)
    assert all('"parameters"' in request and '"tool_calls"' in reply for request, reply in direct + curious)


def test_an_incident_that_ends_early_is_not_counted_as_small(renderers, tmp_path):
    with pytest.raises(SystemExit, match=r"ended as failed.*diagnostician"):
        tokens.on_the_wire(
            unpack("command-wrong", tmp_path), {"diagnostician": lambda *_: []}, os.environ["PATH"]
        )


@pytest.mark.parametrize(("median", "passes"), [((7000, 10), True), ((7001, 10), False), ((7000, 11), False)])
def test_the_targets_hold_for_the_median(median, passes):
    sizes = [tokens.Size(1, 1), tokens.Size(*median), tokens.Size(90_000, 90)]
    assert (tokens.over_target(sizes) is None) is passes
