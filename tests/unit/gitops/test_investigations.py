"""`warden investigate` with no --path, on each way of deploying a workload."""

import contextlib
import functools
import io
import json
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support.recorded_shop import BAD_URL, GOOD_URL, WORKLOAD, broken_shop, incidents, warden
from tests.support.releases import Scenario, template
from tests.support.repositories import (
    DEPLOYMENT,
    Repo,
    application,
    applied,
    chart,
    declaration,
    flux,
    release,
)

pytestmark = pytest.mark.usefixtures("renderers")
UNCHECKED = "The render wasn't checked."


@pytest.fixture
def shop(tmp_path):
    return broken_shop(tmp_path)


@pytest.fixture
def manifest(shop):
    """The live Deployment as git has it, with a gap for the address."""
    return functools.partial((shop.repo / "k8s/web.yaml").read_text().replace, BAD_URL)


@pytest.fixture
def charts(manifest):
    with serving({"1.0.0": packed(chart("web", manifest("{{ .Values.url }}")))}) as served:
        yield served


def packed(files):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        for path, text in files.items():
            member = tarfile.TarInfo(path)
            member.size = len(text.encode())
            tar.addfile(member, io.BytesIO(text.encode()))
    return archive.getvalue()


@contextlib.contextmanager
def serving(archives):
    """A repository on loopback with these versions of a chart, and the paths that it was asked for."""
    entries = [{"name": "web", "version": version, "urls": [f"{version}.tgz"]} for version in archives]
    index, asked = json.dumps({"apiVersion": "v1", "entries": {"web": entries}}).encode(), []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(404 if self.path.startswith("/gone") else 200)
            self.end_headers()
            self.wfile.write(archives.get(self.path[1:].removesuffix(".tgz"), index))

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", asked
        finally:
            server.shutdown()


def mended(shop, files, path, *, bad=None, **estate):
    """Breaks the address in one file, and checks that the diff restores it. Gives the warnings."""
    repo = Repo(shop.repo.parent, files)
    culprit = repo.commit({path: bad or files[path].replace("catalog", "catalg")})
    repo.commit({"README.md": "A shop.\n"})
    settings = shop.settings_file({"repo": str(repo.folder), **estate})
    (incident,) = incidents(warden("investigate", WORKLOAD, "--config", settings, "--json"))
    assert (incident["outcome"], incident["cause"]["commit"]) == ("proposed", culprit), incident
    assert applied(incident["diff"], {path: repo.text(path)}) == {path: files[path]}
    return " ".join(incident["warnings"])


def test_a_flux_kustomization_with_patches_and_variables(shop, manifest):
    spec = """\
patches:
  - target: {kind: Deployment}
    patch: |
      - op: replace
        path: /spec/template/spec/containers/0/env/0/value
        value: http://${HOST}:${PORT:=8080}/products
postBuild:
  substitute:
    HOST: catalog  # in this namespace"""
    cluster = "\ufeff" + flux("shop", "apps", spec).replace("\n", "\r\n")
    assert mended(shop, {"apps/web.yaml": manifest("unset"), "eu/shop.yaml": cluster}, "eu/shop.yaml") == ""


def test_an_application_with_layered_values(shop, manifest):
    files = chart(template=manifest("{{ .Values.url }}")) | {
        "envs/all.yaml": f"url: {BAD_URL}\n",
        "envs/prod.yaml": f"url: '{GOOD_URL}'",
        "argocd/web.yaml": application(
            "web", "chart", "helm: {valueFiles: [../envs/all.yaml, /envs/prod.yaml]}"
        ),
    }
    assert mended(shop, files, "envs/prod.yaml") == ""


def test_an_application_set_that_serves_two_environments_from_one_path(shop, manifest):
    spec = f"""\
generators:
  - list:
      elements:
        - {{env: trial, url: '{BAD_URL}'}}
        - {{env: shop, url: '{GOOD_URL}'}}
template:
  metadata: {{name: 'web-{{{{env}}}}'}}
  spec:
    destination: {{namespace: '{{{{env}}}}'}}
    source: {{path: chart, helm: {{values: 'url: {{{{url}}}}'}}}}"""
    text = manifest("{{ .Values.url }}").replace("  namespace: shop\n", "")
    files = chart(template=text) | {"argocd/web.yaml": declaration("ApplicationSet", "web", spec)}
    assert mended(shop, files, "argocd/web.yaml") == ""


