"""Follows the edges between objects: down to what one depends on, and up to what depends on it.

A *callee* is a workload that this one sends requests to, through a Service, and a *caller* is the reverse. A
*peer* calls the same Service as this one. A walk stops at `MAX_WORKLOADS`, because the pods and logs of each
workload that it finds have to be read.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace

from warden.diagnosis.graph.configuration import Objects, config_ref, config_uses
from warden.diagnosis.graph.kinds import adapter_for
from warden.diagnosis.graph.references import Reference, behind, resembles, workloads_in
from warden.domain.evidence import ClusterState, created
from warden.domain.objects import ROUTE_KINDS, WORKLOAD_KINDS, Object, Ref, ref_of, without_content_hash

MAX_WORKLOADS = 12
_LEFT_OUT = ("Pod", "Event", "ReplicaSet", "ControllerRevision", "EndpointSlice", "ConfigMap")


def comparable_objects(state: ClusterState) -> dict[Ref, Object]:
    """The live objects, under the names that git knows them by.

    Of a generated ConfigMap such as `app-config-5f7h2k9mbt`, the version in use is listed as `app-config`.
    Where several namespaces were read, each gets a Namespace object, so that an address into one can be told
    from an address into a namespace that wasn't read.
    """
    objects = {ref: obj for ref, obj in state.objects.items() if ref.kind not in _LEFT_OUT}
    # Pods are left out, except one that an operator made directly. That pod is the workload.
    objects |= {ref: state.objects[ref] for ref in state.owners if ref in state.objects}
    if state.other_namespaces:
        for namespace in state.namespaces:
            objects[Ref("", "Namespace", namespace)] = {"kind": "Namespace", "metadata": {"name": namespace}}
    configs = state.of_kind("ConfigMap")
    has_versions = len({_as_in_git(config) for config in configs}) < len(configs)
    users = state.workloads() if has_versions else []  # slow to read in a crowded namespace
    in_use = {
        Ref(ref_of(each).namespace, "ConfigMap", use.name) for each in users for use in config_uses(each)
    }
    for config in sorted(configs, key=lambda obj: (ref_of(obj) in in_use, created(obj))):
        objects[_as_in_git(config)] = config
    return objects


def _as_in_git(config: Object) -> Ref:
    return replace(ref_of(config), name=without_content_hash(ref_of(config).name))


def targets(obj: Object, objects: Objects, *kinds: str) -> list[Ref]:
    edges = adapter_for(obj).edges(obj, objects)
    return list(dict.fromkeys(edge.target for edge in edges if edge.kind in kinds))


def callees(obj: Object, objects: Objects) -> Iterator[tuple[Ref, Object]]:
    """Each workload that it sends requests to, with the Service in between."""
    services = [ref_of(obj)] if obj["kind"] == "Service" else targets(obj, objects, "calls", "routes to")
    for service in services:
        if service in objects:
            yield from ((service, each) for each in behind(objects[service], objects) if each is not obj)


def downstream(obj: Object, objects: Objects, most: int = MAX_WORKLOADS) -> list[Object]:
    """The object, and the workloads that its requests pass through, nearest first."""
    found, seen = [obj], {ref_of(obj)}
    for each in found:
        for _, other in callees(each, objects):
            if len(found) < most and ref_of(other) not in seen:
                seen.add(ref_of(other))
                found.append(other)
    return found


def services_of(workload: Object, objects: Objects) -> list[Ref]:
    """The Services that select this workload, or seem meant to."""
    namespace = ref_of(workload).namespace
    return [
        ref
        for ref, obj in objects.items()
        if (ref.kind, ref.namespace) == ("Service", namespace) and resembles(obj, workload)
        if any(each is workload for each in behind(obj, objects))
    ]


def callers(workload: Object, objects: Objects) -> list[Object]:
    """The workloads in its namespace that call it. A Service of its name counts even if it was deleted."""
    ref = ref_of(workload)
    services = {*services_of(workload, objects), replace(ref, kind="Service")}
    return _calling(services, [w for w in workloads_in(ref.namespace, objects) if w is not workload], objects)


def peers(workload: Object, objects: Objects) -> list[Object]:
    """The workloads that call what this one calls, as a producer and its worker both call a queue."""
    near = [*downstream(workload, objects), *callers(workload, objects)]
    others = [each for each in workloads_in(ref_of(workload).namespace, objects) if each not in near]
    return _calling(targets(workload, objects, "calls"), others, objects)


def _calling(services: Collection[Ref], workloads: list[Object], objects: Objects) -> list[Object]:
    return [each for each in workloads if any(ref in services for ref in targets(each, objects, "calls"))]


def references_of(obj: Object, objects: Objects) -> list[Reference]:
    """The object's own references, and those of the routes that lead to it or lead nowhere.

    A route to a missing Service is included because it may have been this workload's way in.
    """
    own = adapter_for(obj).references(obj, objects)
    if obj["kind"] not in WORKLOAD_KINDS:
        return own
    ref = ref_of(obj)
    routes = [
        each for key, each in objects.items() if key.kind in ROUTE_KINDS and key.namespace == ref.namespace
    ]
    services = services_of(obj, objects) if routes else []
    for reference in (each for route in routes for each in adapter_for(route).references(route, objects)):
        if reference.service in services:
            own.append(reference)
        elif reference.service not in objects:
            own.append(replace(reference, is_certain=False))
    return own


def dependents(state: ClusterState, changed: Collection[Ref]) -> list[Ref]:
    """The workloads that a change can help or harm: those that it changes or configures, and callers."""
    objects, every = comparable_objects(state), state.workloads()
    configs = {ref for ref in changed if ref.kind == "ConfigMap"}
    direct = [
        each
        for each in every
        if ref_of(each) in changed
        or (configs and any(config_ref(each, u.name) in configs for u in config_uses(each)))
    ]
    services = {ref for ref in changed if ref.kind == "Service"}
    services |= {service for each in direct for service in services_of(each, objects)}
    reached = [ref_of(each) for each in (*direct, *(_calling(services, every, objects) if services else ()))]
    # The limit never drops a workload that is itself changed.
    return list(dict.fromkeys([*(ref for ref in reached if ref in changed), *reached[:MAX_WORKLOADS]]))
