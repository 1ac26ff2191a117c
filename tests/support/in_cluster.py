"""manifests/kubernetes, installed in a shared lab under a namespace of its own."""

import os
import secrets
import shutil
from contextlib import contextmanager
from dataclasses import dataclass

import yaml
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from tests.support.lab import unique
from warden.common.bundled import bundled
from warden.lab.commands import run
from warden.lab.namespace import Namespace


@dataclass
class Install:
    namespace: Namespace
    objects: dict[str, dict]  # by kind
    secrets: dict[str, str]
    warnings: str

    @property
    def pod_spec(self):
        return self.objects["Deployment"]["spec"]["template"]["spec"]


def rendered(folder):
    return list(yaml.safe_load_all(run(["kustomize", "build", folder], env=os.environ).stdout))


@contextmanager
def installed(lab, folder, *, watched, repo, image):
    """Makes the edits that docs/deployment.md asks for, and then applies it."""
    shutil.copytree(bundled("manifests") / "kubernetes", folder)
    for name, old, new in (
        ("warden.yaml", "[shop]", f"[{watched}]"),
        ("warden.yaml", "https://git.example.com/example/deploy.git", repo),
        ("watched.yaml", "namespace: shop", f"namespace: {watched}"),
        ("kustomization.yaml", "registry.example.com/warden", image),
    ):
        text = (folder / name).read_text()
        assert old in text
        (folder / name).write_text(text.replace(old, new))
    namespace = Namespace(lab.node, unique("warden"))
    # The lab has the roles already, and others use them.
    objects = [_moved(each, namespace.name) for each in rendered(folder) if each["kind"] != "ClusterRole"]
    values = {"sender-token": secrets.token_hex(32), "operator-token": secrets.token_hex(32)}
    values["ledger-key"] = _signing_key()
    try:
        applied = lab.kubectl("apply", "--validate=strict", "-f", "-", stdin=yaml.safe_dump_all(objects))
        literals = [f"--from-literal={key}={value}" for key, value in values.items()]
        namespace.kubectl("create", "secret", "generic", "warden", *literals)
        yield Install(namespace, {each["kind"]: each for each in objects}, values, applied.stderr)
    finally:
        lab.kubectl("delete", "clusterrolebinding", namespace.name, "--ignore-not-found")
        namespace.delete()


def _moved(obj, namespace):
    for holder in (obj["metadata"], *obj.get("subjects", ())):
        if holder.get("namespace") == "warden":
            holder["namespace"] = namespace
    if obj["kind"] in ("Namespace", "RoleBinding", "ClusterRoleBinding"):
        obj["metadata"]["name"] = namespace
    return obj


def _signing_key():
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    return Ed25519PrivateKey.generate().private_bytes(*form).decode()
