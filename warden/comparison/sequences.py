"""Compares two long sequences of lines in about the time that it takes to read them.

difflib alone takes the square of their length where lines repeat, as they do in configuration. So a long
stretch is first cut at the lines that occur once on each side, as git's patience diff does.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from difflib import Match, SequenceMatcher

_MOST_PAIRS = 250_000  # of items that difflib is given to compare
_DEEPEST = 8


class LineMatcher(SequenceMatcher[Hashable]):
    """difflib's opcodes and hunks, from matches that are found sooner."""

    def __init__(self, old: Sequence[Hashable], new: Sequence[Hashable]) -> None:
        super().__init__(None, (), ())
        self._old, self._new = old, new

    def get_matching_blocks(self) -> list[Match]:
        blocks: list[Match] = []
        for block in _matches(self._old, self._new, 0, 0, _DEEPEST):
            last = blocks[-1] if blocks else None
            if last and (last.a + last.size, last.b + last.size) == (block.a, block.b):
                blocks[-1] = Match(last.a, last.b, last.size + block.size)
            elif block.size:
                blocks.append(block)
        return [*blocks, Match(len(self._old), len(self._new), 0)]


def shared_start(one: Sequence[object], other: Sequence[object]) -> int:
    """How many leading items two sequences have in common."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(one), len(other)))


def _matches(old: Sequence[Hashable], new: Sequence[Hashable], i: int, j: int, depth: int) -> Iterator[Match]:
    """`i` and `j` are where these two stretches start in the whole."""
    if old == new:
        yield Match(i, j, len(old))
        return
    if len(old) * len(new) <= _MOST_PAIRS:
        found = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
        yield from (Match(i + each.a, j + each.b, each.size) for each in found)
        return
    if not depth:
        return
    head = shared_start(old, new)
    tail = shared_start(old[head:][::-1], new[head:][::-1])
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    yield Match(i, j, head)
    i, j, a, b = i + head, j + head, 0, 0
    for next_a, next_b in _anchors(old, new):
        yield from _matches(old[a:next_a], new[b:next_b], i + a, j + b, depth - 1)
        yield Match(i + next_a, j + next_b, 1)
        a, b = next_a + 1, next_b + 1
    yield from _matches(old[a:], new[b:], i + a, j + b, depth - 1)
    yield Match(i + len(old), j + len(new), tail)


def _anchors(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[int, int]]:
    """The longest run of items that occur once on each side, and in the same order."""
    in_old, in_new = Counter(old), Counter(new)
    places = {item: index for index, item in enumerate(new) if in_new[item] == 1 == in_old[item]}
    pairs = [(index, places[item]) for index, item in enumerate(old) if item in places]
    ends: list[tuple[int, int]] = []  # for each length, the pair that ends such a run soonest
    before: dict[tuple[int, int], tuple[int, int] | None] = {}
    for pair in pairs:
        length = bisect_left(ends, pair[1], key=lambda end: end[1])
        before[pair] = ends[length - 1] if length else None
        ends[length : length + 1] = [pair]
    run, last = [], ends[-1] if ends else None
    while last:
        run.append(last)
        last = before[last]
    return run[::-1]