def test_a_helm_release_with_a_local_chart(shop, manifest):
    files = chart(template=manifest("{{ .Values.url }}")) | {
        "eu/web.yaml": release(f"values: {{url: '{GOOD_URL}'}}")
    }
    assert mended(shop, files, "eu/web.yaml") == (
        "Flux takes a change to chart or its values files only with a new chart version."
    )


def remote_release(url, values=f"url: {GOOD_URL}"):
    return {
        "eu/web.yaml": release(f"values:\n  replicas: 1\n  {values}", "web", "HelmRepository"),
        "sources/charts.yaml": declaration("HelmRepository", "charts", f"url: {url}"),
    }


@pytest.mark.parametrize(
    "values",
    [f"url: {GOOD_URL}", "upstream: {host: catalog}", f"env: [{{name: CATALOG_URL, value: '{GOOD_URL}'}}]"],
)
def test_a_chart_that_lives_elsewhere_is_not_fetched_and_its_values_tell(shop, charts, values):
    url, asked = charts
    assert mended(shop, remote_release(url, values), "eu/web.yaml") == (
        f"{UNCHECKED} Chart web lives at {url}. Set `fetch_charts: true` to render it."
    )
    assert asked == []


def test_a_value_that_was_added_over_the_charts_default_is_removed(shop, charts):
    files = remote_release(charts[0], "debug: true")
    assert UNCHECKED in mended(shop, files, "eu/web.yaml", bad=files["eu/web.yaml"] + f"    url: {BAD_URL}\n")


def test_an_application_whose_chart_lives_elsewhere_and_whose_values_live_here(shop, charts):
    spec = f"""\
destination: {{namespace: shop}}
sources:
  - {{repoURL: '{charts[0]}', chart: web, targetRevision: 1.0.0, helm: {{valueFiles: [$here/prod.yaml]}}}}
  - {{repoURL: 'https://git.example.test/shop.git', ref: here}}"""
    files = {"argocd/web.yaml": declaration("Application", "web", spec), "prod.yaml": f"url: {GOOD_URL}\n"}
    assert mended(shop, files, "prod.yaml").startswith(UNCHECKED)


def test_a_chart_is_fetched_once_where_the_estate_allows_it(shop, charts):
    url, asked = charts
    assert mended(shop, remote_release(url), "eu/web.yaml", fetch_charts=True) == ""
    assert asked == ["/index.yaml", "/1.0.0.tgz"]


def test_a_fetched_charts_version_goes_back_with_its_values_and_its_render_is_judged(tmp_path):
    archives = {}
    for version, args in (("1.0.0", "[serve]"), ("2.3.1", "[serve, --cluster, --shards=2]")):
        text = f"{DEPLOYMENT.partition('          env:')[0]}          args: {args}\n"
        files = chart("web", text.replace("1.9", "{{ .Values.tag }}"))
        archives[version] = packed(files | {"web/Chart.yaml": f"name: web\nversion: {version}\n"})
    with serving(archives) as (url, _):
        files = remote_release(url, "tag: '1.9'\n  mode: calm")
        scenario = Scenario(tmp_path, files, template(args=["serve"]))
        scenario.change("eu/web.yaml", "1.0.0", "2.3.1", "'1.9'", "'2.4'", "mode:", "mood:")
        scenario.roll_out(template(args=["serve", "--cluster", "--shards=2"], image="example.test/web:2.4"))
        incident = scenario.investigate("FATAL unknown flag --cluster", fetch_charts=True)
    assert scenario.mended(incident, *files) == files
    assert UNCHECKED not in str(incident["warnings"])
    assert "A downgrade may meet data that the newer version migrated." in incident["consequence"]["reasons"]


def test_a_chart_that_cannot_be_fetched_is_asked_for_once_and_the_values_tell(shop, charts):
    url, asked = charts
    warnings = mended(shop, remote_release(f"{url}/gone"), "eu/web.yaml", fetch_charts=True)
    assert warnings.startswith(
        f"{UNCHECKED} Chart web lives at {url}/gone, and can't be fetched: helm pull failed"
    )
    assert asked == ["/gone/index.yaml"]
