"""Finds the Flux and Argo CD objects that deploy an estate.

They usually live in a namespace of their own, such as flux-system, and are the only namespaced objects that
Warden reads outside the estate. A "mark" is the label or annotation by which a deployed object names its
deployer.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

from warden.cluster.protocol import Cluster
from warden.domain.deployers import DEPLOYER_KINDS, deploying_into, deploys, flux_sources, marked_deployer
from warden.domain.errors import ApiMissing, ClusterError, ReadDenied
from warden.domain.objects import Object, Ref, ref_of

_MAX_LINKS = 4


@dataclass(frozen=True)
class Deployers:
    objects: list[Object] = field(default_factory=list)
    unread: dict[tuple[str, str], ClusterError] = field(default_factory=dict)  # by namespace and kind


def deployers_of(cluster: Cluster, obj: Object) -> Deployers:
    """The deployer that the object's mark names, then the one that deploys that, and so on."""
    found: list[Object] = []
    for _ in range(_MAX_LINKS):
        step = _deployer_of(cluster, obj)
        if not step.objects or ref_of(step.objects[0]) in map(ref_of, found):
            return Deployers(found, step.unread)
        obj = step.objects[0]
        found.append(obj)
    return Deployers(found)


def deployers_into(
    cluster: Cluster,
    namespaces: Sequence[str],
    marked: Iterable[Object] = (),
    kinds: Sequence[str] = DEPLOYER_KINDS,
) -> Deployers:
    """All that live in these namespaces or deploy into them. `marked` objects may name more places to look.

    Most clusters lack one operator or both, so a place counts as unread only if a mark points to it.
    """
    marks = {mark for obj in marked if (mark := marked_deployer(obj)) and mark.kind in kinds}
    elsewhere = sorted({mark.namespace for mark in marks if mark.namespace})
    homes = list(dict.fromkeys((*namespaces, *cluster.gitops_namespaces, *elsewhere)))
    listed: list[Object] = []
    denied: dict[tuple[str, str], ClusterError] = {}
    unserved: set[str] = set()
    for namespace, kind in product(homes, kinds):
        if kind in unserved:
            continue
        try:
            listed += cluster.objects(namespace, kind)
        except ApiMissing:
            unserved.add(kind)
        except ReadDenied as error:
            denied[namespace, kind] = error
    wanted = {ref_of(obj) for obj in deploying_into(namespaces, listed)}
    unread: dict[tuple[str, str], ClusterError] = {}
    for mark in sorted(marks):
        candidates = _places_of(mark, cluster, namespaces)
        named = [ref for ref in map(ref_of, listed) if ref in candidates]
        wanted.update(named)
        if not named:
            refused = ((ref.namespace, ref.kind) for ref in candidates if (ref.namespace, ref.kind) in denied)
            unread |= {place: denied[place] for place in refused}
    found = {ref_of(o): o for o in listed if ref_of(o) in wanted or ref_of(o).namespace in namespaces}
    for obj in [each for each in found.values() if _is_marked_outside(each, homes)]:
        found |= {ref_of(each): each for each in deployers_of(cluster, obj).objects}
    return Deployers(list(found.values()), unread)


def homes_of_deployers(cluster: Cluster, namespaces: Sequence[str], marked: Sequence[Object]) -> list[str]:
    """The other namespaces in which a reader needs the role for Flux's and Argo CD's objects."""
    found = deployers_into(cluster, namespaces, marked).objects
    refs = [ref for obj in found for ref in (ref_of(obj), *flux_sources(obj))]
    return sorted({ref.namespace for ref in refs} - set(namespaces))


def _is_marked_outside(obj: Object, namespaces: Sequence[str]) -> bool:
    mark = marked_deployer(obj)
    return mark is not None and mark.namespace not in ("", *namespaces)


def _deployer_of(cluster: Cluster, obj: Object) -> Deployers:
    mark = marked_deployer(obj)
    if mark is None:
        return Deployers()
    unread: dict[tuple[str, str], ClusterError] = {}
    for ref in _places_of(mark, cluster, [ref_of(obj).namespace]):
        try:
            found = cluster.get(ref)
        except ApiMissing:
            break
        except ClusterError as error:
            unread = unread or {(ref.namespace, ref.kind): error}  # only the likeliest place is reported
            continue
        if found and deploys(found, obj):
            return Deployers([found])
    return Deployers([], unread)


def _places_of(mark: Ref, cluster: Cluster, also: Sequence[str]) -> list[Ref]:
    if mark.namespace:
        return [mark]
    # A mark with no namespace is Argo CD's, and means its own namespace. So Flux's is tried last.
    namespaces = sorted(cluster.gitops_namespaces, key=lambda namespace: "flux" in namespace)
    return [replace(mark, namespace=each) for each in dict.fromkeys((*namespaces, *also))]
