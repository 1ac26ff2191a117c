"""A chart's version, a value that no field repeats, and a remote base's ref are blamed and undone."""

import json
import re

import pytest

from tests.support.forge_git import merge_in_bare
from tests.support.recorded_shop import LOCAL_FORGE, WORKLOAD
from tests.support.releases import DAY, OF_RELEASE, Scenario, env, template
from tests.support.repositories import DEPLOYMENT, Repo, application, declaration, flux, release
from tests.support.stepping import Stepper, page
from warden.assembly.fleet import build_fleet
from warden.domain.incidents import Outcome
from warden.gitops.history.timeline import Timeline
from warden.gitops.source_map import map_workloads
from warden.settings import load_settings

pytestmark = pytest.mark.usefixtures("renderers")
FILE = "eu/web.yaml"
CHARTS = {"eu/charts.yaml": declaration("HelmRepository", "charts", "url: https://charts.example.test")}
VALUES = """\
values:
  image:
    repository: example.test/web
    tag: '1.9'
  metrics:
    enabled: false
  ingress:
    host: shop.example.test
  maxBody: 500000"""
RELEASE = CHARTS | {FILE: release(VALUES, "web", "HelmRepository")}
OCI = declaration("OCIRepository", "web", "url: oci://example.test/web\nref:\n  tag: 1.0.0", "shop")
OF_OCI = declaration("HelmRelease", "web", "chartRef: {kind: OCIRepository, name: web}")
ARGO = "destination: {namespace: shop}\nsource: {repoURL: example.test, chart: web, targetRevision: 1.0.0}"
UMBRELLA = """\
apiVersion: v2
name: web
version: 0.1.0
dependencies:
  - name: web
    version: 1.0.0
    repository: https://charts.example.test
"""
LOCK = f"""\
dependencies:
- name: web
  repository: https://charts.example.test
  version: 1.0.0
digest: sha256:{"a1" * 32}
generated: "2026-01-05T10:00:00.5+01:00"
"""


def is_restored(scenario, incident, culprit, files):
    assert scenario.mended(incident, *files) == files
    return (incident["cause"]["commit"], incident["consequence"]["ruling"]) == (culprit, "GATE")


def escalation(incident):
    assert (incident["outcome"], incident["diff"]) == ("escalated", None), incident["cause"]
    assert incident["cause"]["category"] != "drift"
    return incident["cause"]["summary"]


@pytest.mark.parametrize("is_labelled", [True, False])
@pytest.mark.parametrize(
    "files",
    [
        RELEASE,
        {FILE: OCI + OF_OCI},
        {FILE: declaration("Application", "web", ARGO)},
        {"web/Chart.yaml": UMBRELLA, "argocd/web.yaml": application("web", "web")},
        {"web/Chart.yaml": UMBRELLA},
        {
            FILE: release("", "charts/web", "GitRepository").replace("      version: 1.0.0\n", "")
            + declaration("GitRepository", "charts", "url: https://example.test/a/b\nref: {tag: 1.0.0}")
        },
    ],
    ids=["HelmRelease", "OCIRepository", "Application", "dependency", "bare chart", "chart in git"],
)
def test_a_charts_version_goes_back(tmp_path, files, is_labelled):
    path = next(path for path, text in files.items() if "1.0.0" in text)
    scenario = Scenario(tmp_path, files, template(is_labelled and "1.0.0", checksum="a"))
    culprit = scenario.change(path, "1.0.0", "2.3.1")
    scenario.roll_out(template(is_labelled and "2.3.1", checksum="b"))
    incident = scenario.investigate()
    assert is_restored(scenario, incident, culprit, files)
    assert any("downgrade may meet data" in reason for reason in incident["consequence"]["reasons"])


def test_a_digest_goes_back_with_its_tag(tmp_path):
    files = {FILE: OCI + f"    digest: sha256:{'a1' * 32}\n" + OF_OCI}
    scenario = Scenario(tmp_path, files, template("1.0.0_a1a1a1"))
    culprit = scenario.change(FILE, "1.0.0", "2.0.0", "a1", "b2")
    scenario.roll_out(template("2.0.0_b2b2b2"))
    assert is_restored(scenario, scenario.investigate(), culprit, files)


