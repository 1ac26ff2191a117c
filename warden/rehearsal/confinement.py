"""Turns a render into objects that are safe to create in a scratch namespace.

The render comes from an unmerged branch, so it is untrusted. Only listed kinds and fields are kept, Secrets
are never copied, and addresses are rewritten so that they can't lead back to the real namespace.
"""

import copy
import json
import re
from collections.abc import Iterator
from typing import Any

from warden.domain.objects import (
    WORKLOAD_KINDS,
    Object,
    Ref,
    at,
    list_at,
    mapping_at,
    pod_spec,
    template_path,
)
from warden.redaction import MASK
from warden.rehearsal.sources import Objects
from warden.rehearsal.verdicts import Gap

# In the order of their creation, so that no pod starts before what it reads or what limits it.
_KINDS = {
    **dict.fromkeys(("ServiceAccount", "ConfigMap", "PersistentVolumeClaim", "Service"), "v1"),
    **dict.fromkeys(("LimitRange", "ResourceQuota"), "v1"),
    **dict.fromkeys(("StatefulSet", "Deployment", "DaemonSet"), "apps/v1"),
    **dict.fromkeys(("Job", "CronJob"), "batch/v1"),
}
_BODY = ("spec", "data", "binaryData", "immutable", "automountServiceAccountToken")
_SERVICE_FIELDS = ("selector", "ports", "publishNotReadyAddresses", "sessionAffinity", "externalName")
_CLAIM_FIELDS = ("accessModes", "resources", "storageClassName", "volumeMode")
# The kubelet mounts the others from the node or the network, where no NetworkPolicy applies.
_VOLUME_FIELDS = {
    "name",
    "configMap",
    "secret",
    "emptyDir",
    "downwardAPI",
    "projected",
    "persistentVolumeClaim",
}
_HANDLERS = (
    *(("livenessProbe",), ("readinessProbe",), ("startupProbe",)),
    *(("lifecycle", "postStart"), ("lifecycle", "preStop")),
)
# A pod's annotations that ask for another network or for a cloud's identity.
_GRANTS = re.compile(r"cni\.|^iam\.|^vault\.|^networking\.gke\.io/")
_HOOKS = ("helm.sh/hook", "argocd.argoproj.io/hook")
_NAMESPACE_KEY = re.compile(r"(?i)namespace$|(^|_)ns$")
# These would remove a finished run, which is evidence.
_TIDYING = ("ttlSecondsAfterFinished", "successfulJobsHistoryLimit", "failedJobsHistoryLimit")
_MAX_GRACE_SECONDS = 5


def confine(objects: Objects, origin: str, scratch: str) -> dict[Ref, Object]:
    """The objects to create, in order, each under the reference that it has in the render."""
    kept = [ref for ref, obj in objects.items() if not why_skipped(ref, obj, origin)]
    kept.sort(key=lambda ref: list(_KINDS).index(ref.kind))
    hosts = _hosts(origin, [ref.name for ref in kept if ref.kind == "Service"])
    return {ref: _confined(ref, _moved(objects[ref], hosts, origin, scratch), scratch) for ref in kept}


def why_skipped(ref: Ref, obj: Object, namespace: str) -> str | None:
    if ref.kind == "Secret":
        return "Secrets are never copied"
    if ref.kind not in _KINDS or obj.get("apiVersion") != _KINDS[ref.kind]:
        return "this kind is not rehearsed"
    if ref.namespace != namespace:
        return "it is in another namespace"
    hook = hook_of(obj)
    runs_on_release = re.search("install|upgrade", hook)
    if re.search("delete|rollback|test|SyncFail|Skip|Delete", hook) and not runs_on_release:
        return "a release doesn't run this hook"
    if ref.kind in WORKLOAD_KINDS and (gap := _escape(obj)):
        return gap.summary
    return None


def hook_of(obj: Object) -> str:
    return "".join(str(at(obj, "metadata", "annotations", key) or "") for key in _HOOKS)


def known_gap(workload: Ref, objects: Objects) -> Gap | None:
    """Why it can't run here as it does in the estate, as far as the render tells."""
    obj = objects[workload]
    if secret := next(_needed_secrets(pod_spec(obj)), None):
        return Gap("secret", f"needs Secret {secret}, and a rehearsal copies none")
    if gap := _escape(obj):
        return gap
    if why := why_skipped(workload, obj, workload.namespace):
        return Gap("skipped", f"isn't deployed: {why}")
    text = json.dumps(pod_spec(obj), default=str)
    settings = [each for ref, each in objects.items() if ref.kind == "ConfigMap" and f'"{ref.name}"' in text]
    text += json.dumps(settings, default=str)
    if "ENC[AES256_GCM," in text or f'"{MASK}"' in text:
        return Gap("secret", "has a setting that is encrypted, or random at each render")
    return None


def _needed_secrets(value: Any) -> Iterator[str]:
    if not isinstance(value, dict):
        return
    for key, item in value.items():
        if key in ("secret", "secretRef", "secretKeyRef") and isinstance(item, dict):
            if not item.get("optional"):
                yield str(item.get("name") or item.get("secretName"))
        else:
            for each in item if isinstance(item, list) else [item]:
                yield from _needed_secrets(each)


