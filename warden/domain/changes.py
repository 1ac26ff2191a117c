"""Differences between objects, field by field, and the commits that made them.

Warden compares rendered objects and not the text of files, so a change looks the same whether it was written
in plain YAML, a kustomize patch or Helm values. A `Delta` is one field's change, and can be inverted, applied
to an object, or looked for in one. A `Change` adds the commit, and a `History` holds them all.
"""

import json
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from warden.domain import env_order
from warden.domain.objects import (
    FieldPath,
    Object,
    Ref,
    at,
    is_blank,
    leaves,
    mapping_at,
    quantity,
    template_path,
    without_content_hash,
)

MASK = "[redacted]"  # stands in for a value that redaction hides
# The old side of a change to a hidden value. Two equal masks would read as no change at all.
EARLIER_MASK = "[redacted-earlier]"
_QUANTITY_FIELDS = {"cpu", "memory", "ephemeral-storage", "storage", "sizeLimit"}


@dataclass(frozen=True, kw_only=True)
class Commit:
    sha: str
    author: str
    time: datetime
    subject: str

    @property
    def short(self) -> str:
        return self.sha[:7]


@dataclass(frozen=True, kw_only=True)
class Delta:
    """One field going from `old` to `new`, where None is absent. An empty path is the whole object.

    With `preceding` set, only a run of the field's lines or items changes: `old` and `new` are the runs,
    and `preceding` holds the item before them, if there is one.

    Where `is_order` is true, the path is a container's `env`. `old` and `new` then list the same names in two
    orders: those of the variables whose `$(NAME)` references the move affects.
    """

    ref: Ref
    path: FieldPath
    old: Any
    new: Any
    preceding: list[Any] | None = None

    @property
    def place(self) -> Hashable:
        """A key that is equal for two deltas of the same field. Each changed run of lines has its own."""
        return self.ref, self.path, self.is_hidden, self.preceding is not None and repr(self)

    @property
    def is_order(self) -> bool:
        are_lists = isinstance(self.old, list) and isinstance(self.new, list)
        return _is_env(self.path) and are_lists and self.preceding is None

    @property
    def is_hidden(self) -> bool:
        """True if only a redacted value changed. No object then shows whether it has the new value."""
        return EARLIER_MASK in text_of(self.old)

    def inverse(self) -> "Delta":
        return replace(self, old=self.new, new=self.old)

    def holds_in(self, obj: Object | None) -> bool:
        """Whether an object, live or rendered, has the new value."""
        if self.is_order:
            return env_order.follows(mapping_at(obj, *self.path), self.new)
        value = at(obj, *self.path)
        if self.preceding is None:
            if self.new is None:
                # The server may fill a removed field with a default.
                return value is None or not (isinstance(self.old, dict) or covers(value, self.old, self.path))
            return covers(value, self.new, self.path)
        if self.new:
            return _find(items_of(value), self.new, self.preceding) is not None
        return _find(items_of(value), self.old, self.preceding) is None

    def applied_to(self, obj: Object | None) -> Object | None:
        path, value = self.path, self.new
        if self.is_order:
            if not (env := mapping_at(obj, *path)):
                return obj
            value = env_order.in_order(env, self.new)
        elif _is_env(path[:-1]) and value is not None and at(obj, *path) is None:
            env = mapping_at(obj, *path[:-1]) | {path[-1]: value}
            path, value = path[:-1], env_order.with_variable_placed(env, path[-1])
        elif self.preceding is not None:
            current = at(obj, *self.path)
            items = items_of(current)
            start = _find(items, self.old, self.preceding)
            if start is None:
                return obj
            items[start : start + len(self.old)] = self.new
            value = "".join(items) if isinstance(current, str) else items
        result: Object | None = _with(obj, path, value)
        return result

    @property
    def field(self) -> str:
        """The path as a person would say it."""
        if self.is_order:
            return "env order"
        spec = (*template_path(self.ref.kind), "spec")
        path = self.path[len(spec) :] if self.path[: len(spec)] == spec else self.path
        if path[:1] in (("containers",), ("initContainers",)) and len(path) > 2:
            path = path[2:]
        if len(path) == 3 and path[0] == "env" and path[2] == "value":
            return path[1]
        if len(path) == 3 and path[0] == "resources":
            return f"{path[2]} {path[1].removesuffix('s')}"
        return ".".join(path[1:] if path[:1] in (("spec",), ("data",)) else path) or "the object"

    def __str__(self) -> str:
        if not self.path:
            return "removed" if self.new is None else "added"
        if self.old == EARLIER_MASK and self.new == MASK:
            return f"{self.field}, whose value is hidden"
        return f"{self.field} {shown(self.old)} → {shown(self.new)}"


