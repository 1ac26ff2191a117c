"""A namespace in the lab, with the two accounts that a real installation has.

The reader is Warden's, and can change nothing. The applier is the pipeline's, and deploys what was merged.
"""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import yaml

from warden.common.bundled import bundled
from warden.lab.commands import Result
from warden.lab.node import Node
from warden.lab.progress import wait_until

_READER, _APPLIER = "warden-reader", "applier"
_TOKEN_SECONDS = 365 * 86400
_GROUPS = {
    **dict.fromkeys(("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet"), "apis/apps/v1"),
    **dict.fromkeys(("Job", "CronJob"), "apis/batch/v1"),
    "Ingress": "apis/networking.k8s.io/v1",
    **dict.fromkeys(("Role", "RoleBinding", "ClusterRoleBinding"), "apis/rbac.authorization.k8s.io/v1"),
}


@dataclass(frozen=True)
class Namespace:
    node: Node
    name: str

    @classmethod
    def create(cls, node: Node, name: str) -> Self:
        namespace = cls(node, name)
        # Otherwise the applier could reach the whole node through a privileged pod.
        metadata = {"name": name, "labels": {"pod-security.kubernetes.io/enforce": "baseline"}}
        uid = node.api.post("/api/v1/namespaces", {"metadata": metadata})["metadata"]["uid"]
        applier = yaml.safe_load_all((bundled("gitops-repo-template") / "rbac" / "applier.yaml").read_text())
        for each in (*applier, *_reader_objects(name, uid)):
            node.api.post(namespace._path(each["kind"]), each)
        namespace._folder.mkdir(parents=True, exist_ok=True)
        namespace.write_kubeconfig(_READER, namespace.reader_kubeconfig)
        namespace.write_kubeconfig(_APPLIER, namespace.applier_kubeconfig)
        return namespace

    @property
    def reader_kubeconfig(self) -> Path:
        return self._folder / "reader.kubeconfig"

    @property
    def applier_kubeconfig(self) -> Path:
        return self._folder / "applier.kubeconfig"

    @property
    def _folder(self) -> Path:
        return self.node.folder / "namespaces" / self.name

    def kubectl(
        self, *arguments: str, kubeconfig: Path | None = None, stdin: str = "", check: bool = True
    ) -> Result:
        """As the administrator, unless given another kubeconfig."""
        return self.node.kubectl(
            f"--namespace={self.name}", *arguments, kubeconfig=kubeconfig, stdin=stdin, check=check
        )

    def items(self, kind: str, selector: str = "") -> list[Any]:
        return list(self.node.api.get(self._path(kind), labelSelector=selector)["items"])

    def _path(self, kind: str) -> str:
        scope = "" if kind.startswith("Cluster") else f"/namespaces/{self.name}"
        plural = kind.lower() + ("es" if kind.endswith("s") else "s")
        return f"/{_GROUPS.get(kind, 'api/v1')}{scope}/{plural}"

    def admit_reader_of(self, other: "Namespace") -> None:
        """Let that namespace's reader read this one too."""
        binding = _binding("RoleBinding", "warden-reader", {"name": f"{_READER}-{other.name}"}, other.name)
        self.node.api.post(self._path("RoleBinding"), binding)

    def is_healthy(self) -> bool:
        """There are Deployments, and each has rolled out with all its pods ready."""
        deployments = self.items("Deployment")
        return bool(deployments) and all(map(_rolled_out, deployments))

    def failing_pods(self) -> list[str]:
        """The pods that aren't ready, and have a container that has restarted."""
        return [
            pod["metadata"]["name"]
            for pod in self.items("Pod")
            if any(c["restartCount"] and not c["ready"] for c in pod["status"].get("containerStatuses", []))
        ]

    def wait_until_healthy(self, seconds: float = 180) -> None:
        label = f"Waiting for the pods in {self.name} to be ready"
        wait_until(label, self.is_healthy, seconds=seconds, remedy=self._remedy, interval=0.5)

    def wait_until_crashing(self, seconds: float = 180) -> None:
        label = f"Waiting for a pod in {self.name} to crash"
        wait_until(label, self.failing_pods, seconds=seconds, remedy=self._remedy, interval=0.5)

    def delete(self) -> None:
        """Returns at once. Kubernetes empties the namespace in the background."""
        self.node.api.delete(f"/api/v1/namespaces/{self.name}")
        shutil.rmtree(self._folder, ignore_errors=True)

    @property
    def _remedy(self) -> str:
        return "run `warden lab up` first, so that the pods stay for you to look at, and try again"

    def write_kubeconfig(self, account: str, path: Path) -> None:
        request = {"spec": {"expirationSeconds": _TOKEN_SECONDS}}
        issued = self.node.api.post(f"{self._path('ServiceAccount')}/{account}/token", request)
        configuration = yaml.safe_load(self.node.kubeconfig.read_text())
        configuration["users"][0]["user"] = {"token": issued["status"]["token"]}
        configuration["contexts"][0]["context"]["namespace"] = self.name
        path.touch(mode=0o600)
        path.write_text(yaml.safe_dump(configuration))


def _rolled_out(deployment: Any) -> bool:
    status, wanted = deployment["status"], deployment["spec"]["replicas"]
    counts = (status.get(count, 0) for count in ("replicas", "updatedReplicas", "readyReplicas"))
    seen = status.get("observedGeneration") == deployment["metadata"]["generation"]
    return seen and all(count == wanted for count in counts)


def _binding(kind: str, role: str, metadata: dict[str, Any], namespace: str) -> dict[str, Any]:
    return {
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": kind,
        "metadata": metadata,
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role},
        "subjects": [{"kind": "ServiceAccount", "name": _READER, "namespace": namespace}],
    }


def _reader_objects(namespace: str, uid: str) -> list[dict[str, Any]]:
    """An account for each namespace, so that users of a shared lab don't read each other's."""
    owner = {"apiVersion": "v1", "kind": "Namespace", "name": namespace, "uid": uid}
    ends_with_namespace = {"name": f"warden-node-reader-{namespace}", "ownerReferences": [owner]}
    return [
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": _READER}},
        _binding("RoleBinding", "warden-reader", {"name": _READER}, namespace),
        _binding("ClusterRoleBinding", "warden-node-reader", ends_with_namespace, namespace),
    ]
