"""Argo CD's and Flux's declarations, read as their controllers read them."""

import subprocess

import pytest
import yaml

from tests.support.repositories import (
    CONTAINER,
    DEPLOYMENT,
    MEMORY,
    URL,
    WEB,
    Case,
    Repo,
    application,
    chart,
    declaration,
    live,
    reason,
    release,
    result,
)
from warden.comparison.drift import as_in_git
from warden.comparison.objects import compare
from warden.domain.objects import VALUES_KIND, Ref, keyed
from warden.gitops.source_map import map_workloads

pytestmark = pytest.mark.usefixtures("renderers")
HERE, ELSEWHERE = "https://git.example.test/acme/deploy.git", "https://git.example.test/vendor/charts.git"
IMAGE = (*CONTAINER, "image")
VALUES = Ref("shop", VALUES_KIND, "web")
ENVIRONMENTS = {
    "envs/prod/web.yaml": DEPLOYMENT,
    "envs/staging/web.yaml": DEPLOYMENT.replace("64Mi", "32Mi"),
}


def tracked(name):
    return live(annotations={"argocd.argoproj.io/tracking-id": f"{name}:apps/Deployment:shop/web"})


def application_set(generators, source, name="web-{{name}}", more=""):
    template = {
        "metadata": {"name": name},
        "spec": {"destination": {"namespace": "shop"}, "source": {"repoURL": HERE, **source}},
    }
    spec = f"generators: {generators}\n{yaml.safe_dump({'template': template})}{more}"
    return {"argocd/set.yaml": declaration("ApplicationSet", "web", spec)}


def running(name, source):
    spec = {"destination": {"namespace": "shop"}, "source": {"repoURL": HERE, **source}}
    return keyed({"kind": "Application", "metadata": {"name": name, "namespace": "argocd"}, "spec": spec})


def with_live(repo, application):
    """An investigation that has read the workload's Application."""
    return Case(repo.gitops(), tracked(application["metadata"]["name"]), deployers=[application])


def sources(repo):
    return {row.source.removesuffix(" (from argocd)"): row.file for row in map_workloads(repo.gitops(), ())}


def with_remote(repo, url=HERE):
    subprocess.run(["git", "-C", repo.folder, "remote", "add", "origin", url], check=True)
    return repo


def test_with_no_cluster_the_folders_that_exist_are_a_cluster_generator_s_environments(tmp_path):
    files = ENVIRONMENTS | application_set("[{clusters: {}}]", {"path": "envs/{{name}}"})
    assert sources(Repo(tmp_path, files)) == {
        "Application web-prod": "envs/prod/web.yaml",
        "Application web-staging": "envs/staging/web.yaml",
    }


MERGE = """\
[{merge: {mergeKeys: [name], generators: [{clusters: {values: {tier: staging}}},
  {list: {elements: [{name: big, values.tier: prod}]}}]}}]"""


@pytest.mark.parametrize(("name", "memory"), [("web-big", "64Mi"), ("web-other", "32Mi")])
def test_a_merge_overrides_only_the_cluster_that_it_names(tmp_path, name, memory):
    repo = Repo(tmp_path, ENVIRONMENTS | application_set(MERGE, {"path": "envs/{{values.tier}}"}))
    case = repo.case(workload=tracked(name))
    assert (case.source, case.value(MEMORY)) == (f"Application {name} (from argocd)", memory)


@pytest.mark.parametrize(
    ("generators", "parameter", "more"),
    [
        ("[{clusters: {}}]", "{{metadata.labels.tier}}", ""),
        ("[{clusters: {}}]", '{{ index .metadata.labels "tier" }}', "goTemplate: true"),
        ("[{pullRequest: {github: {}}}]", "{{branch}}", ""),
        ("[{plugin: {configMapRef: {name: p}}}]", "{{ .tenant.tier }}", "goTemplate: true"),
        ("[{matrix: {generators: [{scmProvider: {}}, {list: {elements: [{a: b}]}}]}}]", "{{branch}}", ""),
    ],
)
def test_the_live_application_says_what_a_generator_made(tmp_path, generators, parameter, more):
    name = "web-{{ .name }}" if more else "web-{{name}}"
    repo = Repo(
        tmp_path, ENVIRONMENTS | application_set(generators, {"path": f"envs/{parameter}"}, name, more)
    )
    case = with_live(repo, running("web-east", {"path": "envs/staging"}))
    assert (case.source, case.value(MEMORY)) == ("Application web-east (from argocd)", "32Mi")


