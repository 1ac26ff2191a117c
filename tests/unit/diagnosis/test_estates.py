"""Whole investigations, from an alert and a repository: other namespaces, subjects and first commits."""

import json
from datetime import timedelta
from types import SimpleNamespace

import pytest
import yaml

from tests.support.forge_git import git
from tests.support.recorded_shop import (
    GOOD_URL,
    LOCAL_FORGE,
    POD,
    WORKLOAD,
    alertmanager_body,
    broken_shop,
    heal,
    incidents,
    warden,
)
from tests.support.stepping import Stepper
from warden.incidents.outbox import Outbox
from warden.investigation import gathering


def investigated(shop, *flags, target=WORKLOAD, **labels):
    if labels:
        body = alertmanager_body(alertname="HighErrorRate", description="Too many errors.", **labels)
        del body["alerts"][0]["labels"]["pod"]
        (target := shop.repo.parent / "alert.json").write_text(json.dumps(body))
    (incident,) = incidents(warden("investigate", target, *shop.flags, *flags, "--json"))
    return incident


def rewrite(shop, path, old, new, *, is_first=False):
    """Commits an edit. With `is_first`, the repository's only commit holds it."""
    text = (shop.repo / path).read_text()
    assert old in text
    if is_first:
        git(shop.repo, "update-ref", "-d", "HEAD")
    shop.commit("Edit", {path: text.replace(old, new)})
    return git(shop.repo, "rev-parse", "HEAD")


@pytest.fixture
def split(tmp_path):
    """The catalog is in namespace data, and a commit has broken its Service's selector."""
    url = "http://catalog.data:8080/products"
    shop = broken_shop(tmp_path, good=f"{url}?v=1", bad=url)
    rewrite(shop, "k8s/catalog.yaml", "namespace: shop", "namespace: data", is_first=True)
    for each in shop.objects:
        if each["metadata"]["name"].startswith("catalog"):
            each["metadata"]["namespace"] = "data"
    shop.culprit = rewrite(
        shop, "k8s/catalog.yaml", "selector:\n    app: catalog", "selector:\n    app: books"
    )
    shop.object("Service", "catalog")["spec"]["selector"] = {"app": "books"}
    shop.object("EndpointSlice", "catalog-lt8jv")["endpoints"] = []
    shop.logs = {f"{POD}/web/previous": ["ERROR catalog.data:8080: connection refused"]}
    shop.save(namespaces=["shop", "data"])
    return shop


@pytest.mark.parametrize("flags", [[], ["--namespace", "shop", "--namespace", "data"]])
def test_an_address_is_followed_into_another_namespace(split, flags):
    incident = investigated(split, *flags)
    assert (incident["outcome"], incident["cause"]["commit"]) == ("proposed", split.culprit)


def test_a_namespace_outside_the_estate_is_not_read_and_is_named(split):
    incident = investigated(split, "--namespace", "shop")

    assert (incident["outcome"], incident["cause"]["commit"]) == ("escalated", None)
    assert "namespace data, which is outside the estate" in incident["not_checked"][0]


@pytest.mark.parametrize("cause", ["denied", "bound"])
def test_a_namespace_that_was_not_entered_is_named(split, monkeypatch, cause):
    if cause == "denied":
        split.save(
            namespaces=["shop", "data"], denied={"data/Service": "The credential may not list services."}
        )
    else:
        monkeypatch.setattr(gathering, "MAX_NAMESPACES", 1)

    incident = investigated(split)

    assert incident["outcome"] == "escalated" and " data" in incident["not_checked"][0]


def test_workloads_beyond_the_bound_are_said_to_be_unread(split, monkeypatch):
    monkeypatch.setattr(gathering, "MAX_WORKLOADS", 1)
    split.object("Service", "catalog")["spec"]["selector"] = {"app": "catalog"}
    split.save(namespaces=["shop", "data"])

    assert "Only the nearest 1 workloads" in investigated(split)["not_checked"][0]


