"""Gives an id, such as `e3`, to each line of evidence that a model is shown.

A report may cite only these lines, so a model can't invent a quote. Every line also passes through here on
its way to a prompt, which makes this the place to redact it once more and to cap its size.
"""

from collections.abc import Iterable
from dataclasses import replace

from warden.agents.task import Result
from warden.domain.errors import Rejected
from warden.domain.evidence import Citation
from warden.redaction import Redactor

MAX_ROWS = 15
MAX_CHARACTERS = 4000  # in one result
LONGEST_ROW = 400
_LONGEST_MENTION = 160
_SHORTEST_QUOTE = 12


class CitationIndex:
    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._ids: dict[Citation, str] = {}

    def show(self, citations: Iterable[Citation], rows: int = MAX_ROWS) -> Result:
        """A tool result with as many of the citations as fit, by id, and a count of those left out."""
        every, shown, size = list(dict.fromkeys(citations)), {}, 0
        for citation in every[:rows]:
            # An object is redacted by itself, so one field may repeat what is known as a secret from another.
            citation = replace(citation, quote=self._redactor.text(citation.quote))
            text = _cut(citation.quote, LONGEST_ROW)
            if (size := size + len(text)) > MAX_CHARACTERS:
                break
            shown[self.id_of(citation)] = text
        left_out = {"left_out": len(every) - len(shown)} if len(every) > len(shown) else {}
        return {"evidence": shown, **left_out}

    def mention(self, citation: Citation) -> str:
        """`[e3: its text]` the first time that a citation is mentioned, and `[e3]` after that."""
        citation = replace(citation, quote=self._redactor.text(citation.quote))
        if name := self._ids.get(citation):
            return f"[{name}]"
        return f"[{self.id_of(citation)}: {_cut(citation.quote, _LONGEST_MENTION)}]"

    def id_of(self, citation: Citation) -> str:
        return self._ids.setdefault(citation, f"e{len(self._ids) + 1}")

    def cited(self, reference: str) -> Citation:
        """The citation that a model means by an id or a quote. Raises Rejected if it was never shown.

        A partial quote gives the whole line, so that "connection refused" can't be cut out of "no connection
        refused".
        """
        for citation, name in self._ids.items():
            is_quoted = len(reference) >= _SHORTEST_QUOTE and reference in citation.quote
            if is_quoted or reference in (name, citation.quote.strip()):
                return citation
        raise Rejected(f"This is not in the evidence that you were shown: {reference[:80]!r}. Cite an id.")


def _cut(text: str, limit: int) -> str:
    return f"{text[:limit]}… (cut)" if len(text) > limit else text
