"""Sources of which only a part can be rendered: beside a generator plugin, or in an umbrella chart."""

import pytest

from tests.support.repositories import DEPLOYMENT, MEMORY, WEB, Repo, live, overlays, reason, result
from warden.domain.objects import Ref
from warden.gitops.source_map import map_workloads

pytestmark = pytest.mark.usefixtures("renderers")
KSOPS = "apiVersion: viaduct.ai/v1\nkind: ksops\nmetadata: {name: secrets}\nfiles: [token.enc.yaml]\n"
TOKEN = """\
apiVersion: v1
kind: Secret
metadata: {name: token}
stringData:
  token: ENC[AES256_GCM,data:b25l,type:str]
sops: {version: 3.9.0}
"""
EXEC = "generators: ['{apiVersion: x/v1, kind: Exec}']\n"
LEFT_OUT = "prod uses the plugin Exec, which Warden doesn't run, so its objects weren't read."
UMBRELLA = """\
apiVersion: v2
name: web
version: 0.1.0
dependencies: [{name: web, version: 1.0.0, repository: "https://charts.example.test"}]
"""
SETTINGS = """\
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data:
  web.conf: {{ .Files.Get "files/web.conf" | quote }}
"""


def with_ksops(tmp_path, token=TOKEN):
    files = {"prod/secrets.yaml": KSOPS, "prod/token.enc.yaml": token}
    return Repo(tmp_path, overlays("generators: [secrets.yaml]\n") | files)


def test_a_workload_beside_ksops_is_patched_and_a_changed_secret_is_seen(tmp_path):
    repo = with_ksops(tmp_path)
    repo.change("base/web.yaml", "64Mi", "8Mi")
    rotation = repo.change("prod/token.enc.yaml", "b25l", "dHdv")
    case = repo.case()

    patch = case.undo("8Mi")

    assert result(patch) == {"base/web.yaml": DEPLOYMENT} and patch.doubt is None
    newest = case.timeline.history(16).changes[0]
    assert (newest.commit.sha, newest.delta.ref.kind) == (rotation, "Secret")
    assert "prod/token.enc.yaml" in patch.secret_files and "dHdv" not in str(case.changes())


def test_a_file_that_ksops_must_decrypt_to_be_an_object_is_left_out(tmp_path):
    case = with_ksops(tmp_path, TOKEN.replace("Secret", "ENC[AES256_GCM,data:a2luZA,type:str]")).case()
    assert case.environment.warnings(case.head) == [LEFT_OUT.replace("Exec", "ksops")]


def test_another_generator_is_left_out_and_the_patch_the_warnings_and_the_map_say_so(tmp_path):
    repo = Repo(tmp_path, overlays(EXEC))
    repo.change("base/web.yaml", "64Mi", "8Mi")
    case = repo.case()

    patch = case.undo("8Mi")

    assert result(patch) == {"base/web.yaml": DEPLOYMENT} and patch.doubt == LEFT_OUT
    assert case.environment.warnings(case.head) == [LEFT_OUT]
    assert [row.reason for row in map_workloads(repo.gitops("prod"), ["shop"])] == [LEFT_OUT, None]


def test_a_built_in_generator_in_the_same_file_as_a_plugin_is_kept(tmp_path):
    built_in = "{apiVersion: builtin, kind: ConfigMapGenerator, metadata: {name: c}, envs: [c.env]}"
    files = {"prod/made.yaml": f"{built_in}\n---\n{{apiVersion: x/v1, kind: Exec}}\n", "prod/c.env": "A=1\n"}
    case = Repo(tmp_path, overlays("generators: [made.yaml]\n") | files).case("prod")
    assert case.value(("data", "A"), Ref("shop", "ConfigMap", "c")) == "1"


def test_a_workload_that_only_a_plugin_could_make_is_declined_with_the_plugin(tmp_path):
    repo = Repo(tmp_path, overlays(EXEC))
    assert reason(lambda: repo.case("prod", live(Ref("shop", "Deployment", "api")))).startswith(LEFT_OUT)


def test_a_source_that_needs_its_plugin_to_build_is_not_called_broken(tmp_path):
    repo = Repo(tmp_path, overlays(f"{EXEC}replicas: [{{name: api, count: 2}}]\n"))
    said = reason(lambda: repo.case("prod"))
    assert "doesn't build without its generator plugins" in said and "Correct the source" not in said


def umbrella(tmp_path, settings):
    files = {"web/templates/settings.yaml": settings, "web/files/web.conf": "workers 2\n"}
    repo = Repo(tmp_path, {"web/Chart.yaml": UMBRELLA, "web/templates/web.yaml": DEPLOYMENT} | files)
    return repo, repo.change("web/files/web.conf", "2", "200")


def test_a_file_that_an_umbrella_charts_own_template_reads_is_undone(tmp_path):
    repo, _ = umbrella(tmp_path, SETTINGS)
    case = repo.case("web", release="web")
    assert case.value(MEMORY, WEB) == "64Mi"
    assert result(case.undo("200")) == {"web/files/web.conf": "workers 2\n"}


@pytest.mark.parametrize("action", ["{{ .Values.web.port }}", '{{ include "web.name" . }}', "{{ toJson $ }}"])
def test_a_template_that_needs_the_missing_chart_is_not_rendered_but_its_file_has_a_history(tmp_path, action):
    repo, culprit = umbrella(tmp_path, f"{SETTINGS}  more: {action}\n")
    case = repo.case("web", release="web")
    assert Ref("shop", "ConfigMap", "settings") not in case.environment.render(case.head).objects
    assert case.change("files/web.conf").commit.sha == culprit
