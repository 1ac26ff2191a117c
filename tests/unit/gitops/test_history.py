"""Which commit changed what."""

import subprocess

import pytest

from tests.support.repositories import (
    DEPLOYMENT,
    MEMORY,
    SERVICE,
    TEMPLATE,
    VALUES,
    Case,
    Repo,
    application,
    chart,
    flux,
    live,
    overlays,
    result,
)
from warden.domain.objects import Ref
from warden.lab.git import git

pytestmark = pytest.mark.usefixtures("renderers")
FILE, LOWERED = "k8s/web.yaml", "memory limit 64Mi → 8Mi"


def author(case, text):
    change = case.change(text)
    return case.timeline.author_of(change.commit, change.delta).sha


def test_a_merge_names_the_commit_on_its_branch(tmp_path):
    repo = Repo(tmp_path, {FILE: DEPLOYMENT})
    repo.change(FILE, "calm", "busy", branch="topic")
    culprit = repo.change(FILE, "64Mi", "8Mi", branch="topic")
    repo.change(FILE, "busy", "idle", branch="topic")
    repo.commit({"k8s/catalog.yaml": SERVICE})
    merge = repo.commit({FILE: repo.text(FILE, "topic").replace("1.9", "2.0")}, merge="topic")
    case = repo.case()
    assert (case.change("8Mi").commit.sha, author(case, "8Mi"), author(case, "2.0")) == (
        merge,
        culprit,
        merge,
    )


def test_a_commit_that_does_not_render_is_passed_and_still_blamed(tmp_path):
    repo = Repo(tmp_path, {FILE: DEPLOYMENT})
    older = repo.change(FILE, "calm", "busy")
    broken = repo.change(FILE, "64Mi", "[8Mi")
    mended = repo.change(FILE, "[8Mi", "8Mi")
    case = repo.case()
    assert case.changes() == [(mended, LOWERED), (older, "MODE calm → busy")]
    assert author(case, "8Mi") == broken
    assert case.timeline.history(16).notes == (
        f"{broken[:7]} doesn't render, so it was read along with the next.",
    )
    assert result(case.undo("8Mi")) == {FILE: DEPLOYMENT.replace("calm", "busy")}


BAD = DEPLOYMENT.replace("64Mi", "8Mi")


@pytest.mark.parametrize("is_given", [True, False])
@pytest.mark.parametrize(
    ("move", "path", "file"),
    [
        pytest.param(
            {FILE: None, "k8s/s.yaml": None, "new/web.yaml": BAD, "new/s.yaml": SERVICE},
            "new",
            "new/web.yaml",
            id="the folder",
        ),
        pytest.param({FILE: None, "other/web.yaml": BAD}, "other", "other/web.yaml", id="the workload alone"),
        pytest.param(
            {FILE: None, "k8s/s.yaml": None} | overlays(base=BAD), "prod", "base/web.yaml", id="into a base"
        ),
    ],
)
def test_history_goes_on_past_a_move(tmp_path, move, path, file, is_given):
    repo = Repo(
        tmp_path, {FILE: DEPLOYMENT, "k8s/s.yaml": SERVICE, "other/s.yaml": SERVICE.replace("catalog", "x")}
    )
    culprit = repo.commit({FILE: BAD})
    repo.commit(move)
    case = repo.case(path if is_given else None)
    assert [change for change in case.changes() if change[1] != "removed"] == [(culprit, LOWERED)]
    assert result(case.undo("8Mi")) == {file: DEPLOYMENT}


def test_history_goes_on_in_a_base_that_had_another_name(tmp_path):
    repo = Repo(tmp_path, overlays())
    culprit = repo.commit({"base/web.yaml": BAD})
    repo.move("base/", "common/", {"prod/kustomization.yaml": "namespace: shop\nresources: [../common]\n"})
    assert repo.case("prod").changes() == [(culprit, LOWERED)]


def test_history_goes_on_past_renamed_values(tmp_path):
    repo = Repo(tmp_path, chart() | {"prod.yaml": VALUES})
    culprit = repo.change("prod.yaml", "64Mi", "8Mi")
    repo.move("prod.yaml", "envs/prod.yaml")
    assert repo.case("chart", value_files=("envs/prod.yaml",)).changes() == [(culprit, LOWERED)]


