"""Kubernetes objects in the one form that Warden compares them in.

Lists whose items have names become mappings, so a field has the same path however its neighbours move:
`spec.template.spec.containers.web.env.PORT.value`.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any

Object = dict[str, Any]
FieldPath = tuple[str, ...]

BUILT_IN_WORKLOAD_KINDS = ("Deployment", "StatefulSet", "DaemonSet", "CronJob", "Job")
WORKLOAD_KINDS = (*BUILT_IN_WORKLOAD_KINDS, "Rollout")
ROLLOUT_HASH = "rollouts-pod-template-hash"  # Argo Rollouts' label for one revision's pods
ROUTE_KINDS = ("Ingress", "HTTPRoute", "GRPCRoute")
SECRET_KINDS = ("Secret", "SealedSecret")  # git may hold them, and Warden never reads one in a cluster
VALUES_KIND = "ChartValues"  # stands in for the objects of a release whose chart can't be rendered
REMOTE_BASE_KIND = "RemoteBase"  # and for those of a kustomization's remote bases

_ITEM_KEYS = {
    "containers": "name",
    "initContainers": "name",
    "containerStatuses": "name",
    "initContainerStatuses": "name",
    "env": "name",
    "volumes": "name",
    "volumeMounts": "name",
    "ports": "name",
    "conditions": "type",
}
# Each entry of these is a setting of its own, and an empty one means the same as a missing one.
COLLECTIONS = frozenset(_ITEM_KEYS) | {
    *("data", "labels", "annotations", "nodeSelector", "selector", "resources", "limits", "requests")
}

# kustomize ends a generated name with ten characters from this alphabet.
_CONTENT_HASH = re.compile(r"-[2456789bcdfghkmt]{10}$")
_QUANTITY = re.compile(r"([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?")
_UNITS = {
    **{unit: Decimal(1000) ** power for power, unit in enumerate("num kMGTPE", start=-3)},
    **{f"{unit}i": Decimal(1024) ** power for power, unit in enumerate("KMGTPE", start=1)},
}


@dataclass(frozen=True, order=True)
class Ref:
    namespace: str  # empty for an object that belongs to no namespace
    kind: str
    name: str

    def __str__(self) -> str:
        return "/".join(part for part in (self.namespace, self.kind, self.name) if part)


def ref_of(obj: Object) -> Ref:
    metadata = obj["metadata"]
    return Ref(str(metadata.get("namespace", "")), obj["kind"], str(metadata["name"]))


def keyed(value: Any, field: str = "") -> Any:
    """The comparable form of parsed YAML or JSON."""
    if isinstance(value, dict):
        items = ((str(key), keyed(item, key)) for key, item in value.items())
        return {key: item for key, item in items if not is_blank(key, item)}
    if not isinstance(value, list):
        return value
    if field not in _ITEM_KEYS or not all(isinstance(item, dict) for item in value):
        return [keyed(item) for item in value]
    named: Object = {}
    for index, item in enumerate(value):
        name = str(item.get(_ITEM_KEYS[field]) or index)
        # The last variable of a name is the one that a container sees; a volume may be mounted twice.
        while name in named and field != "env":
            name += "+"
        named[name] = keyed(item)
    return named


def unkeyed(value: Any, field: str = "") -> Any:
    """Turns what `keyed` made of a list back into one."""
    if isinstance(value, list):
        return list(map(unkeyed, value))
    if not isinstance(value, dict):
        return value
    if field in _ITEM_KEYS and all(
        isinstance(item, dict) and name.rstrip("+") == str(item.get(_ITEM_KEYS[field]) or index)
        for index, (name, item) in enumerate(value.items())
    ):
        return list(map(unkeyed, value.values()))
    return {key: unkeyed(item, key) for key, item in value.items()}


def is_blank(field: str, value: Any) -> bool:
    return value is None or value == [] or (value == {} and field in COLLECTIONS)


def at(value: Any, *path: str) -> Any:
    """The value at a path, or None."""
    for step in path:
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and step.isdigit() and int(step) < len(value):
            value = value[int(step)]
        else:
            return None
    return value


def mapping_at(value: Any, *path: str) -> Object:
    found = at(value, *path)
    return found if isinstance(found, dict) else {}


def list_at(value: Any, *path: str) -> list[Any]:
    found = at(value, *path)
    return found if isinstance(found, list) else []


def time_at(value: Any, *path: str) -> datetime | None:
    found = at(value, *path)
    return datetime.fromisoformat(found) if isinstance(found, str) else None


def leaves(value: Any, path: FieldPath = ()) -> Iterator[tuple[FieldPath, Any]]:
    if isinstance(value, dict) and value:
        for key, item in value.items():
            yield from leaves(item, (*path, key))
    elif isinstance(value, list) and value:
        for index, item in enumerate(value):
            yield from leaves(item, (*path, str(index)))
    elif value is not None:
        yield path, value


def nested(path: FieldPath, value: Any) -> Any:
    """The smallest mapping that has this value at this path."""
    return {path[0]: nested(path[1:], value)} if path else value


def template_path(kind: str) -> FieldPath:
    """Where a kind keeps its pod's metadata and spec."""
    if kind == "Pod":
        return ()
    return ("spec", "jobTemplate", "spec", "template") if kind == "CronJob" else ("spec", "template")


