"""Splits a diagnosis into statements, and ties each to the lines of evidence that support it.

The incident's page uses this to show a statement's own lines, with the values that it names marked.
"""

import re
from collections.abc import Sequence

from pydantic import BaseModel

from warden.domain.incidents import ChangeEvidence, Ground, Incident, Standing
from warden.proposals.reports import Evidence

_SHORTEST_VALUE = 2


class Statement(BaseModel):
    text: str
    lines: list[int]  # indexes into the lines of evidence


class Span(BaseModel):
    text: str
    marked: bool


class Line(BaseModel):
    source: str
    spans: list[Span]  # joined, they are the quote
    flagged: bool


def claims_of(incident: Incident, evidence: Sequence[Evidence]) -> tuple[list[Statement], list[Line]]:
    """Joined, the claims are the incident's summary."""
    diagnosis, rest = incident.diagnosis, incident.summary
    grounds = diagnosis.grounds if diagnosis else ()
    if diagnosis and not (grounds and rest.startswith(" ".join(each.statement for each in grounds))):
        grounds = (Ground(statement=diagnosis.summary, citations=diagnosis.evidence),)
    claims, values = [], [set[str]() for _ in evidence]
    # A line from before the change holds its value only by chance, as a status of 200 does.
    earlier = {e.citation.quote for e in _on_suspects(incident) if e.citation and e.sort == "contrast"}
    for ground in grounds:
        given = (e.citation for e in _on_suspects(incident) if e.citation and e.reason in ground.statement)
        citations = (*ground.citations, *given)
        cited = {(each.source, each.quote) for each in citations}
        lines = [
            number
            for number, each in enumerate(evidence)
            if (each.source, each.quote) in cited
            or (each.quote not in earlier and any(s.marked for s in _spans(each.quote, {*ground.values})))
        ]
        claims.append(Statement(text=ground.statement, lines=lines))
        rest = rest.removeprefix(ground.statement).lstrip()
        for number in lines:
            if evidence[number].quote not in earlier:
                values[number].update(ground.values)
    if rest:
        claims.append(Statement(text=rest, lines=[]))
    return claims, [
        Line(source=each.source, spans=_spans(each.quote, sought), flagged=each.flagged)
        for each, sought in zip(evidence, values, strict=True)
    ]


def _on_suspects(incident: Incident) -> list[ChangeEvidence]:
    changes = incident.diagnosis.what_changed if incident.diagnosis else ()
    return [each for change in changes if change.standing is Standing.SUSPECTED for each in change.evidence]


def _spans(quote: str, values: set[str]) -> list[Span]:
    """Splits a quote around the values, which are marked where they stand as whole words."""
    sought = sorted((each for each in values if len(each) >= _SHORTEST_VALUE), key=len, reverse=True)
    parts = re.split(rf"(?<!\w)({'|'.join(map(re.escape, sought))})(?!\w)", quote) if sought else [quote]
    return [Span(text=part, marked=bool(number % 2)) for number, part in enumerate(parts) if part]
