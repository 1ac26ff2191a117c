"""Notices that a commit changed a value which redaction hides.

Two renders that differ only in a password are equal once redacted. So each line that holds a mask leaves a
digest of what it was. A digest would give a weak password away, so it stays in memory, beside its render.
"""

import hashlib
from collections.abc import Mapping
from typing import NamedTuple

from warden.domain.changes import Delta
from warden.domain.objects import FieldPath, Object, Ref, at, leaves, ref_of
from warden.redaction import EARLIER_MASK, MASK


class HiddenLine(NamedTuple):
    shown: str
    digest: bytes


HiddenLines = Mapping[tuple[FieldPath, int], HiddenLine]  # by field, and by line within its text


def hidden_lines(original: Object, redacted: Object) -> HiddenLines:
    found = {}
    for path, value in leaves(redacted):
        if not (isinstance(value, str) and MASK in value):
            continue
        text, rows = str(at(original, *path)), value.split("\n")
        # A value that is hidden as a whole has one mask, however many lines it had.
        for number, (row, was) in enumerate(zip(rows, text.split("\n", len(rows) - 1), strict=False)):
            if MASK in row:
                found[path, number] = HiddenLine(row, hashlib.sha256(ascii(was).encode()).digest())
    return found


def with_changes_marked(earlier: Object, was: HiddenLines, now: HiddenLines) -> Object:
    """The earlier object, with a different mask on each line whose hidden value has changed since."""
    ref, then, later = ref_of(earlier), _by_text(was), _by_text(now)
    changed: dict[FieldPath, set[int]] = {}
    for text, places in then.items():
        old = [was[place].digest for place in places]
        new = [now[place].digest for place in later.get(text, ())]
        # Where such a line was added or removed, or they only changed places, that shows already.
        if len(old) != len(new) or sorted(old) == sorted(new):
            continue
        for (path, number), one, other in zip(places, old, new, strict=True):
            if one != other:
                changed.setdefault(path, set()).add(number)
    for path, numbers in changed.items():
        earlier = _marked(ref, earlier, path, numbers)
    return earlier


def _by_text(lines: HiddenLines) -> dict[tuple[FieldPath, str], list[tuple[FieldPath, int]]]:
    """Groups hidden lines by field and visible text, so that they still match after lines have shifted."""
    places: dict[tuple[FieldPath, str], list[tuple[FieldPath, int]]] = {}
    for (path, number), line in lines.items():
        field = tuple(step for step in path if not step.isdigit())
        places.setdefault((field, line.shown), []).append((path, number))
    return places


def _marked(ref: Ref, obj: Object, path: FieldPath, numbers: set[int]) -> Object:
    old = at(obj, *path)
    rows = enumerate(old.split("\n"))
    new = "\n".join(row.replace(MASK, EARLIER_MASK) if number in numbers else row for number, row in rows)
    return Delta(ref=ref, path=path, old=old, new=new).applied_to(obj) or obj
