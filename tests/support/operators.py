"""Flux, Argo CD and operators' objects, with the statuses that their controllers' sources say they write."""

GOOD_AT, FAILED_AT = "2026-03-10T01:01:00Z", "2026-03-10T03:05:00Z"
_APIS = {
    "HelmRelease": "helm.toolkit.fluxcd.io/v2",
    "Kustomization": "kustomize.toolkit.fluxcd.io/v1",
    "GitRepository": "source.toolkit.fluxcd.io/v1",
    "HelmRepository": "source.toolkit.fluxcd.io/v1",
    "Application": "argoproj.io/v1alpha1",
    "Rollout": "argoproj.io/v1alpha1",
}


def resource(kind, name, namespace, spec=None, status=None):
    api = _APIS.get(kind, "ops.example.test/v1")
    obj = {"apiVersion": api, "kind": kind, "metadata": {"name": name, "namespace": namespace}}
    return obj | {"spec": spec or {}} | ({"status": status} if status else {})


def condition(name, status, reason="", message="", time=FAILED_AT):
    fields = {"reason": reason, "message": message, "lastTransitionTime": time}
    return {"type": name, "status": str(status), **fields}


def mark(obj, deployer):
    """As the operator marks what it deploys."""
    own, theirs = obj["metadata"], deployer["metadata"]
    if deployer["kind"] == "Application":
        tracked = f"{theirs['name']}:apps/{obj['kind']}:{own['namespace']}/{own['name']}"
        own.setdefault("annotations", {})["argocd.argoproj.io/tracking-id"] = tracked
    else:
        group = deployer["apiVersion"].partition("/")[0]
        own["labels"] = own.get("labels", {}) | {
            f"{group}/{key}": theirs[key] for key in ("name", "namespace")
        }
    return obj


def own(obj, owner):
    reference = {key: owner[key] for key in ("apiVersion", "kind")} | {"name": owner["metadata"]["name"]}
    obj["metadata"]["ownerReferences"] = [reference | {"controller": True}]
    return obj
