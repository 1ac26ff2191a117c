"""What all incidents share: the estates, the engine, the store and the ledger.

`assembly` builds one `Fleet` from the settings, and every step reaches these services through it. It holds no
incident's state, apart from a read cache that may be lost at any time.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Protocol

from warden.agents.engines.prices import Price
from warden.agents.engines.protocol import Engine
from warden.domain.incidents import Incident, Stage
from warden.incidents.budget import Budget
from warden.incidents.memory_lookup import learn_from
from warden.incidents.pull_requests.openings import abandon_unsent
from warden.incidents.pull_requests.writer import ForgeWriter
from warden.incidents.read_cache import ReadCache
from warden.investigation.estate import Estate
from warden.ledger import actors
from warden.ledger.chain import Ledger
from warden.ledger.halts import Halts, halts_of
from warden.memory.memory import Memory
from warden.proposals.receipts import issue_receipt
from warden.store.protocol import Store


class Watch(Protocol):
    """How oversight's sentinel sees incidents. It is a protocol because `oversight` is a higher layer."""

    def before_write(self, fleet: "Fleet", incident: Incident) -> None:
        """The gate asks this last before it allows a write. Raises Withheld to stop it."""

    def after_step(self, fleet: "Fleet", incident: Incident, renew_lease: Callable[[], None]) -> Incident:
        """Sees a step's result before it is recorded or stored, and may end the incident."""


@dataclass(frozen=True, kw_only=True)
class Fleet:
    estates: Mapping[str, Estate]
    engine: Engine
    store: Store
    ledger: Ledger
    budget: Budget
    watch: Watch
    prices: Mapping[str, Price] = field(default_factory=dict)
    fallback: Engine | None = None  # takes an incident over where `engine` fails
    show_prompt: Callable[[str], None] | None = None
    clock: Callable[[], datetime] = lambda: datetime.now(UTC)
    read_cache: ReadCache = field(default_factory=ReadCache)

    @cached_property
    def memory(self) -> Memory:
        return Memory(self.ledger)

    def halts(self) -> Halts | None:
        """None unless the kill switch is on."""
        return halts_of(self.store, self.ledger)

    def writer(self, incident: Incident) -> ForgeWriter:
        forge = self.estates[incident.estate].required_forge()
        return ForgeWriter(
            forge=forge, store=self.store, ledger=self.ledger, incident_id=incident.id, clock=self.clock
        )

    def record_outcome(self, incident: Incident) -> Incident:
        """Enters a new outcome in the ledger and in memory. A closed incident comes back with its receipt."""
        if estate := self.estates.get(incident.estate):
            learn_from(self.memory, incident, repeat=estate.timeouts.repeat)
        if incident.pull_request and not incident.proposed:
            incident = replace(incident, proposed=self.clock())
        abandon_unsent(self.store, self.ledger, incident.id)
        body = {"outcome": incident.outcome, "workload": str(incident.workload), "summary": incident.summary}
        if incident.verification and incident.verification.summary:
            body["reading"] = incident.verification.summary
        self.ledger.append(incident.id, actor=actors.FLEET, kind="outcome", body=body)
        if incident.stage is Stage.CLOSED:
            incident = replace(incident, receipt=issue_receipt(incident, self.ledger, self.clock()))
        return incident
