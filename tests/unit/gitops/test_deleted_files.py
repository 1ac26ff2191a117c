"""A deleted file comes back, with whatever named it."""

from datetime import UTC, datetime

import pytest

from tests.support import gates
from tests.support.repositories import DEPLOYMENT, SERVICE, VALUES, Link, Repo, chart, reason, release
from warden.auditor.sizes import counted
from warden.comparison.objects import compare
from warden.comparison.text_diffs import applicable_diff, readable_diff
from warden.domain.alerts import Alert
from warden.domain.consequences import Ruling
from warden.domain.incidents import Category, Diagnosis, Fix, Incident, Outcome
from warden.domain.patches import FileChange
from warden.gitops.patch.reverting import command_to_revert
from warden.investigation.freshness import moved_in_git
from warden.lab.git import git
from warden.policy.consequences import consequence_of
from warden.policy.diffs import Limits, objections, size_of
from warden.proposals.reports import report

CONFIG_MAP = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\ndata:\n  SIZE: '1'\n"
WEB = {"k8s/web.yaml": DEPLOYMENT}
KUSTOMIZATION, BARE = "k8s/kustomization.yaml", "resources:\n- web.yaml\n"
GENERATOR = "configMapGenerator:\n- name: settings\n  files:\n  - conf/app.conf\n"
MORE_REPLICAS = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec: {replicas: 3}\n"
# What stays, what is deleted, and each edited file before and after.
CASES = {
    "plain": (WEB, {"k8s/service.yaml": SERVICE}, {}),
    "plain, with its folder": (WEB, {"k8s/net work/é.yaml": SERVICE}, {}),
    "a ConfigMap": (WEB, {"k8s/settings.yaml": CONFIG_MAP}, {}),
    "the last document": ({}, {}, {"k8s/web.yaml": (f"{DEPLOYMENT}---\n{SERVICE}", DEPLOYMENT)}),
    "the first document": ({}, {}, {"k8s/web.yaml": (f"{SERVICE}---\n{DEPLOYMENT}", DEPLOYMENT)}),
    "kustomize": (WEB, {"k8s/service.yaml": SERVICE}, {KUSTOMIZATION: (f"{BARE}- service.yaml\n", BARE)}),
    "only its line": (
        WEB | {"k8s/service.yaml": SERVICE},
        {},
        {KUSTOMIZATION: (f"{BARE}- service.yaml\n", BARE)},
    ),
    "a base": (
        WEB,
        {"k8s/net/kustomization.yaml": "resources:\n- a.yaml\n", "k8s/net/a.yaml": SERVICE},
        {KUSTOMIZATION: (f"{BARE}- net\n", BARE)},
    ),
    "a generator": (WEB, {"k8s/conf/app.conf": "size 1;\n"}, {KUSTOMIZATION: (BARE + GENERATOR, BARE)}),
    "one of a generator's files": (
        WEB | {"k8s/conf/app.conf": "size 1;\n"},
        {"k8s/conf/mime.types": "text/html html;\n"},
        {KUSTOMIZATION: (f"{BARE}{GENERATOR}  - conf/mime.types\n", BARE + GENERATOR)},
    ),
    "a patch": (
        WEB,
        {"k8s/more.yaml": MORE_REPLICAS},
        {KUSTOMIZATION: (f"{BARE}patches:\n- path: more.yaml\n", BARE)},
    ),
    "helm": (chart("k8s"), {"k8s/templates/service.yaml": SERVICE}, {}),
    "helm, with its values": (
        chart("k8s"),
        {"k8s/templates/service.yaml": SERVICE.replace("8080", "{{ .Values.service.port }}")},
        {"k8s/values.yaml": (f"{VALUES}service:\n  port: 8080\n", VALUES)},
    ),
}


def after_deletion(tmp_path, kept, deleted, edited):
    repo = Repo(tmp_path, kept | deleted | {path: texts[0] for path, texts in edited.items()})
    culprit = repo.commit(dict.fromkeys(deleted) | {path: texts[1] for path, texts in edited.items()})
    return repo, culprit


def restoring(repo, culprit, path="k8s", kind=None):
    case = repo.case(path)
    was, now = (case.environment.render(case.head.at(commit)).objects for commit in (repo.first, culprit))
    deltas = tuple(delta for delta in compare(now, was) if kind in (None, delta.ref.kind))
    return case.patch(
        Fix(deltas=deltas, kind="restore", earlier_revisions=(repo.first,), culprits=(culprit,))
    )


