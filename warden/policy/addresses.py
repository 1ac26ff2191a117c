"""Rules for a patch that moves or removes an address: a Service's port or type, or a route's host or path.

Other systems may use an address, and Warden can't see them all. So such a patch is at best a draft.
"""

import re
from collections.abc import Iterator

from warden.domain.changes import text_of
from warden.domain.consequences import Tier
from warden.domain.objects import Object, Ref, at, containers, list_at, mapping_at, pod_labels, selects
from warden.policy.revisions import Concern, Revision

_PUBLIC = ("NodePort", "LoadBalancer")


def service_addresses(revision: Revision) -> Iterator[Concern]:
    if not revision.old:
        return
    was, now = (kind or "ClusterIP" for kind in revision.values("spec", "type"))
    if was == "LoadBalancer" and now != was:
        yield Concern(Tier.IRREVERSIBLE, f"{revision} gives up its load balancer, and that address for good.")
    elif was != now or revision.changes("spec", "externalName") or revision.changes("spec", "externalIPs"):
        yield Concern(Tier.SHARED, f"{revision} moves to another address.")
    if was in _PUBLIC and any(
        _ports(revision.old, key) != _ports(revision.new, key) for key in ("port", "nodePort")
    ):
        yield Concern(Tier.SHARED, f"{revision} changes a port that is used from outside the cluster.")


def ports_in_use(revision: Revision) -> Iterator[Concern]:
    for key in ("port", "name"):
        for port in sorted(_ports(revision.old, key) - _ports(revision.new, key)):
            if user := min(_users(revision, port.partition("/")[0]), default=None):
                lost = port.removesuffix("/TCP")
                yield Concern(Tier.SHARED, f"{revision} loses port {lost}, which {user.name} may use.")


def ingress_addresses(revision: Revision) -> Iterator[Concern]:
    if changed := _routes(revision.old) ^ _routes(revision.new):
        yield Concern(Tier.SHARED, f"{revision} changes the address {min(changed)}, which others use.")


def route_addresses(revision: Revision) -> Iterator[Concern]:
    old, new = (
        [at(rule, "matches") for rule in list_at(side, "spec", "rules")]
        for side in (revision.old, revision.new)
    )
    if old != new or revision.changes("spec", "hostnames"):
        yield Concern(Tier.SHARED, f"{revision} changes which requests it takes, and others send those.")


def _ports(service: Object, key: str) -> set[str]:
    ports = mapping_at(service, "spec", "ports").values()
    return {f"{at(port, key)}/{at(port, 'protocol') or 'TCP'}" for port in ports if at(port, key)}


def _users(service: Revision, port: str) -> Iterator[Ref]:
    """The objects that name the Service after the edit, unless they plainly ask for another port."""
    address = re.compile(rf"(?<![\w.-]){re.escape(service.ref.name)}(?![\w-])(?:\.[\w.-]+)?(?::(\d+))?")
    selector = mapping_at(service.new, "spec", "selector")
    for ref, obj in service.effect.after.items():
        if ref.kind == "Service":
            continue
        settings = [at(c, key) for c in containers(obj).values() for key in ("env", "command", "args")]
        settings += [obj.get("data"), at(obj, "spec", "rules"), at(obj, "spec", "defaultBackend")]
        # Skip objects that never name the Service, and the workload that is behind it.
        text = text_of(settings)
        if service.ref.name not in text or selects(selector, pod_labels(obj)):
            continue
        asked = set(address.findall(text))  # the port of each mention, or "" where it gives none
        if port.isdigit():
            if asked & {"", port}:
                yield ref
        elif asked and port in text.split("\n"):  # a port's name is a field of its own, as in an Ingress
            yield ref


def _routes(ingress: Object) -> set[str]:
    routes = {"*"} if at(ingress, "spec", "defaultBackend") else set()
    for rule in list_at(ingress, "spec", "rules"):
        for path in list_at(rule, "http", "paths") or [None]:
            routes.add(f"{at(rule, 'host') or '*'}{at(path, 'path') or ''}")
    return routes