@pytest.mark.parametrize(("asked", "is_locked"), [("1.0.0", False), ("1.0.0", True), ("~1.0", True)])
def test_a_helmfiles_release_goes_back_with_its_lock(tmp_path, asked, is_locked):
    text = f"""\
repositories: [{{name: acme, url: 'https://charts.example.test'}}]
releases:
  - name: web
    namespace: shop
    chart: acme/web
    version: '{asked}'
"""
    files = {"helmfile.yaml": text} | ({"helmfile.lock": LOCK} if is_locked else {})
    scenario = Scenario(tmp_path, files, template("1.0.0"))
    culprit = scenario.repo.commit({path: text.replace("1.0", "2.3") for path, text in files.items()})
    scenario.roll_out(template("2.3.0"))
    assert is_restored(scenario, scenario.investigate(), culprit, files)


def bumped_with_lock(tmp_path):
    files = {"web/Chart.yaml": UMBRELLA, "web/Chart.lock": LOCK, "a/web.yaml": application("web", "web")}
    scenario = Scenario(tmp_path, files, template("1.0.0"))
    lock = LOCK.replace("1.0.0", "1.1.0").replace("a1", "b2").replace("01-05T10", "03-12T07")
    culprit = scenario.repo.commit(
        {"web/Chart.yaml": UMBRELLA.replace("1.0.0", "1.1.0"), "web/Chart.lock": lock}
    )
    scenario.roll_out(template("1.1.0"))
    return scenario, culprit, files


def test_a_lock_goes_back_with_its_list(tmp_path):
    scenario, culprit, files = bumped_with_lock(tmp_path)
    assert is_restored(scenario, scenario.investigate(), culprit, files)


def test_a_lock_that_has_changed_since_is_left_to_helm(tmp_path):
    scenario, _, _ = bumped_with_lock(tmp_path)
    scenario.change("web/Chart.lock", "b2", "c3")
    assert "helm dependency update" in escalation(scenario.investigate())


def test_a_version_and_the_values_that_changed_with_it_go_back_together(tmp_path):
    scenario = Scenario(tmp_path, RELEASE, template("1.0.0", args=["serve"]))
    culprit = scenario.change(FILE, "1.0.0", "2.0.0", "'1.9'", "'2.4'", "maxBody", "bodyLimit")
    scenario.roll_out(template("2.0.0", args=["serve", "--cluster"], image="example.test/web:2.4"))
    assert is_restored(scenario, scenario.investigate("FATAL unknown flag --cluster"), culprit, RELEASE)


def test_values_of_other_commits_stay(tmp_path):
    scenario = Scenario(tmp_path, RELEASE, template("1.0.0"))
    scenario.change(FILE, "500000", "600000")
    culprit = scenario.change(FILE, "1.0.0", "2.0.0")
    scenario.roll_out(template("2.0.0"))
    scenario.change(FILE, "shop.example", "store.example")
    kept = RELEASE[FILE].replace("500000", "600000").replace("shop.example", "store.example")
    assert is_restored(scenario, scenario.investigate(), culprit, {FILE: kept})


@pytest.mark.parametrize("is_labelled", [True, False])
@pytest.mark.parametrize(("well", "restored"), [(0, "1.0.0"), (1, "2.0.0")])
def test_of_two_bumps_it_goes_back_to_the_version_that_worked(tmp_path, well, restored, is_labelled):
    scenario = Scenario(tmp_path, RELEASE, template(is_labelled and "1.0.0", checksum="a"))
    for old, new, checksum in (("1.0.0", "2.0.0", "b"), ("2.0.0", "2.0.1", "c")):
        scenario.change(FILE, old, new)
        scenario.roll_out(template(is_labelled and new, checksum=checksum))
    assert scenario.mended(scenario.investigate(well=well), FILE)[FILE] == RELEASE[FILE].replace(
        "1.0.0", restored
    )


