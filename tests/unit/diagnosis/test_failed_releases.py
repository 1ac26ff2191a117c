"""A release that Flux, Argo CD or Helm gave up on is an incident, although its pods are well."""

import json
from unittest.mock import Mock

import pytest
import yaml

from tests.support.forge_git import git
from tests.support.operators import TEMPLATE, Operated, alert_with, condition, edited, mark, resource
from tests.support.repositories import DEPLOYMENT, SERVICE, application, chart, declaration, flux, release
from tests.support.stepping import Stepper
from warden.assembly.fleet import build_fleet
from warden.domain.incidents import Outcome, Stage
from warden.incidents.grouping import Router
from warden.incidents.intake import Intake
from warden.settings import load_settings

pytestmark = pytest.mark.usefixtures("renderers")
FILE = "eu/web.yaml"
CHARTS = {"eu/charts.yaml": declaration("HelmRepository", "charts", "url: https://charts.example.test")}
RELEASE = CHARTS | {FILE: release("values:\n  region: eu-1\n  pool: small", "web", "HelmRepository")}
APPS = {
    "clusters/prod/apps.yaml": flux("apps", "apps", "targetNamespace: shop"),
    "apps/kustomization.yaml": "resources:\n- web.yaml\n- catalog.yaml\n",
    "apps/web.yaml": DEPLOYMENT,
    "apps/catalog.yaml": SERVICE,
}
ABOUT_RELEASE = alert_with(
    alertname="FluxFails", customresource_kind="HelmRelease", name="web", namespace="shop"
)
TIMED_OUT = "Helm upgrade failed for release shop/web with chart web@2.0.0: context deadline exceeded"


def helm_fails(scene, history, message=TIMED_OUT, **status):
    conditions = [
        condition("Ready", False, "RollbackSucceeded", "Helm rollback succeeded", scene.time()),
        condition("Released", False, "UpgradeFailed", message, scene.time()),
        condition("Remediated", True, "RollbackSucceeded"),
    ]
    status |= {"conditions": conditions, "history": history}
    scene.deployer = resource("HelmRelease", "web", "shop", {}, status)


def rolled_back_bump(tmp_path):
    scene = Operated(tmp_path, RELEASE)
    scene.change(FILE, "eu-1", "eu-2")
    good = scene.helm_entry(2, "1.0.0", "superseded", scene.time(10))
    culprit = scene.change(FILE, "1.0.0", "2.0.0")
    scene.wait(60)
    helm_fails(
        scene, [scene.helm_entry(4, "1.0.0", "deployed"), scene.helm_entry(3, "2.0.0", "failed"), good]
    )
    return scene, culprit


def kustomization_fails(scene, reason, message, good, failed):
    status = {
        "conditions": [condition("Ready", False, reason, message, scene.time())],
        "lastAppliedRevision": f"main@sha1:{good}",
        "lastAttemptedRevision": f"main@sha1:{failed}",
    }
    spec = {
        "path": "./apps",
        "targetNamespace": "shop",
        "sourceRef": {"kind": "GitRepository", "name": "flux-system"},
    }
    scene.deployer = resource("Kustomization", "apps", "flux-system", spec, status)


def flux_event(reason, message, name="apps"):
    involved = {"kind": "Kustomization", "namespace": "flux-system", "name": name}
    return {"involvedObject": involved, "severity": "error", "reason": reason, "message": message}


def changed(incident):
    assert incident["outcome"] == "proposed", (incident["cause"], incident["failure"])
    return [row[0] + row[1:].strip() for row in incident["diff"].splitlines() if row[:2] in ("+ ", "- ")]


def verdict(incident):
    return incident["outcome"], incident["cause"]["category"], incident["cause"]["commit"]


@pytest.mark.parametrize("about", [ABOUT_RELEASE, "shop/HelmRelease/web", "shop/Deployment/web"])
def test_a_bump_that_flux_rolled_back_is_undone_and_an_earlier_value_stays(tmp_path, about):
    scene, culprit = rolled_back_bump(tmp_path)
    incident = scene.ask(about)
    assert changed(incident) == ["-version: 2.0.0", "+version: 1.0.0"]
    assert (incident["cause"]["commit"], incident["consequence"]["ruling"]) == (culprit, "GATE")
    assert "context deadline exceeded" in incident["cause"]["summary"]