def pod_spec(obj: Object) -> Object:
    return mapping_at(obj, *template_path(obj["kind"]), "spec")


def pod_labels(obj: Object) -> Object:
    return mapping_at(obj, *template_path(obj["kind"]), "metadata", "labels")


def containers(obj: Object) -> dict[str, Object]:
    spec = pod_spec(obj)
    return mapping_at(spec, "initContainers") | mapping_at(spec, "containers")


def container_path(obj: Object, name: str) -> FieldPath:
    group = "initContainers" if name in mapping_at(pod_spec(obj), "initContainers") else "containers"
    return (*template_path(obj["kind"]), "spec", group, name)


def owner_of(obj: Object) -> Ref | None:
    for owner in list_at(obj, "metadata", "ownerReferences"):
        if owner.get("controller"):
            return Ref(ref_of(obj).namespace, owner["kind"], owner["name"])
    return None


def template_holder(rollout: Object) -> Ref | None:
    """The Deployment from which a Rollout takes its template. Git changes that, so it is the workload."""
    name = at(rollout, "spec", "workloadRef", "name") if rollout["kind"] == "Rollout" else None
    return Ref(ref_of(rollout).namespace, "Deployment", str(name)) if name else None


def is_workload(obj: Object) -> bool:
    """A CronJob's Job is only one of its runs."""
    is_run = obj["kind"] == "Job" and owner_of(obj)
    return obj["kind"] in WORKLOAD_KINDS and not is_run and not template_holder(obj)


def service_selector(service: Object) -> Object:
    """Without what Argo Rollouts adds to point it at one revision."""
    return {
        key: value for key, value in mapping_at(service, "spec", "selector").items() if key != ROLLOUT_HASH
    }


def selects(selector: Mapping[str, Any], labels: Mapping[str, Any]) -> bool:
    return bool(selector) and all(labels.get(key) == value for key, value in selector.items())


def without_content_hash(name: str) -> str:
    return _CONTENT_HASH.sub("", name)


def name_spans(name: str) -> list[str]:
    """What a name may have been before a prefix or a suffix was added, longest first."""
    parts = name.split("-")[:8]
    ranges = ((start, end) for start in range(len(parts)) for end in range(start + 1, len(parts) + 1))
    return sorted({name, *("-".join(parts[start:end]) for start, end in ranges)}, key=lambda s: (-len(s), s))


def quantity(value: Any) -> Decimal | None:
    match = _QUANTITY.fullmatch(str(value))
    if not match:
        return None
    number, unit = match.groups()
    return Decimal(number) * _UNITS[unit] if unit in _UNITS else Decimal(match[0])