def test_a_value_in_a_set_s_template_is_undone_with_the_live_parameters(tmp_path):
    def source(tag, region):
        return {
            "path": "chart",
            "helm": {"releaseName": "web", "values": f"tag: v{tag}\nurl: http://{region}\n"},
        }

    files = application_set("[{clusters: {}}]", source(1, "{{metadata.labels.region}}"))
    repo = Repo(tmp_path, chart() | files)
    repo.change("argocd/set.yaml", "tag: v1", "tag: v2")
    case = with_live(repo, running("web-east", source(2, "eu")))
    assert case.value(URL) == "http://eu"
    assert case.environment.doubt(case.head) is None
    assert result(case.undo("web:v2")) == files
    unread = repo.case(workload=tracked("web-east"))
    assert "metadata.labels.region" in unread.environment.doubt(unread.head)


def test_template_functions_selectors_and_patches_are_applied(tmp_path):
    generators = (
        "[{list: {elements: [{tier: PROD}, {tier: STAGING}]}, selector: {matchLabels: {tier: PROD}}}]"
    )
    more = "goTemplate: true\ntemplatePatch: 'spec: {source: {path: envs/{{ lower .tier }} }}'"
    repo = Repo(
        tmp_path, ENVIRONMENTS | application_set(generators, {"path": "x"}, "{{ .tier | lower }}", more)
    )
    assert sources(repo) == {
        "Application prod": "envs/prod/web.yaml",
        "envs/staging": "envs/staging/web.yaml",
    }


def test_an_application_that_git_does_not_hold_is_read_from_the_cluster(tmp_path):
    repo = Repo(tmp_path, chart() | {"chart/a.yaml": "tag: v1\n", "chart/b.yaml": "tag: v1\n"})
    repo.commit({"chart/a.yaml": "tag: v2\n", "chart/b.yaml": "tag: v2\n"})
    helm = {"valueFiles": ["b.yaml"], "valuesObject": {"resources": {"env": [{"name": "A"}]}}}
    case = with_live(repo, running("web", {"path": "chart", "helm": helm}))
    assert case.source == "Application web (from the cluster)"
    assert case.value((*CONTAINER, "resources", "env")) == {"A": {"name": "A"}}
    assert result(case.undo("web:v2")) == {"chart/b.yaml": "tag: v1\n"}


def two_sources(chart_source, lender):
    helm = {"helm": {"valueFiles": ["$values/prod.yaml"]}}
    spec = {
        "destination": {"namespace": "shop"},
        "sources": [chart_source | helm, {"ref": "values", **lender}],
    }
    return {
        "argocd/web.yaml": declaration("Application", "web", yaml.safe_dump(spec)),
        "prod.yaml": "tag: v1\n",
    }


@pytest.mark.parametrize(
    ("lender", "said"),
    [
        ({"repoURL": HERE, "targetRevision": "v1.0"}, "pinned at revision v1.0"),
        ({"repoURL": ELSEWHERE}, "in another repository"),
    ],
)
def test_a_values_file_that_is_not_this_branch_s_is_not_read(tmp_path, lender, said):
    repo = with_remote(Repo(tmp_path, chart() | two_sources({"repoURL": HERE, "path": "chart"}, lender)))
    repo.change("prod.yaml", "v1", "v2")
    (row,) = map_workloads(repo.gitops(), ())
    assert said in row.reason
    case = repo.case(workload=tracked("web"))
    assert "prod.yaml" not in case.environment.render(case.head).files


@pytest.mark.parametrize("has_remote", [True, False])
def test_a_chart_in_another_git_repository_has_its_version_and_values_here(tmp_path, has_remote):
    files = two_sources(
        {"repoURL": ELSEWHERE, "path": "charts/web", "targetRevision": "v3.0"}, {"repoURL": HERE}
    )
    repo = Repo(tmp_path, files)
    repo.change("prod.yaml", "v1", "v2")
    repo.change("argocd/web.yaml", "v3.0", "v4.0")
    case = (with_remote(repo) if has_remote else repo).case(workload=tracked("web"))
    assert result(case.undo("v2", "v4.0")) == files


