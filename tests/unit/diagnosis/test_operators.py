"""Argo Rollouts, and workloads that an operator makes from a resource in git."""

import json

import pytest
import yaml

from tests.support.cluster_standin import ClusterStandIn
from tests.support.operators import TEMPLATE, Operated, alert_with, condition, edited, own, resource
from tests.support.recorded_shop import WORKLOAD, broken_shop, incidents, warden
from tests.support.repositories import DEPLOYMENT
from warden.cluster.protocol import ADD_ON_KINDS, RESOURCES
from warden.diagnosis.controller_status import status_of
from warden.domain.objects import keyed

ROLLOUT = DEPLOYMENT.replace("apps/v1", "argoproj.io/v1alpha1").replace("Deployment", "Rollout")
DEGRADED = {"phase": "Degraded", "message": "ProgressDeadlineExceeded: it has timed out progressing."}
ABORTED = {"phase": "Degraded", "abort": True, "message": "RolloutAborted: metric errors assessed Failed"}
ABOUT_ROLLOUT = alert_with(
    alertname="Degraded", namespace="shop", name="web", strategy="canary", pod="argo-0"
)
CACHE = resource("Cache", "web", "shop", {"tier": "small", "image": "example.test/web:1.9", "storage": "1Gi"})


def canary(tmp_path, status, *, lends_template=False):
    scenario = Operated(tmp_path, {"web.yaml": DEPLOYMENT if lends_template else ROLLOUT})
    culprit = scenario.change("web.yaml", "calm", "wild")
    scenario.roll_out(edited(TEMPLATE, "calm", "wild"))
    scenario.rollout, scenario.lends_template = status, lends_template
    return scenario, culprit


def is_undone(scenario, incident, culprit, path="web.yaml"):
    before = scenario.repo.gitops().at(scenario.repo.first).read(path).decode()
    return (scenario.mended(incident, path), incident["cause"]["commit"]) == ({path: before}, culprit)


@pytest.mark.parametrize("lends_template", [False, True])
@pytest.mark.parametrize(
    "about",
    ["shop/Rollout/web", ABOUT_ROLLOUT, "shop/Pod/web-r1-x", "shop/Pod/web-5c8f7b9d44-q7x2m"],
    ids=["named", "its metric", "its pod", "a pod that has gone"],
)
def test_a_canary_that_crashes_is_undone_like_any_release(tmp_path, about, lends_template):
    scenario, culprit = canary(tmp_path, DEGRADED, lends_template=lends_template)
    scenario.error = "FATAL unknown MODE wild"
    incident = scenario.ask(about)
    assert is_undone(scenario, incident, culprit)
    assert incident["consequence"]["ruling"] == "ALLOW"


@pytest.mark.parametrize("lends_template", [False, True])
def test_an_aborted_rollout_is_an_incident_although_its_stable_pods_are_well(tmp_path, lends_template):
    scenario, culprit = canary(tmp_path, ABORTED, lends_template=lends_template)
    assert is_undone(scenario, scenario.ask(ABOUT_ROLLOUT), culprit)
    (swept,) = scenario.sweep()
    assert swept["cause"]["commit"] == culprit


def test_a_service_that_a_rollout_has_pointed_at_one_revision_is_sound(tmp_path):
    scenario, _ = canary(tmp_path, {"phase": "Healthy"})
    scenario.well = 1
    service = resource(
        "Service", "web", "shop", {"selector": {"app": "web", "rollouts-pod-template-hash": "r1"}}
    )
    scenario.others.append(service | {"apiVersion": "v1"})
    incident = scenario.ask("shop/Service/web")
    assert (incident["workload"], incident["outcome"]) == ("shop/Rollout/web", "no_action")


def test_an_ordinary_incident_reads_no_add_on_kind(tmp_path):
    shop = broken_shop(tmp_path)
    with ClusterStandIn.serving(shop) as api:
        assert (
            warden("investigate", WORKLOAD, "--repo", shop.repo, "--kubeconfig", api.kubeconfig).exit_code
            == 0
        )
    asked = {part for request in api.requests for part in request.path.split("/")}
    assert "pods" in asked and asked.isdisjoint(RESOURCES[kind][1] for kind in ADD_ON_KINDS)


def operated(tmp_path, old, new, template):
    scenario = Operated(tmp_path, {"cache.yaml": yaml.safe_dump(CACHE)})
    scenario.owner = dict(CACHE)
    culprit = scenario.change("cache.yaml", old, new)
    if template:
        scenario.roll_out(template)
        scenario.error = "FATAL start-up failed"
    return scenario, culprit


@pytest.mark.parametrize(
    "change",
    [("1.9", "2.0", edited(TEMPLATE, "1.9", "2.0")), ("small", "huge", edited(TEMPLATE, "calm", "wild"))],
    ids=["a field repeats it", "the operator turns it into something else"],
)
def test_an_operators_resource_goes_back_as_a_draft_although_it_cant_be_read(tmp_path, change):
    scenario, culprit = operated(tmp_path, *change)
    incident = scenario.ask()
    assert is_undone(scenario, incident, culprit, "cache.yaml")
    assert incident["consequence"]["ruling"] == "GATE"
    assert any(
        "privilege and deletions weren't checked" in each for each in incident["consequence"]["reasons"]
    )
    assert any("shop/Cache/web" in each for each in incident["not_checked"])


