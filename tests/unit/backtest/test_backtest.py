"""`warden backtest`, on small histories with rollbacks of each sort."""

import json

import pytest

from tests.support.forge_git import git
from tests.support.recorded_shop import complaint, warden
from tests.support.repositories import DEPLOYMENT, chart, release

ROLE = (
    "apiVersion: rbac.authorization.k8s.io/v1\nkind: Role\nmetadata: {name: web}\nrules: [{verbs: [get]}]\n"
)


class History:
    def __init__(self, folder):
        self.folder, self.day = folder, 0
        git(folder, "init", "--template=", "--initial-branch=main")
        self.commit("Start", {"web/web.yaml": DEPLOYMENT, "web/role.yaml": ROLE, "README.md": "A shop.\n"})

    def commit(self, message, files, days=1):
        self.day += days
        for path, text in files.items():
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / path).write_text(text)
        when = f"{1767225600 + self.day * 86400} +0000"  # from the start of 2026
        git(self.folder, "add", ".")
        git(self.folder, "commit", "-m", message, GIT_AUTHOR_DATE=when, GIT_COMMITTER_DATE=when)
        return git(self.folder, "rev-parse", "HEAD")

    def edit(self, message, old, new, path="web/web.yaml", days=1):
        return self.commit(message, {path: (self.folder / path).read_text().replace(old, new)}, days)

    def backtest(self, *flags):
        result = warden("backtest", self.folder, "--json", *flags)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)["rollbacks"]


@pytest.fixture
def history(tmp_path):
    (tmp_path / "deploy").mkdir()
    return History(tmp_path / "deploy")


@pytest.mark.parametrize(
    ("message", "tag"),
    [
        ("Undo it\n\nThis reverts commit {culprit}.", "1.8"),
        ('Revert "Release 2.0" (#7)', "1.8"),
        ("Roll back web", "1.8"),
        ("Pin web", "1.9"),
    ],
    ids=["named", "quoted", "said", "exact"],
)
def test_a_rollback_is_found_and_gets_the_patch_as_of_its_culprit(history, message, tag):
    culprit = history.edit("Release 2.0 (#6)", "web:1.9", "web:2.0")
    revert = history.edit(message.format(culprit=culprit), "web:2.0", f"web:{tag}")
    history.edit("Later", "64Mi", "96Mi")

    (found,) = history.backtest()

    diff = found.pop("diff")
    assert found == {
        "culprit": culprit,
        "revert": revert,
        "workloads": ["default/Deployment/web"],
        "reason": None,
    }
    git(history.folder, "checkout", culprit)
    git(history.folder, "apply", stdin=diff.encode())
    assert git(history.folder, "diff", f"{culprit}~") == ""


def test_a_named_culprit_need_not_be_the_last_change_to_its_file(history):
    culprit = history.edit("Release", "web:1.9", "web:2.0")
    history.edit("Grow", "64Mi", "96Mi")
    history.edit(f"Revert it\n\nThis reverts commit {culprit}.", "web:2.0", "web:1.9")

    assert [each["culprit"] for each in history.backtest()] == [culprit]


def test_a_value_that_returns_much_later_and_a_page_of_docs_are_no_rollbacks(history):
    history.edit("Grow for the sale", "64Mi", "96Mi")
    history.edit("The sale is over", "96Mi", "64Mi", days=30)
    history.edit("Reword", "shop", "store", "README.md")
    history.edit("Revert the wording", "store", "shop", "README.md")

    assert history.backtest() == []
    assert "No rollbacks were found" in warden("backtest", history.folder).stdout


@pytest.mark.parametrize(
    ("path", "old", "new", "reason"),
    [
        ("web/role.yaml", "[get]", "[list]", "security or shared policy"),
        (
            "web/web.yaml",
            "          env:",
            "          securityContext: {runAsUser: 7}\n          env:",
            "allowed to do",
        ),
        ("web/web.yaml", "# in this namespace", "# nearby", "nothing that is deployed"),
        ("web/web.yaml", "value: calm", f"value: {'x' * 5000}", "the limit is 4096"),
    ],
    ids=["a role", "privilege", "a comment", "too large"],
)
def test_a_miss_gives_its_reason(history, path, old, new, reason):
    history.edit("Change", old, new, path)
    history.edit("Revert the change", new, old, path)

    (found,) = history.backtest()

    assert found["diff"] is None and reason in found["reason"]


