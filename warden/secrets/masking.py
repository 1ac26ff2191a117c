"""Remembers every secret that this process has read, so that it can be masked in log lines.

A secret is also masked as JSON, `repr` and URLs spell it.
"""

import json
import threading
from urllib.parse import quote

MASK = "[secret]"
# Masking anything shorter would mangle ordinary words, and show where the secret matches them.
_SHORTEST = 6

_lock = threading.Lock()
_spellings: tuple[str, ...] = ()


def remember(secret: str) -> None:
    """Masks it from now on, even after a rotation, since the old value may still be valid somewhere."""
    global _spellings
    forms = {secret, json.dumps(secret)[1:-1], repr(secret)[1:-1], quote(secret, safe="")}
    forms |= {line.strip() for line in secret.splitlines()}  # each may be a token of its own
    with _lock:
        known = {*_spellings, *(form for form in forms if len(form) >= _SHORTEST)}
        _spellings = tuple(sorted(known, key=len, reverse=True))


def masked(text: str) -> str:
    for spelling in _spellings:
        text = text.replace(spelling, MASK)
    return text
