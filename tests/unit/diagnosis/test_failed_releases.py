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
from warden.incidents.grouping import Grouper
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


def helm_fails(scenario, history, message=TIMED_OUT, **status):
    conditions = [
        condition("Ready", False, "RollbackSucceeded", "Helm rollback succeeded", scenario.time()),
        condition("Released", False, "UpgradeFailed", message, scenario.time()),
        condition("Remediated", True, "RollbackSucceeded"),
    ]
    status |= {"conditions": conditions, "history": history}
    scenario.deployer = resource("HelmRelease", "web", "shop", {}, status)


def rolled_back_bump(tmp_path):
    scenario = Operated(tmp_path, RELEASE)
    scenario.change(FILE, "eu-1", "eu-2")
    good = scenario.helm_entry(2, "1.0.0", "superseded", scenario.time(10))
    culprit = scenario.change(FILE, "1.0.0", "2.0.0")
    scenario.wait(60)
    helm_fails(
        scenario,
        [scenario.helm_entry(4, "1.0.0", "deployed"), scenario.helm_entry(3, "2.0.0", "failed"), good],
    )
    return scenario, culprit


def kustomization_fails(scenario, reason, message, good, failed):
    status = {
        "conditions": [condition("Ready", False, reason, message, scenario.time())],
        "lastAppliedRevision": f"main@sha1:{good}",
        "lastAttemptedRevision": f"main@sha1:{failed}",
    }
    spec = {
        "path": "./apps",
        "targetNamespace": "shop",
        "sourceRef": {"kind": "GitRepository", "name": "flux-system"},
    }
    scenario.deployer = resource("Kustomization", "apps", "flux-system", spec, status)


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
    scenario, culprit = rolled_back_bump(tmp_path)
    incident = scenario.ask(about)
    assert changed(incident) == ["-version: 2.0.0", "+version: 1.0.0"]
    assert (incident["cause"]["commit"], incident["consequence"]["ruling"]) == (culprit, "GATE")
    assert "context deadline exceeded" in incident["cause"]["summary"]


def test_a_commit_that_came_after_the_first_failure_is_not_blamed_for_the_second(tmp_path):
    scenario = Operated(tmp_path, RELEASE)
    history = [scenario.helm_entry(1, "1.0.0", "superseded", scenario.good_time)]
    commits = []
    for old, new in (("small", "huge"), ("eu-1", "eu-2")):
        commits.append(scenario.change(FILE, old, new))
        scenario.wait(20)
        for status in ("failed", "superseded"):
            history.insert(0, scenario.helm_entry(len(history) + 1, "1.0.0", status))
    helm_fails(scenario, history)
    incident = scenario.ask(ABOUT_RELEASE)
    assert (changed(incident), incident["cause"]["commit"]) == (["-pool: huge", "+pool: small"], commits[0])


def test_a_history_that_flux_has_trimmed_to_a_rollback_still_gives_the_commit(tmp_path):
    scenario = Operated(tmp_path, RELEASE)
    scenario.change(FILE, "eu-1", "eu-2")
    scenario.change(FILE, "small", "huge")
    scenario.wait(600)
    entries = ((5, "deployed"), (4, "failed"), (3, "superseded"))
    helm_fails(
        scenario, [scenario.helm_entry(n, "1.0.0", status) for n, status in entries], upgradeFailures=2
    )
    assert changed(scenario.ask(ABOUT_RELEASE)) == ["-pool: huge", "+pool: small"]


def test_of_several_values_the_one_that_the_error_names_goes_back_alone(tmp_path):
    scenario = Operated(tmp_path, RELEASE)
    scenario.change(FILE, "small", "huge", "eu-1", "eu-2")
    message = "values don't meet the specifications of the schema(s): pool: must be one of small, large"
    helm_fails(scenario, [scenario.helm_entry(1, "1.0.0", "deployed", scenario.good_time)], message)
    assert changed(scenario.ask(ABOUT_RELEASE)) == ["-pool: huge", "+pool: small"]


