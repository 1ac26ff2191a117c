import gzip
import os
from datetime import UTC, datetime

import pytest
from click.testing import CliRunner

from warden.cli.bench import bench
from warden.domain.errors import BadInput, LabError
from warden.lab import toolbox
from warden.lab.bench import recordings
from warden.lab.bench.applications.helpdesk import HELPDESK, PORTAL, portal_tag
from warden.lab.bench.case import Case, Outcome
from warden.lab.bench.edits import read
from warden.lab.bench.grading import rendered_fields
from warden.lab.bench.history import write_history
from warden.lab.bench.rendering import differences
from warden.lab.bench.signs import CRASHING
from warden.lab.bench.steps import harmless
from warden.lab.bench.suites import find_case, select
from warden.lab.git import git

START = datetime(2025, 3, 1, 3, tzinfo=UTC)
APPLICATIONS = {case.application.name: case.application for case in select()}


def history_of(name, folder):
    return write_history(find_case(name), "shop", START, folder)


def test_the_core_suite_is_broad():
    cases = select("core")
    assert len(cases) >= 60
    assert sum(case.expect is not Outcome.PROPOSED for case in cases) >= len(cases) / 4
    assert {case.application.renderer for case in cases} == {"plain", "kustomize", "helm"}
    kinds = {case.alert.split("/")[0] for case in cases}
    assert kinds == {"Deployment", "StatefulSet", "DaemonSet", "CronJob", "Job"}


def test_names_are_unique():
    names = [case.name for case in select()]
    assert len(set(names)) == len(names)


@pytest.mark.parametrize("name", APPLICATIONS)
def test_a_placebo_changes_one_annotation_of_its_pods(name, renderers, tmp_path):
    application = APPLICATIONS[name]
    case = Case("calm", application, "Deployment/any", None, (), Outcome.NO_ACTION)
    history = write_history(case, "shop", START, tmp_path / "repository")
    before = rendered_fields(history, history.last, os.environ["PATH"])
    for workload, placebo in application.placebos.items():
        after = rendered_fields(history, history.with_edits([placebo]), os.environ["PATH"])
        [path] = differences(before, after)
        assert path.startswith(workload) and ".template.metadata.annotations." in path


def test_a_case_that_expects_a_patch_needs_a_fix():
    with pytest.raises(LabError, match="give it a fix"):
        Case("nobody-to-blame", HELPDESK, PORTAL, CRASHING, (harmless(portal_tag("1", "2")),))


def test_a_merged_culprit_is_its_commit_or_its_merge_and_never_the_head(tmp_path):
    history = history_of("host-wrong", tmp_path / "repository")
    commit, merge = history.culprits
    assert git(history.folder, "rev-parse", f"{merge}^2").stdout.strip() == commit
    assert history.head not in history.culprits
    assert int(git(history.folder, "log", "-1", "--format=%ct").stdout) < START.timestamp()
    assert all((history.folder / name).read_text() == text for name, text in history.last.items())


def test_only_a_case_without_an_operator_is_given_its_path(tmp_path):
    told, untold = history_of("image-missing", tmp_path / "a"), history_of("command-wrong", tmp_path / "b")
    assert "--path" in told.arguments and "--path" not in untold.arguments
    assert {name.split("/")[0] for name in told.last} == {"README.md", "k8s"}
    assert {name.split("/")[0] for name in untold.last} == {"README.md", "k8s", "clusters"}


def test_patterns_and_suites_that_match_nothing_are_refused():
    assert [case.name for case in select("core", ["cronjob-s*", "zero-replicas"])] == [
        "cronjob-setting",
        "zero-replicas",
    ]
    with pytest.raises(BadInput, match="No case matches 'nothing'"):
        select(None, ["zero-*", "nothing"])
    with pytest.raises(BadInput, match="no suite 'other'"):
        select("other")


def test_a_recording_rebuilds_the_same_repository_and_names_no_local_folder(tmp_path):
    history = history_of("host-wrong", tmp_path / "original")
    file = recordings.save(tmp_path, history, f'{{"event": "{toolbox.cache_folder()}/cni"}}')

    result = CliRunner().invoke(bench, ["--unpack", str(file), str(tmp_path / "copy")])

    assert str(tmp_path) not in gzip.decompress(file.read_bytes()).decode()
    assert (tmp_path / "copy" / "snapshot.json").read_text() == '{"event": "/lab/cni"}'
    assert git(tmp_path / "copy" / "repository", "rev-parse", "HEAD").stdout.strip() == history.head
    assert "warden investigate shop/Deployment/billing-api --repo" in result.output


def test_a_recording_of_a_case_that_has_changed_is_refused(tmp_path):
    other = Case("image-missing", HELPDESK, PORTAL, None, (), Outcome.NO_ACTION)
    file = recordings.save(tmp_path, write_history(other, "shop", START, tmp_path / "original"), "{}")
    with pytest.raises(BadInput, match="has changed since"):
        recordings.unpack(file, tmp_path / "copy")


def test_unpacking_refuses_other_files_and_a_folder_in_use(tmp_path):
    (tmp_path / "other").write_text("plain text")
    with pytest.raises(BadInput, match="isn't a recording"):
        recordings.unpack(tmp_path / "other", tmp_path / "copy")
    file = recordings.save(tmp_path / "kept", history_of("image-missing", tmp_path / "original"), "{}")
    (tmp_path / "busy").mkdir()
    (tmp_path / "busy" / "snapshot.json").write_text("mine")
    with pytest.raises(BadInput, match="is in use"):
        recordings.unpack(file, tmp_path / "busy")
    assert read(tmp_path / "busy") == {"snapshot.json": "mine"}
