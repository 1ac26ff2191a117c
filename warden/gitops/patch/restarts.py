"""Works out which workloads a patch restarts, and which keep running with stale configuration.

Editing a ConfigMap restarts nothing, unless a checksum annotation, a generated name or Reloader ties it to
the pod template. A comparison of objects ignores checksums and hashes, so this looks at the renders.
"""

import re
from collections.abc import Iterator
from typing import Any

from warden.domain.env_order import reordered
from warden.domain.objects import Object, Ref, at, leaves, list_at, mapping_at, pod_spec
from warden.domain.restarts import Hold, Restart
from warden.gitops.render.rendering import Render

_ROLLING = ("Deployment", "StatefulSet", "DaemonSet", "Rollout")
_CONFIG_MAP_NAMES = [(key, "name") for key in ("configMap", "configMapRef", "configMapKeyRef")]


def restarts_after(before: Render, after: Render) -> tuple[Restart, ...]:
    found = []
    for ref, old in before.objects.items():
        if ref.kind not in _ROLLING or (new := after.objects.get(ref)) is None:
            continue
        is_triggered = at(old, "spec", "template") != at(new, "spec", "template")
        is_triggered = is_triggered or any(reordered(ref.kind, old, new))
        is_stale = False
        for config_map, use in _config_maps(ref, new):
            was, now = before.objects.get(config_map), after.objects.get(config_map)
            if was == now:
                continue
            is_renamed = config_map in before.generated | after.generated
            is_triggered = is_triggered or is_renamed or _is_reloaded(new, config_map)
            is_stale = is_stale or _goes_stale(use, was, now)
        if (is_triggered or is_stale) and at(new, "spec", "replicas") != 0:
            held_by = _hold_on(new)
            pods = _first_pods(ref, new) if held_by in ("on_delete", "partition", "ordered") else ""
            found.append(Restart(workload=ref, is_triggered=is_triggered, held_by=held_by, pods=pods))
    return tuple(found)


def _config_maps(ref: Ref, workload: Object) -> Iterator[tuple[Ref, Object]]:
    """Each ConfigMap that its pods read, with the block that names it."""
    spec = pod_spec(workload)
    for path, name in leaves(spec):
        if path[-2:] in _CONFIG_MAP_NAMES:
            yield Ref(ref.namespace, "ConfigMap", str(name)), mapping_at(spec, *path[:-1])


def _goes_stale(use: Object, old: Object | None, new: Object | None) -> bool:
    """True if running pods keep the old values. A pod that waits for a missing key starts by itself."""
    was, now = (_data(side) for side in (old, new))
    named = [use["key"]] if "key" in use else [at(item, "key") for item in list_at(use, "items")]
    keys = [str(key) for key in named]
    if not use.get("optional") and (old is None or any(key not in was for key in keys)):
        return False
    return any(was.get(key) != now.get(key) for key in keys or was.keys() | now.keys())


def _data(config_map: Object | None) -> dict[str, Any]:
    return mapping_at(config_map, "data") | mapping_at(config_map, "binaryData")


def _is_reloaded(workload: Object, config_map: Ref) -> bool:
    """Stakater's Reloader starts a rollout for a workload that asks it to."""
    annotations = mapping_at(workload, "metadata", "annotations")
    switches = (annotations.get(f"{prefix}reloader.stakater.com/auto") for prefix in ("", "configmap."))
    names = re.split(r"[,\s]+", str(annotations.get("configmap.reloader.stakater.com/reload", "")))
    return "true" in switches or config_map.name in names


def _hold_on(workload: Object) -> Hold | None:
    """What may keep a changed template from reaching the pods, if anything."""
    spec = mapping_at(workload, "spec")
    if spec.get("paused"):
        return "paused"
    if at(spec, "updateStrategy", "type") == "OnDelete":
        return "on_delete"
    if at(spec, "updateStrategy", "rollingUpdate", "partition"):
        return "partition"
    if workload["kind"] == "StatefulSet" and spec.get("podManagementPolicy") != "Parallel":
        return "ordered"
    return None


def _first_pods(ref: Ref, workload: Object) -> str:
    """The first pods to replace, as kubectl takes them: a StatefulSet's last pod, or else a selector."""
    if ref.kind == "StatefulSet":
        replicas, start = at(workload, "spec", "replicas"), at(workload, "spec", "ordinals", "start")
        count = replicas if isinstance(replicas, int) else 1
        return f"{ref.name}-{(start if isinstance(start, int) else 0) + count - 1}"
    labels = mapping_at(workload, "spec", "template", "metadata", "labels")
    labels = mapping_at(workload, "spec", "selector", "matchLabels") or labels
    return "--selector=" + ",".join(f"{key}={value}" for key, value in labels.items())