def test_a_commit_that_came_after_the_first_failure_is_not_blamed_for_the_second(tmp_path):
    scene = Operated(tmp_path, RELEASE)
    history = [scene.helm_entry(1, "1.0.0", "superseded", scene.good_time)]
    commits = []
    for old, new in (("small", "huge"), ("eu-1", "eu-2")):
        commits.append(scene.change(FILE, old, new))
        scene.wait(20)
        for status in ("failed", "superseded"):
            history.insert(0, scene.helm_entry(len(history) + 1, "1.0.0", status))
    helm_fails(scene, history)
    incident = scene.ask(ABOUT_RELEASE)
    assert (changed(incident), incident["cause"]["commit"]) == (["-pool: huge", "+pool: small"], commits[0])


def test_a_history_that_flux_has_trimmed_to_a_rollback_still_gives_the_commit(tmp_path):
    scene = Operated(tmp_path, RELEASE)
    scene.change(FILE, "eu-1", "eu-2")
    scene.change(FILE, "small", "huge")
    scene.wait(600)
    entries = ((5, "deployed"), (4, "failed"), (3, "superseded"))
    helm_fails(scene, [scene.helm_entry(n, "1.0.0", status) for n, status in entries], upgradeFailures=2)
    assert changed(scene.ask(ABOUT_RELEASE)) == ["-pool: huge", "+pool: small"]


def test_of_several_values_the_one_that_the_error_names_goes_back_alone(tmp_path):
    scene = Operated(tmp_path, RELEASE)
    scene.change(FILE, "small", "huge", "eu-1", "eu-2")
    message = "values don't meet the specifications of the schema(s): pool: must be one of small, large"
    helm_fails(scene, [scene.helm_entry(1, "1.0.0", "deployed", scene.good_time)], message)
    assert changed(scene.ask(ABOUT_RELEASE)) == ["-pool: huge", "+pool: small"]


def test_no_commit_is_blamed_for_a_webhook_that_is_down(tmp_path):
    scene, _ = rolled_back_bump(tmp_path)
    helm_fails(scene, scene.deployer["status"]["history"], 'failed calling webhook "policy.example.test"')
    assert verdict(scene.ask(ABOUT_RELEASE)) == ("escalated", "outside_outage", None)


def test_a_bump_that_git_has_taken_back_is_not_proposed_again(tmp_path):
    scene, culprit = rolled_back_bump(tmp_path)
    scene.change(FILE, "2.0.0", "1.0.0")
    assert verdict(scene.ask(ABOUT_RELEASE)) == ("escalated", "unapplied_fix", culprit)


def test_a_chart_that_floats_is_named_and_no_value_is_blamed(tmp_path):
    scene = Operated(tmp_path, RELEASE | {FILE: RELEASE[FILE].replace("1.0.0", "'*'")})
    good = scene.helm_entry(1, "1.0.0", "deployed", scene.good_time)
    helm_fails(scene, [scene.helm_entry(2, "2.0.0", "failed"), good])
    incident = scene.ask(ABOUT_RELEASE)
    assert verdict(incident) == ("escalated", "needs_person", None)
    assert "from 1.0.0 to 2.0.0 with no commit" in incident["cause"]["summary"]


@pytest.mark.parametrize(
    ("spec", "ready", "outcome"),
    [({}, "True", "no_action"), ({}, "Unknown", "escalated"), ({"suspend": True}, "True", "escalated")],
)
def test_only_the_deployers_own_word_ends_an_alert_about_it(tmp_path, spec, ready, outcome):
    scene = Operated(tmp_path, RELEASE)
    scene.deployer = resource("HelmRelease", "web", "shop", spec, {"conditions": [condition("Ready", ready)]})
    assert scene.ask(ABOUT_RELEASE)["outcome"] == outcome


def test_an_older_role_is_told_what_it_lacks(tmp_path):
    scene, _ = rolled_back_bump(tmp_path)
    scene.denied = {"shop/HelmRelease": "The credential may not list helmreleases in shop."}
    assert verdict(scene.ask(ABOUT_RELEASE)) == ("escalated", "missing_permissions", None)
    assert scene.denied["shop/HelmRelease"] in scene.ask()["not_checked"]


