"""Edits that move lines, for a fault that lies in their order.

Kubernetes expands `$(HOST)` in an environment variable only if HOST is defined above it. A move is made as
one edit, since neither the removal nor the insertion helps alone.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations, islice, permutations, product

from warden.gitops.patch.edits import Edit, Lines, hunk_edits, indent

_MAX_HUNKS = 30
_MAX_ITEMS_OF_A_NAME = 20


def variable_moves(path: str, content: bytes, order: Sequence[str]) -> Iterator[Edit]:
    """Each variable that stands below one that it should precede goes up, or the other goes down.

    It works on lines and not on parsed YAML, so that it serves for a chart's templates too.
    """
    lines = Lines(content)
    items = {name: list(islice(_items_named(lines, name), _MAX_ITEMS_OF_A_NAME)) for name in order}
    for first, second in combinations(order, 2):
        for upper, lower in product(items[second], items[first]):
            if upper.stop <= lower.start and _are_siblings(lines, upper, lower):
                top = lines.rows[upper.start : upper.stop]
                between = lines.rows[upper.stop : lower.start]
                bottom = lines.rows[lower.start : lower.stop]
                yield lines.replacing(path, upper.start, lower.stop, [*bottom, *top, *between])
                yield lines.replacing(path, upper.start, lower.stop, [*between, *bottom, *top])


def undone_moves(path: str, content: bytes, earlier: bytes) -> Iterator[Edit]:
    """Lines that have only moved since an earlier version go back, such as a template's `include`."""
    hunks = list(islice(hunk_edits(path, content, earlier), _MAX_HUNKS))
    for one, other in permutations(hunks, 2):
        if one.text and one.text == content[other.start : other.end]:
            upper, lower = sorted((one, other), key=lambda edit: edit.start)
            text = upper.text + content[upper.end : lower.start] + lower.text
            yield Edit(path, upper.start, lower.end, text)


def _items_named(lines: Lines, name: str) -> Iterator[range]:
    """The lines of each list item with this name, and the comments just above it."""
    naming = re.compile(rb"""\bname["']?: *["']?%b["']?\s*($|[,}#])""" % re.escape(name.encode()))
    for index, row in enumerate(lines.rows):
        if not naming.search(row):
            continue
        start = index
        while start and not _opens_item(lines.rows[start], holding=row):
            start -= 1
        end = lines.block_end(start)
        if end <= index:
            continue
        while start and lines.rows[start - 1].lstrip().startswith(b"#"):
            start -= 1
        yield range(start, end)


def _opens_item(row: bytes, *, holding: bytes) -> bool:
    return row.lstrip().startswith(b"- ") and (row is holding or indent(row) < indent(holding))


def _are_siblings(lines: Lines, upper: range, lower: range) -> bool:
    """Whether both are items of one list. Comments and a template's actions may stand at any depth."""
    rows = lines.rows[upper.start : lower.stop]
    rows = [row for row in rows if row.strip() and not row.lstrip().startswith((b"#", b"{{"))]
    depth = indent(rows[0]) if rows else 0
    return all(indent(row) > depth or row[depth:].startswith(b"- ") for row in rows)
