"""The text that replaces a secret, and the replacing itself."""

import re
from collections.abc import Iterable

from warden.domain.changes import MASK

Span = tuple[int, int]

_LINE_CONTENT = re.compile(r"\S[^\n\r\v\f\x1c-\x1e\x85\u2028\u2029]*")


def masked(text: str, spans: Iterable[Span]) -> tuple[str, list[str]]:
    """Masks the spans, keeping the number of lines. Returns the text and the values that were taken out."""
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    pieces, values, position = [], [], 0
    for start, end in merged:
        value = text[start:end]
        replacement = _LINE_CONTENT.sub(MASK, value)
        pieces += [text[position:start], replacement]
        position = end
        if replacement != value:
            values.append(value.strip())
    return "".join([*pieces, text[position:]]), values


def could_hide(redacted: str, text: str) -> bool:
    """Whether masking some parts of `text` could have given `redacted`."""
    if MASK not in redacted:
        return False
    first, *middle, last = redacted.split(MASK)
    if not text.startswith(first):
        return False
    position = len(first)
    for piece in middle:
        found = text.find(piece, position)
        if found < 0:
            return False
        position = found + len(piece)
    return text[position:].endswith(last)
