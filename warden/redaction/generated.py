"""Finds keys that no name marks as secret, by how random they look.

Ids, digests and certificates are random too, and a diagnosis needs them, so a value is spared if its name
says that it is one. Hexadecimal nearly always is. It counts only in a URL's query, or straight after a line
that announces a secret.
"""

import re
from collections.abc import Iterator

from warden.redaction.masks import Span
from warden.redaction.names import is_public_identifier

_GENERATED = r"(?=[\w+/-]{0,40}[a-z])(?=[\w+/-]{0,40}[A-Z])[A-Za-z0-9+][\w+/-]{19,200}+={0,2}"
_IS_GENERATED = re.compile(_GENERATED, re.ASCII)
_ASSIGNED = re.compile(
    rf"""(?<![\w.-])([\w.-]{{1,80}}+)\\?["']?[ \t]{{0,8}}(?:=|: |:(?=\\?"))[ \t]{{0,8}}\\?["']?"""
    rf"({_GENERATED})(?![\w.=@])",
    re.ASCII,
)
_LONG_TOKEN = re.compile(r"[\w+/-]{20}", re.ASCII)
_IN_A_QUERY = re.compile(r"[?&]([\w.-]{1,40})=([a-f0-9]{24,128})(?![\w-])")
_ANNOUNCED = re.compile(
    r"(?:password|token|secret|key)\b[^\n:]{0,60}:[ \t\r]*+\n\s{0,40}([a-z0-9+/=_-]{20,200})[ \t\r]*+(?:\n|$)"
)
_CHANGE_OF_CLASS = re.compile(r"[a-z][A-Z0-9]|[A-Z][0-9]|[0-9][A-Za-z]")


def generated_keys(text: str, lowered: str) -> Iterator[Span]:
    if not _LONG_TOKEN.search(text):
        return
    yield from (match.span(2) for match in _ASSIGNED.finditer(text) if is_generated_key(match[1], match[2]))
    yield from (match.span(2) for match in _IN_A_QUERY.finditer(text) if not is_public_identifier(match[1]))
    for match in _ANNOUNCED.finditer(lowered):
        start, end = match.span(1)
        if _is_jumbled(text[start:end]):
            yield start, end


def is_generated_key(name: str, value: str) -> bool:
    is_key = _IS_GENERATED.fullmatch(value) is not None and _is_jumbled(value)
    return is_key and not is_public_identifier(name)


def _is_jumbled(value: str) -> bool:
    """Random characters change between small letters, capitals and digits far more often than words do."""
    return len(_CHANGE_OF_CLASS.findall(value)) * 4 >= len(value)