def git_apply(work, diff):
    (work.parent / "fix.diff").write_bytes(diff.encode())
    git(work, "apply", "--index", "../fix.diff")


@pytest.mark.parametrize("name", CASES)
def test_what_was_deleted_comes_back_and_the_undo_removes_it(tmp_path, name):
    repo, culprit = after_deletion(tmp_path, *CASES[name])

    patch = restoring(repo, culprit)

    assert not list(objections(patch, Limits())) and patch.undo.is_proven
    assert consequence_of(patch).ruling is Ruling.ALLOW
    size = counted(readable_diff(patch))
    assert (size.files, size.lines, size.bytes) == (len(patch.files), *size_of(patch))
    git(tmp_path, "clone", "-q", str(repo.folder), "work")
    git_apply(tmp_path / "work", applicable_diff(patch))
    assert not git(tmp_path / "work", "diff", "--cached", repo.first).stdout
    git_apply(tmp_path / "work", patch.undo.diff)
    assert not git(tmp_path / "work", "status", "--porcelain").stdout


@pytest.mark.parametrize("content", [b"", b"no newline", b"caf\xe9\n", b"a\r\n"])
def test_git_applies_the_diff_of_any_new_file_and_its_inverse(tmp_path, content):
    file = FileChange(path="a/b.conf", mode="100755", before=b"", after=content, status="added")
    git(tmp_path, "init", "-q", "work")

    git_apply(tmp_path / "work", applicable_diff(gates.patch(file)))
    assert (tmp_path / "work/a/b.conf").read_bytes() == content
    assert git(tmp_path / "work", "ls-files", "--stage").stdout.startswith("100755")
    git_apply(tmp_path / "work", applicable_diff(gates.patch(file.inverse())))
    assert not (tmp_path / "work/a/b.conf").exists()


@pytest.mark.parametrize("is_kustomize", [False, True])
def test_only_the_wanted_document_of_the_wanted_file_comes_back(tmp_path, is_kustomize):
    others = {f"k8s/old-{n}.yaml": CONFIG_MAP.replace("settings", f"old-{n}") for n in range(20)}
    deleted = others | {"k8s/z.yaml": f"{CONFIG_MAP}---\n{SERVICE}"}
    listed = BARE + "".join(f"- {path[4:]}\n" for path in deleted)
    repo, culprit = after_deletion(
        tmp_path, WEB, deleted, {KUSTOMIZATION: (listed, BARE)} if is_kustomize else {}
    )

    patch = restoring(repo, culprit, kind="Service")

    assert {f.path: f.after.decode() for f in patch.files if f.status == "added"} == {"k8s/z.yaml": SERVICE}


def test_an_object_comes_back_with_the_labels_that_were_added_since(tmp_path):
    repo, culprit = after_deletion(tmp_path, *CASES["kustomize"])
    repo.commit({KUSTOMIZATION: f"labels:\n- pairs: {{team: b}}\n{BARE}"})

    (delta,) = restoring(repo, culprit).deltas

    assert delta.new["metadata"]["labels"] == {"team": "b"}


def test_another_environment_that_would_read_the_new_file_is_reached(tmp_path):
    files = chart("k8s") | {"k8s/values-prod.yaml": "tag: '2'\n", "k8s/values-trial.yaml": "tag: '3'\n"}
    repo, _ = after_deletion(tmp_path, files, {"k8s/templates/service.yaml": SERVICE}, {})
    case = repo.case("k8s", value_files=("k8s/values-prod.yaml",))

    assert case.undo("the object").also_changes == ("k8s with k8s/values-trial.yaml",)


def test_a_release_does_not_come_back_unseen(tmp_path):
    kept = WEB | {"k8s/service.yaml": SERVICE + release()}
    repo, culprit = after_deletion(tmp_path, kept, {}, CASES["kustomize"][2])

    said = reason(lambda: restoring(repo, culprit))

    assert (
        said
        == f"No small edit brings back Service catalog. To undo it by hand, run `git revert {culprit[:12]}`."
    )


def test_a_file_is_not_written_through_a_link_that_took_its_folders_place(tmp_path):
    repo, culprit = after_deletion(tmp_path, WEB | {"docs/a": ""}, {"k8s/net/service.yaml": SERVICE}, {})
    repo.commit({"k8s/net": Link("../docs")})

    assert reason(lambda: restoring(repo, culprit)).startswith("No small edit brings back")


