"""The lab's API server plays AKS. A stand-in for Entra hands out real tokens of the lab's reader."""

import base64
import json
import time
from functools import partial
from pathlib import Path

import pytest
import yaml

from tests.support.federation import CLIENT, TENANT, TokenServices, certificate
from tests.support.lab import unique
from tests.support.recorded_shop import warden
from warden.assembly.estates import build_cluster
from warden.cluster import credentials
from warden.cluster.tokens import RenewedToken
from warden.domain.errors import ClusterError
from warden.redaction import Redactor
from warden.settings.estates import AksSettings


@pytest.fixture
def namespace(lab):
    made = lab.create_namespace(unique("aks"))
    yield made
    made.delete()


def test_the_reader_reads_through_a_renewal(namespace, monkeypatch, tmp_path):
    def mint():
        return namespace.kubectl("create", "token", "warden-reader", "--duration=10m").stdout.strip()

    def reader(**changed):
        aks = AksSettings(**given | changed)
        return build_cluster(kubeconfig=None, context=None, snapshot=None, aks=aks, redactor=Redactor())

    def names():
        return [each["metadata"]["name"] for each in cluster.objects(namespace.name, "ConfigMap")]

    server = yaml.safe_load(namespace.reader_kubeconfig.read_text())["clusters"][0]["cluster"]
    inline = base64.b64decode(server.get("certificate-authority-data", "")).decode()
    authority = inline or Path(server["certificate-authority"]).read_text()
    given = {"server": server["server"], "certificate_authority": authority}
    given |= {"tenant_id": TENANT, "client_id": CLIENT}
    namespace.kubectl("create", "configmap", "greeting")
    later = 0  # Kubernetes issues no token for under ten minutes, so Warden's clock is moved on
    monkeypatch.setattr(credentials, "RenewedToken", partial(RenewedToken, clock=lambda: time.time() + later))

    with TokenServices.serving(monkeypatch, mint, seconds=600) as services:
        cluster = reader()
        assert "greeting" in names() and "greeting" in names() and len(services.issued) == 1
        later = 301
        assert "greeting" in names() and len(set(services.issued)) == 2
        assert cluster.excess_rights(namespace.name) == []

        with pytest.raises(ClusterError, match=r"(?i)certificate.*Check the `aks` settings"):
            reader(certificate_authority=certificate()).objects(namespace.name, "ConfigMap")

        estate = {"repo": ".", "namespaces": [namespace.name], "aks": given}
        (tmp_path / "warden.yaml").write_text(yaml.safe_dump({"estates": [estate]}))
        saved = warden("snapshot", "--config", tmp_path / "warden.yaml", "--out", tmp_path / "out")
    taken = json.loads((tmp_path / "out").read_text())
    assert (saved.exit_code, taken["denied"], "greeting" in str(taken)) == (0, {}, True)
