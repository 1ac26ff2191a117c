"""Creates and removes the two scratch namespaces of a rehearsal.

They are made only in a cluster that is marked as a sandbox. Each is fenced by baseline Pod Security, a
NetworkPolicy and a quota, and is labelled with a lifetime, so that a later run can remove what a killed one
left.
"""

import secrets
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from datetime import timedelta

from warden.cluster.sandbox import Refused, Sandbox
from warden.diagnosis.pod_status import age
from warden.domain.errors import BadInput, ClusterError
from warden.domain.objects import Object, Ref, at

PREFIX = "warden-rehearsal-"
GUARD = "warden-rehearsal"  # the name of the policy and the quota
MAX_PODS = 60
_MARKED_NAMESPACE, _MARK = "warden-sandbox", "warden/sandbox"
_LIFETIME = "warden/rehearsal-seconds"  # a label: the age at which any run may remove the namespace
_SPARE_SECONDS = 300
_REMOVAL_SECONDS = 45

# Holds signals back for the length of a block.
Shield = Callable[[], AbstractContextManager[None]]


def require_sandbox(sandbox: Sandbox, workloads: Iterable[Ref] = ()) -> None:
    """Raises BadInput unless the cluster is marked as a sandbox, and doesn't run these workloads."""
    remedy = "Give a sandbox's --kubeconfig, or add --lab if this cluster is a lab."
    if at(sandbox.find(_namespace(_MARKED_NAMESPACE)), "metadata", "labels", _MARK) != "true":
        raise BadInput(
            f"This may be the estate's own cluster: it has no namespace {_MARKED_NAMESPACE} "
            f"labelled {_MARK}=true. {remedy}"
        )
    # Every cluster has a default namespace, so there only the workload itself tells.
    signs = {ref if ref.namespace == "default" else _namespace(ref.namespace) for ref in workloads}
    for ref in sorted(signs):
        if sandbox.find(ref):
            raise BadInput(f"This is the estate's own cluster: it has {ref}. {remedy}")


def sweep(sandbox: Sandbox) -> None:
    """Removes what killed runs left."""
    for namespace in sandbox.namespaces(_LIFETIME):
        name, seconds = namespace["metadata"]["name"], namespace["metadata"]["labels"][_LIFETIME]
        is_ours = name.startswith(PREFIX) and seconds.isdigit() and len(seconds) < 7
        if is_ours and age(namespace, sandbox.now()) > timedelta(seconds=int(seconds)):
            sandbox.remove(_namespace(name))


@contextmanager
def scratch_namespaces(
    sandbox: Sandbox, seconds: float, shield: Shield, notes: list[str]
) -> Iterator[tuple[str, str]]:
    """One for the base and one for the head. Whatever can't be removed is added to the notes."""
    stem = PREFIX + secrets.token_hex(4)
    names = (f"{stem}-base", f"{stem}-head")
    try:
        for name in names:
            with shield():  # or the namespace might appear after its removal was asked for
                sandbox.create(_restricted_namespace(name, int(seconds) + _SPARE_SECONDS))
            for guard in _guards(name):
                try:
                    sandbox.create(guard)
                except Refused as refusal:
                    if not (refusal.exists and guard["kind"] == "ServiceAccount"):
                        raise
        yield names
    finally:
        with suppress(ClusterError), shield(), ExitStack() as removals:
            for name in names:
                removals.callback(sandbox.remove, _namespace(name))
        if not _are_gone(sandbox, names):
            notes.append(f"The namespaces {stem}-* are not gone yet. A later rehearsal removes what is left.")


def _are_gone(sandbox: Sandbox, names: Iterable[str]) -> bool:
    deadline = time.monotonic() + _REMOVAL_SECONDS
    with suppress(ClusterError):
        while time.monotonic() < deadline:
            if not any(sandbox.find(_namespace(name)) for name in names):
                return True
            time.sleep(0.5)
    return False


def _namespace(name: str) -> Ref:
    return Ref("", "Namespace", name)


def _restricted_namespace(name: str, lifetime: int) -> Object:
    labels = {_LIFETIME: str(lifetime), "pod-security.kubernetes.io/enforce": "baseline"}
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}


def _guards(namespace: str) -> list[Object]:
    def guard(version: str, kind: str, name: str, **body: Object) -> Object:
        return {
            "apiVersion": version,
            "kind": kind,
            "metadata": {"name": name, "namespace": namespace},
            **body,
        }

    neighbours: list[Object] = [{"podSelector": {}}]
    dns = {
        "to": [{"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "kube-system"}}}],
        "ports": [{"protocol": protocol, "port": 53} for protocol in ("UDP", "TCP")],
    }
    policy = {
        "podSelector": {},
        "policyTypes": ["Ingress", "Egress"],
        "ingress": [{"from": neighbours}],
        "egress": [{"to": neighbours}, dns],
    }
    return [
        guard("networking.k8s.io/v1", "NetworkPolicy", GUARD, spec=policy),
        guard("v1", "ResourceQuota", GUARD, spec={"hard": {"pods": str(MAX_PODS)}}),
        guard("v1", "ServiceAccount", "default"),  # pods are refused until a controller has made this
    ]
