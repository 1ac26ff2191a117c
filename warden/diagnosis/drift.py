"""Where the cluster differs from git, and who made it differ.

Git is compared with a controller's template and never with a pod, which webhooks rewrite. A field that git
doesn't set is an edit by hand only if `managedFields` says that a person's client set it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from warden.comparison.drift import as_in_git
from warden.comparison.objects import compare
from warden.diagnosis.graph.configuration import Objects
from warden.domain.changes import Change, Delta, History, covers
from warden.domain.evidence import ClusterState
from warden.domain.objects import ROUTE_KINDS, WORKLOAD_KINDS, Object, Ref, at, list_at, time_at
from warden.redaction import EARLIER_MASK, MASK

# The kinds whose absence from the cluster means something. Warden can't read the others, so it trusts git.
COMPARED_KINDS = (
    *WORKLOAD_KINDS,
    *ROUTE_KINDS,
    "Service",
    "ConfigMap",
    "PersistentVolumeClaim",
    "LimitRange",
    "ResourceQuota",
)


@dataclass(frozen=True, kw_only=True)
class Drift(Change):
    """A difference from git. `known_by` says how Warden knows that someone made it."""

    # "manager" where `managedFields` names a person's client, such as kubectl edit.
    # "git" where git sets the field, or once did, to something else. "unknown" where it never has and no
    # managers were recorded, or where Warden isn't sure that it renders what is deployed.
    known_by: Literal["manager", "git", "unknown"]
    client: str | None = None
    time: datetime | None = None


def is_comparable(state: ClusterState, ref: Ref) -> bool:
    return ref.kind in COMPARED_KINDS and state.is_read(ref.namespace, ref.kind)


def drift_of(history: History, state: ClusterState, live: Objects) -> list[Drift]:
    wanted = {
        ref: obj
        for ref, obj in history.objects.items()
        # A finished Job is often cleaned away.
        if is_comparable(state, ref) and (ref in live or ref.kind != "Job")
    }
    actual = {ref: as_in_git(live[ref], obj) for ref, obj in wanted.items() if ref in live}
    found = (_attributed(delta, live.get(delta.ref), history) for delta in compare(wanted, actual))
    hidden = (each for ref in actual for each in _hidden_edits(ref, live[ref], wanted[ref]))
    drifts = [*filter(None, found), *hidden]
    # Where Warden doubts its render, a difference may only mean that it lacks the deployed values. But if
    # every live value was once in git, the render is right and the cluster is behind.
    inferred = [each for each in drifts if each.known_by == "git"]
    if history.doubt and not all(unapplied(each, history)[0] for each in inferred):
        return [replace(each, known_by="unknown") if each.known_by == "git" else each for each in drifts]
    return drifts


def written_at(obj: Object | None) -> datetime | None:
    """When anything but its status was last written, if its managers were recorded."""
    times = (time_at(manager, "time") for manager in list_at(obj, "metadata", "managedFields"))
    return max(filter(None, times), default=None)


def unapplied(drift: Change, history: History) -> tuple[Change | None, Change | None]:
    """If the live value is one that git used to hold, the change that replaced it and the one that set it."""
    delta = drift.delta

    def is_live(committed: object) -> bool:
        return delta.new is None if committed is None else covers(delta.new, committed, delta.path)

    same = history.of_field(delta.ref, delta.path)
    fixing = next((change for change in same if is_live(change.delta.old)), None)
    earlier = same[same.index(fixing) + 1 :] if fixing else []
    return fixing, next((change for change in earlier if is_live(change.delta.new)), None)


def _hidden_edits(ref: Ref, obj: Object, wanted: Object) -> Iterator[Drift]:
    """Edits by hand to redacted values. They can't be compared, but `managedFields` shows who set them."""
    for manager in list_at(obj, "metadata", "managedFields"):
        for path in map(tuple, list_at(manager, "fields")):
            value = at(obj, *path)
            is_one_line = isinstance(value, str) and "\n" not in value
            if is_one_line and MASK in value and value == at(wanted, *path):
                delta = Delta(ref=ref, path=path, old=value.replace(MASK, EARLIER_MASK), new=value)
                client, time = manager.get("manager"), time_at(manager, "time")
                yield Drift(delta=delta, commit=None, known_by="manager", client=client, time=time)


def _attributed(delta: Delta, obj: Object | None, history: History) -> Drift | None:
    managers = list_at(obj, "metadata", "managedFields")
    for manager in managers:
        paths = (tuple(path) for path in list_at(manager, "fields") if path)
        if any(path[: len(delta.path)] == delta.path[: len(path)] for path in paths):
            client, time = manager.get("manager"), time_at(manager, "time")
            return Drift(delta=delta, commit=None, known_by="manager", client=client, time=time)
    drift = Drift(delta=delta, commit=None, known_by="git", time=written_at(obj))
    # `kubectl scale` to zero removes the field's manager along with its value.
    if delta.old is not None or delta.path == ("spec", "replicas") or unapplied(drift, history)[0]:
        return drift
    # A mesh, Reloader or a platform added it.
    return None if managers else Drift(delta=delta, commit=None, known_by="unknown")