def test_a_release_that_waits_for_crashing_pods_is_diagnosed_by_those(tmp_path):
    scene, culprit = rolled_back_bump(tmp_path)
    scene.roll_out(edited(TEMPLATE, "calm", "wild"))
    scene.error = "FATAL start-up failed"
    incident = scene.ask(ABOUT_RELEASE)
    assert (incident["workload"], incident["cause"]["commit"]) == ("shop/Deployment/web", culprit)


@pytest.mark.parametrize("is_declared_inside", [False, True])
def test_a_build_that_fails_names_the_kustomization_and_the_commit_that_broke_it(
    tmp_path, is_declared_inside
):
    files = dict(APPS)
    if is_declared_inside:
        files["apps/sync.yaml"] = files.pop("clusters/prod/apps.yaml")
        files["apps/kustomization.yaml"] += "- sync.yaml\n"
    scene = Operated(tmp_path, files)
    culprit = scene.change("apps/kustomization.yaml", "catalog.yaml", "catalogue.yaml")
    head = scene.change("apps/web.yaml", "calm", "quiet")
    message = "kustomize build failed: accumulating resources: open catalogue.yaml: no such file or directory"
    kustomization_fails(scene, "BuildFailed", message, scene.repo.first, head)
    incident = scene.ask(flux_event("BuildFailed", message))
    assert incident["workload"] == "flux-system/Kustomization/apps"
    assert verdict(incident) == ("escalated", "needs_person", culprit)
    assert incident["next_command"] == f"git revert {culprit[:12]}"
    scene.change("apps/kustomization.yaml", "catalogue.yaml", "catalog.yaml")
    assert verdict(scene.ask(flux_event("BuildFailed", message))) == ("escalated", "unapplied_fix", culprit)


def refused_by_the_server(tmp_path):
    scene = Operated(tmp_path, APPS)
    culprit = scene.change("apps/web.yaml", "64Mi", "64MB")
    head = scene.change("apps/catalog.yaml", "8080", "8081")
    message = "Deployment/shop/web dry-run failed: quantities must match the regular expression"
    kustomization_fails(scene, "ReconciliationFailed", message, scene.repo.first, head)
    return scene, culprit, message


def test_the_commit_that_touched_the_failing_object_is_blamed_and_not_the_head(tmp_path):
    scene, culprit, message = refused_by_the_server(tmp_path)
    labels = {"kind": "Kustomization", "name": "apps", "namespace": "flux-system"}
    for about in (alert_with(message, alertname="FluxKustomizationFailed", **labels), alert_with(**labels)):
        incident = scene.ask(about)
        assert (changed(incident), incident["cause"]["commit"]) == (
            ["-memory: 64MB", "+memory: 64Mi"],
            culprit,
        )


def test_a_kustomization_that_fails_for_something_else_is_only_a_warning_on_a_workload(tmp_path):
    scene = Operated(tmp_path, APPS)
    kustomization_fails(
        scene, "HealthCheckFailed", "timeout: [Job/shop/other]", scene.repo.first, scene.repo.first
    )
    scene.others.append(
        resource("Service", "catalog", "shop", {"ports": [{"port": 8080}]}) | {"apiVersion": "v1"}
    )
    incident = scene.ask()
    assert incident["outcome"] == "no_action"
    assert any("Kustomization apps is failing" in each for each in incident["warnings"])


def test_an_alert_about_another_teams_kustomization_is_dismissed(tmp_path):
    scene = Operated(tmp_path, APPS)
    scene.others.append(resource("Kustomization", "payroll", "flux-system", {"targetNamespace": "hr"}))
    assert scene.ask(flux_event("BuildFailed", "kustomize build failed", "payroll"))["outcome"] == "dismissed"


