"""Links objects to their deployers: the HelmReleases, Kustomizations and Applications that deploy them.

The link is recorded at either end. A deployed object has a label or an annotation that names its deployer,
and a deployer's status may list what it deployed.
"""

import re
from collections.abc import Iterator, Sequence

from warden.domain.objects import Object, Ref, at, list_at, mapping_at, ref_of

DEPLOYER_KINDS = ("HelmRelease", "Kustomization", "Application")
FLUX_SOURCE_KINDS = ("GitRepository", "OCIRepository", "HelmRepository", "HelmChart")
GITOPS_KINDS = (*DEPLOYER_KINDS, *FLUX_SOURCE_KINDS)
# Where Flux, Argo CD and OpenShift GitOps install themselves.
GITOPS_NAMESPACES = ("flux-system", "argocd", "openshift-gitops")

_FLUX_LABELS = {"HelmRelease": "helm.toolkit.fluxcd.io", "Kustomization": "kustomize.toolkit.fluxcd.io"}
_THIS_CLUSTER = re.compile(r"in-cluster|https://kubernetes\.default\.svc(\.cluster\.local)?(:443)?/?")
_NAMESPACE = re.compile(r"[a-z0-9][a-z0-9-]{0,62}")
_NAME = re.compile(r"[a-z0-9][a-z0-9.-]{0,252}")


def marked_deployer(obj: Object) -> Ref | None:
    """The deployer that an object's labels or annotations name. Argo CD's may come with no namespace."""
    labels, own = mapping_at(obj, "metadata", "labels"), ref_of(obj)
    for kind, group in _FLUX_LABELS.items():
        if name := labels.get(f"{group}/name"):
            return _valid(Ref(str(labels.get(f"{group}/namespace") or own.namespace), kind, str(name)))
    tracking = str(at(obj, "metadata", "annotations", "argocd.argoproj.io/tracking-id") or "")
    # The annotation is copied along with an object, so it counts only where it names this one.
    is_own = tracking.endswith(f"/{own.kind}:{own.namespace}/{own.name}")
    instance = tracking.partition(":")[0] if is_own else labels.get("argocd.argoproj.io/instance")
    if not instance:
        return None
    namespace, _, name = str(instance).rpartition("_")
    return _valid(Ref(namespace, "Application", name))


def deploys(deployer: Object, obj: Object) -> bool:
    own, marked = ref_of(deployer), marked_deployer(obj)
    if marked and (marked.kind, marked.name) == (own.kind, own.name):
        return marked.namespace in ("", own.namespace)
    return marked is None and is_local(deployer) and ref_of(obj) in set(inventory(deployer))


def inventory(deployer: Object) -> Iterator[Ref]:
    """The objects that its status lists as deployed."""
    for each in list_at(deployer, "status", "resources"):
        yield Ref(str(at(each, "namespace") or ""), str(at(each, "kind")), str(at(each, "name")))
    for each in list_at(deployer, "status", "inventory", "entries"):
        parts = str(at(each, "id")).split("_")  # namespace, name, group and kind
        if len(parts) == 4:
            yield Ref(parts[0], parts[3], parts[1])


def destinations(deployer: Object) -> list[str]:
    """The namespaces of this cluster that it deploys into, with its default one first."""
    if not is_local(deployer):
        return []
    default = at(deployer, "spec", "targetNamespace") or at(deployer, "spec", "destination", "namespace")
    if not default and deployer["kind"] == "HelmRelease":
        default = ref_of(deployer).namespace
    found = (default, *(ref.namespace for ref in inventory(deployer)))
    return [each for each in dict.fromkeys(map(str, filter(None, found))) if _NAMESPACE.fullmatch(each)]


def is_local(deployer: Object) -> bool:
    """Whether it deploys to this cluster. A hub's deployer may target another, with the same namespaces."""
    cluster = at(deployer, "spec", "destination", "server") or at(deployer, "spec", "destination", "name")
    if cluster:
        return bool(_THIS_CLUSTER.fullmatch(str(cluster)))
    return not at(deployer, "spec", "kubeConfig")


def flux_sources(obj: Object) -> list[Ref]:
    """Where a Flux object takes its manifests or its chart from."""
    spec, namespace = mapping_at(obj, "spec"), ref_of(obj).namespace
    references = (spec.get("sourceRef"), spec.get("chartRef"), at(spec, "chart", "spec", "sourceRef"))
    found = [
        Ref(str(at(each, "namespace") or namespace), str(at(each, "kind")), str(at(each, "name")))
        for each in filter(None, references)
    ]
    if chart := at(obj, "status", "helmChart"):
        namespace, _, name = str(chart).partition("/")
        found.append(Ref(namespace, "HelmChart", name))
    return [ref for ref in found if ref.kind in FLUX_SOURCE_KINDS and _valid(ref)]


def deploying_into(namespaces: Sequence[str], objects: Sequence[Object]) -> list[Object]:
    """Those deployers that deploy into one of the namespaces, and those that deploy such a deployer."""
    found = [obj for obj in objects if not set(destinations(obj)).isdisjoint(namespaces)]
    for child in found:
        found += [obj for obj in objects if deploys(obj, child) and not any(obj is each for each in found)]
    return found


def _valid(ref: Ref) -> Ref | None:
    """Whoever can write a label chooses these names, and they go into a request's path."""
    is_valid = _NAME.fullmatch(ref.name) and (not ref.namespace or _NAMESPACE.fullmatch(ref.namespace))
    return ref if is_valid else None
