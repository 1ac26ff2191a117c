"""Helmfiles, read without helmfile."""

import json

import pytest

from tests.support.repositories import (
    CONTAINER,
    MEMORY,
    URL,
    Repo,
    chart,
    live,
    reason,
    result,
)
from warden.domain.errors import BadInput, OverLimit
from warden.domain.objects import VALUES_KIND, Ref, keyed
from warden.gitops.source_map import map_workloads
from warden.redaction import MASK

pytestmark = pytest.mark.usefixtures("renderers")
VALUES = Ref("shop", VALUES_KIND, "web")
IMAGE = (*CONTAINER, "image")
HELMFILE = """\
environments:
  prod:
    values: [{size: 256Mi}]
  staging:
    values: [{size: 32Mi}]
---
releases:
  - name: web
    namespace: shop
    chart: ../chart
    values:
      - values.yaml
      - {{ .Environment.Name }}.yaml
      - resources: {limits: {memory: {{ .Values.size }}}}
"""
FILES = chart() | {
    "deploy/helmfile.yaml.gotmpl": HELMFILE,
    "deploy/values.yaml": "url: http://stock:80\n",
    "deploy/prod.yaml": "tag: '2.0'\n",
    "deploy/staging.yaml": "tag: '3.0'\n",
}


def running(tag):
    pod = {"containers": [{"name": "web", "image": f"example.test/web:{tag}"}]}
    marks = {"meta.helm.sh/release-name": "web", "meta.helm.sh/release-namespace": "shop"}
    return keyed(live(spec={"template": {"spec": pod}}, annotations=marks))


def one_release(more="", top="", name="helmfile.yaml.gotmpl", chart_name="./chart"):
    rows = "".join(f"    {row}\n" for row in more.splitlines())
    return chart() | {
        name: f"{top}releases:\n  - name: web\n    namespace: shop\n    chart: {chart_name}\n{rows}"
    }


def rows(tmp_path, files):
    return map_workloads(Repo(tmp_path, files).gitops(), ())


def test_each_environment_is_a_source_and_the_bare_chart_is_none(tmp_path):
    assert [(row.workload, row.source, row.reason) for row in rows(tmp_path, FILES)] == [
        ("shop/Deployment/web", f"release web of deploy/helmfile.yaml.gotmpl, environment {name}", None)
        for name in ("prod", "staging")
    ]


def test_an_image_bump_is_found_and_undone_in_the_environment_that_runs_it(tmp_path):
    repo = Repo(tmp_path, FILES)
    culprit = repo.change("deploy/prod.yaml", "2.0", "2.1")
    repo.change("deploy/staging.yaml", "3.0", "3.1")
    case = repo.case(workload=running("2.1"))
    assert (case.value(MEMORY), case.value(URL)) == ("256Mi", "http://stock:80")
    assert case.change("web:2.1").commit.sha == culprit
    assert result(case.undo("web:2.1")) == {"deploy/prod.yaml": "tag: '2.0'\n"}


def test_a_value_in_the_helmfile_itself_has_a_history(tmp_path):
    repo = Repo(tmp_path, FILES)
    repo.change("deploy/helmfile.yaml.gotmpl", "256Mi", "16Mi")
    assert result(repo.case(workload=running("2.0")).undo("16Mi")) == {
        "deploy/helmfile.yaml.gotmpl": HELMFILE
    }


def test_a_patch_to_a_shared_file_names_the_other_environment(tmp_path):
    repo = Repo(tmp_path, FILES)
    repo.change("deploy/values.yaml", "stock", "stok")
    patch = repo.case(workload=running("2.0")).undo("stok")
    assert list(patch.also_changes) == ["release web of deploy/helmfile.yaml.gotmpl, environment staging"]


def test_environments_that_fit_alike_are_for_the_user_to_choose(tmp_path):
    repo = Repo(tmp_path, FILES)
    assert "--environment" in reason(lambda: repo.case(workload=running("9")))
    for path in ("", "deploy", "deploy/helmfile.yaml.gotmpl"):
        assert repo.case(path, running("9"), environment="staging").value(MEMORY) == "32Mi"
    assert "It has prod" in reason(lambda: repo.case("deploy", environment="live"), BadInput)
    assert "needs a helmfile" in reason(lambda: repo.case("chart", environment="prod"), BadInput)


OLD_STYLE = """\
bases: [../common.yaml]
templates:
  default: &default
    namespace: shop
    chart: published/chart
    installedTemplate: '{{`{{ has .Release.Name .Environment.Values.releases }}`}}'
    missingFileHandler: Warn
    values:
      - /etc/defaults/{{ .Environment.Name }}.yaml
      - "{{`{{ .Release.Name }}`}}-{{ .Values.site }}.yaml"
releases:
  - {name: web, <<: *default}
  - {name: canary, <<: *default}
environments:
  north: {values: [{releases: [web], site: n}, /etc/cluster.yaml]}
  south: {values: [{releases: [web, canary], site: s}, /etc/cluster.yaml]}
"""


def test_with_values_outside_the_repository_the_release_is_read_by_its_values(tmp_path):
    files = chart("charts/chart") | {
        "services/common.yaml": 'helmBinary: {{ if semverCompare "<2" .Values.version }}old{{ end }}',
        "services/web/helmfile.yaml": OLD_STYLE,
        "services/web/web-n.yaml": "tag: 2.0.0\n",
        "services/web/web-s.yaml": "tag: 3.0.0\n",
    }
    repo = Repo(tmp_path, files)
    found = map_workloads(repo.gitops(), ())
    assert [row.workload for row in found] == ["shop/Release/canary", *["shop/Release/web"] * 2]
    assert "/etc/defaults/south.yaml" in found[0].reason
    repo.change("services/web/web-n.yaml", "2.0.0", "2.1.0")
    case = repo.case(workload=running("2.1.0"))
    assert case.value(("values", "url"), VALUES) == "http://catalog:8080"
    assert result(case.undo("2.1.0")) == {"services/web/web-n.yaml": "tag: 2.0.0\n"}