def test_a_version_that_a_healthy_pod_has_is_not_blamed(tmp_path):
    scenario = Scenario(tmp_path, RELEASE, template("1.0.0"))
    scenario.change(FILE, "1.0.0", "2.0.0")
    scenario.roll_out(template("2.0.0"))
    culprit = scenario.change(FILE, "'1.9'", "'2.4'")
    scenario.roll_out(template("2.0.0", image="example.test/web:2.4"))
    kept = {FILE: RELEASE[FILE].replace("1.0.0", "2.0.0")}
    assert is_restored(scenario, scenario.investigate(well=1), culprit, kept)


def test_commits_from_long_before_the_bad_rollout_are_not_read(tmp_path, monkeypatch):
    scenario = Scenario(tmp_path, RELEASE, template("1.0.0"))
    for number in range(40):
        scenario.change(FILE, f"maxBody: {500000 + number}", f"maxBody: {500001 + number}")
    scenario.wait(2 * DAY)
    scenario.change(FILE, "1.0.0", "2.0.0")
    scenario.roll_out(template("2.0.0"))
    depths, history = [], Timeline.history
    monkeypatch.setattr(Timeline, "history", lambda self, depth: depths.append(depth) or history(self, depth))
    assert scenario.investigate()["outcome"] == "proposed"
    assert max(depths) < 40


def test_a_version_that_has_not_reached_the_cluster_is_not_blamed(tmp_path):
    scenario = Scenario(tmp_path, RELEASE, template("1.0.0"))
    scenario.change(FILE, "1.0.0", "2.0.0")
    scenario.roll_out(template("1.0.0", checksum="b"))
    escalation(scenario.investigate())


@pytest.mark.parametrize(
    ("texts", "before", "after", "error"),
    [
        (("false", "true"), {"args": ["serve"]}, {"args": ["serve", "--metrics"]}, "unknown flag --metrics"),
        (("false", "true"), {"args": ["serve"]}, {"args": ["serve", "--port=9"]}, "start-up failed"),
        (("false", "true"), {"checksum": "a"}, {"checksum": "b"}, "start-up failed"),
        (
            ("500000", "5000000"),
            {"env": env(MAX_BODY="500000")},
            {"env": env(MAX_BODY="5e+06")},
            "bad '5e+06'",
        ),
    ],
    ids=["a flag", "a flag of another name", "a checksum", "a number that Helm respells"],
)
def test_a_value_that_no_field_repeats_goes_back(tmp_path, texts, before, after, error):
    scenario = Scenario(tmp_path, RELEASE, template(**before))
    culprit = scenario.change(FILE, *texts)
    scenario.roll_out(template(**after))
    assert is_restored(scenario, scenario.investigate(f"FATAL {error}"), culprit, RELEASE)


def test_of_two_such_values_the_one_behind_the_rejected_flag_goes_back(tmp_path):
    scenario = Scenario(tmp_path, RELEASE, template(args=["serve"]))
    culprit = scenario.change(FILE, "false", "true", "shop.example", "store.example")
    scenario.roll_out(template(args=["serve", "--metrics"]))
    kept = {FILE: RELEASE[FILE].replace("shop.example", "store.example")}
    assert is_restored(scenario, scenario.investigate("FATAL unknown flag --metrics"), culprit, kept)


def test_an_added_block_goes_whole(tmp_path):
    scenario = Scenario(tmp_path, RELEASE, template(checksum="a"))
    culprit = scenario.change(
        FILE, "    maxBody", "    cache:\n      size: 3\n      shared: true\n    maxBody"
    )
    scenario.roll_out(template(checksum="b"))
    assert is_restored(scenario, scenario.investigate(), culprit, RELEASE)


def test_a_key_that_is_set_to_null_is_a_change_and_is_never_left_behind(tmp_path):
    scenario = Scenario(tmp_path, RELEASE, template(checksum="a"))
    culprit = scenario.change(FILE, "    maxBody", "    resources: null\n    maxBody")
    scenario.roll_out(template(checksum="b"))
    assert is_restored(scenario, scenario.investigate(), culprit, RELEASE)


