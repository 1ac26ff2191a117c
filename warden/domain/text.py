"""Turns bytes that people saved into text, and untrusted text into something safe to show."""

import codecs
import re
from collections.abc import Iterable

# UTF-32 comes first, because its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_UNPRINTABLE = re.compile(
    r"(?:\x1b\[|\x9b)[0-?]*+[ -/]*+[@-~]"  # colours and cursor moves
    r"|\x1b[\]PX^_][^\x07\x1b\n]*+(?:\x07|\x1b\\)"  # titles and links
    r"|\x1b[ -/]*+[0-~]"
    r"|[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]"
    r"|[\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]"  # these reorder what a reader sees
    r"|[\u200b\u2028\u2029\u2060\ufeff\U000e0000-\U000e007f]"  # a model reads these, and a person can't
)


def decode(data: bytes) -> str:
    """Never fails: a byte that the detected encoding lacks becomes U+FFFD."""
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), None) or _unmarked_utf16(data)
    if encoding:
        return data.decode(encoding, errors="replace")
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")


def _unmarked_utf16(data: bytes) -> str | None:
    """Mostly Latin text in UTF-16 has a zero in every other byte."""
    head = data[:4096]
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) * 4 <= len(head) or min(even, odd) * 4 > max(even, odd):
        return None
    return "utf-16-le" if odd > even else "utf-16-be"


def printable(text: str) -> str:
    """Keeps newlines and tabs. Call it before redacting, since an escape can split a secret from its name."""
    return text if text.isascii() and text.isprintable() else _UNPRINTABLE.sub("", text)


def vocabulary(words: str) -> frozenset[str]:
    return frozenset(words.split())


def some(items: Iterable[object], most: int = 6) -> str:
    """The first few, each once, and how many were left out."""
    names = list(dict.fromkeys(map(str, items)))
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