@pytest.mark.parametrize(
    ("url", "is_here"),
    [
        ("git@git.example.test:Acme/deploy", True),
        ("https://mirror.example.test/copies/deploy.git", True),
        (ELSEWHERE, False),
    ],
)
def test_a_path_of_the_same_name_in_another_repository_is_not_this_one(tmp_path, url, is_here):
    declared = application("web", "app").replace("https://git.example.test/shop.git", url)
    repo = with_remote(Repo(tmp_path, {"app/web.yaml": DEPLOYMENT, "argocd/web.yaml": declared}))
    if is_here:
        assert repo.case(workload=tracked("web")).source == "Application web (from argocd)"
    else:
        assert "another repository" in reason(lambda: repo.case(workload=tracked("web")))


def test_with_no_remote_the_address_whose_paths_are_here_is_this_repository(tmp_path):
    theirs = application("web", "envs/prod") + application("db", "db")
    ours = application("staging", "envs/staging").replace("https://git.example.test/shop.git", HERE)
    repo = Repo(tmp_path, ENVIRONMENTS | {"argocd/all.yaml": theirs + ours})
    assert "another repository" in reason(lambda: repo.case(workload=tracked("web")))
    assert repo.case(workload=tracked("staging")).value(MEMORY) == "32Mi"


def test_argo_cd_s_variables_are_filled_in_and_its_revision_is_no_difference(tmp_path):
    parameters = (
        "[{name: tag, value: $ARGOCD_APP_REVISION}, {name: url, value: '${ARGOCD_APP_NAMESPACE}$$x$Y'}]"
    )
    declared = application("web", "chart", f"helm: {{parameters: {parameters}}}")
    case = Repo(tmp_path, chart() | {"argocd/web.yaml": declared}).case()
    wanted = case.environment.render(case.head).objects[WEB]
    deployed = keyed(
        yaml.safe_load(DEPLOYMENT.replace("1.9", "f913b6c").replace("http://catalog:8080", "shop$x"))
    )
    assert compare({WEB: wanted}, {WEB: as_in_git(deployed, wanted)}) == []


def test_an_optional_secret_makes_the_render_unsure(tmp_path):
    declared = release("valuesFrom: [{kind: Secret, name: extra, optional: true}]")
    case = Repo(tmp_path, chart() | {"flux/web.yaml": declared}).case()
    assert case.value(MEMORY) == "64Mi"
    assert "Secret extra" in case.environment.doubt(case.head)


@pytest.mark.parametrize(
    ("listed", "memory"), [("[prod.yaml]", None), ("[chart/values.yaml, prod.yaml]", "64Mi"), ("[]", "64Mi")]
)
def test_flux_s_values_files_take_the_place_of_the_chart_s_own(tmp_path, listed, memory):
    files = {"flux/web.yaml": release(f"    valuesFiles: {listed}"), "prod.yaml": "tag: v1\nurl: x\n"}
    assert Repo(tmp_path, chart() | files).case().value(MEMORY) == memory


@pytest.mark.parametrize(
    ("rule", "is_owned"),
    [
        ("namePattern: 'w*', images: [{imageName: 'example.test/web:1.x'}]", True),
        ("namePattern: api, images: [{imageName: example.test/web}]", False),
        ("namePattern: '*', images: [{imageName: example.test/proxy}]", False),
        (
            "namePattern: '*', labelSelectors: {matchLabels: {a: b}}, images: [imageName: example.test/web]",
            False,
        ),
    ],
)
def test_an_image_that_an_image_updater_resource_sets_is_declined(tmp_path, rule, is_owned):
    updater = "apiVersion: argocd-image-updater.argoproj.io/v1alpha1\nkind: ImageUpdater\n"
    updater += f"metadata: {{name: all}}\nspec: {{applicationRefs: [{{{rule}}}]}}\n"
    files = {
        "app/web.yaml": DEPLOYMENT,
        "argocd/web.yaml": application("web", "app"),
        "tools/u.yaml": updater,
    }
    repo = Repo(tmp_path, files)
    repo.change("app/web.yaml", "1.9", "2.0")
    if is_owned:
        assert "Image Updater" in reason(lambda: repo.case().undo("web:2.0"))
    else:
        assert result(repo.case().undo("web:2.0")) == {"app/web.yaml": DEPLOYMENT}
