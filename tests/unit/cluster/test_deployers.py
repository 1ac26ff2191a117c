"""What is read of Flux, Argo CD and operators, by the real client from a stand-in for the API server."""

import json

import pytest
import yaml

from tests.support.cluster_standin import ClusterStandIn
from tests.support.forge_http import Response, json_response
from tests.support.operators import mark, own, resource
from tests.support.recorded_shop import broken_shop
from warden.cluster.deployers import deployers_into, deployers_of
from warden.cluster.live import LiveCluster
from warden.cluster.owners import owners_of
from warden.cluster.protocol import RESOURCES
from warden.cluster.rbac import permits
from warden.cluster.rights import Right
from warden.cluster.snapshot import SnapshotCluster, take_snapshot
from warden.common.bundled import bundled
from warden.domain.deployers import GITOPS_KINDS
from warden.domain.errors import NotRecorded
from warden.domain.objects import Ref, ref_of
from warden.redaction import Redactor

WEB = Ref("shop", "Deployment", "web")


@pytest.fixture
def shop(tmp_path):
    return broken_shop(tmp_path)


@pytest.fixture
def api(shop):
    with ClusterStandIn.serving(shop) as standin:
        yield standin


@pytest.fixture
def cluster(api):
    return LiveCluster(kubeconfig=api.kubeconfig, context=None, redactor=Redactor())


def names(objects):
    return [str(ref_of(each)) for each in objects]


def application(name, namespace, server="https://kubernetes.default.svc"):
    return resource(
        "Application", name, "argocd", {"destination": {"server": server, "namespace": namespace}}
    )


def recorded(cluster, shop):
    shop.snapshot.write_text(take_snapshot(cluster, ["shop"], Redactor()).model_dump_json())
    return SnapshotCluster(shop.snapshot, redactor=Redactor())


def test_a_workload_with_no_mark_or_owner_costs_no_request(api, cluster):
    web = cluster.get(WEB)
    api.requests.clear()
    assert deployers_of(cluster, web).objects == owners_of(cluster, web).objects == api.requests == []


def test_marks_lead_from_a_workload_up_to_wherever_its_deployers_live(shop, cluster):
    top = resource("Kustomization", "apps", "tenants")
    release = mark(resource("HelmRelease", "web", "releases", {"targetNamespace": "shop"}), top)
    shop.objects += [mark(top, top), release]
    mark(shop.object("Deployment", "web"), release)
    for source in (cluster, recorded(cluster, shop)):
        assert names(deployers_of(source, source.get(WEB)).objects) == names([release, top])


def test_only_what_deploys_the_estate_is_kept_of_other_namespaces(shop, cluster):
    inventory = {"inventory": {"entries": [{"id": "shop_catalog_apps_Deployment", "v": "v1"}]}}
    spec = {"sourceRef": {"kind": "GitRepository", "name": "ours"}}
    ours = [resource("Kustomization", "apps", "flux-system", spec, inventory), application("web", "shop")]
    shop.objects += [*ours, application("payroll", "hr"), application("far", "shop", "https://far.test")]
    shop.objects += [resource("GitRepository", name, "flux-system") for name in ("ours", "theirs")]
    assert names(deployers_into(cluster, ["shop"]).objects) == names(ours)
    recorded(cluster, shop)
    kept = [each for each in json.loads(shop.snapshot.read_text())["objects"] if each["kind"] in GITOPS_KINDS]
    assert names(kept) == [*names(ours), "flux-system/GitRepository/ours"]


def test_a_denial_counts_only_where_a_mark_points_to_that_place(shop, api, cluster):
    api.answers["/argocd/applications"] = api.answers["/argocd/applications/web"] = Response(403)
    assert deployers_into(cluster, ["shop"], [cluster.get(WEB)]).unread == {}
    mark(shop.object("Deployment", "web"), application("web", "shop"))
    for source in (cluster, recorded(cluster, shop)):
        assert "warden-gitops-reader" in str(
            deployers_of(source, source.get(WEB)).unread["argocd", "Application"]
        )


def test_an_older_flux_is_read_at_its_beta_version(shop, api, cluster):
    shop.objects.append(resource("HelmRelease", "web", "shop"))
    api.answers["/v2/namespaces/shop/helmreleases"] = Response(404)
    assert names(cluster.objects("shop", "HelmRelease")) == ["shop/HelmRelease/web"]


def test_an_older_snapshot_says_what_it_lacks(shop):
    mark(shop.object("Deployment", "web"), resource("HelmRelease", "web", "flux-system"))
    shop.save()
    old = SnapshotCluster(shop.snapshot, redactor=Redactor())
    (error,) = deployers_of(old, old.get(WEB)).unread.values()
    assert isinstance(error, NotRecorded) and "helmreleases" in str(error)


def test_owners_are_followed_until_one_is_denied(shop, api, cluster):
    top = resource("Fleet", "all", "shop")
    cache = own(resource("Service", "web", "shop", {"size": 2}), top)  # as Knative calls one of its kinds
    own(shop.object("Deployment", "web"), cache)
    kinds = [{"kind": kind, "name": f"{kind.lower()}s", "namespaced": True} for kind in ("Service", "Fleet")]
    api.answers["/apis/ops.example.test/v1"] = json_response(200, {"resources": kinds})
    api.answers["/ops.example.test/v1/namespaces/shop/services/web"] = json_response(200, cache)
    api.answers["/fleets/all"] = Response(403)
    for source in (cluster, recorded(cluster, shop)):
        found, error = owners_of(source, source.get(WEB))
        assert [each.get("spec") for each in found] == [{"size": 2}, None]
        assert "fleets.ops.example.test" in str(error)
        assert source.get(Ref("shop", "Service", "web")) is None


@pytest.mark.parametrize("version", ["v1", "../api/v1", "rbac.authorization.k8s.io/v1", "a.b/v1/../.."])
def test_a_reference_leads_to_no_kind_of_kubernetes_own(shop, api, cluster, version):
    own(shop.object("Deployment", "web"), resource("Secret", "store", "shop") | {"apiVersion": version})
    web = cluster.get(WEB)
    api.requests.clear()
    assert owners_of(cluster, web).objects == api.requests == []


def test_the_roles_name_each_resource_and_the_gitops_role_reads_nothing_else():
    documents = yaml.safe_load_all((bundled("manifests") / "kubernetes" / "reader.yaml").read_text())
    roles = {each["metadata"]["name"]: each["rules"] for each in documents if "rules" in each}
    assert "*" not in json.dumps(roles)
    assert {verb for rules in roles.values() for rule in rules for verb in rule["verbs"]} == {"get", "list"}
    for kind, (prefix, name) in RESOURCES.items():
        right = Right("list", name, "".join(prefix.split("/")[1:-1]))
        assert permits(roles["warden-reader"], right) == (kind != "Node")
        assert permits(roles["warden-gitops-reader"], right) == (kind in GITOPS_KINDS)