def test_no_commit_is_blamed_for_a_webhook_that_is_down(tmp_path):
    scenario, _ = rolled_back_bump(tmp_path)
    helm_fails(
        scenario, scenario.deployer["status"]["history"], 'failed calling webhook "policy.example.test"'
    )
    assert verdict(scenario.ask(ABOUT_RELEASE)) == ("escalated", "outside_outage", None)


def test_a_bump_that_git_has_taken_back_is_not_proposed_again(tmp_path):
    scenario, culprit = rolled_back_bump(tmp_path)
    scenario.change(FILE, "2.0.0", "1.0.0")
    assert verdict(scenario.ask(ABOUT_RELEASE)) == ("escalated", "unapplied_fix", culprit)


def test_a_chart_that_floats_is_named_and_no_value_is_blamed(tmp_path):
    scenario = Operated(tmp_path, RELEASE | {FILE: RELEASE[FILE].replace("1.0.0", "'*'")})
    good = scenario.helm_entry(1, "1.0.0", "deployed", scenario.good_time)
    helm_fails(scenario, [scenario.helm_entry(2, "2.0.0", "failed"), good])
    incident = scenario.ask(ABOUT_RELEASE)
    assert verdict(incident) == ("escalated", "needs_person", None)
    assert "from 1.0.0 to 2.0.0 with no commit" in incident["cause"]["summary"]


@pytest.mark.parametrize(
    ("spec", "ready", "outcome"),
    [({}, "True", "no_action"), ({}, "Unknown", "escalated"), ({"suspend": True}, "True", "escalated")],
)
def test_only_the_deployers_own_word_ends_an_alert_about_it(tmp_path, spec, ready, outcome):
    scenario = Operated(tmp_path, RELEASE)
    scenario.deployer = resource(
        "HelmRelease", "web", "shop", spec, {"conditions": [condition("Ready", ready)]}
    )
    assert scenario.ask(ABOUT_RELEASE)["outcome"] == outcome


def test_an_older_role_is_told_what_it_lacks(tmp_path):
    scenario, _ = rolled_back_bump(tmp_path)
    scenario.denied = {"shop/HelmRelease": "The credential may not list helmreleases in shop."}
    assert verdict(scenario.ask(ABOUT_RELEASE)) == ("escalated", "missing_permissions", None)
    assert scenario.denied["shop/HelmRelease"] in scenario.ask()["not_checked"]


def test_a_release_that_waits_for_crashing_pods_is_diagnosed_by_those(tmp_path):
    scenario, culprit = rolled_back_bump(tmp_path)
    scenario.roll_out(edited(TEMPLATE, "calm", "wild"))
    scenario.error = "FATAL start-up failed"
    incident = scenario.ask(ABOUT_RELEASE)
    assert (incident["workload"], incident["cause"]["commit"]) == ("shop/Deployment/web", culprit)


@pytest.mark.parametrize("is_declared_inside", [False, True])
def test_a_build_that_fails_names_the_kustomization_and_the_commit_that_broke_it(
    tmp_path, is_declared_inside
):
    files = dict(APPS)
    if is_declared_inside:
        files["apps/sync.yaml"] = files.pop("clusters/prod/apps.yaml")
        files["apps/kustomization.yaml"] += "- sync.yaml\n"
    scenario = Operated(tmp_path, files)
    culprit = scenario.change("apps/kustomization.yaml", "catalog.yaml", "catalogue.yaml")
    head = scenario.change("apps/web.yaml", "calm", "quiet")
    message = "kustomize build failed: accumulating resources: open catalogue.yaml: no such file or directory"
    kustomization_fails(scenario, "BuildFailed", message, scenario.repo.first, head)
    incident = scenario.ask(flux_event("BuildFailed", message))
    assert incident["workload"] == "flux-system/Kustomization/apps"
    assert verdict(incident) == ("escalated", "needs_person", culprit)
    assert incident["next_command"] == f"git revert {culprit[:12]}"
    scenario.change("apps/kustomization.yaml", "catalogue.yaml", "catalog.yaml")
    assert verdict(scenario.ask(flux_event("BuildFailed", message))) == (
        "escalated",
        "unapplied_fix",
        culprit,
    )


