"""A commit's diff shows what this environment's render reads, and nothing else."""

import pytest

from tests.support.repositories import DEPLOYMENT, VALUES, Repo, chart, overlays
from warden.gitops.history.commit_diffs import MAX_FILES

pytestmark = pytest.mark.usefixtures("renderers")

SECRET = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\nstringData:\n  pin: {{ .Values.door }}\n"


def latest(case, containing=""):
    files = case.timeline.diff_of(case.timeline.history(4).commits[0], containing)
    return {file.path: file.withheld or file.diff for file in files}


def test_another_overlay_and_other_files_are_not_shown(tmp_path):
    repo = Repo(tmp_path, overlays())
    others = {
        "staging/kustomization.yaml": "namespace: other\n",
        "base/NOTES.md": "Private.\n",
        "app.py": "1",
    }
    repo.commit(others | {"base/web.yaml": DEPLOYMENT.replace("calm", "wild")})

    shown = latest(repo.case("prod"))

    assert list(shown) == ["base/web.yaml"] and "+              value: wild" in shown["base/web.yaml"]


@pytest.mark.parametrize("other", ["url: http://stock\n", None], ids=["changed", "deleted"])
def test_another_environment_s_values_in_the_chart_s_folder_are_not_shown(tmp_path, other):
    repo = Repo(tmp_path, chart() | {"chart/values-staging.yaml": "url: http://trial\n"})
    unread = {"chart/values-staging.yaml": other, "chart/values-new.yaml": "tag: next\n"}
    repo.commit(unread | {"chart/values.yaml": VALUES.replace("1.9", "2.0")})

    assert list(latest(repo.case("chart", release="web"))) == ["chart/values.yaml"]


def test_a_file_that_changes_a_secret_is_withheld_though_nothing_in_it_looks_like_one(tmp_path):
    files = {"chart/templates/db.yaml": SECRET, "chart/values.yaml": f"{VALUES}door: oak\n"}
    repo = Repo(tmp_path, chart() | files)
    repo.change("chart/values.yaml", "oak", "elm")

    shown = latest(repo.case("chart", release="web"))

    assert shown == {"chart/values.yaml": "it changes a Secret or a credential"}


def test_a_secret_generator_s_input_is_withheld(tmp_path):
    generator = "secretGenerator:\n  - name: db\n    envs: [db.env]\n"
    repo = Repo(tmp_path, overlays(generator) | {"prod/db.env": "DOOR=oak\n"})
    repo.change("prod/db.env", "oak", "elm")

    assert latest(repo.case("prod")) == {"prod/db.env": "it is the source of a Secret"}


def test_a_large_commit_says_what_it_left_out_and_can_be_read_by_path(tmp_path):
    repo = Repo(tmp_path, {"k8s/web.yaml": DEPLOYMENT})
    config = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: c{:02}\n"
    repo.commit({f"k8s/c{number:02}.yaml": config.format(number) for number in range(MAX_FILES + 2)})
    case = repo.case("k8s")

    assert list(latest(case))[MAX_FILES:] == ["2 more"]
    assert "+  name: c11" in latest(case, "c11")["k8s/c11.yaml"]
