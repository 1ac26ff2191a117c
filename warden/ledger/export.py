"""Writes the ledger as JSON Lines, in the format that docs/ledger.md specifies.

It copies what is stored, damage included, and checks nothing. Judging the export is the job of
`warden.auditor`, which shares no code with this.
"""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from warden.domain.errors import StorageError
from warden.ledger.chain import entry_of
from warden.ledger.checkpoints import has_removed_since
from warden.ledger.hashing import VERSION, hash_of, text_of
from warden.ledger.keys import SigningKey
from warden.ledger.selection import Selection
from warden.store.chains import Chains


def export_lines(
    chains: Chains, selection: Selection, key: SigningKey | None, now: datetime
) -> Iterator[str]:
    digest, counts = hashlib.sha256(), Counter[str]()
    for record in _records(chains, selection, now):
        line = _line(record)
        digest.update(line.encode())
        counts[record["type"]] += 1
        yield line
    text = text_of(
        {
            "format": "warden-trailer",
            "version": VERSION,
            "sha256": digest.hexdigest(),
            "checkpoints": counts["checkpoint"],
            "rules": counts["rules"],
            "entries": counts["entry"],
            "key": key.public if key else None,
        }
    )
    signature = key.sign(text) if key else None
    yield _line({"type": "trailer", "hash": hash_of(text), "text": text, "signature": signature})


def _records(chains: Chains, selection: Selection, now: datetime) -> Iterator[dict[str, Any]]:
    yield {
        "type": "header",
        "format": "warden-ledger",
        "version": VERSION,
        "exported": now.isoformat(),
        "selection": {
            "since": selection.since and selection.since.isoformat(),
            "until": selection.until and selection.until.isoformat(),
            "incident": selection.incident,
        },
    }
    # Checkpoints are read first, so that none names an entry that was written too late for the file.
    number = 0
    for each in chains.checkpoints():
        number = each.number
        yield {
            "type": "checkpoint",
            "number": number,
            "hash": each.hash,
            "text": each.content,
            "signature": each.signature,
        }
    named: set[str] = set()
    for incident, links in selection.chains_of(chains):
        for link in links:
            if (entry := entry_of(link)) and entry.rules and entry.rules not in named:
                named.add(entry.rules)
                if (rules := chains.rules(entry.rules)) is not None:
                    yield {"type": "rules", "hash": entry.rules, "text": rules}
            yield {
                "type": "entry",
                "incident": incident,
                "position": link.position,
                "kind": link.kind,
                "hash": link.hash,
                "text": link.content,
            }
    if has_removed_since(chains, number):
        raise StorageError(
            "Retention removed incidents during the export, so nothing was written. Try again."
        )


def _line(record: dict[str, Any]) -> str:
    return json.dumps(record, separators=(",", ":"), default=repr) + "\n"  # a damaged column may hold bytes