def refused_by_the_server(tmp_path):
    scenario = Operated(tmp_path, APPS)
    culprit = scenario.change("apps/web.yaml", "64Mi", "64MB")
    head = scenario.change("apps/catalog.yaml", "8080", "8081")
    message = "Deployment/shop/web dry-run failed: quantities must match the regular expression"
    kustomization_fails(scenario, "ReconciliationFailed", message, scenario.repo.first, head)
    return scenario, culprit, message


def test_the_commit_that_touched_the_failing_object_is_blamed_and_not_the_head(tmp_path):
    scenario, culprit, message = refused_by_the_server(tmp_path)
    labels = {"kind": "Kustomization", "name": "apps", "namespace": "flux-system"}
    for about in (alert_with(message, alertname="FluxKustomizationFailed", **labels), alert_with(**labels)):
        incident = scenario.ask(about)
        assert (changed(incident), incident["cause"]["commit"]) == (
            ["-memory: 64MB", "+memory: 64Mi"],
            culprit,
        )


def test_a_kustomization_that_fails_for_something_else_is_only_a_warning_on_a_workload(tmp_path):
    scenario = Operated(tmp_path, APPS)
    kustomization_fails(
        scenario, "HealthCheckFailed", "timeout: [Job/shop/other]", scenario.repo.first, scenario.repo.first
    )
    scenario.others.append(
        resource("Service", "catalog", "shop", {"ports": [{"port": 8080}]}) | {"apiVersion": "v1"}
    )
    incident = scenario.ask()
    assert incident["outcome"] == "no_action"
    assert any("Kustomization apps is failing" in each for each in incident["warnings"])


def test_an_alert_about_another_teams_kustomization_is_dismissed(tmp_path):
    scenario = Operated(tmp_path, APPS)
    scenario.others.append(resource("Kustomization", "payroll", "flux-system", {"targetNamespace": "hr"}))
    assert (
        scenario.ask(flux_event("BuildFailed", "kustomize build failed", "payroll"))["outcome"] == "dismissed"
    )


def test_a_sync_that_argo_cd_failed_is_blamed_on_the_commit_to_the_refused_object(tmp_path):
    scenario = Operated(
        tmp_path,
        {"argo/web.yaml": application("web", "k8s"), "k8s/web.yaml": DEPLOYMENT, "k8s/svc.yaml": SERVICE},
    )
    culprit = scenario.change("k8s/svc.yaml", "8080", "80800")
    head = scenario.change("k8s/web.yaml", "calm", "quiet")
    refused = {"kind": "Service", "namespace": "shop", "name": "catalog", "status": "SyncFailed"}
    operation = {"phase": "Failed", "message": "one or more objects failed to apply"}
    status = {
        "sync": {"status": "OutOfSync", "revision": head},
        "health": {"status": "Healthy"},
        "history": [{"revision": scenario.repo.first, "deployedAt": scenario.good_time}],
        "operationState": operation | {"syncResult": {"revision": head, "resources": [refused]}},
    }
    scenario.deployer = resource(
        "Application", "web", "argocd", {"destination": {"namespace": "shop"}}, status
    )
    labels = {"name": "web", "namespace": "argocd", "sync_status": "OutOfSync", "pod": "argocd-controller-0"}
    incident = scenario.ask(alert_with(alertname="AppOutOfSync", **labels))
    assert (changed(incident), incident["cause"]["commit"]) == (["-- port: 80800", "+- port: 8080"], culprit)


def plain_helm(tmp_path, *, crashed=True):
    scenario = Operated(tmp_path, chart())
    culprit = scenario.change("chart/values.yaml", "'1.9'", "'2.0'")
    scenario.roll_out(edited(TEMPLATE, "1.9", "2.0"))
    scenario.roll_back(crashed=crashed)
    return scenario, culprit


