"""Reduces `managedFields` to what a diagnosis needs: who wrote to an object, and when.

The API server's own form is larger than the object. The list of fields is kept only for a client that a
person drives, such as `kubectl edit`, since that is the only evidence of an edit by hand.
"""

import json
import re
from collections.abc import Iterator

from warden.domain.objects import FieldPath, Object, list_at

# `kubectl apply` is left out, because it is what pipelines run.
_PERSONS_CLIENT = re.compile(
    r"kubectl(-(edit|set|patch|scale|label|annotate|rollout|replace|create|expose))?"
    r"|k9s|dashboard|headlamp|node-fetch|Mozilla"
)
_WRITTEN_BY_CONTROLLERS = ("Pod", "Event", "ReplicaSet", "ControllerRevision", "EndpointSlice", "Node")


def managers_of(obj: Object) -> list[Object]:
    """Each has `manager` and `time`, and a person's also has `fields`. Reducing twice changes nothing."""
    if obj["kind"] in _WRITTEN_BY_CONTROLLERS:
        return []
    managers = []
    for entry in list_at(obj, "metadata", "managedFields"):
        if not isinstance(entry, dict) or entry.get("subresource") == "status":
            continue
        manager = {key: entry[key] for key in ("manager", "time", "fields") if entry.get(key)}
        client = str(entry.get("manager"))
        is_by_hand = entry.get("operation") == "Update" and _PERSONS_CLIENT.fullmatch(client)
        if is_by_hand and isinstance(entry.get("fieldsV1"), dict):
            manager["fields"] = [list(path) for path in _paths(entry["fieldsV1"], ())]
        managers.append(manager)
    return managers


def _paths(fields: Object, path: FieldPath) -> Iterator[FieldPath]:
    children = {key: child for key, child in fields.items() if key != "."}
    if not children:
        yield path
    for key, child in children.items():
        if key.startswith("f:"):
            yield from _paths(child, (*path, key[2:]))
        elif key.startswith("k:") and (name := json.loads(key[2:]).get("name")):
            yield from _paths(child, (*path, name))
        else:
            yield path  # an item with no name, such as a port, stands for its whole list