def test_a_value_that_left_no_trace_is_not_blamed(tmp_path):
    scenario = Scenario(tmp_path, RELEASE, template())
    scenario.change(FILE, "shop.example", "store.example")
    restarted = template()
    restarted["metadata"]["annotations"] = {"kubectl.kubernetes.io/restartedAt": scenario.time()}
    scenario.roll_out(restarted)
    escalation(scenario.investigate())


def test_what_a_floating_version_brought_is_not_blamed_on_a_value(tmp_path):
    files = CHARTS | {FILE: RELEASE[FILE].replace("1.0.0", "1.x")}
    scenario = Scenario(tmp_path, files, template("1.0.0", args=["serve"]))
    scenario.change(FILE, "shop.example", "store.example")
    scenario.roll_out(template("1.1.0", args=["serve", "--cluster"]))
    incident = scenario.investigate("FATAL unknown flag --cluster")
    escalation(incident)
    assert any("floats" in warning for warning in incident["warnings"])


@pytest.mark.parametrize("is_labelled", [True, False])
def test_with_no_old_pod_left_the_earlier_version_is_presumed_good(tmp_path, is_labelled):
    scenario = Scenario(tmp_path, RELEASE, template(is_labelled and "1.0.0", checksum="a"))
    culprit = scenario.change(FILE, "1.0.0", "2.0.0")
    scenario.roll_out(template(is_labelled and "2.0.0", checksum="b"))
    incident = scenario.investigate(well=None)
    assert is_restored(scenario, incident, culprit, RELEASE)
    assert "only presumed" in incident["consequence"]["reasons"][0]


@pytest.mark.parametrize("is_moved", [True, False])
def test_a_call_that_fails_is_blamed_on_a_version_only_if_that_moved_the_address(tmp_path, is_moved):
    scenario = Scenario(
        tmp_path, RELEASE, template("1.0.0", env=env(DB_URL="postgres://db.example.com/shop"))
    )
    culprit = scenario.change(FILE, "1.0.0", "2.0.0")
    host = "sql.example.com" if is_moved else "db.example.com"
    scenario.roll_out(
        template("2.0.0", env=env(DB_URL=f"postgres://{host}/shop"), image="example.test/web:2.4")
    )
    incident = scenario.investigate(f"FATAL {host}: connection refused")
    assert is_restored(scenario, incident, culprit, RELEASE) if is_moved else escalation(incident)


def test_a_rollout_days_later_is_not_the_commits(tmp_path):
    scenario = Scenario(tmp_path, RELEASE, template(args=["serve"]))
    scenario.change(FILE, "shop.example", "store.example")
    scenario.wait(2 * DAY)
    scenario.roll_out(template(args=["serve", "--cluster"]))
    escalation(scenario.investigate("FATAL unknown flag --cluster"))


def test_an_edit_by_hand_is_not_taken_for_the_commits_effect(tmp_path):
    fields = [["spec", "template", "spec", "containers", "web", "args"]]
    by_hand = {"managedFields": [{"manager": "kubectl-edit", "fields": fields}]}
    scenario = Scenario(tmp_path, RELEASE, template(args=["serve"]), OF_RELEASE | by_hand)
    scenario.change(FILE, "shop.example", "store.example")
    scenario.roll_out(template(args=["serve", "--cluster"]))
    assert scenario.investigate("FATAL unknown flag --cluster")["diff"] is None


@pytest.mark.parametrize("is_written", [True, False])
def test_a_value_may_show_only_as_a_config_map_that_was_written(tmp_path, is_written):
    uses = {"envFrom": [{"configMapRef": {"name": "web"}}]}
    scenario = Scenario(tmp_path, RELEASE, template(**uses))
    culprit = scenario.change(FILE, "false", "true")
    writers = [{"manager": "helm-controller", "time": scenario.time(10 if is_written else -DAY)}]
    metadata = {"name": "web", "namespace": "shop", "resourceVersion": "7", "managedFields": writers}
    scenario.others.append({"kind": "ConfigMap", "metadata": metadata, "data": {"EXPORT": "9090"}})
    scenario.roll_out(template(**uses) | {"metadata": {"labels": {"app": "web"}, "annotations": {"at": "1"}}})
    incident = scenario.investigate()
    assert is_restored(scenario, incident, culprit, RELEASE) if is_written else escalation(incident)


