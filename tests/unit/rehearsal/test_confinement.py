"""What of an untrusted render reaches a scratch namespace."""

import pytest

from warden.domain.objects import Ref
from warden.rehearsal.confinement import confine, known_gap
from warden.rehearsal.side import merge_patch

WEB = Ref("shop", "Deployment", "web")


def deployment(container=None, **pod):
    template = {"spec": {"containers": [{"name": "web", **(container or {})}], **pod}}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "spec": {"template": template}}


def confined(kind, **body):
    ref = Ref("shop", kind, "catalog")
    objects = {Ref("shop", "Service", "catalog"): {"apiVersion": "v1"}, ref: {"apiVersion": "v1", **body}}
    return confine(objects, "shop", "scratch")[ref]


@pytest.mark.parametrize(
    ("namespace", "kind", "version"),
    [
        ("shop", "Secret", "v1"),
        ("shop", "Namespace", "v1"),
        ("shop", "Pod", "v1"),
        ("shop", "Endpoints", "v1"),
        ("shop", "NetworkPolicy", "networking.k8s.io/v1"),
        ("shop", "Ingress", "networking.k8s.io/v1"),
        ("shop", "RoleBinding", "rbac.authorization.k8s.io/v1"),
        ("shop", "ClusterRole", "rbac.authorization.k8s.io/v1"),
        ("shop", "Service", "serving.knative.dev/v1"),
        ("other", "ConfigMap", "v1"),
    ],
)
def test_only_listed_kinds_of_the_one_namespace_pass(namespace, kind, version):
    objects = {WEB: deployment(), Ref(namespace, kind, "x"): {"apiVersion": version, "kind": kind}}
    assert list(confine(objects, "shop", "scratch")) == [WEB]


def test_a_service_is_internal_and_nothing_holds_up_the_clean_up():
    spec = {"type": "LoadBalancer", "externalIPs": ["192.0.2.1"], "ports": [{"port": 80, "nodePort": 30080}]}
    service = confined("Service", spec=spec, metadata={"finalizers": ["keep"], "annotations": {"a": "b"}})
    assert service["spec"] == {"ports": [{"port": 80}]}
    assert service["metadata"] == {"name": "catalog", "namespace": "scratch", "labels": {}}


def test_a_claim_binds_no_chosen_volume():
    assert confined("PersistentVolumeClaim", spec={"volumeName": "theirs", "selector": {}})["spec"] == {}


@pytest.mark.parametrize(
    ("text", "moved"),
    [
        ("http://catalog.shop.svc.cluster.local:80/shop", "http://catalog.scratch.svc.cluster.local:80/shop"),
        ("catalg.shop.svc", "catalg.scratch.svc"),
        ("$(NAME).shop.svc", "$(NAME).scratch.svc"),
        ("http://catalg.shop/", "http://catalg.scratch/"),
        ("db-0.db.shop:5432", "db-0.db.scratch:5432"),
        ("host=catalog.shop", "host=catalog.scratch"),
        ("https://www.shop.example/", None),
        ("catalog.shop-partner.svc", None),
        ("com.example.shop", None),
        ("shop", None),
    ],
)
def test_addresses_move_with_the_namespace(text, moved):
    assert confined("ConfigMap", data={"setting": text})["data"] == {"setting": moved or text}


def test_a_variable_that_holds_the_namespace_moves_and_a_priority_is_dropped():
    env = [{"name": "POD_NAMESPACE", "value": "shop"}, {"name": "DATABASE", "value": "shop"}]
    objects = {WEB: deployment({"env": env}, priorityClassName="system-node-critical")}
    pod = confine(objects, "shop", "scratch")[WEB]["spec"]["template"]["spec"]
    assert [each["value"] for each in pod["containers"][0]["env"]] == ["scratch", "shop"]
    assert "priorityClassName" not in pod


@pytest.mark.parametrize(
    "workload",
    [
        deployment(volumes=[{"name": "data", "nfs": {"server": "files.example"}}]),
        deployment({"livenessProbe": {"httpGet": {"host": "other.example"}}}),
    ],
)
def test_a_pod_that_would_reach_past_the_network_policy_is_not_deployed(workload):
    assert confine({WEB: workload}, "shop", "scratch") == {}
    assert known_gap(WEB, {WEB: workload}).reason == "pod_security"


@pytest.mark.parametrize(("optional", "reason"), [(False, "secret"), (True, None)])
def test_only_a_required_secret_rules_a_workload_out(optional, reason):
    workload = deployment({"envFrom": [{"secretRef": {"name": "keys", "optional": optional}}]})
    gap = known_gap(WEB, {WEB: workload})
    assert (gap and gap.reason) == reason


@pytest.mark.parametrize("spec", [None, 3, [], {"template": 1}, {"template": {"spec": {"volumes": [1]}}}])
def test_a_malformed_workload_is_left_for_the_api_server_to_refuse(spec):
    objects = {WEB: deployment() | {"spec": spec}}
    assert confine(objects, "shop", "scratch")[WEB]["kind"] == "Deployment"


def test_the_undo_removes_what_the_head_added():
    assert merge_patch({"a": {"b": 1, "c": 2}, "d": 3}, {"a": {"b": 4}, "d": 3}) == {"a": {"b": 4, "c": None}}
