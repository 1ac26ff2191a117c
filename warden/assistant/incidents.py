"""The assistant's `list_incidents` and `read_incident` tools.

A store may hold the incidents of several estates, and the assistant may see only those of its own. Their text
is redacted again on the way out.
"""

import json
from dataclasses import dataclass
from typing import Any

from warden.agents.task import Result
from warden.domain.errors import Rejected
from warden.domain.incidents import Incident
from warden.investigation.estate import Estate
from warden.ledger.chain import Ledger
from warden.policy.assistant_tools import ListIncidents, ReadIncident
from warden.proposals.receipts import receipt_text
from warden.proposals.reports import report
from warden.redaction import redact_text
from warden.store.protocol import Store

_PAGE = 200  # of every estate's incidents, in one call
_LONGEST_SUMMARY = 300
_HASHES = ("commit", "head", "digest", "rules")


@dataclass(frozen=True)
class IncidentReader:
    estate: Estate
    store: Store
    ledger: Ledger

    def page(self, call: ListIncidents) -> Result:
        if call.before and self.store.incident(call.before) is None:
            raise Rejected(f"There is no incident {call.before}. Leave `before` out to start again.")
        read = self.store.incidents(_PAGE, call.before)
        own = [each for each in read if self._is_own(each)]
        shown, following = own[: call.limit], None
        if len(own) > len(shown):
            following = shown[-1].id
        elif len(read) == _PAGE:
            following = read[-1].id
        return {"incidents": [_row(each) for each in shown], "next": following}

    def one(self, call: ReadIncident) -> Result:
        incident = self.store.incident(call.incident)
        if incident is None or not self._is_own(incident):
            raise Rejected(f"This estate has no incident {call.incident}. list_incidents gives the ids.")
        # These two diffs are for git, and redacting them again would break them.
        shown = report(incident).model_dump(mode="json", exclude={"diff", "undo"})
        if incident.receipt and (text := receipt_text(self.ledger, incident.id)):
            receipt = json.loads(text)
            denials = [each for each in receipt["verdicts"] if each["verdict"] == "deny"]
            shown["receipt"] |= {"closed": receipt["closed"], "alert": receipt["alert"], "denials": denials}
        return {"incident": _redacted(shown)}

    def _is_own(self, incident: Incident) -> bool:
        """Whether the incident belongs to this estate.

        The name isn't enough, since flags can narrow an estate's namespaces, and every unnamed estate is
        `default`.
        """
        alert, covered = incident.alert, self.estate.namespaces
        about = incident.workload or alert.subject or alert
        is_covered = not (covered and about.namespace) or about.namespace in covered
        return incident.estate == self.estate.name and is_covered


def _row(incident: Incident) -> Result:
    return {
        "id": incident.id,
        "opened": incident.opened.isoformat(timespec="seconds"),
        "workload": str(incident.workload) if incident.workload else None,
        "stage": incident.stage,
        "outcome": incident.outcome,
        "summary": redact_text(incident.summary)[:_LONGEST_SUMMARY],
    }


def _redacted(node: Any) -> Any:
    """What was stored before a pattern was added may hold what that pattern hides."""
    if isinstance(node, dict):
        return {key: item if key in _HASHES else _redacted(item) for key, item in node.items()}
    if isinstance(node, list):
        return [_redacted(item) for item in node]
    return redact_text(node) if isinstance(node, str) else node