def test_a_rollback_by_helm_alone_shows_in_the_revisions(tmp_path):
    scenario, culprit = plain_helm(tmp_path)
    incident = scenario.ask()
    assert incident["cause"]["commit"] == culprit
    assert "+tag: '1.9'" in incident["diff"]
    scenario.change("chart/values.yaml", "'2.0'", "'1.9'")
    assert scenario.ask()["outcome"] == "no_action"


def test_a_rollback_that_nothing_shows_to_have_failed_takes_an_alert_that_says_so(tmp_path):
    scenario, _ = plain_helm(tmp_path, crashed=False)
    assert scenario.ask()["outcome"] == "no_action"
    assert scenario.ask(alert_with(alertname="HelmUpgradeFailed", namespace="shop", deployment="web"))["diff"]


def test_the_sweep_finds_a_failed_release_once(tmp_path):
    scenario, _ = rolled_back_bump(tmp_path)
    (incident,) = scenario.sweep()
    assert (incident["workload"], incident["outcome"]) == ("shop/HelmRelease/web", "proposed")
    assert {each["id"] for each in scenario.sweep()} <= {incident["id"]}


def test_the_sweep_finds_a_deployer_that_lives_elsewhere(tmp_path):
    scenario, culprit, _ = refused_by_the_server(tmp_path)
    (incident,) = scenario.sweep()
    assert (incident["workload"], incident["cause"]["commit"]) == ("flux-system/Kustomization/apps", culprit)


def merged(scenario, subject):
    """An incident whose fix has just been merged, and what steps it."""
    scenario.write()
    steps = Stepper(
        build_fleet(load_settings(scenario.settings_file(forge={"kind": "local"})), opens_pull_requests=True)
    )
    incident = steps.proposed(subject)
    assert incident.pull_request, incident.summary
    git(scenario.repo.folder, "branch", "-f", "main", incident.pull_request.branch)
    incident = steps.step(incident)
    assert incident.stage is Stage.VERIFY
    scenario.wait(3600)
    return steps, incident


def test_the_verifier_waits_for_the_release_itself_although_the_pods_were_always_well(tmp_path):
    scenario, _ = rolled_back_bump(tmp_path)
    steps, incident = merged(scenario, "shop/Deployment/web")
    scenario.write()
    incident = steps.wait(incident, 300)
    assert incident.stage is Stage.VERIFY and "from before the merge" in incident.verification.summary
    scenario.deployer["status"]["conditions"] = [condition("Ready", True, "UpgradeSucceeded")]
    scenario.write()
    assert steps.wait(incident, 300).outcome is Outcome.RECOVERED


def test_the_verifier_says_what_flux_has_made_of_the_merge(tmp_path):
    scenario = Operated(tmp_path, APPS)
    culprit = scenario.change("apps/web.yaml", "calm", "wild")
    scenario.roll_out(edited(TEMPLATE, "calm", "wild"))
    scenario.error = "FATAL unknown MODE wild"
    kustomization_fails(scenario, "", "", culprit, culprit)
    scenario.deployer["status"]["conditions"] = [condition("Ready", True)]
    steps, incident = merged(scenario, "shop/Deployment/web")
    merge = git(scenario.repo.folder, "rev-parse", "main")

    def reading():
        scenario.write()
        return steps.wait(incident, 120).verification.summary

    assert f"hasn't fetched the merge, and is still at {culprit[:7]}" in reading()
    kustomization_fails(
        scenario, "ReconciliationFailed", "Service/shop/catalog dry-run failed", culprit, merge
    )
    assert "has failed since the merge" in reading() and "dry-run failed" in reading()
    scenario.deployer["spec"]["suspend"] = True
    assert "Kustomization apps is suspended" in reading()
    assert steps.wait(incident, 2100).outcome is Outcome.NOT_APPLIED


