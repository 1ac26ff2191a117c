"""The order in which merged changes are reverted: whatever depends on a change goes before it.

If web calls api, and api calls db, then web's change is reverted first and db's last.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from warden.domain.corrections import Correction
from warden.domain.incidents import Incident
from warden.domain.objects import WORKLOAD_KINDS, Ref


class CorrectingIncident(NamedTuple):
    """An incident that corrects an earlier one. Unlike other incidents, it always has these two parts."""

    incident: Incident
    correction: Correction
    workload: Ref


def as_correcting(incident: Incident) -> CorrectingIncident | None:
    if incident.correction and incident.workload:
        return CorrectingIncident(incident, incident.correction, incident.workload)
    return None


def in_reverse_dependency_order(newest_first: Sequence[CorrectingIncident]) -> Iterator[CorrectingIncident]:
    """Callers go first. Changes to one workload, and those in a circle of calls, keep the order given."""
    left = list(newest_first)
    while left:
        free = (a for a in left if not any(_depends(b, a) and not _depends(a, b) for b in left))
        chosen = next(free, left[0])
        left.remove(chosen)
        yield chosen


def are_related(one: CorrectingIncident, other: CorrectingIncident) -> bool:
    return _depends(one, other) or _depends(other, one)


def _depends(one: CorrectingIncident, other: CorrectingIncident) -> bool:
    """True if both changed the same object, or the other's change reached the workload that `one` changed."""
    changed = {delta.ref for delta in one.correction.deltas}
    theirs = {delta.ref for delta in other.correction.deltas}
    workloads = {ref for ref in changed if ref.kind in WORKLOAD_KINDS} or {one.workload}
    return bool(changed & theirs or workloads & set(other.correction.affected))