@pytest.mark.parametrize(
    ("path", "content", "objection"),
    [
        ("k8s/start.sh", b"exec web\n", "k8s/start.sh is application code"),
        (
            "k8s/a.conf",
            b"# was postgres://shop:Zx81kkQp0w@db\n",
            "k8s/a.conf is a new file that holds a credential",
        ),
        ("k8s/a.conf", b"a\n" * 13, "the patch changes 13 lines, and the limit is 12"),
    ],
)
def test_the_gate_judges_a_new_file_like_any_other(path, content, objection):
    file = FileChange(path=path, mode="100644", before=b"", after=content, status="added")

    assert list(objections(gates.patch(file), Limits())) == [objection]


def test_past_the_limits_a_person_is_given_the_revert_of_the_merge(tmp_path):
    repo = Repo(tmp_path, WEB | {"k8s/service.yaml": SERVICE + "# and so on\n" * 9})
    repo.commit({"k8s/service.yaml": None}, branch="tidy")
    merge = repo.commit({"k8s/service.yaml": None}, merge="tidy")

    (objection,) = objections(restoring(repo, merge), Limits())

    incident = Incident(
        id="one",
        opened=datetime(2026, 3, 10, tzinfo=UTC),
        estate="shop",
        engine="rules",
        evidence_kind="live",
        alert=Alert(key="k", status="firing", name=None),
        workload=None,
    )
    escalated = incident.closed(Outcome.ESCALATED, f"The gate refused the remediator: {objection}.")
    assert report(escalated).next_command == f"git revert -m 1 {merge[:12]}"


def test_several_commits_are_reverted_newest_first(tmp_path):
    repo = Repo(tmp_path, WEB)
    older, newer = repo.change("k8s/web.yaml", "calm", "brisk"), repo.change("k8s/web.yaml", "1.9", "2.0")

    assert command_to_revert([older, newer], repo.gitops().head()) == f"git revert {newer[:12]} {older[:12]}"


def test_the_patch_is_stale_once_someone_else_adds_the_file(tmp_path):
    repo, culprit = after_deletion(tmp_path, *CASES["plain"])
    patch, sources = restoring(repo, culprit), repo.case("k8s").environment.sources
    diagnosis = Diagnosis(category=Category.COMMIT, summary="", sources=sources)

    repo.commit({"README.md": "Hello\n"})
    assert moved_in_git(diagnosis, patch, repo.gitops("k8s"), "shop") is None
    added = repo.commit({"k8s/service.yaml": SERVICE})
    assert (
        moved_in_git(diagnosis, patch, repo.gitops("k8s"), "shop")
        == f"k8s/service.yaml was added at {added[:7]}"
    )


def test_the_patch_is_stale_once_the_file_that_it_names_again_is_deleted(tmp_path):
    repo, culprit = after_deletion(tmp_path, *CASES["only its line"])
    patch, sources = restoring(repo, culprit), repo.case("k8s").environment.sources
    diagnosis = Diagnosis(category=Category.COMMIT, summary="", sources=sources)
    repo.commit({"k8s/service.yaml": None})

    assert "the patch stopped rendering" in moved_in_git(diagnosis, patch, repo.gitops("k8s"), "shop")


def test_a_patch_file_that_came_back_is_taken_back_by_its_line(tmp_path):
    repo, culprit = after_deletion(tmp_path, *CASES["a patch"])
    patch = restoring(repo, culprit)
    repo.commit({file.path: file.after for file in patch.files})
    fix = Fix(deltas=(patch.deltas[0].inverse(),), kind="revert", earlier_revisions=(culprit,))

    assert [(file.path, file.after.decode()) for file in repo.case("k8s").patch(fix).files] == [
        (KUSTOMIZATION, BARE)
    ]


def test_taking_it_back_is_declined_since_it_would_remove_an_object(tmp_path):
    repo, culprit = after_deletion(tmp_path, *CASES["kustomize"])
    patch = restoring(repo, culprit)
    repo.commit({file.path: file.after for file in patch.files})
    fix = Fix(deltas=(patch.deltas[0].inverse(),), kind="revert", earlier_revisions=(culprit,))

    assert "it would remove Service catalog" in reason(lambda: repo.case("k8s").patch(fix))