def test_a_kustomization_that_waits_for_a_release_leads_to_that_release(tmp_path):
    scenario, culprit = rolled_back_bump(tmp_path)
    message = "health check failed after 5m: [HelmRelease/shop/web status: 'Failed']"
    status = {"conditions": [condition("Ready", False, "HealthCheckFailed", message)]}
    scenario.others.append(
        resource("Kustomization", "apps", "flux-system", {"targetNamespace": "shop"}, status)
    )
    mark(scenario.deployer, scenario.others[-1])
    incident = scenario.ask(flux_event("HealthCheckFailed", message))
    assert (incident["workload"], incident["cause"]["commit"]) == ("shop/HelmRelease/web", culprit)


def test_a_change_to_a_dependency_is_no_part_of_the_release_that_failed(tmp_path):
    scenario = Operated(
        tmp_path, RELEASE | {"data/catalog.yaml": SERVICE.replace("catalog", "catalog\n  namespace: shop")}
    )
    scenario.others.append(
        resource("Service", "catalog", "shop", {"ports": [{"port": 8080}]}) | {"apiVersion": "v1"}
    )
    scenario.change("data/catalog.yaml", "spec:", "spec:\n  sessionAffinity: ClientIP")
    scenario.others[0]["spec"]["sessionAffinity"] = "ClientIP"
    scenario.change(FILE, "small", "huge")
    good = scenario.helm_entry(1, "1.0.0", "deployed", scenario.good_time)
    helm_fails(scenario, [scenario.helm_entry(2, "1.0.0", "failed"), good])
    assert changed(scenario.ask()) == ["-pool: huge", "+pool: small"]


@pytest.mark.parametrize(
    ("reason", "outcome"),
    [("no chart version found for web-2.0.0", "proposed"), ("503 Service Unavailable", "escalated")],
)
def test_a_chart_that_cant_be_fetched_blames_the_bump_unless_its_repository_is_down(
    tmp_path, reason, outcome
):
    scenario = Operated(tmp_path, RELEASE)
    scenario.change(FILE, "1.0.0", "2.0.0")
    message = f"HelmChart 'flux-system/shop-web' is not ready: failed to get version '2.0.0': {reason}"
    status = {
        "conditions": [condition("Ready", False, "SourceNotReady", message, scenario.time(5))],
        "history": [scenario.helm_entry(1, "1.0.0", "deployed", scenario.good_time)],
    }
    scenario.deployer = resource("HelmRelease", "web", "shop", {}, status)
    assert scenario.ask(ABOUT_RELEASE)["outcome"] == outcome


def test_a_ready_release_ends_no_alert_that_only_sounds_like_its_own(tmp_path):
    scenario = Operated(tmp_path, RELEASE)
    scenario.deployer = resource("HelmRelease", "web", "shop", {}, {"conditions": [condition("Ready", True)]})
    assert (
        scenario.ask(alert_with(alertname="StockSyncStale", namespace="shop", deployment="web"))["outcome"]
        == "escalated"
    )


def test_each_estate_of_a_cluster_is_offered_a_deployers_alert_and_only_its_own_takes_it(tmp_path):
    scenario, _, _ = refused_by_the_server(tmp_path)
    scenario.write()
    settings = yaml.safe_load(scenario.settings_file().read_text())
    (ours,) = settings["estates"]
    settings["estates"] = [ours | {"name": "hr", "namespaces": ["hr"]}, ours | {"name": "shop"}]
    (tmp_path / "warden.yaml").write_text(yaml.safe_dump(settings))
    document = json.loads((tmp_path / "snapshot.json").read_text()) | {"namespaces": ["shop", "hr"]}
    (tmp_path / "snapshot.json").write_text(json.dumps(document))
    fleet = build_fleet(load_settings(tmp_path / "warden.yaml"), opens_pull_requests=False)
    body = json.dumps(flux_event("ReconciliationFailed", "dry-run failed")).encode()
    Intake(fleet, Mock()).accept(body)
    kinds = {
        name: [each.kind for each in Grouper(fleet, estate).route(fleet.store.unrouted(name, 10))]
        for name, estate in fleet.estates.items()
    }
    assert kinds == {"hr": ["dropped"], "shop": ["opened"]}