def test_an_operators_storage_stays_blocked(tmp_path):
    scenario, culprit = operated(tmp_path, "1Gi", "9Gi", edited(TEMPLATE, "calm", "wild"))
    incident = scenario.ask()
    assert (incident["outcome"], incident["cause"]["commit"]) == ("escalated", culprit)
    assert incident["consequence"]["ruling"] == "BLOCK"


@pytest.mark.parametrize(("later", "outcome"), [(60, "proposed"), (6 * 3600, "escalated")])
def test_an_owner_that_reports_a_failure_is_an_incident_and_blames_only_a_recent_commit(
    tmp_path, later, outcome
):
    scenario, _ = operated(tmp_path, "small", "huge", None)
    scenario.wait(later)
    scenario.owner["status"] = {
        "conditions": [condition("Ready", False, "ReconcileFailed", "no room", scenario.time())]
    }
    scenario.is_owner_readable = True
    about = alert_with(alertname="CacheNotReady", namespace="shop", customresource_kind="Cache", name="web")
    incident = scenario.ask(about)
    assert (incident["outcome"], "no room" in incident["cause"]["summary"]) == (outcome, True)
    assert [each["outcome"] for each in scenario.sweep()] == [outcome]


@pytest.mark.parametrize(("later", "outcome"), [(60, "no_action"), (900, "proposed")])
def test_an_owner_that_is_merely_not_ready_is_given_time_to_update(tmp_path, later, outcome):
    scenario, _ = operated(tmp_path, "small", "huge", None)
    scenario.owner["status"] = {"conditions": [condition("Ready", False, "NotReady", time=scenario.time(10))]}
    scenario.is_owner_readable = True
    scenario.wait(later)
    assert scenario.ask()["outcome"] == outcome


def test_well_pods_end_no_alert_about_an_owner_that_cant_be_read(tmp_path):
    scenario, _ = operated(tmp_path, "small", "huge", None)
    about = alert_with(alertname="CacheNotReady", namespace="shop", customresource_kind="Cache", name="web")
    assert scenario.ask(about)["outcome"] == "escalated"


def test_a_pod_that_an_operator_owns_directly_is_compared_with_the_others(tmp_path):
    scenario, culprit = operated(tmp_path, "1.9", "2.0", edited(TEMPLATE, "1.9", "2.0"))
    scenario.write()
    document = json.loads((tmp_path / "snapshot.json").read_text())
    document["objects"] = [own(each, CACHE) for each in document["objects"] if each["kind"] == "Pod"]
    (tmp_path / "snapshot.json").write_text(json.dumps(document))
    (incident,) = incidents(
        warden("investigate", "shop/Pod/web-r1-x", "--config", scenario.settings_file(), "--json")
    )
    assert is_undone(scenario, incident, culprit, "cache.yaml")


READY = condition("Ready", True)


@pytest.mark.parametrize(
    ("kind", "status", "value"),
    [
        ("Cache", {"conditions": [READY]}, "well"),
        ("Cache", {"phase": "Running"}, "well"),
        ("Cache", {}, "unknown"),
        ("Cache", {"conditions": [READY], "observedGeneration": 1}, "progressing"),
        ("Cache", {"conditions": [READY, condition("Degraded", True)]}, "failing"),
        ("Cache", {"conditions": [READY, condition("Degraded", False, "NoErrors")]}, "well"),
        ("Cache", {"conditions": [READY, condition("Synced", False, "ReconcileError")]}, "failing"),
        (
            "Cache",
            {"conditions": [READY, condition("Progressing", False, "ProgressDeadlineExceeded")]},
            "failing",
        ),
        ("Cache", {"conditions": [READY], "model": {"loadStatus": "FailedToLoad"}}, "unknown"),
        ("Cache", {"conditions": [condition("Ready", False, "Creating")]}, "progressing"),
        ("Cache", {"conditions": ["Ready", 7], "phase": ["Failed"]}, "unknown"),
        ("HelmRelease", {"conditions": [READY | {"observedGeneration": 1}]}, "progressing"),
        (
            "HelmRelease",
            {"conditions": [condition("Ready", "Unknown"), condition("Released", False)]},
            "failing",
        ),
        ("Kustomization", {"conditions": [condition("Ready", False, "DependencyNotReady")]}, "progressing"),
        ("Rollout", {"phase": "Degraded", "observedGeneration": "1"}, "progressing"),
        ("Application", {"sync": {"status": "OutOfSync"}, "health": {"status": "Healthy"}}, "unknown"),
        ("Application", {"conditions": [{"type": "ComparisonError", "message": "no such path"}]}, "failing"),
        (
            "Application",
            {
                "sync": {"status": "Synced", "revision": "b"},
                "health": {"status": "Healthy"},
                "operationState": {"phase": "Failed", "syncResult": {"revision": "a"}},
            },
            "well",
        ),
    ],
)
def test_a_resource_is_well_only_by_its_controllers_current_word(kind, status, value):
    obj = resource(kind, "web", "shop", {}, status)
    obj["metadata"]["generation"] = 2
    assert status_of(keyed(obj)).value == value