@pytest.mark.parametrize(
    "before", [{}, {"c/all.yaml": application("old", "k8s")}], ids=["adopted", "renamed"]
)
def test_history_goes_on_before_its_declaration(tmp_path, before):
    repo = Repo(tmp_path, {FILE: DEPLOYMENT} | before)
    culprit = repo.commit({FILE: BAD})
    repo.commit({"c/all.yaml": flux("new", "k8s")})
    assert repo.case().changes() == [(culprit, LOWERED)]


def test_a_new_environment_does_not_inherit_anothers_history(tmp_path):
    files = overlays() | {"staging/kustomization.yaml": "resources: [../base]\n"}
    prod = {"prod/kustomization.yaml": files.pop("prod/kustomization.yaml")}
    repo = Repo(tmp_path, files)
    repo.commit({"base/web.yaml": BAD})
    born = repo.commit(prod)
    assert repo.case("prod").changes() == [(born, "added")]


def test_a_younger_source_does_not_cut_its_neighbours_history_short(tmp_path):
    repo = Repo(tmp_path, {FILE: DEPLOYMENT})
    culprit = repo.commit({FILE: BAD})
    born = repo.commit({"stock/service.yaml": SERVICE})
    case = repo.case(related=[live(Ref("shop", "Service", "catalog"))])
    assert case.changes() == [(born, "added"), (culprit, LOWERED)]


def test_a_deleted_optional_values_file_is_a_change(tmp_path):
    helm = "helm: {valueFiles: [/prod.yaml], ignoreMissingValueFiles: true}"
    repo = Repo(
        tmp_path, chart() | {"a/web.yaml": application("web", "chart", helm), "prod.yaml": "url: old\n"}
    )
    culprit = repo.commit({"prod.yaml": None})
    assert repo.case().changes() == [(culprit, "URL old → http://catalog:8080")]


def test_random_values_and_the_time_are_no_change(tmp_path):
    unsteady = '          args: [{{ randAlpha 12 }}, "{{ now | date "2006" }}", "{{ now | unixEpoch }}"]\n'
    repo = Repo(tmp_path, chart(template=TEMPLATE + unsteady))
    culprit = repo.change("chart/values.yaml", "64Mi", "8Mi")
    case = repo.case()
    assert (case.changes(), case.value((*MEMORY[:5], "args"))) == ([(culprit, LOWERED)], ["[redacted]"] * 3)
    assert result(case.undo("8Mi")) == {"chart/values.yaml": VALUES}


def test_a_shallow_clone_is_read_as_far_as_it_goes(tmp_path):
    repo = Repo(tmp_path, {FILE: DEPLOYMENT})
    repo.change(FILE, "calm", "busy")
    culprit = repo.change(FILE, "64Mi", "8Mi")
    git(tmp_path, "clone", "--depth=2", repo.folder.as_uri(), "clone")
    case = repo.case(location=tmp_path / "clone")
    assert case.changes() == [(culprit, LOWERED)]
    assert case.timeline.history(16).notes == (
        "The clone is shallow, so older commits weren't read. Run `git fetch --unshallow`.",
    )


def test_a_url_is_fetched_again_and_a_rewritten_branch_is_read_afresh(tmp_path):
    repo = Repo(tmp_path, {FILE: DEPLOYMENT})
    rewritten = repo.change(FILE, "calm", "busy", branch="other")
    gitops = repo.gitops(location=repo.folder.as_uri())
    assert (Case(gitops, live()).changes(), gitops.repository.branch()) == ([], "main")
    culprit = repo.commit({FILE: BAD})
    assert Case(gitops, live()).changes() == [(culprit, LOWERED)]
    git(repo.folder, "update-ref", "refs/heads/main", rewritten)
    assert Case(gitops, live()).changes() == [(rewritten, "MODE calm → busy")]


def test_a_warm_service_walks_and_renders_only_what_is_new(tmp_path, monkeypatch):
    repo = Repo(tmp_path, overlays())
    repo.change("base/web.yaml", "calm", "busy")
    known = repo.change("base/web.yaml", "busy", "idle")
    gitops = repo.gitops("prod")
    older = Case(gitops, live()).changes()
    culprit = repo.change("base/web.yaml", "64Mi", "8Mi")

    commands, run = [], subprocess.run
    monkeypatch.setattr(subprocess, "run", lambda args, **rest: commands.append(args) or run(args, **rest))
    assert Case(gitops, live()).changes() == [(culprit, LOWERED), *older]
    assert sum(command[1] == "build" for command in commands) == 1
    assert [f"{known}..{culprit}" in command for command in commands if command[1] == "log"] == [True]