def test_an_images_repository_and_tag_go_back_together(tmp_path):
    scenario = Scenario(tmp_path, RELEASE, template())
    culprit = scenario.change(FILE, "example.test/web", "forks.example.test/site", "'1.9'", "dev-0052")
    scenario.roll_out(template(image="forks.example.test/site:dev-0052"))
    incident = scenario.investigate()
    assert is_restored(scenario, incident, culprit, RELEASE)
    assert "example.test/web:1.9 → forks.example.test/site:dev-0052" in incident["cause"]["summary"]


def test_a_downgrade_that_is_seen_to_loosen_the_pod_is_left_to_a_person(tmp_path):
    scenario = Scenario(tmp_path, RELEASE, template("1.0.0"))
    culprit = scenario.change(FILE, "1.0.0", "2.0.0")
    scenario.roll_out(template("2.0.0", securityContext={"runAsNonRoot": True}))
    incident = scenario.investigate()
    assert "what the pod is allowed to do" in escalation(incident)
    assert incident["cause"]["commit"] == culprit


@pytest.mark.parametrize(
    "value", ["persistence: {size: 2Gi}", "rbac: {create: false}", "password: zq81-kkw02"]
)
def test_a_version_does_not_carry_storage_privilege_or_a_secret_back_with_it(tmp_path, value):
    scenario = Scenario(tmp_path, RELEASE, template("1.0.0"))
    scenario.change(FILE, "1.0.0", "2.0.0", "    maxBody", f"    {value}\n    maxBody")
    scenario.roll_out(template("2.0.0"))
    incident = scenario.investigate()
    assert incident["outcome"] == "escalated"
    assert "zq81" not in str(incident)


OLD_REF, NEW_REF = "5b1616c8" * 5, "9b742d08" * 5
BASE = f"""\
namespace: shop
resources:
  - https://git.example.test/acme/web/config/default?ref={OLD_REF}
  - https://git.example.test/acme/web/config/jobs?ref={OLD_REF}
  - settings.yaml
images:
  - name: example.test/web
    newTag: {OLD_REF}
patchesStrategicMerge:
  - size.yaml
patchesJson6902:
  - target: {{kind: Deployment, name: web, version: v1, group: apps}}
    patch: '- {{op: add, path: /spec/minReadySeconds, value: 5}}'
replicas:
  - {{name: web, count: 1}}
configMapGenerator:
  - {{name: web-options, behavior: merge, literals: [MODE=calm]}}
secretGenerator:
  - {{name: web-key, behavior: replace, literals: [key=zq81-kkw02]}}
"""
SIZE = """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  template:
    spec:
      containers:
        - name: web
          args: [serve, --workers=2]
"""
REMOTE = {
    "web/base/kustomization.yaml": BASE,
    "web/base/size.yaml": SIZE,
    "web/base/settings.yaml": "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: reader}\n",
    "web/prod/kustomization.yaml": "resources: [../base]\n",
    "other/kustomization.yaml": "namespace: shop\nresources: ['https://git.example.test/acme/mail?ref=v1']\n",
}


@pytest.mark.parametrize("is_declared", [True, False])
def test_a_remote_bases_ref_goes_back_with_its_image(tmp_path, is_declared):
    files = REMOTE | ({"eu/web.yaml": flux("site", "web/prod")} if is_declared else {})
    marks = {"labels": {"kustomize.toolkit.fluxcd.io/name": "site"}} if is_declared else {}
    scenario = Scenario(tmp_path, files, template(image=f"example.test/web:{OLD_REF}"), marks)
    culprit = scenario.change("web/base/kustomization.yaml", OLD_REF, NEW_REF)
    scenario.change("other/kustomization.yaml", "v1", "v2")
    scenario.roll_out(template(image=f"example.test/web:{NEW_REF}"))
    incident = scenario.investigate()
    assert is_restored(scenario, incident, culprit, {"web/base/kustomization.yaml": BASE})
    assert "zq81" not in str(incident)