@dataclass(frozen=True, kw_only=True)
class Change:
    """A delta and its commit. With no commit it is drift: `old` is what git says, and `new` what runs."""

    delta: Delta
    commit: Commit | None
    origin: Delta | None = None  # the chart value behind it, where the chart itself couldn't be rendered


@dataclass(frozen=True, kw_only=True)
class BrokenBuild:
    """The commit since which a source hasn't rendered."""

    commit: Commit
    error: str
    revert_command: str | None
    is_mended: bool = False  # it renders again at git's head


@dataclass(frozen=True, kw_only=True)
class History:
    """What git says an environment should be, and how it came to. Newest first."""

    head: str
    objects: Mapping[Ref, Object]
    changes: tuple[Change, ...]
    commits: tuple[Commit, ...]
    is_whole: bool
    notes: tuple[str, ...] = ()
    doubt: str | None = None  # why the objects may not be what is deployed
    operated: tuple[Ref, ...] = ()  # the objects from which an operator makes workloads

    def of_field(self, ref: Ref, path: FieldPath) -> list[Change]:
        """The changes to one field, newest first, without those whose values are redacted."""
        same = (change for change in self.changes if (change.delta.ref, change.delta.path) == (ref, path))
        return [change for change in same if not change.delta.is_hidden]


def shown(value: Any, limit: int = 80) -> str:
    if value is None or value == []:
        return "(none)"
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        value = " ".join(value)
    text = " ".join((value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)).split())
    return (text if len(text) <= limit else text[: limit - 1] + "…") or '""'


def apply_all(objects: Mapping[Ref, Object], deltas: Iterable[Delta]) -> dict[Ref, Object]:
    result = dict(objects)
    for delta in deltas:
        changed = delta.applied_to(result.pop(delta.ref, None))
        if changed is not None:
            result[delta.ref] = changed
    return result


def covers(live: Any, wanted: Any, path: FieldPath = ()) -> bool:
    """Whether a live value matches a rendered one, given that the server adds defaults and writes 0.5 as
    500m.
    """
    if isinstance(wanted, dict):
        return isinstance(live or {}, dict) and all(
            covers(at(live, key), item, (*path, key)) for key, item in wanted.items()
        )
    if isinstance(wanted, list):
        if not isinstance(live, list):
            return False
        if all(isinstance(item, dict) for item in wanted):
            return all(any(covers(other, item) for other in live) for item in wanted)
        return [str(item) for item in live] == [str(item) for item in wanted]
    if live is None:
        return not wanted and path[-1:] != ("replicas",)
    if path and path[-1] in _QUANTITY_FIELDS and quantity(wanted) is not None:
        return quantity(live) == quantity(wanted)
    return str(wanted) in (str(live), without_content_hash(str(live)))


def _is_env(path: FieldPath) -> bool:
    return len(path) > 2 and path[-1] == "env" and path[-3] in env_order.CONTAINER_GROUPS


def items_of(value: Any) -> list[Any]:
    if isinstance(value, str):
        return value.splitlines(keepends=True)
    return list(value) if isinstance(value, list) else []


def _find(items: list[Any], run: list[Any], preceding: list[Any]) -> int | None:
    """Where a run starts: after its known neighbour if it can, since a line may occur twice."""
    starts = list(range(len(items) - len(run) + 1))
    for offset, wanted in enumerate(run):
        is_line = isinstance(wanted, str) and wanted.endswith("\n")  # which no server respells
        starts = [
            start
            for start in starts
            if items[start + offset] == wanted or (not is_line and covers(items[start + offset], wanted))
        ]
    placed = [start for start in starts if items[max(start - 1, 0) : start] == preceding]
    return next(iter(placed or (starts if run else starts[-1:])), None)


def _with(value: Any, path: FieldPath, new: Any) -> Any:
    if not path:
        return new
    step, rest = path[0], path[1:]
    if isinstance(value, list) and step.isdigit():
        return [_with(item, rest, new) if index == int(step) else item for index, item in enumerate(value)]
    if not isinstance(value, dict):
        if new is None:
            return value
        value = {}
    child = _with(value.get(step), rest, new)
    if is_blank(step, child):
        return {key: item for key, item in value.items() if key != step}
    return {**value, step: child}


def text_of(value: Any) -> str:
    """All of a value's text, for searching."""
    return "\n".join(str(leaf).rstrip("\n") for _, leaf in leaves(value))
