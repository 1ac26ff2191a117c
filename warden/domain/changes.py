"""Differences between objects, field by field, and the commits that made them.

Warden compares rendered objects and not the text of files, so a change looks the same whether it was written
in plain YAML, a kustomize patch or Helm values. A `Delta` is one field's change, and can be inverted, applied
to an object, or looked for in one. A `Change` adds the commit, and a `History` holds them all.
"""

import json
import re
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from difflib import SequenceMatcher
from typing import Any

from warden.domain import env_order
from warden.domain.objects import (
    COLLECTIONS,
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
from warden.domain.redaction import EARLIER_MASK, MASK
from warden.domain.sequences import LineMatcher

DIGEST = re.compile(r"[0-9a-f]{32,64}")
_KEYED = re.compile(r"\s*([\w.-]+)\s*[=:]")
_WHOLE_LINE = re.compile(r"[\w.-]+(\s*[=:]\s*[^\s{\[|>].*[^,\\{\[]|\s*[=:]\s*\w|\s.*;)")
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
            return _find(_items(value), self.new, self.preceding) is not None
        return _find(_items(value), self.old, self.preceding) is None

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
            items = _items(current)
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


def compare(before: Mapping[Ref, Object], after: Mapping[Ref, Object]) -> list[Delta]:
    changed = (ref for ref in before.keys() | after.keys() if before.get(ref) is not after.get(ref))
    deltas: list[Delta] = []
    for ref in sorted(changed):
        old, new = before.get(ref), after.get(ref)
        deltas += [*_compare(ref, (), old, new), *_compare_order(ref, old, new)]
    return deltas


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


def _compare(ref: Ref, path: FieldPath, old: Any, new: Any) -> Iterator[Delta]:
    if old == new or _is_checksum(path, old, new):
        return
    if path and path[-1] in COLLECTIONS and isinstance(old or new, dict):
        old, new = old or {}, new or {}
    if isinstance(old, dict) and isinstance(new, dict):
        for key in {**old, **new}:
            yield from _compare(ref, (*path, key), old.get(key), new.get(key))
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, (was, now) in enumerate(zip(old, new, strict=True)):
            yield from _compare(ref, (*path, str(index)), was, now)
    elif _has_parts(old) and _has_parts(new) and type(old) is type(new):
        yield from _compare_parts(ref, path, _items(old), _items(new))
    else:
        yield Delta(ref=ref, path=path, old=old, new=new)


def _compare_order(ref: Ref, old: Object | None, new: Object | None) -> Iterator[Delta]:
    for path, was, now in env_order.reordered(ref.kind, old, new):
        if names := env_order.crossed(was, now):
            old_order, new_order = ([name for name in env if name in names] for env in (was, now))
            yield Delta(ref=ref, path=path, old=old_order, new=new_order)


def _is_env(path: FieldPath) -> bool:
    return len(path) > 2 and path[-1] == "env" and path[-3] in env_order.CONTAINER_GROUPS


def _compare_parts(ref: Ref, path: FieldPath, old: list[Any], new: list[Any]) -> Iterator[Delta]:
    matcher = LineMatcher(list(map(repr, old)), list(map(repr, new)))
    for operation, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if operation == "equal":
            continue
        was, now = old[old_start:old_end], new[new_start:new_end]
        position = new_start
        for old_run, new_run in _pair_up(was, now):
            preceding = new[max(position - 1, 0) : position]
            yield Delta(ref=ref, path=path, old=old_run, new=new_run, preceding=preceding)
            position += len(new_run)


def _pair_up(old: list[Any], new: list[Any]) -> list[tuple[list[Any], list[Any]]]:
    """Split a changed run, so that one bad line can be undone and its good neighbours kept."""
    if len(old) == len(new):
        return [([was], [now]) for was, now in zip(old, new, strict=True)]
    if not old:
        return [([], entry) for entry in _entries(new)]
    if new and len(old) * len(new) <= 400:
        best, i, j = max((likeness(was, now), i, j) for i, was in enumerate(old) for j, now in enumerate(new))
        if best >= 0.6:
            return [*_pair_up(old[:i], new[:j]), ([old[i]], [new[j]]), *_pair_up(old[i + 1 :], new[j + 1 :])]
    return [(old, new)]


def likeness(one: Any, other: Any) -> float:
    """From 0 to 1. Two values of one flag or key are versions of each other, however they differ."""
    texts = [text_of(side)[:2000] for side in (one, other)]
    keys = [match[1] for text in texts if (match := _KEYED.match(text))]
    # Long texts are compared word by word, which is much quicker.
    first, second = (text.split() if max(map(len, texts)) > 200 else list(text) for text in texts)
    ratio = SequenceMatcher(None, first, second, autojunk=False).ratio()
    return max(ratio, 0.7) if len(keys) == 2 and keys[0] == keys[1] else ratio


def _entries(added: list[Any]) -> list[list[Any]]:
    """Splits added items into parts that can each be removed alone, such as a flag with its value."""
    if any(isinstance(item, str) and "\n" in item for item in added):
        margins = {len(line) - len(line.lstrip()) for line in added}
        are_whole = len(margins) == 1 and all(_WHOLE_LINE.fullmatch(line.strip()) for line in added)
        return [[line] for line in added] if are_whole else [added]
    entries: list[list[Any]] = []
    for item in added:
        is_value = (
            entries and re.fullmatch(r"-[\w-]+", str(entries[-1][-1])) and not str(item).startswith("-")
        )
        if is_value:
            entries[-1].append(item)
        else:
            entries.append([item])
    return entries


def _is_checksum(path: FieldPath, old: Any, new: Any) -> bool:
    """Charts copy a ConfigMap's digest into an annotation. It follows the ConfigMap, and is no setting."""
    values = [value for value in (old, new) if value is not None]
    return path[-2:-1] == ("annotations",) and all(DIGEST.fullmatch(str(value)) for value in values)


def _has_parts(value: Any) -> bool:
    return isinstance(value, list) or (isinstance(value, str) and "\n" in value)


def _items(value: Any) -> list[Any]:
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
