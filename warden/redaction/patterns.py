"""Finds the secrets that the user's own patterns describe.

They run on text that an attacker can write, so they go to RE2, which never backtracks.
"""

from collections.abc import Iterator
from itertools import islice

from warden.redaction.masks import Span

# One search is linear, but each may read to the line's end, so their number is limited too.
_MAX_MATCHES_IN_A_LINE = 64
_PROBES = ("", "a 1")


class SecretPattern:
    """Matches within a line. The secret is group 1 where that took part, and otherwise the whole match."""

    def __init__(self, source: str) -> None:
        """Raises a ValueError that doesn't quote the pattern, which may be the secret itself."""
        import re2  # most users have no pattern, and needn't wait for it

        options = re2.Options()
        options.log_errors = False
        try:
            self._pattern = re2.compile(source, options)
        except re2.error as error:
            problem = error.args[0].decode(errors="replace").partition(":")[0]
            raise ValueError(
                f"it is not an RE2 pattern ({problem}). Correct it, with no lookaround or backreference"
            ) from None
        if any(not match.group() for probe in _PROBES for match in self._pattern.finditer(probe)):
            raise ValueError("it matches empty text. Make it need at least one character")

    def secrets(self, text: str) -> Iterator[Span]:
        offset = 0
        # RE2 refuses a lone surrogate. Its replacement is one character too, so positions hold.
        for line in text.encode(errors="replace").decode().split("\n"):
            spans = self._in_line(line.removesuffix("\r"))
            yield from ((offset + start, offset + end) for start, end in spans if start < end)
            offset += len(line) + 1

    def _in_line(self, line: str) -> Iterator[Span]:
        matches = self._pattern.finditer(line)
        for match in islice(matches, _MAX_MATCHES_IN_A_LINE):
            yield match.span(1 if self._pattern.groups and match.start(1) >= 0 else 0)
        if unexamined := next(matches, None):
            yield unexamined.start(), len(line)