def test_of_a_commit_that_changed_two_applications_only_the_one_that_went_back_failed(history):
    history.commit("Add", {"api/api.yaml": DEPLOYMENT.replace("web", "api")})
    files = {
        path: (history.folder / path).read_text().replace(":1.9", ":2.0")
        for path in ("web/web.yaml", "api/api.yaml")
    }
    history.commit("Release both", files)
    history.edit("Downgrade web", ":2.0", ":1.9")

    (found,) = history.backtest()

    assert found["workloads"] == ["default/Deployment/web"] and "api" not in found["diff"]


@pytest.mark.usefixtures("renderers")
def test_the_one_release_that_changed_is_found_among_many_of_one_build(history):
    names = [f"app{number}" for number in range(45)]
    files = {
        f"eu/{name}.yaml": release("", "web", "HelmRepository").replace("name: web", f"name: {name}")
        for name in names
    }
    history.commit("Add", files | {"eu/kustomization.yaml": f"resources: [{'.yaml, '.join(names)}.yaml]"})
    culprit = history.edit("Bump", "1.0.0", "2.0.0", "eu/app9.yaml")

    (found,) = history.backtest("--commit", culprit)

    assert found["workloads"] == ["shop/ChartValues/app9"] and "+      version: 1.0.0" in found["diff"]


@pytest.mark.usefixtures("renderers")
def test_twin_environments_are_no_miss_since_an_estate_names_its_own(history):
    helmfile = "environments: {eu: {}, us: {}}\n---\nreleases: [{name: api, namespace: shop, chart: ./api}]\n"
    history.commit("Add", chart("api") | {"helmfile.yaml": helmfile})
    culprit = history.edit("Shrink", "64Mi", "8Mi", "api/values.yaml")

    (found,) = history.backtest("--commit", culprit)

    assert "+    memory: 64Mi" in found["diff"]


@pytest.mark.usefixtures("renderers")
def test_a_large_kustomization_that_patches_another_member_is_built_whole(history):
    names = [f"app{number}" for number in range(160)]
    files = {f"eu/{name}.yaml": DEPLOYMENT.replace("web", name) for name in names}
    listing = f"resources: [{'.yaml, '.join(names)}.yaml]\nreplicas: [{{name: app3, count: 2}}]\n"
    history.commit("Add", files | {"eu/kustomization.yaml": listing})
    culprit = history.edit("Shrink", "64Mi", "8Mi", "eu/app9.yaml")

    (found,) = history.backtest("--commit", culprit)

    assert found["workloads"] == ["default/Deployment/app9"] and "memory: 64Mi" in found["diff"]


def test_a_deleted_job_can_come_back_although_a_changed_one_is_immutable(history):
    job = "{apiVersion: batch/v1, kind: Job, metadata: {name: seed}, spec: {backoffLimit: 1}}\n"
    history.commit("Seed", {"web/web.yaml": f"{DEPLOYMENT}---\n{job}"})
    changed = history.edit("Retry", "backoffLimit: 1", "backoffLimit: 2")
    deleted = history.commit("Drop", {"web/web.yaml": DEPLOYMENT})

    (one,), (other,) = (history.backtest("--commit", sha) for sha in (changed, deleted))

    assert "A Job is immutable" in one["reason"] and "kind: Job" in other["diff"]


def test_the_share_the_progress_and_what_it_measures_are_shown(history):
    history.edit("Release", "web:1.9", "web:2.0")
    history.edit("Revert the release", "web:2.0", "web:1.9")
    history.edit("Narrow", "[get]", "[list]", "web/role.yaml", days=40)
    history.edit("Revert the role", "[list]", "[get]", "web/role.yaml")

    first, second, summary = warden("backtest", history.folder).stdout.splitlines()

    assert first.startswith("[1/2]") and "no patch" in first and "default/Deployment/web" in second
    assert "1 of 2 rollbacks (50%)" in summary and "reach, and not judgement" in summary
    assert len(history.backtest("--since", "2026-02-01")) == 1


def test_one_commit_can_be_asked_about_whether_or_not_it_was_undone(history):
    undone = history.edit("Release", "web:1.9", "web:2.0")
    revert = history.edit("Revert the release", "web:2.0", "web:1.9")
    kept = history.edit("Shrink", "64Mi", "32Mi")

    (one,), (other,) = (history.backtest("--commit", sha[:8]) for sha in (undone, kept))

    assert (one["culprit"], one["revert"], other["culprit"], other["revert"]) == (undone, revert, kept, None)
    assert "+              memory: 64Mi" in other["diff"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--commit", "--all"], "has no commit --all"),
        (["--commit", "main", "--since", "2026-01-01"], "one out"),
    ],
)
def test_bad_input_is_one_clear_line(history, flags, cause):
    assert cause in complaint(warden("backtest", history.folder, *flags), 2)
