"""Finds the deltas between two sets of objects.

A delta is as small as it can be undone: one field, one argument, or one line of a file in a ConfigMap. That
lets a patch take back the bad line of a commit, and keep its good neighbours.
"""

import re
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from typing import Any

from warden.comparison.sequences import LineMatcher
from warden.domain import env_order
from warden.domain.changes import Delta, items_of, text_of
from warden.domain.objects import (
    COLLECTIONS,
    FieldPath,
    Object,
    Ref,
)

DIGEST = re.compile(r"[0-9a-f]{32,64}")
_KEYED = re.compile(r"\s*([\w.-]+)\s*[=:]")
_WHOLE_LINE = re.compile(r"[\w.-]+(\s*[=:]\s*[^\s{\[|>].*[^,\\{\[]|\s*[=:]\s*\w|\s.*;)")


def compare(before: Mapping[Ref, Object], after: Mapping[Ref, Object]) -> list[Delta]:
    changed = (ref for ref in before.keys() | after.keys() if before.get(ref) is not after.get(ref))
    deltas: list[Delta] = []
    for ref in sorted(changed):
        old, new = before.get(ref), after.get(ref)
        deltas += [*_compare(ref, (), old, new), *_compare_order(ref, old, new)]
    return deltas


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
        yield from _compare_parts(ref, path, items_of(old), items_of(new))
    else:
        yield Delta(ref=ref, path=path, old=old, new=new)


def _compare_order(ref: Ref, old: Object | None, new: Object | None) -> Iterator[Delta]:
    for path, was, now in env_order.reordered(ref.kind, old, new):
        if names := env_order.crossed(was, now):
            old_order, new_order = ([name for name in env if name in names] for env in (was, now))
            yield Delta(ref=ref, path=path, old=old_order, new=new_order)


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
