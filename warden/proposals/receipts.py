"""The receipt: a JSON record of a closed incident, with its alert, its report and the gate's verdicts.

The exact text is kept in the ledger, and its digest is the SHA-256 of those bytes. So anyone can check a
receipt with `sha256sum`, against the digest in the pull request's last comment.
"""

import hashlib
import json
from dataclasses import asdict
from datetime import datetime

from warden.domain.incidents import Incident
from warden.ledger import actors
from warden.ledger.chain import Ledger
from warden.proposals.reports import report

VERSION = 1


def issue_receipt(incident: Incident, ledger: Ledger, now: datetime) -> str:
    """Enters it in the ledger, and returns its digest."""
    entries = ledger.of_incident(incident.id)
    started = incident.alert.started
    receipt = {
        "format": "warden-receipt",
        "version": VERSION,
        "closed": now.isoformat(timespec="seconds"),
        "alert": asdict(incident.alert) | {"started": started and started.isoformat()},
        "incident": report(incident).model_dump(mode="json", exclude={"receipt"}),
        "verdicts": [
            {"entry": entry.position, "time": entry.time, "agent": entry.actor_name, "verdict": entry.kind}
            | {"rules": entry.rules}
            | {key: entry.body[key] for key in ("tool", "rule", "ruling", "tier") if key in entry.body}
            for entry in entries
            if entry.kind in ("allow", "deny")
        ],
    }
    text = json.dumps(receipt, indent=1, sort_keys=True) + "\n"
    digest = hashlib.sha256(text.encode()).hexdigest()
    ledger.append(incident.id, actor=actors.FLEET, kind="receipt", body={"digest": digest, "text": text})
    return digest


def receipt_text(ledger: Ledger, incident_id: str) -> str | None:
    """The incident's last receipt. A crash just after closing may leave two, and the last one counts."""
    receipts = [entry for entry in ledger.of_incident(incident_id) if entry.kind == "receipt"]
    return str(receipts[-1].body["text"]) if receipts else None
