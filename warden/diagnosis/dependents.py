"""The workloads that a change can help or harm, whether or not an alert named them."""

from collections.abc import Collection

from warden.diagnosis.examination import MAX_WORKLOADS, Patient, behind, comparable_objects
from warden.domain.evidence import Scene
from warden.domain.objects import Ref, ref_of


def dependents(scene: Scene, changed: Collection[Ref]) -> list[Ref]:
    """Those that are changed or use what is, and then their callers."""
    objects = comparable_objects(scene)
    every = [Patient(scene, objects, workload) for workload in scene.workloads()]
    services = {ref for ref in changed if ref.kind == "Service"}
    configs = {ref for ref in changed if ref.kind == "ConfigMap"}
    direct = [each.ref for each in every if each.ref in changed or (configs and configs & each.config_maps)]

    def serves(service: Ref) -> bool:
        backends = behind(objects[service], scene, objects) if service in objects else []
        return any(ref_of(backend) in direct for backend in backends)

    services |= set(filter(serves, {a.service for each in every for a in each.addresses if a.service}))
    callers = [each.ref for each in every if any(address.service in services for address in each.addresses)]
    # What is patched is always read. The limit is on the rest.
    patched = [ref for ref in direct if ref in changed]
    return list(dict.fromkeys([*patched, *(direct + callers)[:MAX_WORKLOADS]]))