def test_a_sync_that_argo_cd_failed_is_blamed_on_the_commit_to_the_refused_object(tmp_path):
    scene = Operated(
        tmp_path,
        {"argo/web.yaml": application("web", "k8s"), "k8s/web.yaml": DEPLOYMENT, "k8s/svc.yaml": SERVICE},
    )
    culprit = scene.change("k8s/svc.yaml", "8080", "80800")
    head = scene.change("k8s/web.yaml", "calm", "quiet")
    refused = {"kind": "Service", "namespace": "shop", "name": "catalog", "status": "SyncFailed"}
    operation = {"phase": "Failed", "message": "one or more objects failed to apply"}
    status = {
        "sync": {"status": "OutOfSync", "revision": head},
        "health": {"status": "Healthy"},
        "history": [{"revision": scene.repo.first, "deployedAt": scene.good_time}],
        "operationState": operation | {"syncResult": {"revision": head, "resources": [refused]}},
    }
    scene.deployer = resource("Application", "web", "argocd", {"destination": {"namespace": "shop"}}, status)
    labels = {"name": "web", "namespace": "argocd", "sync_status": "OutOfSync", "pod": "argocd-controller-0"}
    incident = scene.ask(alert_with(alertname="AppOutOfSync", **labels))
    assert (changed(incident), incident["cause"]["commit"]) == (["-- port: 80800", "+- port: 8080"], culprit)


def plain_helm(tmp_path, *, crashed=True):
    scene = Operated(tmp_path, chart())
    culprit = scene.change("chart/values.yaml", "'1.9'", "'2.0'")
    scene.roll_out(edited(TEMPLATE, "1.9", "2.0"))
    scene.roll_back(crashed=crashed)
    return scene, culprit


def test_a_rollback_by_helm_alone_shows_in_the_revisions(tmp_path):
    scene, culprit = plain_helm(tmp_path)
    incident = scene.ask()
    assert incident["cause"]["commit"] == culprit
    assert "+tag: '1.9'" in incident["diff"]
    scene.change("chart/values.yaml", "'2.0'", "'1.9'")
    assert scene.ask()["outcome"] == "no_action"


def test_a_rollback_that_nothing_shows_to_have_failed_takes_an_alert_that_says_so(tmp_path):
    scene, _ = plain_helm(tmp_path, crashed=False)
    assert scene.ask()["outcome"] == "no_action"
    assert scene.ask(alert_with(alertname="HelmUpgradeFailed", namespace="shop", deployment="web"))["diff"]


def test_the_sweep_finds_a_failed_release_once(tmp_path):
    scene, _ = rolled_back_bump(tmp_path)
    (incident,) = scene.sweep()
    assert (incident["workload"], incident["outcome"]) == ("shop/HelmRelease/web", "proposed")
    assert {each["id"] for each in scene.sweep()} <= {incident["id"]}


def test_the_sweep_finds_a_deployer_that_lives_elsewhere(tmp_path):
    scene, culprit, _ = refused_by_the_server(tmp_path)
    (incident,) = scene.sweep()
    assert (incident["workload"], incident["cause"]["commit"]) == ("flux-system/Kustomization/apps", culprit)


def merged(scene, subject):
    """An incident whose fix has just been merged, and what steps it."""
    scene.write()
    steps = Stepper(
        build_fleet(load_settings(scene.settings_file(forge={"kind": "local"})), opens_pull_requests=True)
    )
    incident = steps.proposed(subject)
    assert incident.pull_request, incident.summary
    git(scene.repo.folder, "branch", "-f", "main", incident.pull_request.branch)
    incident = steps.step(incident)
    assert incident.stage is Stage.VERIFY
    scene.wait(3600)
    return steps, incident


def test_the_verifier_waits_for_the_release_itself_although_the_pods_were_always_well(tmp_path):
    scene, _ = rolled_back_bump(tmp_path)
    steps, incident = merged(scene, "shop/Deployment/web")
    scene.write()
    incident = steps.wait(incident, 300)
    assert incident.stage is Stage.VERIFY and "from before the merge" in incident.verification.summary
    scene.deployer["status"]["conditions"] = [condition("Ready", True, "UpgradeSucceeded")]
    scene.write()
    assert steps.wait(incident, 300).outcome is Outcome.RECOVERED


