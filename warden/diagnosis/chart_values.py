"""For a chart that can't be rendered, finds the live field that shows each changed value.

If a commit set `resources.limits.memory: 64Mi` in a HelmRelease's values, and the Deployment now has that
limit, the commit is taken to have changed that field. The rules of evidence can then judge it like any
rendered change. The value in git is kept as the change's `origin`, since that is what a fix must edit.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from warden.diagnosis.health.workloads import WorkloadState
from warden.diagnosis.logs.wording import mentions
from warden.domain.changes import Change, Delta, History, covers
from warden.domain.objects import FieldPath, Object, Ref, at, leaves, ref_of
from warden.domain.unrendered import STAND_IN_KINDS, declared_changes

_DISTINCTIVE_LENGTH = 6


def seen_in_cluster(history: History, workloads: Sequence[WorkloadState]) -> list[Change]:
    objects = workloads[0].objects
    refs = {ref for workload in workloads for ref in (workload.ref, *workload.config_maps)}
    refs |= {r.service for workload in workloads for r in workload.references if r.service}
    previous = {workload.ref: workload.revisions[1] for workload in workloads if workload.revisions[1:]}
    found: dict[object, list[Change]] = {}
    for change in declared_changes(history):
        if change.delta.path[0] not in ("values", "spec"):
            continue
        for origin in settings_in(change.delta):
            if not origin.holds_in(history.objects.get(origin.ref)):
                continue
            made = _made_from(origin.ref, workloads) if origin.ref in history.operated else refs
            for ref in sorted((made & objects.keys()) - history.objects.keys()):
                for delta in _matches(origin, objects[ref], previous.get(ref)):
                    same = found.setdefault(delta.place, [])
                    if not same or (same[0].commit == change.commit and same[-1].origin != origin):
                        same.append(replace(change, delta=delta, origin=origin))
    return [change for same in found.values() for change in _as_one_field(same)]


def _made_from(owner: Ref, workloads: Sequence[WorkloadState]) -> set[Ref]:
    owned = (each for each in workloads if owner in map(ref_of, each.state.owners.get(each.ref, ())))
    return {ref for workload in owned for ref in (workload.ref, *workload.config_maps)}


def _as_one_field(changes: list[Change]) -> list[Change]:
    """Several values may make up one field, as a repository and a tag make up an image."""
    was = changes[0].delta.old
    for origin in (change.origin for change in changes[1:]):
        if origin and isinstance(was, str) and origin.old is not None and origin.new is not None:
            was = _spelt(origin.old).join(was.rsplit(_spelt(origin.new), 1))
    return [replace(change, delta=replace(change.delta, old=was)) for change in changes]


def settings_in(delta: Delta) -> Iterator[Delta]:
    """Splits an added block of values into its settings, since only one of them may be bad."""
    keys, block = delta.path, delta.new
    while isinstance(block, dict) and len(block) == 1:
        ((key, block),) = block.items()
        keys = (*keys, key)
    is_added_block = delta.old is None and isinstance(block, dict) and block and "name" not in block
    if delta.path[0] != "values" or not is_added_block:
        yield delta
        return
    for key, value in block.items():
        yield from settings_in(replace(delta, path=(*keys, key), new=value))


def _matches(origin: Delta, obj: Object, previous: Object | None) -> Iterator[Delta]:
    ref = ref_of(obj)
    if origin.ref.kind in STAND_IN_KINDS and _release_of(obj) not in (None, origin.ref.name):
        return
    if origin.preceding is not None:
        yield from _runs(origin, obj)
    elif origin.new is None:
        yield from _removals(origin, ref, obj, previous)
    for keys, value in leaves(origin.new if origin.preceding is None else None, origin.path):
        if (
            keys[-1] == "name"
            and keys != origin.path
            and at(origin.new, *keys[len(origin.path) : -1], "value")
        ):
            continue  # a variable is matched by its value
        old = at(origin.old, *keys[len(origin.path) :])
        for path, live in _fields(obj):
            if not _is_alike(keys, path, value):
                continue
            if covers(live, value, path) or live == _spelt(value):
                if old is None:
                    was = at(previous, *path)
                elif isinstance(live, str):
                    was = _spelt(old)
                else:
                    was = old
            elif isinstance(live, str) and old is not None and mentions(live, _spelt(value)):
                was = _spelt(old).join(live.rsplit(_spelt(value), 1))
            else:
                continue
            if was != live:
                yield Delta(ref=ref, path=path, old=was, new=live)


def _runs(origin: Delta, obj: Object) -> Iterator[Delta]:
    """Matches changed lines of a file, or items of a list, that the chart passes on as they are."""
    landmark = origin.new or origin.preceding
    if not landmark or not all(isinstance(item, str) for item in landmark):
        return
    holders = (path[:-1] if isinstance(at(obj, *path[:-1]), list) else path for path, _ in _fields(obj))
    for path in dict.fromkeys(holders):
        delta = replace(origin, ref=ref_of(obj), path=path)
        if replace(delta, new=landmark).holds_in(obj) and delta.holds_in(obj):
            yield delta


def _removals(origin: Delta, ref: Ref, obj: Object, previous: Object | None) -> Iterator[Delta]:
    """Matches a removed value, which can be found only in the workload's previous revision."""
    for keys, value in leaves(origin.old, origin.path):
        for path, was in _fields(previous or {}):
            if _is_alike(keys, path, value) and covers(was, value, path) and at(obj, *path) != was:
                absent = (path[:count] for count in range(1, len(path)) if at(obj, *path[:count]) is None)
                path = next(absent, path)
                yield Delta(ref=ref, path=path, old=at(previous, *path), new=at(obj, *path))


def _fields(obj: Object) -> Iterator[tuple[FieldPath, Any]]:
    return leaves({part: obj.get(part) for part in ("spec", "data")})


def _release_of(obj: Object) -> Any:
    return at(obj, "metadata", "annotations", "meta.helm.sh/release-name")


def _spelt(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _is_alike(keys: FieldPath, path: FieldPath, value: Any) -> bool:
    """Whether a chart's key may be this live field. A short value such as 2 needs a similar name too."""
    if {"limits", "requests"} & {*keys} != {"limits", "requests"} & {*path}:
        return False
    probes = [{step for step in side if step.endswith("Probe")} for side in (keys, path)]
    if all(probes) and probes[0] != probes[1]:
        return False
    name = next((key for key in reversed(keys) if key != "value" and not key.isdigit()), "")
    name = "image" if name in ("tag", "repository", "newTag", "newName") else name.lower()
    return len(str(value)) >= _DISTINCTIVE_LENGTH or any(name[:5] in step.lower() for step in path[-2:])
