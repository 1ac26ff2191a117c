"""Charts whose values only a command line names, from `map` and `init` to the pull request."""

import json
from pathlib import Path

import pytest

from tests.support.doctor import doctor
from tests.support.recorded_shop import (
    BAD_URL,
    GOOD_URL,
    WORKLOAD,
    alertmanager_body,
    broken_shop,
    complaint,
    incidents,
    warden,
)
from tests.support.repositories import DEPLOYMENT, Repo, applied, chart, declaration, flux, release
from tests.support.service import drain
from warden.assembly.service import build_service
from warden.settings import load_settings

pytestmark = pytest.mark.usefixtures("renderers")
UNSURE = "Warden isn't sure that it renders what is deployed."
GENERATOR = {
    "apps/Chart.yaml": "apiVersion: v2\nname: apps\nversion: 1.0.0\n",
    "apps/values.yaml": "apps: []\n",
    "apps/templates/all.yaml": """\
{{- range .Values.apps }}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: {{ .name }}, namespace: argocd}
spec:
  destination: {namespace: shop}
  source: {repoURL: 'https://git.example.test/a/b.git', path: chart, helm: {valuesObject: {{ toJson . }} }}
{{- end }}
""",
    "apps/values-prod.yaml": f"apps:\n  - name: web\n    url: {GOOD_URL}\n",
    "apps/values-staging.yaml": "apps:\n  - name: web\n    url: http://trial\n",
    "apps/ci/values.yaml": "apps: [{name: check}]\n",
    # Which environment it starts is passed in by whatever installs it.
    "boot/Chart.yaml": "apiVersion: v2\nname: boot\nversion: 1.0.0\n",
    "boot/templates/apps.yaml": declaration(
        "Application", "apps", "source: {path: apps, helm: {valueFiles: ['values-{{ .Values.tier }}.yaml']}}"
    ),
}