def test_the_verifier_says_what_flux_has_made_of_the_merge(tmp_path):
    scene = Operated(tmp_path, APPS)
    culprit = scene.change("apps/web.yaml", "calm", "wild")
    scene.roll_out(edited(TEMPLATE, "calm", "wild"))
    scene.error = "FATAL unknown MODE wild"
    kustomization_fails(scene, "", "", culprit, culprit)
    scene.deployer["status"]["conditions"] = [condition("Ready", True)]
    steps, incident = merged(scene, "shop/Deployment/web")
    merge = git(scene.repo.folder, "rev-parse", "main")

    def reading():
        scene.write()
        return steps.wait(incident, 120).verification.summary

    assert f"hasn't fetched the merge, and is still at {culprit[:7]}" in reading()
    kustomization_fails(scene, "ReconciliationFailed", "Service/shop/catalog dry-run failed", culprit, merge)
    assert "has failed since the merge" in reading() and "dry-run failed" in reading()
    scene.deployer["spec"]["suspend"] = True
    assert "Kustomization apps is suspended" in reading()
    assert steps.wait(incident, 2100).outcome is Outcome.NOT_APPLIED


def test_a_kustomization_that_waits_for_a_release_leads_to_that_release(tmp_path):
    scene, culprit = rolled_back_bump(tmp_path)
    message = "health check failed after 5m: [HelmRelease/shop/web status: 'Failed']"
    status = {"conditions": [condition("Ready", False, "HealthCheckFailed", message)]}
    scene.others.append(resource("Kustomization", "apps", "flux-system", {"targetNamespace": "shop"}, status))
    mark(scene.deployer, scene.others[-1])
    incident = scene.ask(flux_event("HealthCheckFailed", message))
    assert (incident["workload"], incident["cause"]["commit"]) == ("shop/HelmRelease/web", culprit)


def test_a_change_to_a_dependency_is_no_part_of_the_release_that_failed(tmp_path):
    scene = Operated(
        tmp_path, RELEASE | {"data/catalog.yaml": SERVICE.replace("catalog", "catalog\n  namespace: shop")}
    )
    scene.others.append(
        resource("Service", "catalog", "shop", {"ports": [{"port": 8080}]}) | {"apiVersion": "v1"}
    )
    scene.change("data/catalog.yaml", "spec:", "spec:\n  sessionAffinity: ClientIP")
    scene.others[0]["spec"]["sessionAffinity"] = "ClientIP"
    scene.change(FILE, "small", "huge")
    good = scene.helm_entry(1, "1.0.0", "deployed", scene.good_time)
    helm_fails(scene, [scene.helm_entry(2, "1.0.0", "failed"), good])
    assert changed(scene.ask()) == ["-pool: huge", "+pool: small"]


@pytest.mark.parametrize(
    ("reason", "outcome"),
    [("no chart version found for web-2.0.0", "proposed"), ("503 Service Unavailable", "escalated")],
)
def test_a_chart_that_cant_be_fetched_blames_the_bump_unless_its_repository_is_down(
    tmp_path, reason, outcome
):
    scene = Operated(tmp_path, RELEASE)
    scene.change(FILE, "1.0.0", "2.0.0")
    message = f"HelmChart 'flux-system/shop-web' is not ready: failed to get version '2.0.0': {reason}"
    status = {
        "conditions": [condition("Ready", False, "SourceNotReady", message, scene.time(5))],
        "history": [scene.helm_entry(1, "1.0.0", "deployed", scene.good_time)],
    }
    scene.deployer = resource("HelmRelease", "web", "shop", {}, status)
    assert scene.ask(ABOUT_RELEASE)["outcome"] == outcome


def test_a_ready_release_ends_no_alert_that_only_sounds_like_its_own(tmp_path):
    scene = Operated(tmp_path, RELEASE)
    scene.deployer = resource("HelmRelease", "web", "shop", {}, {"conditions": [condition("Ready", True)]})
    assert (
        scene.ask(alert_with(alertname="StockSyncStale", namespace="shop", deployment="web"))["outcome"]
        == "escalated"
    )


