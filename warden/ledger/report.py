"""Writes the ledger as one HTML page, for people.

Entries hold untrusted text, so all of it is escaped, and the page may load and run nothing.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from warden.common.text import printable
from warden.ledger.chain import Entry, entry_of
from warden.ledger.names import is_memory
from warden.ledger.selection import Selection
from warden.ledger.sentences import sentence_of
from warden.ledger.verification import VerificationResult
from warden.store.chains import ChainLink, Chains


@dataclass(frozen=True)
class _Row:
    link: ChainLink
    entry: Entry | None
    sentence: str
    details: dict[str, str]


def report_pieces(
    chains: Chains, selection: Selection, findings: VerificationResult, now: datetime
) -> Iterator[str]:
    rules: dict[str, str] = {}  # filled as the rows stream by, and shown after them

    def row(link: ChainLink) -> _Row:
        if (entry := entry_of(link)) is None:
            return _Row(link, None, "This entry is damaged.", {"stored text": str(link.content)})
        if entry.rules and entry.rules not in rules:
            rules[entry.rules] = _indented(chains.rules(entry.rules))
        return _Row(
            link, entry, sentence_of(entry), {key: _shown(value) for key, value in entry.body.items()}
        )

    templates = Environment(
        loader=PackageLoader("warden.ledger"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: printable(str(value)),
        trim_blocks=True,
    )
    return templates.get_template("report.html").generate(
        chains=((incident, map(row, links)) for incident, links in selection.chains_of(chains)),
        is_memory=is_memory,
        rules=rules,
        selection=selection,
        findings=findings,
        now=now,
    )


def _shown(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _indented(rules: str | None) -> str:
    try:
        return json.dumps(json.loads(rules or ""), indent=2, ensure_ascii=False)
    except ValueError:
        return "These rules are missing or damaged."