def test_a_patch_of_a_remote_bases_workload_goes_back(tmp_path):
    scenario = Scenario(tmp_path, REMOTE, template(args=["serve", "--workers=2"]), {})
    culprit = scenario.change("web/base/size.yaml", "=2", "=two")
    scenario.roll_out(template(args=["serve", "--workers=two"]))
    assert is_restored(scenario, scenario.investigate(), culprit, REMOTE)


@pytest.mark.parametrize(
    "other",
    [
        "resources: ['https://git.example.test/acme/mail?ref=v1']",
        "resources: ['https://git.example.test/acme/mail/releases/download/v1/all.yaml']",
        "configMapGenerator: [{name: board, files: ['board.json=https://git.example.test/v1/a.json']}]",
        "configMapGenerator: [{name: board, files: ['https://git.example.test/v1/a.json', mail.yaml]}]",
        "resources: [mail.yaml]\ncomponents: ['https://git.example.test/acme/parts?ref=v1']",
        "resources: [mail.yaml]\npatches: [{path: 'https://git.example.test/acme/v1/patch.yaml'}]",
    ],
    ids=["a base", "a manifest", "a generator's file", "one with no key", "a component", "a patch"],
)
def test_a_release_beside_an_unrelated_remote_base_is_read(tmp_path, other):
    members = "resources: [../eu/web.yaml, ../eu/charts.yaml, ../other]\n"
    files = RELEASE | {
        "all/kustomization.yaml": members,
        "other/kustomization.yaml": other,
        "other/mail.yaml": DEPLOYMENT.replace("web", "mail"),
    }
    scenario = Scenario(tmp_path, files, template("1.0.0"))
    culprit = scenario.change(FILE, "1.0.0", "2.0.0")
    scenario.change("other/kustomization.yaml", "v1", "v2")
    scenario.roll_out(template("2.0.0"))
    assert is_restored(scenario, scenario.investigate(), culprit, RELEASE)


def test_a_patch_loses_its_last_variable_along_with_the_key_that_would_delete_the_others(tmp_path):
    arguments = {"args": ["serve", "--workers=2"]}
    scenario = Scenario(tmp_path, REMOTE, template(**arguments), {})
    added = "          env:\n          - name: POOL\n            value: plenty\n"
    culprit = scenario.repo.commit({"web/base/size.yaml": SIZE + added})
    scenario.roll_out(template(**arguments, env=env(POOL="plenty")))
    assert is_restored(scenario, scenario.investigate(), culprit, REMOTE)


def test_a_local_workload_beside_a_remote_base_is_rendered_and_patched_as_ever(tmp_path):
    members = (
        "resources: [web.yaml, 'https://git.example.test/acme/mail?ref=v1']\npatches: [{path: size.yaml}]\n"
    )
    files = {"a/kustomization.yaml": members, "a/web.yaml": DEPLOYMENT, "a/size.yaml": SIZE}
    rest = {"env": env(URL="http://catalog:8080", MODE="calm"), "resources": {"limits": {"memory": "64Mi"}}}
    scenario = Scenario(tmp_path, files, template(args=["serve", "--workers=2"], **rest), {})
    scenario.change("a/size.yaml", "=2", "=two")
    scenario.change("a/kustomization.yaml", "v1", "v2")
    scenario.roll_out(template(args=["serve", "--workers=two"], **rest))
    incident = scenario.investigate()
    assert scenario.mended(incident, "a/size.yaml") == {"a/size.yaml": SIZE}
    assert incident["consequence"]["ruling"] == "ALLOW"


def test_a_source_that_needs_its_remote_base_to_build_is_not_called_broken(tmp_path):
    copied = "replacements: [{source: {kind: Service, name: mail}, targets: [{select: {name: web}}]}]\n"
    members = "resources: [web.yaml, 'https://git.example.test/acme/mail?ref=v1']\n"
    scenario = Scenario(
        tmp_path, {"a/kustomization.yaml": members + copied, "a/web.yaml": DEPLOYMENT}, template(), {}
    )
    scenario.roll_out(template(args=["serve"]))
    summary = escalation(scenario.investigate())
    assert "a doesn't build without its remote base" in summary
    assert "Correct the source" not in summary


