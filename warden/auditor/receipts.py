"""Checks that a receipt lists exactly the verdicts of its chain.

The verdicts are kept as a running hash, so that a long chain takes no more memory than a short one.
"""

import hashlib
import json

from warden.auditor.entries import Entry
from warden.auditor.fields import Fields
from warden.auditor.findings import Broken, Check


class Verdicts:
    def __init__(self) -> None:
        self._count, self._digest = 0, hashlib.sha256()

    def add(self, entry: Entry) -> None:
        told = {"entry": entry.position, "time": entry.time.isoformat(), "agent": entry.agent}
        self._add(Fields(entry.body.values | told | {"verdict": entry.kind, "rules": entry.rules}))

    def check_receipt(self, entry: Entry) -> None:
        receipt = entry.body.unsealed("digest", Check.RECEIPT)
        receipt.expect_format("warden-receipt")
        if receipt.child("incident").text("id") != entry.incident:
            raise Broken(Check.RECEIPT, "it is another incident's receipt")
        listed = Verdicts()
        for verdict in receipt.children("verdicts"):
            listed._add(verdict)
        if listed._digest.digest() != self._digest.digest():
            reason = f"the {listed._count} verdicts that it lists aren't the {self._count} of its chain"
            raise Broken(Check.RECEIPT, reason)

    def _add(self, verdict: Fields) -> None:
        facts = [
            verdict.number("entry"),
            verdict.time("time").timestamp(),
            *(verdict.text(key) for key in ("agent", "verdict", "rules", "tool", "rule")),
            *(verdict.text(key) if verdict.has(key) else None for key in ("ruling", "tier")),
        ]
        self._count += 1
        self._digest.update(json.dumps(facts).encode())