def test_each_estate_of_a_cluster_is_offered_a_deployers_alert_and_only_its_own_takes_it(tmp_path):
    scene, _, _ = refused_by_the_server(tmp_path)
    scene.write()
    settings = yaml.safe_load(scene.settings_file().read_text())
    (ours,) = settings["estates"]
    settings["estates"] = [ours | {"name": "hr", "namespaces": ["hr"]}, ours | {"name": "shop"}]
    (tmp_path / "warden.yaml").write_text(yaml.safe_dump(settings))
    document = json.loads((tmp_path / "snapshot.json").read_text()) | {"namespaces": ["shop", "hr"]}
    (tmp_path / "snapshot.json").write_text(json.dumps(document))
    fleet = build_fleet(load_settings(tmp_path / "warden.yaml"), opens_pull_requests=False)
    body = json.dumps(flux_event("ReconciliationFailed", "dry-run failed")).encode()
    Intake(fleet, Mock()).accept(body)
    kinds = {
        name: [each.kind for each in Router(fleet, estate).route(fleet.store.unrouted(name, 10))]
        for name, estate in fleet.estates.items()
    }
    assert kinds == {"hr": ["dropped"], "shop": ["opened"]}


def test_a_release_that_lives_beside_flux_and_renders_a_chart_in_git_is_patched_in_its_values(tmp_path):
    declared = release("targetNamespace: shop\nreleaseName: web\nvalues:\n  tag: '1.9'")
    scene = Operated(
        tmp_path, chart() | {FILE: declared.replace("namespace: shop", "namespace: flux-system", 1)}
    )
    culprit = scene.change(FILE, "1.9", "2.0")
    scene.roll_out(edited(TEMPLATE, "1.9", "2.0"))
    scene.roll_back()
    good = scene.helm_entry(1, "1.0.0", "superseded", scene.good_time)
    helm_fails(
        scene, [scene.helm_entry(3, "1.0.0", "deployed"), scene.helm_entry(2, "1.0.0", "failed"), good]
    )
    scene.deployer["metadata"]["namespace"] = "flux-system"
    scene.deployer["spec"]["targetNamespace"] = "shop"
    incident = scene.ask("flux-system/HelmRelease/web")
    assert (changed(incident), incident["cause"]["commit"]) == (["-tag: '2.0'", "+tag: '1.9'"], culprit)


def test_an_application_whose_chart_bump_failed_its_hook_goes_back_a_version(tmp_path):
    spec = "destination: {namespace: shop}\nsource:\n  repoURL: a.test\n  chart: web\n  targetRevision: 1.0.0"
    scene = Operated(tmp_path, {FILE: declaration("Application", "web", spec)})
    scene.change(FILE, "1.0.0", "2.0.0")
    hook = {"kind": "Job", "namespace": "shop", "name": "web-migrate", "hookPhase": "Failed"}
    result = {"revision": "2.0.0", "resources": [hook]}
    status = {
        "sync": {"status": "OutOfSync", "revision": "2.0.0"},
        "history": [{"revision": "1.0.0", "deployedAt": scene.good_time}],
        "operationState": {"phase": "Failed", "startedAt": scene.time(20), "syncResult": result},
    }
    scene.deployer = resource("Application", "web", "argocd", yaml.safe_load(spec), status)
    assert changed(scene.ask("argocd/Application/web")) == [
        "-targetRevision: 2.0.0",
        "+targetRevision: 1.0.0",
    ]


def test_an_application_whose_folder_was_moved_away_names_the_commit(tmp_path):
    scene = Operated(tmp_path, {"argo/web.yaml": application("web", "k8s"), "k8s/web.yaml": DEPLOYMENT})
    culprit = scene.repo.move("k8s/", "manifests/")
    error = {"type": "ComparisonError", "message": "k8s: app path does not exist"}
    spec = {"destination": {"namespace": "shop"}, "source": {"path": "k8s"}}
    scene.deployer = resource("Application", "web", "argocd", spec, {"conditions": [error]})
    assert verdict(scene.ask("argocd/Application/web")) == ("escalated", "needs_person", culprit)


def test_a_source_that_flux_cant_fetch_is_an_outage(tmp_path):
    scene = Operated(tmp_path, APPS)
    kustomization_fails(scene, "", "", scene.repo.first, scene.repo.first)
    scene.deployer["status"]["conditions"] = [condition("Ready", True)]
    status = {"conditions": [condition("Ready", False, "GitOperationFailed", "authentication required")]}
    scene.others.append(resource("GitRepository", "flux-system", "flux-system", {}, status))
    incident = scene.ask(alert_with(kind="GitRepository", name="flux-system", namespace="flux-system"))
    assert verdict(incident) == ("escalated", "outside_outage", None)
    assert "authentication required" in incident["cause"]["summary"]