def test_the_map_lists_a_remote_base(tmp_path):
    rows = map_workloads(Repo(tmp_path, REMOTE).gitops(), [])
    assert [(row.workload, row.file) for row in rows] == [
        ("shop/RemoteBase/other", "other/kustomization.yaml"),
        ("shop/RemoteBase/web/base", "web/base/kustomization.yaml"),
    ]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("/spec/minReadySeconds, value: 5", "/spec/template/spec/hostNetwork, value: false"),
        ("images:", "patches: [{target: {kind: Role}, patch: '- {op: remove, path: /rules/0}'}]\nimages:"),
        ("images:", "patches: [{patch: '{kind: Job, metadata: {name: gc}, $patch: delete}'}]\nimages:"),
        ("images:", "namePrefix: new-\nimages:"),
        ("  - settings", "  - https://git.example.test/acme/mail?ref=v1\n  - settings"),
        (
            "images:",
            "patches: [{patch: '{kind: Secret, metadata: {name: s}, data: {a: zq81kk02}}'}]\nimages:",
        ),
    ],
    ids=["privilege", "a role", "a deletion", "a rename", "another base", "a secret"],
)
def test_a_ref_does_not_carry_what_the_gate_would_block_back_with_it(tmp_path, old, new):
    scenario = Scenario(tmp_path, REMOTE, template(image=f"example.test/web:{OLD_REF}"), {})
    culprit = scenario.change("web/base/kustomization.yaml", OLD_REF, NEW_REF, old, new)
    scenario.roll_out(template(image=f"example.test/web:{NEW_REF}"))
    incident = scenario.investigate()
    assert (incident["outcome"], incident["cause"]["commit"]) == ("escalated", culprit)
    assert "zq81" not in str(incident)


def test_a_changed_template_of_a_chart_that_cannot_be_rendered_is_named_and_not_patched(tmp_path):
    needs_values = DEPLOYMENT.replace("1.9", "{{ .Values.web.tag }}")
    files = {"web/Chart.yaml": UMBRELLA, "web/templates/web.yaml": needs_values}
    scenario = Scenario(tmp_path, files, template(env=env(MODE="calm")))
    culprit = scenario.change("web/templates/web.yaml", "calm", "wild")
    scenario.roll_out(template(env=env(MODE="wild")))
    incident = scenario.investigate()
    assert "a file that can't be rendered" in escalation(incident)
    assert incident["cause"]["commit"] == culprit


def test_an_umbrella_charts_template_that_needs_no_values_is_rendered_and_patched(tmp_path):
    files = {"web/Chart.yaml": UMBRELLA, "web/templates/web.yaml": DEPLOYMENT}
    scenario = Scenario(tmp_path, files, template(env=env(MODE="calm")))
    culprit = scenario.change("web/templates/web.yaml", "calm", "wild")
    scenario.roll_out(template(env=env(MODE="wild")))
    incident = scenario.investigate()
    assert scenario.mended(incident, *files) == files and incident["cause"]["commit"] == culprit


def test_an_umbrella_charts_version_goes_back_beside_a_template_of_its_own(tmp_path):
    own = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: '{{ .Release.Name }}-notes'}\n"
    files = {"web/Chart.yaml": UMBRELLA, "web/templates/notes.yaml": own}
    scenario = Scenario(tmp_path, files, template("1.0.0"))
    culprit = scenario.change("web/Chart.yaml", "1.0.0", "2.0.0")
    scenario.roll_out(template("2.0.0"))
    assert is_restored(scenario, scenario.investigate(), culprit, files)


def bumped(tmp_path):
    scenario = Scenario(tmp_path, RELEASE, template("1.0.0"))
    culprit = scenario.change(FILE, "1.0.0", "2.0.0")
    scenario.roll_out(template("2.0.0"))
    return scenario, culprit


