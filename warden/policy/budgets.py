"""Checks what a run has spent against its manifest's budget, and against the incident's and the day's."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from warden.domain.errors import BudgetExhausted
from warden.domain.incidents import Usage
from warden.policy.manifests import Manifest


@dataclass(frozen=True, kw_only=True)
class Allowance:
    """What is left of a budget that reaches beyond this run."""

    unit: Literal["tokens", "usd"]
    left: float
    when_spent: str


def used_up(manifest: Manifest, budget: str) -> BudgetExhausted:
    return BudgetExhausted(f"The {manifest.name} used up its budget of {budget}.")


def overspent(manifest: Manifest, allowances: Collection[Allowance], usage: Usage) -> BudgetExhausted | None:
    if usage.tokens > manifest.budgets.tokens:
        return used_up(manifest, f"{manifest.budgets.tokens} tokens")
    for allowance in allowances:
        # A run that has spent nothing passes even when nothing is left. So a merged fix is still verified on
        # a day whose budget is used up.
        if getattr(usage, allowance.unit) > max(allowance.left, 0):
            return BudgetExhausted(allowance.when_spent)
    return None
