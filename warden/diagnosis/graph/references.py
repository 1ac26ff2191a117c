"""Everything that a workload or its Services name, and whether it exists.

These are functions of the objects alone. So undoing a change on paper and asking again shows whether that
change broke a reference, with no help from any log.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher

from warden.common.text import some
from warden.diagnosis.graph.addresses import Address, addresses_of, service_ports
from warden.diagnosis.graph.configuration import Objects, config_ref, config_uses, settings_of
from warden.diagnosis.images import repository_of
from warden.domain.changes import Delta, shown
from warden.domain.evidence import Citation
from warden.domain.objects import (
    WORKLOAD_KINDS,
    FieldPath,
    Object,
    Ref,
    at,
    containers,
    is_workload,
    mapping_at,
    pod_labels,
    pod_spec,
    quantity,
    ref_of,
    selects,
    service_selector,
    template_path,
)


@dataclass(frozen=True, kw_only=True)
class Reference:
    """One thing that is named, and whether it is there (`is_sound`)."""

    # The kind of object that it needs. Or else "selector" (a Service must select some pods), "overreach" (and
    # no other application's), "targetPort", "backend" (of a route) or "variable" (used in `$(NAME)`).
    kind: str
    key: str
    is_sound: bool
    # If it is broken, it does harm whatever the logs say.
    is_certain: bool = field(default=False, compare=False)
    problem: str = field(compare=False)
    citation: Citation = field(compare=False)
    service: Ref | None = field(default=None, compare=False)
    address: Address | None = field(default=None, compare=False)
    # The field that holds the name, as a delta whose old and new values are equal.
    written: Delta | None = field(default=None, compare=False)
    # The edit that points it at an existing thing, if there is only one that it can mean.
    correction: Delta | None = field(default=None, compare=False)


def workload_references(workload: Object, objects: Objects) -> list[Reference]:
    namespace = ref_of(workload).namespace
    addresses = addresses_of(workload, objects)
    named = {address.service for address in addresses}
    nearby = [
        (obj, ref in named)
        for ref, obj in objects.items()
        if ref.kind == "Service" and service_selector(obj)
        if ref in named or (ref.namespace == namespace and resembles(obj, workload))
    ]
    return [
        *(_address(address, address.service, objects) for address in addresses if address.service),
        *_variables(workload, objects),
        *_config_maps(workload, objects),
        *_claims(workload, objects),
        *_placement(workload, objects),
        *(each for service, is_named in nearby for each in _service(service, workload, objects, is_named)),
    ]


def workloads_in(namespace: str, objects: Objects) -> list[Object]:
    found = (obj for ref, obj in objects.items() if ref.kind in WORKLOAD_KINDS and ref.namespace == namespace)
    return [obj for obj in found if is_workload(obj)]


def backends_of(service: Object, objects: Objects) -> list[Object]:
    selector = service_selector(service)
    return [w for w in workloads_in(ref_of(service).namespace, objects) if selects(selector, pod_labels(w))]


def behind(service: Object, objects: Objects) -> list[Object]:
    """The workloads that a Service selects, or else those that it seems meant for."""
    if not service_selector(service):
        return []
    others = workloads_in(ref_of(service).namespace, objects)
    return backends_of(service, objects) or [each for each in others if resembles(service, each)]


def resembles(service: Object, workload: Object) -> bool:
    """Whether a Service selects this workload, or was likely meant to."""
    selector, labels = service_selector(service), pod_labels(workload)
    name = ref_of(service).name
    is_near = all(
        labels.get(key) == value or is_typo(str(labels.get(key)), str(value))
        for key, value in selector.items()
    )
    own = ref_of(workload).name
    is_namesake = name in (own, at(workload, "spec", "serviceName"), *labels.values()) or name.startswith(
        f"{own}-"
    )
    return is_namesake or is_near


def declared_ports(workload: Object) -> set[int | str]:
    ports = [port for spec in containers(workload).values() for port in mapping_at(spec, "ports").values()]
    return {port[key] for port in ports for key in ("name", "containerPort") if key in port}


def is_typo(one: str, other: str) -> bool:
    """True for `postgres` and `postgress`. False for `redis1` and `redis2`, which are likely two servers."""
    if one == other or max(len(one), len(other)) > 300:
        return False
    opcodes = SequenceMatcher(None, one, other, autojunk=False).get_opcodes()
    differing = "".join(one[i1:i2] + other[j1:j2] for op, i1, i2, j1, j2 in opcodes if op != "equal")
    return len(differing) <= 2 and min(len(one), len(other)) > 3 and not differing.isdigit()


def _nearest(name: str, existing: list[str]) -> str | None:
    near = [other for other in existing if is_typo(name, other)]
    return near[0] if len(near) == 1 else None


def _names(kind: str, namespace: str, objects: Objects) -> list[str]:
    return [ref.name for ref in objects if (ref.kind, ref.namespace) == (kind, namespace)]


def _address(address: Address, target: Ref, objects: Objects) -> Reference:
    setting, service = address.setting, objects.get(target)
    wrong, right = target.name, None
    if service is None:
        problem = f"{setting.name} names {address.host}, which is no Service"
        right = _nearest(wrong, _names("Service", target.namespace, objects))
    else:
        ports = service_ports(service)
        problem = f"{setting.name} names {address}, and Service {wrong} has only port {shown(ports)[1:-1]}"
        wrong, right = f":{address.port}", f":{ports[0]}" if len(ports) == 1 else None
    written, correction = Delta(ref=setting.ref, path=setting.path, old=setting.text, new=setting.text), None
    if right and setting.text.count(wrong) == 1:
        correction = replace(written, new=setting.text.replace(wrong, right))
    line = next((row for row in setting.text.split("\n") if address.host in row), str(address))
    return Reference(
        kind="Service",
        key=f"{setting.name} {address}",
        is_sound=address.resolves(objects),
        problem=problem,
        citation=Citation(f"spec {setting.ref} {setting.name}", line.strip()[:300]),
        service=address.service,
        address=address,
        written=written,
        correction=correction,
    )


def _named(
    workload: Object, path: FieldPath, kind: str, what: str, existing: list[str], name: str
) -> Reference:
    ref = ref_of(workload)
    written = Delta(ref=ref, path=path, old=name, new=name)
    right = None if name in existing else _nearest(name, existing)
    return Reference(
        kind=kind,
        key=f"{'.'.join(path)} {what}",
        is_sound=name in existing,
        problem=f"it needs {what}, which doesn't exist",
        citation=Citation(f"spec {ref} {'.'.join(path[-3:])}", name),
        written=written,
        correction=replace(written, new=right) if right else None,
    )


def _variables(workload: Object, objects: Objects) -> Iterator[Reference]:
    """Kubernetes expands $(NAME) only from the variables that come before it."""
    for container, spec in containers(workload).items():
        env = mapping_at(spec, "env")
        if not any("$(" in str(variable.get("value")) for variable in env.values()):
            continue
        settings = settings_of(workload, objects)
        defined = {s.name for s in settings if s.container == container and s.is_variable} - env.keys()
        for name, variable in env.items():
            for used in re.findall(r"(?<!\$)\$\((\w+)\)", str(variable.get("value"))):
                yield Reference(
                    kind="variable",
                    key=f"{container} {name} {used}",
                    is_sound=used in defined,
                    problem=f"{name} uses $({used}), which isn't set before it",
                    citation=Citation(f"spec {ref_of(workload)} {name}", shown(variable["value"], 300)),
                )
            defined.add(name)


def _config_maps(workload: Object, objects: Objects) -> Iterator[Reference]:
    for use in config_uses(workload):
        ref = config_ref(workload, use.name)
        if use.is_optional:
            continue
        if use.key is None or ref not in objects:
            existing = [ref.name] if ref in objects else _names("ConfigMap", ref.namespace, objects)
            yield _named(workload, use.name_path, "ConfigMap", f"ConfigMap {ref.name}", existing, ref.name)
        else:
            keys = [*mapping_at(objects[ref], "data"), *mapping_at(objects[ref], "binaryData")]
            yield _named(
                workload, use.key_path, "ConfigMap", f"key {use.key} of ConfigMap {ref.name}", keys, use.key
            )


def _claims(workload: Object, objects: Objects) -> Iterator[Reference]:
    kind = "PersistentVolumeClaim"
    for volume in mapping_at(pod_spec(workload), "volumes"):
        path = (
            *template_path(workload["kind"]),
            "spec",
            "volumes",
            volume,
            "persistentVolumeClaim",
            "claimName",
        )
        if name := at(workload, *path):
            yield _named(
                workload, path, kind, f"claim {name}", _names(kind, ref_of(workload).namespace, objects), name
            )


def _placement(workload: Object, objects: Objects) -> Iterator[Reference]:
    """The node labels and sizes that it needs and no node has.

    The scheduler's message can't be relied on for these, since it gives only one obstacle for each node.
    """
    nodes, ref = [obj for ref, obj in objects.items() if ref.kind == "Node"], ref_of(workload)
    if not nodes:
        return

    def unmet(need: str, quote: str, instead: str, written: Delta | None = None) -> Reference:
        problem, citation = f"no node has {need} ({instead})", Citation(f"spec {ref}", quote)
        return Reference(
            kind="Node", key=need, is_sound=False, problem=problem, citation=citation, written=written
        )

    for key, value in mapping_at(pod_spec(workload), "nodeSelector").items():
        values = {
            str(at(node, "metadata", "labels", key)) for node in nodes if at(node, "metadata", "labels", key)
        }
        if str(value) not in values:
            path = (*template_path(ref.kind), "spec", "nodeSelector", key)
            instead = f"they have {some(sorted(values))}" if values else f"none has {key} at all"
            written = Delta(ref=ref, path=path, old=value, new=value)
            yield unmet(f"the label {key}={value}", f"{key}={value}", instead, written)
    for resource in ("cpu", "memory"):
        bounds = (mapping_at(each, "resources") for each in containers(workload).values())
        asked = [at(each, "requests", resource) or at(each, "limits", resource) for each in bounds]
        most = max(asked, key=lambda each: quantity(each) or 0, default=None)
        sizes = [at(node, "status", "allocatable", resource) for node in nodes]
        if all(sizes) and all((quantity(size) or 0) < (quantity(most) or 0) for size in sizes):
            largest = max(sizes, key=lambda each: quantity(each) or 0)
            yield unmet(f"{most} of {resource}", str(most), f"the largest has {largest}")


def selector_reference(
    service: Object, objects: Objects, *, is_sound: bool, is_certain: bool = False
) -> Reference:
    ref, selector = ref_of(service), service_selector(service)
    meant = (
        []
        if is_sound
        else [each for each in workloads_in(ref.namespace, objects) if resembles(service, each)]
    )
    labels = pod_labels(meant[0]) if meant else {}
    key = next((key for key, value in selector.items() if labels.get(key) != value), next(iter(selector)))
    problem = f"Service {ref.name} selects {key}={selector[key]}"
    if not meant:
        problem += ", which no workload's pods have"
    else:
        theirs = f"{key}={labels[key]}" if key in labels else f"no label {key}"
        problem += f", and the pods of {ref_of(meant[0]).name} have {theirs}"
    return Reference(
        kind="selector",
        key=str(ref),
        is_sound=is_sound,
        is_certain=is_certain,
        problem=problem,
        citation=Citation(f"spec {ref} selector", shown(selector, 300)),
        service=ref,
        written=Delta(ref=ref, path=("spec", "selector", key), old=selector[key], new=selector[key]),
    )


def _service(service: Object, workload: Object, objects: Objects, is_named: bool) -> Iterator[Reference]:
    """Checks a Service's selector and ports against the workload. `is_named` if the workload calls it."""
    ref, backends = ref_of(service), backends_of(service, objects)
    strangers = [ref_of(other).name for other in backends if _application(other) != _application(workload)]
    if not any(other is workload for other in backends):
        if is_named:
            yield selector_reference(service, objects, is_sound=bool(backends))
        elif len(strangers) == len(backends):
            is_namesake = ref.name == ref_of(workload).name
            yield selector_reference(
                service, objects, is_sound=False, is_certain=is_namesake and not backends
            )
        return
    yield (selector := selector_reference(service, objects, is_sound=True))
    problem = f"Service {ref.name} also selects the pods of {', '.join(strangers[:3])}"
    yield replace(selector, kind="overreach", is_sound=not strangers, problem=problem)
    declared = declared_ports(workload) | _probed_ports(workload)
    for target in target_ports(service):
        # A container needn't declare a port to listen on it, so with none declared nothing is known.
        if declared or isinstance(target, str):
            yield Reference(
                kind="targetPort",
                key=f"{ref.name} {target}",
                is_sound=target in declared,
                is_certain=isinstance(target, str),
                problem=f"Service {ref.name} sends traffic to port {target}, and its pods declare "
                f"{some(sorted(map(str, declared))) or 'none'}",
                citation=Citation(f"spec {ref} targetPort", str(target)),
                service=ref,
            )


def target_ports(service: Object) -> list[int | str]:
    return [
        port.get("targetPort", port.get("port")) for port in mapping_at(service, "spec", "ports").values()
    ]


def _application(workload: Object) -> object:
    """Equal for two workloads that run the same program, such as a canary and its stable twin."""
    return [
        (repository_of(spec.get("image")), spec.get("command"), spec.get("args"))
        for spec in containers(workload).values()
    ]


def _probed_ports(workload: Object) -> set[int]:
    probes = [
        probe
        for spec in containers(workload).values()
        for key, probe in spec.items()
        if key.endswith("Probe")
    ]
    ports = [at(probe, handler, "port") for probe in probes for handler in ("httpGet", "tcpSocket", "grpc")]
    return {port for port in ports if isinstance(port, int)}
