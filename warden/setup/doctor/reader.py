"""Warden's own cluster credential. The API server is asked what it would allow, and nothing is tried."""

from collections.abc import Iterator, Sequence

from warden.cluster.live import LiveCluster
from warden.cluster.protocol import ADD_ON_KINDS, RESOURCES
from warden.cluster.rbac import permits, spelled_out
from warden.cluster.rights import FORBIDDEN, Right
from warden.common.text import some
from warden.domain.objects import ROUTE_KINDS
from warden.setup.doctor.checks import NO_NAMESPACE, Finding, failed, passed, unchecked

_BIND = "Use the account and roles that `warden init --print rbac` prints."
_NEEDED = [
    Right(verb, resource, prefix.split("/")[1] if prefix.startswith("apis/") else "")
    for prefix, resource in RESOURCES.values()
    for verb in ("get", "list")
]
_ON_NODES = [right for right in _NEEDED if right.resource == "nodes"]
_IN_A_NAMESPACE = [Right("get", "pods", "", "log"), *(right for right in _NEEDED if right not in _ON_NODES)]
# An older role lacks these. Warden works without them, and each diagnosis says what it couldn't read.
_OPTIONAL = [RESOURCES[kind][1] for kind in (*ROUTE_KINDS, *ADD_ON_KINDS)]


def reads(cluster: LiveCluster, namespaces: Sequence[str]) -> Iterator[Finding]:
    for namespace, needed in [("", _ON_NODES), *((each, _IN_A_NAMESPACE) for each in namespaces)]:
        allowed = cluster.allowed(namespace, needed)
        missing = [right for right in needed if right not in allowed]
        if essential := [right for right in missing if right.resource not in _OPTIONAL]:
            yield failed(f"In {namespace or 'the cluster'} the reader may not {some(essential)}.", _BIND)
        elif missing:
            yield unchecked(
                f"In {namespace} the reader may not read {some(right.resource for right in missing)}. Warden "
                "still works, but can't follow such an object to its workload, or see a fault in one.",
                "Apply the roles that `warden init --print rbac` prints, and run this again.",
            )
    if not namespaces:
        yield NO_NAMESPACE
    yield passed(f"It may read nodes, and the workloads, routes, events and logs of {some(namespaces)}.")


def limits(cluster: LiveCluster, namespaces: Sequence[str]) -> Iterator[Finding]:
    # A grant across the cluster shows in any namespace. A stray one is likeliest in `default`, and does most
    # harm in `kube-system`, or in `warden`, where the forge's key is.
    places = list(dict.fromkeys([*namespaces, "default", "kube-system", "warden"]))
    for namespace in places:
        # Its list of rules also shows custom resources, and grants on single objects.
        rules = cluster.own_rules(namespace)
        excess = cluster.allowed(namespace, FORBIDDEN) + [each for each in FORBIDDEN if permits(rules, each)]
        excess += [each for each in spelled_out(rules) if each.verb not in ("get", "list", "watch")]
        if excess:
            yield failed(
                f"In {namespace} the reader may {some(excess)}.",
                f"Give Warden an account of its own, with no other binding. {_BIND}",
            )
    if not namespaces:
        yield NO_NAMESPACE
    yield passed(f"It can't write, exec or read Secrets in {some(places)}.")
