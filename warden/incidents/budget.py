"""What may be spent on models, across the agents of one incident and across a day.

A manifest limits one run of one agent. These limits reach across runs, so what is left of each is worked out
from the store before a run, and handed to the gate as an `Allowance`.
"""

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
        """What is left of each limit that is set.

        Steps that run at the same time don't see each other's spending, so the daily limit can be exceeded by
        what they spend.
        """
        own, day = incident.usage, store.spending(now - DAY)
        # `warden investigate` stores its incident only at the end, so the day's total doesn't include it yet.
        unstored = Usage() if store.incident(incident.id) else own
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
