"""Each object that an edit changes, paired with what it becomes. The rules judge these, one at a time.

A generated ConfigMap or a chart's Job gets a new name whenever it changes. That would look like a removal,
which is always refused, so the old and the new are paired as one renamed object.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from warden.domain.consequences import Tier
from warden.domain.env_order import is_identical, reordered
from warden.domain.objects import FieldPath, Object, Ref, at, containers, leaves, without_content_hash
from warden.domain.patches import Effect

_DIGEST = re.compile(r"-[0-9a-f]{6,64}$")  # as a chart appends one


class Concern(NamedTuple):
    tier: Tier
    reason: str


@dataclass(frozen=True, kw_only=True)
class Revision:
    ref: Ref
    old: Object  # empty where the object is added
    new: Object  # or removed
    effect: Effect
    is_renamed: bool = False  # so the cluster creates it afresh, and nothing in it is immutable

    def __str__(self) -> str:
        return f"{self.ref.kind} {self.ref.name}"

    @cached_property
    def paths(self) -> list[FieldPath]:
        """Every single value that differs, and every `env` that is in another order."""
        old, new = (dict(leaves(side)) if side else {} for side in (self.old, self.new))
        differing = (path for path in old.keys() | new.keys() if old.get(path) != new.get(path))
        return sorted([*differing, *self._reordered])

    @cached_property
    def _reordered(self) -> list[FieldPath]:
        return [path for path, _, _ in reordered(self.ref.kind, self.old, self.new)]

    @property
    def earlier(self) -> list[Object]:
        return [objects[self.ref] for objects in self.effect.earlier if self.ref in objects]

    def values(self, *path: str) -> tuple[Any, Any]:
        return at(self.old, *path), at(self.new, *path)

    def changes(self, *path: str) -> bool:
        old, new = self.values(*path)
        return old != new or any(env[: len(path)] == path for env in self._reordered)


def revisions_in(effect: Effect) -> Iterator[Revision]:
    before, after = effect.before, effect.after
    added = sorted(after.keys() - before.keys())
    for ref in sorted(ref for ref, obj in before.items() if not is_identical(ref.kind, obj, after.get(ref))):
        successor = ref if ref in after else next((r for r in added if _is_renamed(ref, r, effect)), None)
        if successor and successor != ref:
            added.remove(successor)
        yield Revision(
            ref=ref,
            old=before[ref],
            new=after[successor] if successor else {},
            effect=effect,
            is_renamed=successor != ref or ref in effect.generated,
        )
    yield from (Revision(ref=ref, old={}, new=after[ref], effect=effect) for ref in added)


def _is_renamed(old: Ref, new: Ref, effect: Effect) -> bool:
    """Whether `new` is `old` under another name: a ConfigMap with a new hash, or a chart's next Job."""
    if (old.namespace, old.kind) != (new.namespace, new.kind):
        return False
    if old.kind == "Job":
        return containers(effect.before[old]).keys() == containers(effect.after[new]).keys()
    stems = {_DIGEST.sub("", without_content_hash(ref.name)) for ref in (old, new)}
    return old.kind == "ConfigMap" and len(stems) == 1
