"""The render that a fix asks for.

A delta that brings back deleted lines knows only the line that stood above them. A later commit may have
changed that line, and a line such as `}` occurs many times. So the lines are placed by aligning the whole
text with the earlier revision that had them.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from difflib import SequenceMatcher

from warden.comparison.objects import likeness
from warden.domain.changes import Delta, apply_all
from warden.domain.errors import RenderError
from warden.domain.incidents import Fix
from warden.domain.objects import Object, Ref, at
from warden.domain.unrendered import STAND_IN_KINDS
from warden.gitops.git.tree import Tree
from warden.gitops.sources.environments import Environment

_MAX_PAIRS = 400


def desired_objects(fix: Fix, environment: Environment, head: Tree) -> Mapping[Ref, Object]:
    objects = environment.render(head).objects
    for delta in fix.deltas:
        text = at(objects.get(delta.ref), *delta.path)
        if delta.preceding is not None and not delta.old and isinstance(text, str):
            delta = _placed(delta, text, _earlier_texts(delta, fix, environment, head))
        objects = apply_all(objects, [delta])
        if delta.new is None and delta.ref.kind in STAND_IN_KINDS:
            objects = _without_emptied_blocks(
                objects, delta, _earlier_objects(delta.ref, fix, environment, head)
            )
    return objects


def _without_emptied_blocks(
    objects: Mapping[Ref, Object], removal: Delta, earlier: Iterable[Object]
) -> Mapping[Ref, Object]:
    """Removes a block of values whose last setting was removed, unless it was empty earlier too."""
    earlier = list(earlier)
    for length in range(len(removal.path) - 1, 1, -1):
        path = removal.path[:length]
        if at(objects.get(removal.ref), *path) == {} and all(at(each, *path) != {} for each in earlier):
            objects = apply_all(objects, [replace(removal, path=path)])
    return objects


def _earlier_objects(ref: Ref, fix: Fix, environment: Environment, head: Tree) -> Iterator[Object]:
    for commit in fix.earlier_revisions:
        with suppress(RenderError):  # the source was elsewhere then
            yield environment.render(head.at(commit)).objects.get(ref, {})


def _earlier_texts(delta: Delta, fix: Fix, environment: Environment, head: Tree) -> Iterator[str]:
    values = (at(each, *delta.path) for each in _earlier_objects(delta.ref, fix, environment, head))
    return (value for value in values if isinstance(value, str))


def _placed(delta: Delta, text: str, earlier_texts: Iterator[str]) -> Delta:
    """Turns a delta that inserts lines into one that sets the whole text, if an earlier text shows where."""
    lines = text.splitlines(keepends=True)
    for earlier in (each.splitlines(keepends=True) for each in earlier_texts):
        starts = [n for n in range(len(earlier)) if earlier[n : n + len(delta.new)] == delta.new]
        starts.sort(key=lambda start: earlier[max(start - 1, 0) : start] != delta.preceding)
        positions = (_position(start, len(delta.new), earlier, lines) for start in starts)
        if (position := next((each for each in positions if each is not None), None)) is not None:
            whole = "".join([*lines[:position], *delta.new, *lines[position:]])
            return replace(delta, old=text, new=whole, preceding=None)
    return delta


def _position(start: int, count: int, earlier: list[str], lines: list[str]) -> int | None:
    """Where some earlier lines belong in the text as it is now. None if they never left it."""
    opcodes = SequenceMatcher(None, earlier, lines, autojunk=False).get_opcodes()
    for operation, first, last, new_first, new_last in opcodes:
        if operation not in ("delete", "replace") or last <= start or first >= start + count:
            continue
        # Neighbours that were edited since are told apart by their likeness to what they were.
        neighbours = [n for n in range(first, last) if not start <= n < start + count]
        edited = lines[new_first:new_last]
        if not neighbours or len(neighbours) * len(edited) > _MAX_PAIRS:
            return new_first
        origins = (max(neighbours, key=lambda n: likeness(earlier[n], line)) for line in edited)
        return new_first + sum(origin < start for origin in origins)
    return None
