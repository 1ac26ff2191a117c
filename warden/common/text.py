"""Turns bytes that people saved into text, and untrusted text into something safe to show."""

import json
import re
from collections.abc import Iterable

_UNPRINTABLE = re.compile(
    r"(?:\x1b\[|\x9b)[0-?]*+[ -/]*+[@-~]"  # colours and cursor moves
    r"|\x1b[\]PX^_][^\x07\x1b\n]*+(?:\x07|\x1b\\)"  # titles and links
    r"|\x1b[ -/]*+[0-~]"
    r"|[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]"
    r"|[\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]"  # these reorder what a reader sees
    r"|[\u200b\u2028\u2029\u2060\ufeff\U000e0000-\U000e007f]"  # a model reads these, and a person can't
)


def decode(data: bytes) -> str:
    """Never fails: a byte that the encoding lacks becomes U+FFFD."""
    encoding = json.detect_encoding(data)  # UTF-8, UTF-16 or UTF-32, from the first bytes of any text
    try:
        return data.decode(encoding, errors="strict" if encoding == "utf-8" else "replace")
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")  # what Windows PowerShell's Set-Content writes


def printable(text: str) -> str:
    """Keeps newlines and tabs. Call it before redacting, since an escape can split a secret from its name."""
    return text if text.isascii() and text.isprintable() else _UNPRINTABLE.sub("", text)


def vocabulary(words: str) -> frozenset[str]:
    return frozenset(words.split())


def some(items: Iterable[object], most: int = 6) -> str:
    """The first few, each once, and how many were left out."""
    names = list(dict.fromkeys(map(str, items)))
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
