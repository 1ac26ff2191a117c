"""manifests/kubernetes against the lab's API server. tests/image runs the pod itself."""

import copy
import json
from pathlib import Path

import httpx
import pytest
import yaml

from tests.support.emulators import eventually
from tests.support.in_cluster import installed, rendered
from tests.support.lab import unique
from tests.support.serving import serving
from warden.common.bundled import bundled
from warden.lab.template import Checkout

OFF_LOOPBACK = "10.213.0.1"  # this machine's end of its link to the lab


@pytest.fixture(scope="module")
def watched(lab):
    namespace = lab.create_namespace(unique("shop"))
    yield namespace
    namespace.delete()


@pytest.fixture(scope="module")
def install(lab, watched, tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    repo = str(Checkout.from_template(folder / "repo", watched.name).path)
    with installed(lab, folder / "copy", watched=watched.name, repo=repo, image="lab.test/absent") as made:
        yield made


def test_the_bindings_are_for_the_namespaces_in_the_settings(renderers):
    objects = rendered(bundled("manifests") / "kubernetes")
    [settings] = [yaml.safe_load(o["data"]["warden.yaml"]) for o in objects if o["kind"] == "ConfigMap"]
    bound = [each["metadata"]["namespace"] for each in objects if each["kind"] == "RoleBinding"]
    assert bound == [name for estate in settings["estates"] for name in estate["namespaces"]]


def test_its_pod_is_admitted_as_restricted_and_the_service_and_policy_select_it(install):
    assert install.warnings == ""
    [pod] = eventually(lambda: install.namespace.items("Pod"))
    labels = install.namespace.kubectl("get", "namespace", install.namespace.name, "-o=json").stdout
    assert json.loads(labels)["metadata"]["labels"]["pod-security.kubernetes.io/enforce"] == "restricted"
    policy = install.objects["NetworkPolicy"]["spec"]["podSelector"]["matchLabels"]
    for selector in (install.objects["Service"]["spec"]["selector"], policy):
        assert selector and selector.items() <= pod["metadata"]["labels"].items()


def test_the_same_pod_is_refused_if_it_may_gain_privileges(install):
    def attempt(spec):
        pod = json.dumps({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "trial"}, "spec": spec})
        return install.namespace.kubectl("create", "--dry-run=server", "-f", "-", stdin=pod, check=False)

    unsafe = copy.deepcopy(install.pod_spec)
    unsafe["containers"][0]["securityContext"]["allowPrivilegeEscalation"] = True  # baseline allows this
    assert attempt(install.pod_spec).returncode == 0
    assert 'violates PodSecurity "restricted' in attempt(unsafe).stderr


def test_its_settings_and_account_start_serve_off_loopback(install, watched, tmp_path):
    [container] = install.pod_spec["containers"]
    contents = {"settings": install.objects["ConfigMap"]["data"], "secrets": install.secrets}
    for mount in container["volumeMounts"]:
        (folder := tmp_path / Path(mount["mountPath"]).relative_to("/")).mkdir(parents=True)
        for name, text in contents.get(mount["name"], {}).items():
            (folder / name).write_text(text)
    install.namespace.write_kubeconfig(
        install.pod_spec["serviceAccountName"], kubeconfig := tmp_path / "kube"
    )
    variables = {each["name"]: f"{tmp_path}{each['value']}" for each in container["env"]}
    arguments = [OFF_LOOPBACK if word == "0.0.0.0" else word for word in container["args"]]
    log = tmp_path / "serve.log"

    with (
        serving(log, "warden", *arguments, PORT="0", KUBECONFIG=str(kubeconfig), **variables) as (url, _),
        httpx.Client(base_url=url, trust_env=False, timeout=60) as client,
    ):
        assert url.startswith(f"http://{OFF_LOOPBACK}:")
        for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
            assert client.get(container[probe]["httpGet"]["path"]).status_code == 200
        assert client.get("/api/status").status_code == 401
        assert client.get("/api/status", auth=("", install.secrets["operator-token"])).status_code == 200
    # A credential that is too strong stops the start. One that couldn't be checked only warns.
    assert "can't be read" not in log.read_text()
    watched.kubectl("get", "pods,deployments,nodes", kubeconfig=kubeconfig)
    assert "Forbidden" in install.namespace.kubectl("get", "pods", kubeconfig=kubeconfig, check=False).stderr
