"""Edits to a text of many lines, such as a ConfigMap's file, where it stands whole in the repository.

One edit makes all of the text's changes. Undoing them one by one goes astray where harmless commits have
changed the lines between them.
"""

from collections.abc import Iterator

from warden.comparison.sequences import LineMatcher
from warden.gitops.patch.edits import Edit, Lines, indent
from warden.redaction import MASK


def text_edits(path: str, content: bytes, text: str, wanted: str) -> Iterator[Edit]:
    """For a file that is the text, or that holds it as an indented block."""
    lines = Lines(content)
    old, new = (each.encode(errors="replace").splitlines() for each in (text, wanted))
    landmark = next((n for n, row in enumerate(old) if row.strip() and MASK.encode() not in row), None)
    if landmark is None:
        return
    for start in range(len(lines.rows) - len(old) + 1):
        if not lines.rows[start + landmark].endswith(old[landmark]):
            continue
        margin = b" " * (indent(lines.rows[start + landmark]) - indent(old[landmark]))
        block = lines.rows[start : start + len(old)]
        if all(_is_written_as(row, written, margin) for row, written in zip(old, block, strict=True)):
            yield from _spliced(path, lines, start, old, new, margin)


def _is_written_as(row: bytes, written: bytes, margin: bytes) -> bool:
    return written == margin + row or MASK.encode() in row or not (row.strip() or written.strip())


def _spliced(
    path: str, lines: Lines, start: int, old: list[bytes], new: list[bytes], margin: bytes
) -> Iterator[Edit]:
    """Each changed run is a splice of its own, so the lines between keep their bytes and their secrets."""
    splices = [
        lines.replacing(path, start + i1, start + i2, [margin + row if row else row for row in new[j1:j2]])
        for operation, i1, i2, j1, j2 in LineMatcher(old, new).get_opcodes()
        if operation != "equal"
    ]
    if splices:
        last, *earlier = reversed(splices)  # from the last up, so that one doesn't shift the next
        yield Edit(path, last.start, last.end, last.text, along=tuple(earlier))