@pytest.fixture
def shop(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    return broken_shop(tmp_path)


@pytest.fixture
def web(shop):
    """A chart for the live Deployment, which needs an address."""
    text = (shop.repo / "k8s/web.yaml").read_text().replace(BAD_URL, '{{ required "no url" .Values.url }}')
    return chart(template=text) | {"chart/values.yaml": "url: ''\n"}


def investigate(shop, repo, **estate):
    settings = shop.settings_file({"repo": str(repo.folder), **estate})
    (incident,) = incidents(warden("investigate", WORKLOAD, "--config", settings, "--json"))
    return incident


def mapped(repo, *flags):
    return json.loads(warden("map", "--repo", repo.folder, "--json", *flags).stdout)["workloads"]


def test_the_applications_that_a_chart_prints_are_its_environments(shop, web):
    repo = Repo(shop.repo.parent, web | GENERATOR)
    assert [(row["source"], row["reason"]) for row in mapped(repo) if row["workload"] == WORKLOAD] == [
        (f"Application web (from apps with apps/values-{name}.yaml)", None) for name in ("prod", "staging")
    ]
    assert warden("init", "--offline", "--repo", repo.folder).exit_code == 0
    assert load_settings(None).estates[0].namespaces == ("shop",)

    path = "apps/values-prod.yaml"
    culprit = repo.change(path, GOOD_URL, BAD_URL)
    guessed = investigate(shop, repo)
    assert (guessed["outcome"], guessed["cause"]["commit"]) == ("proposed", culprit)
    assert applied(guessed["diff"], {path: repo.text(path)}) == {path: GENERATOR[path]}
    assert UNSURE in guessed["warnings"][0] and UNSURE in json.dumps(guessed["consequence"])
    told = investigate(shop, repo, sources=[{"path": "apps", "values": path}])
    assert (told["diff"], told["warnings"]) == (guessed["diff"], [])


def test_a_chart_that_needs_values_which_git_lacks_is_not_called_broken(shop, web):
    repo = Repo(shop.repo.parent, web)
    incident = investigate(shop, repo)
    (row,) = mapped(repo)
    checks = doctor(shop.repo.parent, {"estates": [{"repo": str(repo.folder), "snapshot": "unread.json"}]})
    assert incident["outcome"] == "escalated"
    init = warden("init", "--offline", "--repo", repo.folder).stderr
    for said in (json.dumps(incident), row["reason"], checks.output, " ".join(init.split())):
        assert "can't render chart as it is deployed" in said and "Correct the source" not in said


def test_a_template_that_no_values_could_mend_is_still_called_broken(shop):
    repo = Repo(shop.repo.parent, chart(template="{{ if }}"))
    assert "Correct the source" in json.dumps(investigate(shop, repo))


def test_a_value_that_git_lacks_is_no_drift(shop, web):
    incident = investigate(shop, Repo(shop.repo.parent, web | {"chart/values.yaml": f"url: {GOOD_URL}\n"}))
    assert incident["outcome"] == "escalated"
    assert UNSURE in incident["warnings"][0] and "catalg" in incident["warnings"][0]
    assert "drift" not in json.dumps(incident) and "by hand" not in json.dumps(incident)


def beside_a_kustomization(shop, web):
    files = {f"k8s/{path.name}": path.read_text() for path in (shop.repo / "k8s").iterdir()}
    del files["k8s/web.yaml"]
    files.pop("k8s/kustomization.yaml", None)
    listed = [path.removeprefix("k8s/") for path in files]
    files["k8s/kustomization.yaml"] = f"namespace: shop\nresources: {listed}\n"
    values = {"envs/prod/chart.yaml": f"url: {GOOD_URL}\n", "envs/staging/chart.yaml": "url: http://trial\n"}
    return Repo(shop.repo.parent, files | web | values)


def test_init_writes_a_chart_and_a_kustomization_into_one_estate(shop, web):
    repo = beside_a_kustomization(shop, web)
    culprit = repo.change("envs/prod/chart.yaml", GOOD_URL, BAD_URL)
    snapshot = load_settings(shop.settings_file({})).estates[0].snapshot
    made = warden("init", "--repo", repo.folder, "--snapshot", snapshot, "--namespace", "shop")
    assert made.exit_code == 0, made.output
    (estate,) = load_settings(None).estates
    sources = sorted((each.model_dump(exclude_defaults=True) for each in estate.sources), key=str)
    assert sources == [
        {"path": "chart", "values": ("envs/prod/chart.yaml",), "release": "web", "namespace": "shop"},
        {"path": "k8s"},
    ]
    incident = investigate(shop, repo, sources=json.loads(json.dumps(sources)))
    assert (incident["outcome"], incident["cause"]["commit"], incident["warnings"]) == (
        "proposed",
        culprit,
        [],
    )


def test_sources_and_a_path_exclude_each_other_and_a_flag_replaces_them(shop, web):
    repo = beside_a_kustomization(shop, web)
    estate = {"repo": str(repo.folder), "sources": [{"path": "chart", "values": "envs/prod/chart.yaml"}]}
    both = warden("map", "--config", shop.settings_file(estate | {"path": "k8s"}))
    assert "Give only one" in complaint(both, 2)
    rows = json.loads(warden("map", "--config", shop.settings_file(estate), "--path", "k8s", "--json").stdout)
    assert {row["source"] for row in rows["workloads"]} == {"k8s"}


@pytest.mark.parametrize(("clusters", "status"), [((None, None), "failed"), (("east", "west"), "passed")])
def test_doctor_finds_two_estates_that_cover_one_namespace(tmp_path, clusters, status):
    estate = {"repo": str(Repo(tmp_path, chart()).folder), "snapshot": "unread.json", "namespaces": ["shop"]}
    estates = [
        estate | {"name": name, "cluster": cluster} for name, cluster in zip("ab", clusters, strict=True)
    ]
    doctor(tmp_path, {"estates": estates}).says("estates", status)


def test_init_offline_keeps_the_default_namespace_where_git_names_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {
        "cluster/all.yaml": flux("web", "web", "targetNamespace: default"),
        "web/web.yaml": DEPLOYMENT,
        "other/web.yaml": release("targetNamespace: data", "web", "HelmRepository"),
    }
    assert warden("init", "--offline", "--repo", Repo(tmp_path, files).folder).exit_code == 0
    assert load_settings(None).estates[0].namespaces == ("data", "default")


def test_the_map_invents_no_namespace_for_a_chart_and_lists_none_that_only_tests_use(tmp_path):
    repo = Repo(tmp_path, chart() | chart("tools/testdata/sample") | {"chart/values-prod.yaml": "tag: v2\n"})
    for flags in ((), ("--namespace", "data", "--namespace", "shop")):
        assert [(row["workload"], row["namespace"], row["source"]) for row in mapped(repo, *flags)] == [
            ("?/Deployment/web", None, "chart with chart/values-prod.yaml")
        ]


def test_another_tool_s_template_is_not_called_broken(tmp_path):
    (row,) = mapped(Repo(tmp_path, {"roles/web.yaml": "{% if web %}\n" + DEPLOYMENT + "{% endif %}\n"}))
    assert row["reason"].startswith("roles/web.yaml is a template")


def test_an_alert_goes_to_each_estate_that_shares_its_namespace(shop, web):
    repo = beside_a_kustomization(shop, web)
    culprit = repo.change("envs/prod/chart.yaml", GOOD_URL, BAD_URL)
    common = {"repo": str(repo.folder), "namespaces": ["shop"], "snapshot": str(shop.snapshot)}
    estates = [
        common | {"name": "apps", "path": "k8s"},
        common | {"name": "chart", "path": "chart", "values": ["envs/prod/chart.yaml"]},
    ]
    Path("warden.yaml").write_text(json.dumps({"estates": estates}))
    service = build_service(load_settings(None))
    service.intake.accept(json.dumps(alertmanager_body()).encode())
    drain(service)
    (proposed,) = [each for each in service.fleet.store.incidents(10) if each.outcome == "proposed"]
    assert (proposed.estate, proposed.diagnosis.commit.sha) == ("chart", culprit)


def test_an_investigation_reads_the_live_application(shop, web):
    source = {"repoURL": "https://git.example.test/a/b.git", "path": "chart"}
    spec = {"destination": {"namespace": "shop"}, "source": source | {"helm": {"valueFiles": ["/one.yaml"]}}}
    metadata = {"name": "web", "namespace": "argocd"}
    snapshot = json.loads(shop.snapshot.read_text())
    for obj in snapshot["objects"]:
        if (obj["kind"], obj["metadata"]["name"]) == ("Deployment", "web"):
            marks = obj["metadata"].setdefault("annotations", {})
            marks["argocd.argoproj.io/tracking-id"] = "web:apps/Deployment:shop/web"
    snapshot["objects"].append({"kind": "Application", "metadata": metadata, "spec": spec})
    shop.snapshot.write_text(json.dumps(snapshot))
    repo = Repo(shop.repo.parent, web | dict.fromkeys(("one.yaml", "two.yaml"), f"url: {GOOD_URL}\n"))
    repo.commit(dict.fromkeys(("one.yaml", "two.yaml"), f"url: {BAD_URL}\n"))
    incident = investigate(shop, repo)
    assert incident["outcome"] == "proposed", incident
    assert "one.yaml" in incident["diff"] and "two.yaml" not in incident["diff"]
