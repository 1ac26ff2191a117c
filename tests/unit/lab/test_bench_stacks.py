import json
import os
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from warden.domain.errors import LabError
from warden.lab import images
from warden.lab.bench import recordings, signs
from warden.lab.bench.case import Outcome, Stack
from warden.lab.bench.edits import File, as_diff, edited, patched
from warden.lab.bench.history import Revision, write_history
from warden.lab.bench.rendering import render
from warden.lab.bench.signs import NO_IMAGE
from warden.lab.bench.suites import find_case, select
from warden.lab.git import git

START = datetime(2025, 3, 1, 3, tzinfo=UTC)
CASES = [case for case in select() if isinstance(case.application, Stack)]


def test_the_real_suite_is_broad():
    cases = select("real")
    assert len(cases) >= 40
    assert sum(case.expect is not Outcome.PROPOSED for case in cases) >= len(cases) / 3
    assert {case.application.renderer for case in cases} == {"plain", "kustomize", "helm"}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_a_case_has_its_images_and_a_fix_within_the_diff_limits(case, renderers, tmp_path):
    history = write_history(case, "shop", START, tmp_path / "repository")
    objects = render(case.application, history.last, "shop", os.environ["PATH"])
    pods = [found["spec"]["template"]["spec"] for found in objects if "template" in found.get("spec", {})]
    lines = history.diff(case.reference_fix).splitlines()
    files = sum(line.startswith("+++ ") for line in lines)

    images = {each["image"] for pod in pods for each in pod["containers"]}
    assert len(images - {each.name for each in case.all_images}) == (case.sign is NO_IMAGE)
    assert {found["metadata"]["namespace"] for found in objects} == {"shop", "shop-data"}
    assert files <= 3 and sum(line.startswith(("+", "-")) for line in lines) - 2 * files <= 12


def test_no_two_cases_mean_different_images_by_one_name():
    every = [image for case in CASES for image in case.all_images]
    by_name = {image.name: image for image in every}
    assert [image.name for image in every if image != by_name[image.name]] == []
    with pytest.raises(LabError, match="Two different images are named"):
        images.load(None, [every[0], replace(every[0], command=("true",))])


def test_a_release_must_change_text_that_its_program_holds():
    image = images.Image("lab.test/app:1", ("sh",), {"run.sh": "echo good"})
    release = image.release("2", File("run.sh").swap("good", "bad"))
    assert (release.name, release.files) == ("lab.test/app:2", {"run.sh": "echo bad"})
    with pytest.raises(LabError, match="exactly once"):
        image.release("2", File("run.sh").swap("absent", "bad"))


def test_a_recording_keeps_its_commits_times_and_its_alert(tmp_path):
    case = find_case("wallet-rounding-mode")
    planned = write_history(case, "shop", START, tmp_path / "planned")
    count = sum(isinstance(event, Revision) for event in planned.events)
    times = [START + timedelta(seconds=10 * n) for n in range(1, count + 1)]
    history = write_history(case, "shop", START, tmp_path / "played", times)
    history.alert_file.write_text(case.page.body("shop", "", times[-1]))

    replay = recordings.unpack(recordings.save(tmp_path, history, "{}"), tmp_path / "copy")

    culprit = git(replay.history.folder, "log", "-1", "--format=%ct", history.culprits[0])
    assert int(culprit.stdout) == times[0].timestamp()
    alert_file = tmp_path / "copy" / "alert.json"
    [alert] = json.loads(alert_file.read_text())["alerts"]
    assert (datetime.fromisoformat(alert["startsAt"]), alert["labels"]["namespace"]) == (times[-1], "shop")
    assert replay.arguments[1] == str(alert_file)
    assert "--namespace shop --namespace shop-data" in " ".join(replay.arguments)


def test_a_deleted_file_leaves_and_comes_back_through_a_diff():
    before = {"kept": "a\n", "gone": "b\n"}
    after = edited(before, [File("gone").delete("b\n")], "shop")
    assert after == patched(before, as_diff(before, after)) == {"kept": "a\n"}
    assert patched(after, as_diff(after, before)) == before


@pytest.mark.parametrize(
    ("rounds", "healthy", "failing"),
    [([True, True], True, False), ([True, False], False, False), ([False, False], False, True)],
)
def test_health_and_errors_follow_the_visitors_requests(rounds, healthy, failing):
    def view(kind):
        return rounds if kind == signs.ROUNDS else []

    assert (signs.health(view, []) is not None) is healthy
    assert signs.ERRORS.shows(view, "Deployment/web") is failing