def test_a_release_that_lives_beside_flux_and_renders_a_chart_in_git_is_patched_in_its_values(tmp_path):
    declared = release("targetNamespace: shop\nreleaseName: web\nvalues:\n  tag: '1.9'")
    scenario = Operated(
        tmp_path, chart() | {FILE: declared.replace("namespace: shop", "namespace: flux-system", 1)}
    )
    culprit = scenario.change(FILE, "1.9", "2.0")
    scenario.roll_out(edited(TEMPLATE, "1.9", "2.0"))
    scenario.roll_back()
    good = scenario.helm_entry(1, "1.0.0", "superseded", scenario.good_time)
    helm_fails(
        scenario,
        [scenario.helm_entry(3, "1.0.0", "deployed"), scenario.helm_entry(2, "1.0.0", "failed"), good],
    )
    scenario.deployer["metadata"]["namespace"] = "flux-system"
    scenario.deployer["spec"]["targetNamespace"] = "shop"
    incident = scenario.ask("flux-system/HelmRelease/web")
    assert (changed(incident), incident["cause"]["commit"]) == (["-tag: '2.0'", "+tag: '1.9'"], culprit)


def test_an_application_whose_chart_bump_failed_its_hook_goes_back_a_version(tmp_path):
    spec = "destination: {namespace: shop}\nsource:\n  repoURL: a.test\n  chart: web\n  targetRevision: 1.0.0"
    scenario = Operated(tmp_path, {FILE: declaration("Application", "web", spec)})
    scenario.change(FILE, "1.0.0", "2.0.0")
    hook = {"kind": "Job", "namespace": "shop", "name": "web-migrate", "hookPhase": "Failed"}
    result = {"revision": "2.0.0", "resources": [hook]}
    status = {
        "sync": {"status": "OutOfSync", "revision": "2.0.0"},
        "history": [{"revision": "1.0.0", "deployedAt": scenario.good_time}],
        "operationState": {"phase": "Failed", "startedAt": scenario.time(20), "syncResult": result},
    }
    scenario.deployer = resource("Application", "web", "argocd", yaml.safe_load(spec), status)
    assert changed(scenario.ask("argocd/Application/web")) == [
        "-targetRevision: 2.0.0",
        "+targetRevision: 1.0.0",
    ]


def test_an_application_whose_folder_was_moved_away_names_the_commit(tmp_path):
    scenario = Operated(tmp_path, {"argo/web.yaml": application("web", "k8s"), "k8s/web.yaml": DEPLOYMENT})
    culprit = scenario.repo.move("k8s/", "manifests/")
    error = {"type": "ComparisonError", "message": "k8s: app path does not exist"}
    spec = {"destination": {"namespace": "shop"}, "source": {"path": "k8s"}}
    scenario.deployer = resource("Application", "web", "argocd", spec, {"conditions": [error]})
    assert verdict(scenario.ask("argocd/Application/web")) == ("escalated", "needs_person", culprit)


def test_a_source_that_flux_cant_fetch_is_an_outage(tmp_path):
    scenario = Operated(tmp_path, APPS)
    kustomization_fails(scenario, "", "", scenario.repo.first, scenario.repo.first)
    scenario.deployer["status"]["conditions"] = [condition("Ready", True)]
    status = {"conditions": [condition("Ready", False, "GitOperationFailed", "authentication required")]}
    scenario.others.append(resource("GitRepository", "flux-system", "flux-system", {}, status))
    incident = scenario.ask(alert_with(kind="GitRepository", name="flux-system", namespace="flux-system"))
    assert verdict(incident) == ("escalated", "outside_outage", None)
    assert "authentication required" in incident["cause"]["summary"]
