"""An Ingress, and the Gateway API's routes. Each sends requests to ports of Services."""

from collections.abc import Iterator

from warden.common.text import some
from warden.diagnosis.graph.configuration import Objects
from warden.diagnosis.graph.kinds.adapter import Adapter, Edge, reported
from warden.diagnosis.graph.references import Reference
from warden.diagnosis.logs.wording import shape
from warden.diagnosis.symptoms import Kind, Symptom
from warden.domain.evidence import Citation, ClusterState
from warden.domain.objects import Object, Ref, at, list_at, mapping_at, ref_of

Backend = tuple[Ref, int | str | None]


class Ingress(Adapter):
    def rules(self, obj: Object) -> Iterator[tuple[str, Backend]]:
        """Each backend, with the path that leads to it."""
        paths = [path for rule in list_at(obj, "spec", "rules") for path in list_at(rule, "http", "paths")]
        for path in ({"backend": at(obj, "spec", "defaultBackend")}, *paths):
            if name := at(path, "backend", "service", "name"):
                port = mapping_at(path, "backend", "service", "port")
                # Some controllers take a backend by this port name as an action that an annotation defines.
                if port.get("name") != "use-annotation":
                    service = Ref(ref_of(obj).namespace, "Service", name)
                    yield str(path.get("path") or ""), (service, port.get("number") or port.get("name"))

    def backends(self, obj: Object) -> Iterator[Backend]:
        return (backend for _, backend in self.rules(obj))

    def hosts(self, obj: Object) -> list[str]:
        return [str(rule["host"]) for rule in list_at(obj, "spec", "rules") if at(rule, "host")]

    def serving(self, obj: Object, path: str) -> set[Ref]:
        """The longest prefix wins."""
        matches = [
            (len(prefix), service)
            for prefix, (service, _) in self.rules(obj)
            if f"{shape(path)}/".startswith(f"{shape(prefix).rstrip('/')}/")
        ]
        return {service for length, service in matches if length == max(matches)[0]}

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
    def rules(self, obj: Object) -> Iterator[tuple[str, Backend]]:
        for rule in list_at(obj, "spec", "rules"):
            paths = [str(at(match, "path", "value") or "/") for match in list_at(rule, "matches")] or ["/"]
            for backend in list_at(rule, "backendRefs"):
                if backend.get("kind", "Service") == "Service" and backend.get("weight") != 0:
                    namespace = backend.get("namespace") or ref_of(obj).namespace
                    service = Ref(namespace, "Service", str(backend.get("name")))
                    yield from ((path, (service, backend.get("port"))) for path in paths)

    def hosts(self, obj: Object) -> list[str]:
        return list(map(str, list_at(obj, "spec", "hostnames")))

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
