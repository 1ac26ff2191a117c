"""Rules for a patch whose effects would outlast its revert.

For example, a Job that has run stays run, and a newer image may have migrated data that the older one can't
read. A change to an immutable field is here too, since the cluster would refuse to apply it.
"""

import re
from collections.abc import Collection, Iterator
from typing import Any

from warden.domain.consequences import Tier
from warden.domain.objects import Object, at, containers, mapping_at, pod_spec
from warden.policy.revisions import Concern, Revision

_IMMUTABLE = {
    "Deployment": ("selector",),
    "Rollout": ("selector",),
    "DaemonSet": ("selector",),
    "StatefulSet": ("selector", "serviceName", "podManagementPolicy", "volumeClaimTemplates"),
    "Job": ("template", "completions", "completionMode", "podFailurePolicy", "successPolicy"),
    "Service": ("clusterIP", "clusterIPs"),
}
_HOOKS = ("helm.sh/hook", "argocd.argoproj.io/hook")


def immutable_fields(revision: Revision) -> Iterator[Concern]:
    kind = revision.ref.kind
    if not revision.old or revision.is_renamed or (kind in ("Job", "Pod") and _is_recreated(revision.new)):
        return
    for field in _IMMUTABLE.get(kind, ()):
        if revision.changes("spec", field):
            yield Concern(Tier.IRREVERSIBLE, f"The {field} of {revision} is immutable.")
    is_frozen = revision.old.get("immutable") and any(map(revision.changes, ("data", "binaryData")))
    if is_frozen or (kind == "Pod" and revision.changes("spec")):
        yield Concern(Tier.IRREVERSIBLE, f"{revision} is immutable.")
    if kind == "PersistentVolumeClaim" and revision.changes("spec"):
        yield Concern(Tier.IRREVERSIBLE, f"{revision} is storage, which can't be changed back.")


def images_left(revision: Revision, unrun_images: Collection[str]) -> Iterator[Concern]:
    """A concern for each image that is replaced, unless it never ran and so can't have changed any data."""
    if not revision.old or _is_test(revision.new):
        return
    for name, container in containers(revision.new).items():
        was = at(containers(revision.old), name, "image")
        if was and was != at(container, "image") and str(was) not in unrun_images:
            yield Concern(Tier.LASTING, f"{revision} may have migrated data while it ran {was}.")


def runs(revision: Revision) -> Iterator[Concern]:
    kind = revision.ref.kind
    if kind in ("Job", "Pod"):
        if (revision.is_renamed or revision.changes("spec")) and not _is_test(revision.new):
            yield Concern(Tier.LASTING, f"{revision} will run, and a revert won't undo its work.")
    elif not revision.old:
        yield Concern(Tier.LASTING, f"{revision} will start, and a revert won't undo its work.")
    elif kind == "CronJob":
        is_switched = len(set(map(bool, revision.values("spec", "suspend")))) > 1
        if is_switched or revision.changes("spec", "schedule") or revision.changes("spec", "timeZone"):
            yield Concern(Tier.LASTING, f"{revision} will run at other times, which a revert won't make up.")
    if revision.changes("spec", "template", "spec", "priorityClassName"):
        yield Concern(Tier.LASTING, f"{revision} gets another priority, so pods may be evicted.")


def fewer_replicas(revision: Revision) -> Iterator[Concern]:
    for field in ("replicas", "minReplicas", "maxReplicas"):
        if not revision.old or not revision.changes("spec", field):
            continue
        old, new = map(_count, revision.values("spec", field))
        retention = at(revision.new, "spec", "persistentVolumeClaimRetentionPolicy", "whenScaled")
        if old is None or new is None:
            yield Concern(Tier.IRREVERSIBLE, f"Warden can't tell how many replicas {revision} would have.")
        elif new < old and retention == "Delete":
            yield Concern(Tier.IRREVERSIBLE, f"Scaling {revision} down deletes its pods' storage.")
        elif new < old:
            yield Concern(Tier.LASTING, f"{revision} goes down from {old} to {new} {field}.")


def claims_left(revision: Revision) -> Iterator[Concern]:
    for claim in sorted(_claims(revision.old) - _claims(revision.new)) if revision.old else ():
        yield Concern(Tier.LASTING, f"{revision} stops using claim {claim}. Any data on it stays behind.")


def evictions(revision: Revision) -> Iterator[Concern]:
    if revision.changes("spec"):
        yield Concern(Tier.LASTING, f"{revision} changes which pods may be evicted.")


def _count(value: Any) -> int | None:
    if value is None:
        return 1
    return int(value) if re.fullmatch(r"[0-9]{1,9}", str(value)) else None


def _claims(workload: Object) -> set[str]:
    volumes = mapping_at(pod_spec(workload), "volumes").values()
    return {str(name) for volume in volumes if (name := at(volume, "persistentVolumeClaim", "claimName"))}


def _is_recreated(obj: Object) -> bool:
    annotations = mapping_at(obj, "metadata", "annotations")
    return (
        any(hook in annotations for hook in _HOOKS)
        or str(annotations.get("kustomize.toolkit.fluxcd.io/force")).lower() == "enabled"
        or "Force=true" in str(annotations.get("argocd.argoproj.io/sync-options"))
    )


def _is_test(obj: Object) -> bool:
    """`helm test` runs it, and a merge doesn't."""
    hook = at(obj, "metadata", "annotations", "helm.sh/hook")
    return obj["kind"] in ("Job", "Pod") and hook in ("test", "test-success")
