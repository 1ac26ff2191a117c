"""Raises a memory limit by one bounded step, where a container runs out of memory and no commit lowered it.

This is the only fix whose value comes from neither git nor the cluster. It buys time and finds no cause, so
it isn't offered if the limit was just raised: that looks like a leak.
"""

from collections.abc import Iterator
from datetime import timedelta
from decimal import Decimal

from warden.diagnosis.health.workloads import WorkloadState
from warden.diagnosis.remedies import Remedy
from warden.diagnosis.symptoms import Symptom
from warden.domain.changes import Change, Delta, History, covers
from warden.domain.objects import (
    at,
    container_path,
    list_at,
    mapping_at,
    quantity,
)

MITIGATION_MARK = "Mitigate"  # starts the subject of a mitigation's commit
_MEBIBYTE = 2**20
_LARGEST_STEP = 2048 * _MEBIBYTE
_RAISED_LATELY = timedelta(days=7)


def mitigation_for(workload: WorkloadState, symptom: Symptom, history: History) -> Remedy:
    """Doubles the limit, by 2 GiB at most, and within what LimitRanges, quotas and the nodes allow."""
    path = (*container_path(workload.obj, str(symptom.container)), "resources", "limits", "memory")
    written = at(history.objects.get(workload.ref), *path)
    limit = quantity(written)
    if limit is None or not covers(at(workload.obj, *path), written, path) or workload.ref.kind == "Job":
        return Remedy(
            obstacle="The repository doesn't set this container's limit in a way that Warden can raise."
        )
    ceiling = min([2 * limit, limit + _LARGEST_STEP, *_ceilings(workload, limit)])
    mebibytes = int(ceiling // _MEBIBYTE)
    if mebibytes * _MEBIBYTE < limit * Decimal("1.2"):
        return Remedy(
            obstacle="A LimitRange, a quota or the size of the nodes leaves no room for a higher limit."
        )
    raised = f"{mebibytes // 1024}Gi" if mebibytes % 1024 == 0 else f"{mebibytes}Mi"
    return Remedy(deltas=(Delta(ref=workload.ref, path=path, old=written, new=raised),))


def recent_raise(workload: WorkloadState, symptom: Symptom, history: History) -> Change | None:
    """The last change to this limit, if it was a raise: recent, Warden's own, or the second in a row."""
    path = (*container_path(workload.obj, str(symptom.container)), "resources", "limits", "memory")
    changes = history.of_field(workload.ref, path)[:2]
    raises = [(quantity(c.delta.new) or 0) > (quantity(c.delta.old) or Decimal("Infinity")) for c in changes]
    if not raises or not raises[0] or (commit := changes[0].commit) is None:
        return None
    is_lately = workload.state.now - commit.time < _RAISED_LATELY or any(
        covers(at(revision, "spec", "template", *path[-6:]), changes[0].delta.old, path)
        for revision in workload.revisions[1:2]
    )
    is_wardens = MITIGATION_MARK in commit.subject or "warden/" in commit.subject
    return changes[0] if is_lately or is_wardens or raises == [True, True] else None


def _ceilings(workload: WorkloadState, limit: Decimal) -> Iterator[Decimal]:
    state = workload.state
    bounds = [
        at(item, "max", "memory")
        for each in state.of_kind("LimitRange", workload.ref.namespace)
        for item in list_at(each, "spec", "limits")
    ]
    yield from filter(None, map(quantity, bounds))
    allocatable = (at(node, "status", "allocatable", "memory") for node in state.of_kind("Node"))
    if sizes := list(filter(None, map(quantity, allocatable))):
        yield max(sizes)
    for quota in state.of_kind("ResourceQuota", workload.ref.namespace):
        status = mapping_at(quota, "status")
        most, used = (quantity(at(status, part, "limits.memory")) for part in ("hard", "used"))
        if most is not None and used is not None:
            # A rolling update needs room for one more pod.
            pods = max(len(workload.pods), 1)
            yield (most - used + pods * limit) / (pods + 1)
