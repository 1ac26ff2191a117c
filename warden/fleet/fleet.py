"""What all incidents share, and what surrounds each of their steps: errors, the account and the outcome."""

import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Protocol

from warden.domain.errors import (
    BudgetExhausted,
    ClusterError,
    Declined,
    ForgeError,
    LeaseLost,
    ModelError,
    ModelUnavailable,
    ReadDenied,
    RenderError,
    RepositoryError,
    WardenError,
)
from warden.domain.incidents import Fallback, Incident, Outcome, Stage
from warden.fleet.budget import Budget
from warden.fleet.engines import Engine
from warden.fleet.estate import Estate
from warden.fleet.first_looks import FirstLooks
from warden.fleet.forge_writer import ForgeWriter
from warden.fleet.openings import abandon_unsent
from warden.fleet.prices import Price
from warden.fleet.receipts import issue_receipt
from warden.fleet.recollection import learn_from
from warden.fleet.steps import WAITING, Steps
from warden.ledger import actors
from warden.ledger.chain import Ledger
from warden.ledger.halts import Halts, halts_of
from warden.memory.memory import Memory
from warden.store.protocol import Store


class Interrupted(WardenError):
    """A step didn't finish. The incident is where it was, with what the step had used."""

    def __init__(self, cause: WardenError, incident: Incident) -> None:
        super().__init__(*cause.args)
        self.cause, self.incident = cause, incident

    @property
    def may_pass(self) -> bool:
        """Whether an outside system is down, so that trying again can help."""
        is_outside = isinstance(self.cause, ClusterError | ForgeError | RepositoryError | ModelUnavailable)
        return is_outside and not isinstance(self.cause, ReadDenied | RenderError)


class Watch(Protocol):
    def before_write(self, fleet: "Fleet", incident: Incident) -> None:
        """The gate asks this last before it allows a write. Raises Withheld to stop it."""

    def after_step(self, fleet: "Fleet", incident: Incident, hold: Callable[[], None]) -> Incident:
        """Sees a step's result before it is announced or stored, and may end the incident."""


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
    first_looks: FirstLooks = field(default_factory=FirstLooks)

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

    def advance(self, incident: Incident, hold: Callable[[], None] = lambda: None) -> Incident:
        """Takes one step, which the caller stores. `hold` raises if the caller has lost the incident."""
        engine = self.fallback if incident.fallback and self.fallback else self.engine
        # It names what made the diagnosis, since the later steps only carry that out.
        decider = engine.name if incident.stage in (Stage.TRIAGE, Stage.DIAGNOSE) else incident.engine
        incident = replace(incident, engine=decider, failure=None)
        step, started = Steps(self, self.estates[incident.estate], engine, incident, hold), time.monotonic()
        try:
            after = step.take()
        except (BudgetExhausted, Declined) as error:
            after = incident.closed(Outcome.ESCALATED, str(error))
        except LeaseLost:
            raise
        except ModelError as error:
            spent = step.accounted(incident, time.monotonic() - started)
            if step.may_fall_back:
                return self.advance(self._handed_over(spent, error), hold)
            raise Interrupted(error, replace(spent, failure=error.failure)) from error
        except WardenError as error:
            raise Interrupted(error, step.accounted(incident)) from error
        seconds = (time.monotonic() - started) * (incident.stage not in WAITING)
        after = self.watch.after_step(self, step.accounted(after, seconds), hold)
        if not after.news_since(incident) and after.stage is not Stage.CLOSED:
            return after
        hold()
        return self.announced(after)

    def announced(self, incident: Incident) -> Incident:
        """Records a new outcome and its lessons, and gives a closed incident its receipt."""
        if estate := self.estates.get(incident.estate):
            learn_from(self.memory, incident, repeat=estate.patience.repeat)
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

    def _handed_over(self, incident: Incident, error: ModelError) -> Incident:
        fallback = Fallback(
            engine=self.engine.name, stage=incident.stage, failure=error.failure, reason=str(error)
        )
        self.ledger.append(incident.id, actor=actors.FLEET, kind="fallback", body=asdict(fallback))
        return replace(incident, fallback=fallback)
