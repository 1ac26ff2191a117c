"""What may be spent on models, across the agents of one incident and across a day."""

from dataclasses import dataclass
from datetime import datetime

from warden.domain.incidents import Incident, Usage
from warden.policy.budgets import Allowance
from warden.store.caps import DAY
from warden.store.protocol import Store


@dataclass(frozen=True, kw_only=True)
class Budget:
    incident_tokens: int
    daily_tokens: int
    incident_usd: float | None = None
    daily_usd: float | None = None

    def allowances(self, incident: Incident, store: Store, now: datetime) -> list[Allowance]:
        """Steps that run at once don't see each other's spending, so a day can overshoot by theirs."""
        own, day = incident.usage, store.spending(now - DAY)
        unstored = Usage() if store.incident(incident.id) else own  # `investigate` stores it last
        budgets = (
            ("incident_tokens", self.incident_tokens, own.tokens),
            ("daily_tokens", self.daily_tokens, day.tokens + unstored.tokens),
            ("incident_usd", self.incident_usd, own.usd),
            ("daily_usd", self.daily_usd, day.usd + unstored.usd),
        )
        return [
            Allowance(
                unit="usd" if name.endswith("usd") else "tokens",
                left=limit - spent,
                when_spent=f"Too little is left of `budget.{name}` ({limit}) for the model to go on.",
            )
            for name, limit, spent in budgets
            if limit is not None
        ]
