"""What each of the assistant's tools does, once the gate has allowed the call.

`investigate` starts an investigation, and most other tools refer to the latest one, since its ids mean
nothing elsewhere. It expires after a quarter of an hour, so that a patch is never made from old evidence.
"""

from collections.abc import Callable
from datetime import datetime, timedelta

from warden.agents.task import Result
from warden.assistant.incidents import IncidentReader
from warden.assistant.investigation import WorkloadSession
from warden.common.since import parse_since
from warden.common.text import printable
from warden.domain.alerts import Alert, Subject
from warden.domain.errors import Rejected
from warden.investigation.changes import changes_of, required_workload
from warden.investigation.estate import Estate
from warden.ledger.chain import Ledger
from warden.policy.assistant_tools import Investigate, ListIncidents, PreviewFix, ReadIncident, WhatChanged
from warden.policy.tools import Call, OnSubject
from warden.redaction import redact_text
from warden.store.protocol import Store

_FRESH_MINUTES = 15
_MAX_CHANGES = 60


class Tools:
    def __init__(self, estate: Estate, store: Store, ledger: Ledger, clock: Callable[[], datetime]) -> None:
        self._estate, self._ledger, self._clock = estate, ledger, clock
        self._incidents = IncidentReader(estate, store, ledger)
        self._latest: WorkloadSession | None = None
        # The GitOps objects of the latest investigation. The gate lets these be read, wherever they live.
        self.deployers: set[str] = set()

    def run(self, tool: str, call: Call) -> Result:
        # Whatever was read before a secret became known may still quote it.
        return self._estate.redactor.cleared(self._run(tool, call))

    def _run(self, tool: str, call: Call) -> Result:
        match call:
            case Investigate():
                return self._investigate(call)
            case WhatChanged():
                return self._what_changed(call)
            case PreviewFix():
                return self._investigation().preview(call)
            case ListIncidents():
                return self._incidents.page(call)
            case ReadIncident():
                return self._incidents.one(call)
            case _:
                return self._investigation().read(tool, call)

    def _investigate(self, call: Investigate) -> Result:
        # Forget the last one first. If this one fails, later calls must not be answered from the old one.
        self._latest = None
        self.deployers.clear()
        alert = Alert(
            key=call.workload,
            status="firing",
            subject=_subject(call),
            name=redact_text(printable(call.alert_name or "")) or None,
            text=redact_text(printable(call.alert_text)),
            started=self._time(call.alert_started),
        )
        workload = required_workload(self._estate, alert)
        investigation = WorkloadSession(self._estate, self._ledger, workload, alert, self._clock())
        result = investigation.inspect()
        self._latest = investigation
        self.deployers.update(investigation.deployers)
        return result

    def _what_changed(self, call: WhatChanged) -> Result:
        alert = Alert(key=call.workload, status="firing", subject=_subject(call), name=None)
        workload = required_workload(self._estate, alert)
        if self._latest and self._latest.workload == workload and self._is_fresh(self._latest):
            alert = self._latest.alert  # so that each row stands as it does in that investigation
        changes = changes_of(self._estate, workload, self._time(call.since), alert)
        # The evidence for each row would be most of the result, and investigate gives it.
        result = changes.model_dump(mode="json", exclude={"what_changed": {"__all__": {"evidence"}}})
        rows = result["what_changed"]
        if len(rows) > _MAX_CHANGES:
            older = rows[_MAX_CHANGES:]
            kept = rows[:_MAX_CHANGES] + [row for row in older if row["standing"] == "suspected"]
            result |= {"what_changed": kept, "left_out": len(rows) - len(kept)}
        return result

    def _investigation(self) -> WorkloadSession:
        if self._latest is None:
            raise Rejected("Call investigate first. This tool looks at the latest investigation.")
        if not self._is_fresh(self._latest):
            raise Rejected(f"The investigation is over {_FRESH_MINUTES} minutes old. Call investigate again.")
        return self._latest

    def _is_fresh(self, investigation: WorkloadSession) -> bool:
        return self._clock() - investigation.started <= timedelta(minutes=_FRESH_MINUTES)

    def _time(self, text: str | None) -> datetime | None:
        return parse_since(text, self._estate.cluster.now()) if text else None


def _subject(call: OnSubject) -> Subject:
    return Subject(namespace=call.ref.namespace, kind=call.ref.kind, name=call.ref.name)
