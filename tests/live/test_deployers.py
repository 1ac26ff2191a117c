"""The reader's roles and client against a real API server. The kinds are defined here, with no controller."""

import json

import pytest

from tests.support.lab import unique
from tests.support.operators import mark, own, resource
from warden.cluster.deployers import deployers_into, deployers_of
from warden.cluster.live import LiveCluster
from warden.cluster.owners import owners_of
from warden.domain.errors import ReadDenied
from warden.domain.objects import ref_of
from warden.lab.namespace import Namespace
from warden.lab.progress import wait_until
from warden.redaction import Redactor


@pytest.fixture
def places(lab):
    """The estate's namespace, and Flux's."""
    made = [Namespace.create(lab.node, unique(name)) for name in ("shop", "flux")]
    yield made
    lab.node.kubectl("delete", "namespace", "--wait=false", *(each.name for each in made))


@pytest.fixture
def create(lab):
    defined = []

    def create(obj):
        group, version = obj["apiVersion"].split("/")
        plural = f"{obj['kind'].lower()}s"
        schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        versions = [{"name": version, "served": True, "storage": True, "schema": schema}]
        names = {"kind": obj["kind"], "plural": plural}
        definition = {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": f"{plural}.{group}"},
            "spec": {"group": group, "scope": "Namespaced", "names": names, "versions": versions},
        }
        lab.node.kubectl("apply", "-f", "-", stdin=json.dumps(definition))
        defined.append(f"crd/{plural}.{group}")
        lab.node.kubectl("wait", "--for=condition=Established", defined[-1])
        lab.node.kubectl("apply", "-f", "-", stdin=json.dumps(obj))
        return obj

    yield create
    lab.node.kubectl("delete", *defined)


def reader_of(shop, flux):
    config = shop.reader_kubeconfig
    return LiveCluster(kubeconfig=config, context=None, redactor=Redactor(), gitops_namespaces=(flux.name,))


def test_the_gitops_role_reads_a_deployer_elsewhere_and_nothing_beside_it(places, create):
    shop, flux = places
    deployer = create(resource("Kustomization", "apps", flux.name, {"targetNamespace": shop.name}))
    web, cluster = mark(resource("Deployment", "web", shop.name), deployer), reader_of(shop, flux)
    assert list(deployers_of(cluster, web).unread) == [(flux.name, "Kustomization")]

    account = f"--serviceaccount={shop.name}:warden-reader"
    flux.kubectl("create", "rolebinding", "gitops", "--clusterrole=warden-gitops-reader", account)
    wait_until(
        "the binding", lambda: deployers_of(cluster, web).objects, seconds=20, remedy="Check the role."
    )

    assert [ref_of(each) for each in deployers_into(cluster, [shop.name]).objects] == [ref_of(deployer)]
    for kind in ("ConfigMap", "Pod", "Event"):
        with pytest.raises(ReadDenied):
            cluster.objects(flux.name, kind)


def test_an_owner_is_read_once_a_role_names_its_resource(places, create):
    shop, flux = places
    cache = create(resource("Cache", "web", shop.name, {"size": 2}))
    web, cluster = own(resource("Deployment", "web", shop.name), cache), reader_of(shop, flux)
    assert "caches.ops.example.test" in str(owners_of(cluster, web).error)

    shop.kubectl("create", "role", "caches", "--verb=get", "--resource=caches.ops.example.test")
    shop.kubectl(
        "create", "rolebinding", "caches", "--role=caches", f"--serviceaccount={shop.name}:warden-reader"
    )
    wait_until("the binding", lambda: not owners_of(cluster, web).error, seconds=20, remedy="Check the role.")

    assert [each["spec"] for each in owners_of(cluster, web).objects] == [{"size": 2}]