def test_callers_beyond_the_bound_are_named(tmp_path):
    shop = broken_shop(tmp_path)
    heal(shop, GOOD_URL)
    web = json.dumps(shop.object("Deployment", "web"))
    shop.objects += [json.loads(web.replace("web", f"web{number}")) for number in range(3)]
    shop.save()

    incident = investigated(shop, target="shop/Deployment/catalog")

    assert "Only 3 of its callers were read, and not web2." in incident["not_checked"]


def test_a_snapshot_without_routes_says_so(tmp_path):
    shop = broken_shop(tmp_path, good=f"{GOOD_URL}?v=1", bad=GOOD_URL)
    heal(shop, GOOD_URL)

    assert "doesn't hold ingresses" in " ".join(investigated(shop)["not_checked"])
    assert "doesn't hold ingresses" in investigated(shop, ingress="shop")["cause"]["summary"]


@pytest.mark.parametrize(
    "labels",
    [
        *({label: "front"} for label in ("service", "job", "name", "ingress")),
        {"job": "blackbox", "instance": "https://www.shop.example/basket?id=1"},
        {"job": "probe/monitoring/sites", "instance": "http://front.shop.svc:80"},
    ],
    ids=str,
)
def test_an_alert_with_one_label_finds_its_workload(tmp_path, labels):
    shop = broken_shop(tmp_path)
    metadata = {"name": "front", "namespace": "shop"}
    backend = {"service": {"name": "front", "port": {"number": 80}}}
    shop.objects += [
        {
            "kind": "Service",
            "metadata": metadata,
            "spec": {"selector": {"app": "web"}, "ports": [{"port": 80, "targetPort": 8080}]},
        },
        {
            "kind": "Ingress",
            "metadata": metadata,
            "spec": {"defaultBackend": backend, "rules": [{"host": "*.shop.example"}]},
        },
    ]
    shop.save(kinds=[*{each["kind"] for each in shop.objects}, "Job", "Ingress"])

    incident = investigated(shop, **labels)

    assert (incident["workload"], incident["cause"]["commit"]) == (WORKLOAD, shop.culprit)


def test_a_label_is_tried_where_a_word_of_the_text_names_nothing(tmp_path):
    shop = broken_shop(tmp_path)
    body = alertmanager_body(alertname="NoServers", description="A backend has no servers.", job="web")
    del body["alerts"][0]["labels"]["pod"]
    (tmp_path / "alert.json").write_text(json.dumps(body))

    assert investigated(shop, target=tmp_path / "alert.json")["cause"]["commit"] == shop.culprit


def test_an_alert_whose_name_finds_nothing_is_escalated(tmp_path):
    assert investigated(broken_shop(tmp_path), job="billing")["outcome"] == "escalated"


def selector(shop, web, pod):
    spec = {"selector": {"app": "web", "version": "v2"}, "ports": [{"port": 8080}]}
    web["spec"]["template"]["metadata"]["labels"]["version"] = "v1"
    heal(shop, GOOD_URL)
    return {
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": "web", "namespace": "shop"},
        "spec": spec,
    }


def unscheduled(pod, message):
    pod["status"] = {
        "phase": "Pending",
        "conditions": [{"type": "PodScheduled", "status": "False", "message": message}],
    }


def node_selector(shop, web, pod):
    web["spec"]["template"]["spec"]["nodeSelector"] = {"disk": "nvme"}
    unscheduled(pod, "0/1 nodes are available: 1 node(s) didn't match Pod's node affinity/selector.")
    shop.objects.append({"kind": "Node", "metadata": {"name": "a", "labels": {"disk": "ssd"}}})


def probe(shop, web, pod):
    for spec in (web["spec"]["template"]["spec"], pod["spec"]):
        spec["containers"][0]["readinessProbe"] = {"httpGet": {"path": "/", "port": 9090}}
    running = {"name": "web", "ready": False, "state": {"running": {"startedAt": "2026-03-10T03:00:00Z"}}}
    pod["status"]["containerStatuses"] = [running]
    event = shop.object("Event", f"{POD}.1")
    event["involvedObject"]["fieldPath"] = "spec.containers{web}"
    event |= {"message": "Readiness probe failed: dial tcp :9090: connection refused", "count": 50}


