"""The one place where a model's calls are counted, priced and entered in the ledger.

A request's size is estimated before it is sent, so that the gate can refuse one that would break a budget.
Afterwards the server's own counts are used. Where it gives none, the estimate stands, and is marked as one.
"""

import math
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from pydantic import BaseModel

from warden.agents.engines.prices import Price
from warden.domain.errors import Failure
from warden.domain.incidents import Usage
from warden.ledger import actors
from warden.ledger.chain import Ledger

if TYPE_CHECKING:
    from google.adk.models.llm_request import LlmRequest
    from google.adk.models.llm_response import LlmResponse

_CHARACTERS_IN_A_TOKEN = 3  # low, so that an estimate errs toward the budget


@dataclass(kw_only=True)
class Meter:
    """For one run of one agent."""

    ledger: Ledger
    incident: str
    agent: str
    engine: str
    model: str
    price: Price | None
    used: Usage = field(default_factory=Usage)
    _request_tokens: int = 0

    def expect(self, request: "LlmRequest") -> Usage:
        """Estimates what sending the request will use, not counting the reply."""
        self._request_tokens = _estimate(request.config, *request.contents)
        return self._priced(Usage(input_tokens=self._request_tokens))

    def record(self, reply: "LlmResponse", failure: Failure | None = None) -> None:
        call = self._priced(self._counted(reply))
        self.used += call
        body = {
            "engine": self.engine,
            "model": self.model,
            "input_tokens": call.input_tokens,
            "cached_tokens": call.cached_tokens,
            "output_tokens": call.output_tokens,
            "thinking_tokens": call.thinking_tokens,
            "estimated": bool(call.estimated_calls),
            "cost_usd": call.cost_usd,
            "failure": failure,
        }
        self.ledger.append(self.incident, actor=actors.agent(self.agent), kind="model", body=body)

    def _counted(self, reply: "LlmResponse") -> Usage:
        given = reply.usage_metadata.model_dump() if reply.usage_metadata else {}

        def count(name: str) -> int:
            return max(int(given.get(f"{name}_token_count") or 0), 0)

        counted_in, counted_out = count("prompt"), count("candidates")
        read = counted_in or self._request_tokens
        written = counted_out or _estimate(*((reply.content.parts if reply.content else None) or []))
        # Some servers show thinking only as the rest of the total.
        rest = count("total") - read - written
        return Usage(
            model_calls=1,
            input_tokens=read,
            cached_tokens=min(count("cached_content"), read),
            output_tokens=written,
            thinking_tokens=max(count("thoughts"), rest),
            estimated_calls=int((read, written) != (counted_in, counted_out)),
        )

    def _priced(self, call: Usage) -> Usage:
        return replace(
            call,
            tokens=call.input_tokens + call.output_tokens + call.thinking_tokens,
            usd=self.price.of(call) if self.price else 0.0,
            unpriced_calls=int(self.price is None),
        )


def _estimate(*pieces: BaseModel) -> int:
    size = sum(len(piece.model_dump_json(exclude_none=True)) for piece in pieces)
    return math.ceil(size / _CHARACTERS_IN_A_TOKEN)
