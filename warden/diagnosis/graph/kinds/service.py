"""A Service, and the EndpointSlices that say whether anything is ready behind it."""

from collections.abc import Iterator
from datetime import datetime

from warden.diagnosis.graph.configuration import Objects
from warden.diagnosis.graph.kinds.adapter import Adapter, Edge
from warden.diagnosis.graph.references import Reference, backends_of, behind, selector_reference
from warden.domain.evidence import ClusterState
from warden.domain.objects import Object, Ref, at, list_at, ref_of, service_selector, time_at


class Service(Adapter):
    def edges(self, obj: Object, objects: Objects) -> Iterator[Edge]:
        return (Edge("selects", ref_of(workload)) for workload in behind(obj, objects))

    def references(self, obj: Object, objects: Objects) -> list[Reference]:
        if not service_selector(obj):
            return []
        return [selector_reference(obj, objects, is_sound=bool(backends_of(obj, objects)), is_certain=True)]


def has_ready_endpoint(state: ClusterState, service: Ref) -> bool:
    endpoints = (endpoint for each in _slices(state, service) for endpoint in list_at(each, "endpoints"))
    return any(at(endpoint, "conditions", "ready") is not False for endpoint in endpoints)


def endpoints_changed(state: ClusterState, service: Ref) -> datetime | None:
    key = "endpoints.kubernetes.io/last-change-trigger-time"
    times = (time_at(each, "metadata", "annotations", key) for each in _slices(state, service))
    return max(filter(None, times), default=None)


def _slices(state: ClusterState, service: Ref) -> list[Object]:
    return [
        each
        for each in state.of_kind("EndpointSlice")
        if at(each, "metadata", "labels", "kubernetes.io/service-name") == service.name
        and ref_of(each).namespace == service.namespace
    ]