def storage_class(shop, web, pod):
    for spec in (web["spec"]["template"]["spec"], pod["spec"]):
        spec["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    unscheduled(pod, "0/1 nodes are available: pod has unbound immediate PersistentVolumeClaims.")
    about = {"kind": "PersistentVolumeClaim", "name": "data"}
    said = {"type": "Warning", "involvedObject": about, "message": 'storageclass "fast" not found'}
    shop.objects.append({"kind": "Event", "metadata": {"name": "e", "namespace": "shop"}, **said})
    claim = {"apiVersion": "v1", "kind": about["kind"], "metadata": {"name": "data", "namespace": "shop"}}
    return claim | {"spec": {"storageClassName": "fast"}, "status": {"phase": "Pending"}}


@pytest.mark.parametrize(
    ("mistake", "sides", "line"),
    [
        (selector, ["version=v2", "version=v1"], "version: v2"),
        (node_selector, ["disk=nvme", "ssd"], "disk: nvme"),
        (probe, ["port 9090", "declares 8080"], "port: 9090"),
        (storage_class, ["StorageClass fast", "not found"], "storageClassName: fast"),
    ],
)
def test_a_mistake_in_the_only_commit_is_named_on_both_sides_with_its_line(tmp_path, mistake, sides, line):
    shop = broken_shop(tmp_path, good=f"{GOOD_URL}?v=1", bad=GOOD_URL)
    shop.objects.remove(shop.object("ReplicaSet", "web-57d859c598"))
    shop.logs = {}
    extra = mistake(shop, shop.object("Deployment", "web"), shop.object("Pod", POD))
    shop.objects += [extra] if extra else []
    written = [
        {k: v for k, v in each.items() if k != "status"}
        for each in (shop.object("Deployment", "web"), extra)
        if each
    ]
    git(shop.repo, "update-ref", "-d", "HEAD")
    shop.commit("Open the shop", {"k8s/web.yaml": (text := yaml.safe_dump_all(written))})
    shop.save()

    incident = investigated(shop)

    number = [row.strip() for row in text.splitlines()].index(line) + 1
    summary = incident["cause"]["summary"]
    assert (incident["outcome"], incident["cause"]["category"]) == ("escalated", "needs_person")
    assert all(each in summary for each in (*sides, f"k8s/web.yaml:{number}")), summary


@pytest.mark.parametrize(("others", "branches", "escalations"), [(2, 1, 0), (6, 0, 1)])
def test_one_commit_that_breaks_many_workloads_gets_one_answer(tmp_path, others, branches, escalations):
    shop, names = broken_shop(tmp_path), [f"app{number}" for number in range(others)]
    git(shop.repo, "reset", "--hard", f"{shop.culprit}~")
    good = (shop.repo / "k8s/web.yaml").read_text()
    for text in (good, good.replace("//catalog:", "//catalg:")):
        shop.commit("All", {f"k8s/{name}.yaml": text.replace("web", name) for name in ("web", *names)})
    own = json.dumps([each for each in shop.objects if each["metadata"]["name"].startswith("web")])
    shop.objects += [each for name in names for each in json.loads(own.replace("web", name))]
    shop.save()
    steps = Stepper(shop.fleet(forge=LOCAL_FORGE))
    hook = SimpleNamespace(render=lambda message: message.headline)
    outbox = Outbox(fleet=steps.fleet, lease_term=timedelta(minutes=1), channels={"hook": hook})

    found, told = [], []
    for name in ("web", *names):
        diagnosed = steps.diagnosed(f"shop/Deployment/{name}")
        found.append(steps.step(diagnosed))
        told += [each.body for each in outbox.notices(diagnosed, found[-1])]

    assert (len(shop.branches()) - 1, told.count("Needs a person (recorded cluster)")) == (
        branches,
        escalations,
    )
    assert all(each.diagnosis.commit.sha == git(shop.repo, "rev-parse", "HEAD") for each in found)
