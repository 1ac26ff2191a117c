"""An Ingress, and the Gateway API's routes. Each sends requests to ports of Services."""

from collections.abc import Iterator

from warden.diagnosis.graph.configuration import Objects
from warden.diagnosis.graph.kinds.adapter import Adapter, Edge, reported
from warden.diagnosis.graph.references import Reference
from warden.diagnosis.symptoms import Kind, Symptom
from warden.domain.evidence import Citation, ClusterState
from warden.domain.objects import Object, Ref, at, list_at, mapping_at, ref_of
from warden.domain.text import some

Backend = tuple[Ref, int | str | None]


class Ingress(Adapter):
    def backends(self, obj: Object) -> Iterator[Backend]:
        paths = (path for rule in list_at(obj, "spec", "rules") for path in list_at(rule, "http", "paths"))
        for backend in (at(obj, "spec", "defaultBackend"), *(at(path, "backend") for path in paths)):
            if name := at(backend, "service", "name"):
                port = at(backend, "service", "port", "number") or at(backend, "service", "port", "name")
                # Some controllers take a backend by this port name as an action that an annotation defines.
                if port != "use-annotation":
                    yield Ref(ref_of(obj).namespace, "Service", name), port

    def edges(self, obj: Object, objects: Objects) -> Iterator[Edge]:
        return (Edge("routes to", service) for service, _ in self.backends(obj))

    def references(self, obj: Object, objects: Objects) -> list[Reference]:
        namespace = ref_of(obj).namespace
        return [
            _reference(ref_of(obj), service, port, objects.get(service))
            for service, port in dict.fromkeys(self.backends(obj))
            if service.namespace == namespace or Ref("", "Namespace", service.namespace) in objects
        ]


class GatewayRoute(Ingress):
    def backends(self, obj: Object) -> Iterator[Backend]:
        for backend in (
            each for rule in list_at(obj, "spec", "rules") for each in list_at(rule, "backendRefs")
        ):
            if backend.get("kind", "Service") == "Service" and backend.get("weight") != 0:
                namespace = backend.get("namespace") or ref_of(obj).namespace
                yield Ref(namespace, "Service", str(backend.get("name"))), backend.get("port")

    def symptoms(self, state: ClusterState, obj: Object, *, pods_fail: bool) -> Iterator[Symptom]:
        for parent in list_at(obj, "status", "parents"):
            for name, condition in mapping_at(parent, "conditions").items():
                # A backend that is missing shows as a broken reference, which says more.
                if condition.get("status") == "False" and condition.get("reason") != "BackendNotFound":
                    quote = f"{name}=False {condition.get('reason')}: {condition.get('message')}"
                    summary = f"Gateway {at(parent, 'parentRef', 'name')} doesn't serve it"
                    yield reported(obj, Kind.CONDITION, summary, quote)


def _reference(route: Ref, target: Ref, port: int | str | None, service: Object | None) -> Reference:
    ports = mapping_at(service, "spec", "ports").values()
    offered = [each[key] for each in ports for key in ("port", "name") if key in each]
    problem = f"{route.kind} {route.name} routes to Service {target.name}, which doesn't exist"
    if service:
        problem = (
            f"{route.kind} {route.name} routes to port {port}, and Service {target.name} has {some(offered)}"
        )
    return Reference(
        kind="backend",
        key=f"{route.kind} {route.name} {target.name}:{port}",
        is_sound=service is not None and (port is None or not offered or port in offered),
        is_certain=True,
        problem=problem,
        citation=Citation(f"spec {route} backend", f"{target.name}:{port}"),
        service=target,
    )