def _escape(workload: Object) -> Gap | None:
    """A way out of the sandbox that baseline Pod Security allows, at least in some versions."""
    spec = pod_spec(workload)
    for volume in list_at(spec, "volumes"):
        if others := sorted(map(str, mapping_at(volume).keys() - _VOLUME_FIELDS)):
            return Gap("pod_security", f"mounts a {others[0]} volume, which a rehearsal doesn't allow")
    for container in (*list_at(spec, "initContainers"), *list_at(spec, "containers")):
        if any(at(container, *path, how, "host") for path in _HANDLERS for how in ("httpGet", "tcpSocket")):
            return Gap("pod_security", "has the kubelet call a host, which a rehearsal doesn't allow")
    return None


def _hosts(namespace: str, services: list[str]) -> re.Pattern[str]:
    """Matches the namespace where it is part of a host's name, even a misspelt Service's."""
    name, end = re.escape(namespace), r"(?![\w-])(?!\.\w)"
    before = [r"(?:://|@)[\w.-]{1,200}", *(rf"(?<![\w/-]){re.escape(each)}" for each in services)]
    return re.compile(
        rf"((?<=[\w)}}])\.(?={name}(?:\.svc\b|:\d))|(?:{'|'.join(before)})\.(?={name}{end})){name}"
    )


def _moved(value: Any, hosts: re.Pattern[str], origin: str, scratch: str, key: str = "") -> Any:
    """A copy whose addresses lead into the scratch namespace, and never back to the original."""
    if isinstance(value, str):
        if value == origin and _NAMESPACE_KEY.search(key):
            return scratch
        is_name = key in ("name", "image", "key", "path", "mountPath", "subPath", "claimName")
        return value if is_name or origin not in value else hosts.sub(rf"\g<1>{scratch}", value)
    if isinstance(value, list):
        if key == "searches":
            return [re.sub(rf"^{re.escape(origin)}(?=\.svc\b)", scratch, str(each)) for each in value]
        return [_moved(each, hosts, origin, scratch, key) for each in value]
    if not isinstance(value, dict) or key in ("labels", "matchLabels", "selector", "nodeSelector"):
        return copy.deepcopy(value)
    # A variable's name is beside its value, and is what says that it holds a namespace.
    names = {"value": f"${value.get('name')}"}
    return {k: _moved(item, hosts, origin, scratch, names.get(k, str(k))) for k, item in value.items()}


def _confined(ref: Ref, obj: Object, scratch: str) -> Object:
    # An object's own annotations instruct controllers, and a finalizer would outlast the clean-up.
    metadata = {"name": ref.name, "namespace": scratch, "labels": mapping_at(obj, "metadata", "labels")}
    obj = {"apiVersion": obj["apiVersion"], "kind": ref.kind, "metadata": metadata, **_only(obj, _BODY)}
    spec = mapping_at(obj, "spec")
    if ref.kind == "Service":
        obj["spec"] = _internal(spec)
    elif ref.kind == "PersistentVolumeClaim":
        obj["spec"] = _only(spec, _CLAIM_FIELDS)
    elif ref.kind in WORKLOAD_KINDS:
        _confine_pods(mapping_at(obj, *template_path(ref.kind)))
        for claim in map(mapping_at, list_at(spec, "volumeClaimTemplates")):
            claim["metadata"] = _only(mapping_at(claim, "metadata"), ("name", "labels"))
            claim["spec"] = _only(mapping_at(claim, "spec"), _CLAIM_FIELDS)
        mapping_at(spec, "jobTemplate").pop("metadata", None)
        for job in (spec, mapping_at(spec, "jobTemplate", "spec")):
            for field in _TIDYING:
                job.pop(field, None)
    return obj


def _internal(service: Object) -> Object:
    """Reachable from inside only: no load balancer, node port or external address."""
    spec = _only(service, _SERVICE_FIELDS)
    for port in list_at(spec, "ports"):
        mapping_at(port).pop("nodePort", None)
    if service.get("type") == "ExternalName":
        spec["type"] = "ExternalName"
    if service.get("clusterIP") == "None":
        spec["clusterIP"] = "None"
    return spec


def _confine_pods(template: Object) -> None:
    notes = mapping_at(template, "metadata", "annotations")
    template["metadata"] = {
        "labels": mapping_at(template, "metadata", "labels"),
        "annotations": {key: value for key, value in notes.items() if not _GRANTS.search(str(key))},
    }
    spec = mapping_at(template, "spec")
    for field in ("priorityClassName", "priority", "nodeName", "imagePullSecrets"):
        spec.pop(field, None)
    grace = spec.get("terminationGracePeriodSeconds", _MAX_GRACE_SECONDS)
    if isinstance(grace, int):
        spec["terminationGracePeriodSeconds"] = min(grace, _MAX_GRACE_SECONDS)


def _only(mapping: Object, keys: tuple[str, ...]) -> Object:
    return {key: mapping[key] for key in keys if key in mapping}