def test_a_downgrade_that_git_already_holds_is_called_unapplied(tmp_path):
    scenario, culprit = bumped(tmp_path)
    fix = scenario.change(FILE, "2.0.0", "1.0.0")
    incident = scenario.investigate()
    assert fix[:7] in escalation(incident)
    assert (incident["cause"]["category"], incident["cause"]["commit"]) == ("unapplied_fix", culprit)


@pytest.mark.parametrize("is_by_hand", [False, True])
def test_a_version_whose_service_misses_its_own_pods_goes_back(tmp_path, is_by_hand):
    ports = [{"name": "http", "containerPort": 8080}]
    scenario = Scenario(tmp_path, RELEASE, template("1.0.0", ports=ports))
    culprit = scenario.change(FILE, "1.0.0", "2.0.0")
    writer = {"manager": "helm-controller", "time": scenario.time(10)}
    writer |= {"manager": "kubectl-edit", "fields": [["spec", "ports"]]} if is_by_hand else {}
    metadata = {"name": "web", "namespace": "shop", "labels": {"helm.sh/chart": "web-2.0.0"}}
    spec = {"selector": {"app": "web"}, "ports": [{"port": 80, "targetPort": "web"}]}
    scenario.others.append(
        {"kind": "Service", "metadata": metadata | {"managedFields": [writer]}, "spec": spec}
    )
    scenario.roll_out(template("2.0.0", ports=ports))
    incident = scenario.investigate(None, well=1)
    assert escalation(incident) if is_by_hand else is_restored(scenario, incident, culprit, RELEASE)


def proposed(scenario):
    scenario.save("FATAL start-up failed")
    settings = load_settings(scenario.settings_file(forge=LOCAL_FORGE))
    steps = Stepper(build_fleet(settings, opens_pull_requests=True, only_for_namespaces=True))
    return steps, steps.proposed(WORKLOAD)


def test_the_pull_request_is_a_draft_that_warns_of_migrated_data_and_of_the_bots(tmp_path):
    _, incident = proposed(bumped(tmp_path)[0])
    body = page(incident)
    assert incident.pull_request.draft
    assert "may meet data that the newer version migrated" in body
    assert "privilege and deletions weren't checked" in body
    assert '- {dependency-name: "*web", versions: ["2.0.0"]}' in body
    rule = json.loads(re.search(r"```json\n(.*)\n", body)[1])
    names, versions = (
        re.compile(each.lstrip("!")[1:-1]) for each in (*rule["matchPackageNames"], rule["allowedVersions"])
    )
    assert [bool(names.search(each)) for each in ("web", "ghcr.io/a/web", "cobweb")] == [True, True, False]
    assert [bool(versions.search(each)) for each in ("2.0.0", "v2.0.0", "2.0.01")] == [True, True, False]
    assert rule["allowedVersions"].startswith("!")


@pytest.mark.parametrize(
    ("texts", "good", "bad"),
    [
        (("1.0.0", "2.0.0"), template("1.0.0"), template("2.0.0")),
        (("1.0.0", "2.0.0"), template(args=["serve"]), template(args=["serve", "--cluster"])),
        (("false", "true"), template(checksum="a"), template(checksum="b")),
        (("false", "true"), template(), template(args=["--metrics"])),
    ],
    ids=["a label", "an effect", "a checksum", "an added field"],
)
@pytest.mark.parametrize("outcome", [Outcome.NOT_APPLIED, Outcome.RECOVERED, Outcome.REVERT_PROPOSED])
def test_the_verifier_follows_the_fix(tmp_path, texts, good, bad, outcome):
    scenario = Scenario(tmp_path, RELEASE, good)
    scenario.change(FILE, *texts)
    scenario.roll_out(bad)
    steps, incident = proposed(scenario)
    merge_in_bare(scenario.repo.folder, incident.pull_request.branch)
    if outcome is not Outcome.NOT_APPLIED:
        scenario.roll_out(good)
        is_well = outcome is Outcome.RECOVERED
        scenario.save(None if is_well else "FATAL start-up failed", well=2 if is_well else None)
    incident = steps.wait(incident, 2400, every=120)
    assert incident.outcome is outcome, incident.reason