def test_a_remote_chart_s_version_is_undone(tmp_path):
    top = "repositories: [{name: acme, url: 'https://charts.example.test'}]\n"
    files = one_release("version: 1.2.0", top, "helmfile.yaml", "acme/chart")
    repo = Repo(tmp_path, files)
    repo.change("helmfile.yaml", "1.2.0", "2.0.0")
    assert result(repo.case(workload=running("1")).undo("2.0.0")) == {"helmfile.yaml": files["helmfile.yaml"]}


def test_a_lock_settles_a_range_of_versions(tmp_path):
    top = "repositories: [{name: acme, url: registry.example.test/charts, oci: true}]\n"
    lock = {"helmfile.lock": "dependencies: [{name: chart, version: 1.4.2}]\n"}
    case = Repo(tmp_path, one_release("version: ~1.4", top, chart_name="acme/chart") | lock).case(
        workload=running("1")
    )
    assert case.value(("version",), VALUES) == "1.4.2"
    assert case.value(("repository",), VALUES) == "oci://registry.example.test/charts"


@pytest.mark.parametrize(
    ("files", "tag"),
    [
        (
            one_release("values: [a.yaml, {tag: inline}, b.yaml]") | {"a.yaml": "tag: a", "b.yaml": "tag: b"},
            "b",
        ),
        (one_release("values: [{tag: inline}]\nset: [{name: tag, value: set}]"), "set"),
        (one_release("values: [v.yaml.gotmpl]") | {"v.yaml.gotmpl": "tag: {{ .Release.Name }}-1"}, "web-1"),
        (
            one_release("values: ['{{ .Release.Name }}.yaml']", name="helmfile.yaml")
            | {"web.yaml": "tag: w"},
            "w",
        ),
        (one_release("values: ['v/*.yaml']") | {"v/1.yaml": "tag: one", "v/2.yaml": "tag: two"}, "two"),
        (one_release("inherit: [{template: t}]", "templates: {t: {values: [{tag: t}]}}\n"), "t"),
        (
            one_release(
                "inherit: [{template: t, except: [values]}]", "templates: {t: {values: [{tag: t}]}}\n"
            ),
            "1.9",
        ),
        (one_release('values: [{tag: {{ readFile "TAG" | trim }} }]') | {"TAG": "read\n"}, "read"),
        (
            one_release("values: [{tag: {{ .Values.tag }} }]", name="apps/web.gotmpl", chart_name="../chart")
            | {"helmfile.yaml": "helmfiles: [{path: apps/*.gotmpl, values: [{tag: passed}]}]\n"},
            "passed",
        ),
    ],
)
def test_layers_apply_in_helmfile_s_order(tmp_path, files, tag):
    assert Repo(tmp_path, files).case().value(IMAGE) == f"example.test/web:{tag}"


@pytest.mark.parametrize("more", ["installed: false", "condition: web.enabled"])
def test_a_release_that_is_turned_off_deploys_nothing(tmp_path, more):
    files = one_release(more, "values: [{web: {enabled: false}}]\n---\n")
    assert not [row for row in rows(tmp_path, files) if "helmfile" in row.source]


def test_no_hook_or_command_runs_and_no_variable_or_outside_file_is_read(tmp_path, monkeypatch):
    monkeypatch.setenv("PLANTED", "from-the-environment")
    (outside := tmp_path / "outside.yaml").write_text("leak: from-the-disk\n")
    mark = tmp_path / "ran"
    more = f"""\
hooks: [{{events: [prepare], command: touch, args: [{mark}]}}]
values:
  - {outside}
  - a: {{{{ exec "touch" (list "{mark}") }}}}
    b: {{{{ requiredEnv "PLANTED" }}}}
    c: {{{{ readFile "{outside}" }}}}
    d: {{{{ readFile "../../outside.yaml" }}}}
"""
    values = Repo(tmp_path, one_release(more)).case(workload=running("1")).value(("values",), VALUES)
    assert [values[key] for key in "abcd"] == [MASK] * 4
    assert "from-the" not in json.dumps(values)
    assert not mark.exists()


@pytest.mark.parametrize(
    ("more", "said"),
    [
        ("secrets: [secrets.yaml]", "an encrypted file"),
        ("values: ['git::https://git.example.test/v.git@v.yaml']", "git.example.test"),
        ("values: [{tag: 'ref+vault://web#tag'}]", "`ref+`"),
        ('values: [{tag: {{ env "TAG" }} }]', "environment variable TAG"),
        ("jsonPatches: [{target: {kind: Deployment}}]", "`jsonPatches`"),
        ("values: [{tag: {{ .Values.fromTheCommandLine }} }]", "no value is called fromTheCommandLine"),
        ("version: {{ if true }}", "has no end"),
    ],
)
def test_what_can_t_be_followed_is_one_clear_reason(tmp_path, more, said):
    (row,) = [row for row in rows(tmp_path, one_release(more)) if "helmfile" in row.source]
    assert said in row.reason
    assert "Correct the source" not in row.reason
    assert row.file == "helmfile.yaml.gotmpl"


def test_a_helmfile_that_lists_itself_ends(tmp_path):
    repo = Repo(tmp_path, {"helmfile.yaml": "helmfiles: [helmfile.yaml, helmfile.yaml]\n"})
    assert "limit" in reason(lambda: map_workloads(repo.gitops(), ()), OverLimit)
