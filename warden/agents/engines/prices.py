"""What a model's tokens cost, for the budgets in dollars. The list prices are in `prices.yaml`."""

from dataclasses import dataclass
from importlib.resources import files

import yaml

from warden.domain.incidents import Usage


@dataclass(frozen=True, kw_only=True)
class Price:
    """In dollars for a million tokens."""

    input: float
    output: float  # and thinking
    cached_input: float | None = None

    def of(self, usage: Usage) -> float:
        cached = self.input if self.cached_input is None else self.cached_input
        read = (usage.input_tokens - usage.cached_tokens) * self.input + usage.cached_tokens * cached
        return (read + (usage.output_tokens + usage.thinking_tokens) * self.output) / 1_000_000


def list_prices() -> dict[str, Price]:
    table = yaml.safe_load(files("warden.agents.engines").joinpath("prices.yaml").read_bytes())
    return {model: Price(**row["price"]) for model, row in table.items()}
