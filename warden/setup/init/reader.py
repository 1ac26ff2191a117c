"""The reader's roles, and the way to its credential. A person applies both: Warden changes no cluster."""

import shlex
from collections.abc import Sequence
from pathlib import Path

import yaml

from warden.common.bundled import bundled
from warden.domain.objects import Object

_ACCOUNT, _HOME = "warden-reader", "warden"
_GITOPS_ROLE = "warden-gitops-reader"
_RESTRICTED = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
_RBAC = "rbac.authorization.k8s.io"
# Not the role's name: applying over a binding that someone made by hand would replace its subjects.
_BINDINGS = {_ACCOUNT: "warden-reads", _GITOPS_ROLE: "warden-reads-gitops"}
_TITLE = "# Warden's reader: no Secrets, no exec and no write.\n"


def rbac(namespaces: Sequence[str], gitops_namespaces: Sequence[str] = ()) -> str:
    objects = _objects(namespaces, gitops_namespaces)
    return _TITLE + yaml.safe_dump_all(objects, sort_keys=False, default_flow_style=None)


def _objects(namespaces: Sequence[str], gitops_namespaces: Sequence[str]) -> list[Object]:
    text = (bundled("manifests") / "kubernetes" / "reader.yaml").read_text()
    roles = dict.fromkeys(namespaces, _ACCOUNT)
    roles |= {each: _GITOPS_ROLE for each in gitops_namespaces if each not in roles}
    shared = [obj for obj in yaml.safe_load_all(text) if obj]
    if _GITOPS_ROLE not in roles.values():
        shared = [obj for obj in shared if obj["metadata"]["name"] != _GITOPS_ROLE]
    for obj in shared:
        # As an install in the cluster has it, or applying this would undo that.
        if obj["kind"] == "Namespace":
            obj["metadata"].setdefault("labels", {}).update(_RESTRICTED)
    bindings = [
        {
            "apiVersion": f"{_RBAC}/v1",
            "kind": "RoleBinding",
            "metadata": {"name": _BINDINGS[role], "namespace": namespace},
            "roleRef": {"apiGroup": _RBAC, "kind": "ClusterRole", "name": role},
            "subjects": [{"kind": "ServiceAccount", "name": _ACCOUNT, "namespace": _HOME}],
        }
        for namespace, role in roles.items()
    ]
    return [*shared, *bindings]


def cluster_flags(kubeconfig: Path | None, context: str | None) -> str:
    """For kubectl and for Warden alike, with a leading space."""
    given = (("kubeconfig", kubeconfig), ("context", context))
    return "".join(f" --{flag}={shlex.quote(str(value))}" for flag, value in given if value)


def kubeconfig_script(out: Path, kubeconfig: Path | None, context: str | None) -> str:
    """Only the cluster's address and authority are copied, so the administrator's key is never written."""
    kubectl = f"kubectl{cluster_flags(kubeconfig, context)}"
    return f"""\
# Writes the reader's kubeconfig. Run it again before the token ends: after 30 days, or your cluster's limit.
set -eu
umask 077
out={shlex.quote(str(out.absolute()))}
if [ -e "$out" ] && ! grep -q '^current-context: {_ACCOUNT}$' "$out"; then
  echo "$out exists, and this script didn't write it. Move it away." >&2
  exit 1
fi
cluster=$({kubectl} config view --minify --flatten --output='jsonpath={{.clusters[0].cluster}}')
token=$({kubectl} create token {_ACCOUNT} --namespace={_HOME} --duration=720h)
cat >"$out" <<END
apiVersion: v1
kind: Config
current-context: {_ACCOUNT}
contexts: [{{name: {_ACCOUNT}, context: {{cluster: cluster, user: {_ACCOUNT}}}}}]
clusters: [{{name: cluster, cluster: $cluster}}]
users: [{{name: {_ACCOUNT}, user: {{token: "$token"}}}}]
END
"""
