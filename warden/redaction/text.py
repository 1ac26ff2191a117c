"""Redacts text of any syntax: a log, a configuration file, a command line or a sentence.

Each detector returns the spans that it finds sensitive, and they are masked together. Short texts are cached,
since logs and objects repeat them.
"""

from collections.abc import Iterable
from functools import lru_cache

from warden.common.text import printable
from warden.domain.changes import MASK
from warden.redaction.assignments import named_secrets
from warden.redaction.generated import generated_keys
from warden.redaction.markup import marked_up_secrets
from warden.redaction.masks import Span, masked
from warden.redaction.patterns import SecretPattern
from warden.redaction.personal import personal_data
from warden.redaction.shapes import shaped_secrets
from warden.redaction.values import is_reference

_MAX_PASSES = 8
_MAX_MEMOISED_LENGTH = 1024
_user_patterns: list[SecretPattern] = []


def use_patterns(sources: Iterable[str]) -> None:
    """Sets the user's own patterns for the whole process, so that no caller can redact without them."""
    _user_patterns[:] = [SecretPattern(source) for source in sources]
    _scan_memoised.cache_clear()


def redact_text(text: str) -> str:
    """Masks what looks sensitive. The number of lines stays, and redacting again changes nothing."""
    return scan(text)[0]


def redact_line(text: str) -> str:
    """What someone wrote, as one line that is safe to store and to show."""
    return " ".join(redact_text(printable(text)).split())


def scan(text: str) -> tuple[str, tuple[str, ...]]:
    """The redacted text, and the values that were masked in it."""
    return _scan_memoised(text) if len(text) <= _MAX_MEMOISED_LENGTH else _scan_afresh(text)


def sensitive_spans(text: str) -> list[Span]:
    # Lowered as ASCII, since positions must be the same in both and `str.lower` lengthens some letters.
    lowered = text.encode("ascii", errors="replace").lower().decode()
    spans = [
        (start, end) for start, end in shaped_secrets(text, lowered) if not is_reference(text[start:end])
    ]
    spans += [*named_secrets(text, lowered), *personal_data(text, lowered), *generated_keys(text, lowered)]
    if "</" in text or "/>" in text:
        spans += marked_up_secrets(text)
    spans += [span for pattern in _user_patterns for span in pattern.secrets(text)]
    return [span for span in spans if not _is_in_a_mask(text, span)]


def _is_in_a_mask(text: str, span: Span) -> bool:
    """Whether the span lies within an earlier mask, which must not be masked again."""
    start, end = span
    return text.find(MASK, max(0, end - len(MASK)), start + len(MASK)) >= 0


def _scan_afresh(text: str) -> tuple[str, tuple[str, ...]]:
    found: list[str] = []
    # A mask can change how the text beside it reads, so go on until a pass finds nothing.
    for _ in range(_MAX_PASSES):
        text, values = masked(text, sensitive_spans(text))
        if not values:
            return text, tuple(found)
        found += values
    return masked(text, [(0, len(text))])[0], tuple(found)  # only text built to hide something gets here


_scan_memoised = lru_cache(maxsize=16384)(_scan_afresh)
