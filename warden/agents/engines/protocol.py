"""What an engine must provide. An engine decides which tools an agent calls.

The tools and the gate are the same for every engine. To add a vendor, implement `ModelEngine`, whose `model`
gives ADK something to call. ADK is imported here only for type checking, so that `rules` never loads it.
"""

from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from warden.agents.engines.rules import RulesEngine

if TYPE_CHECKING:
    from google.adk.models.base_llm import BaseLlm


class ModelEngine(Protocol):
    name: str
    is_metered: bool

    def model_name(self, agent: str) -> str: ...

    def model(self, agent: str) -> "AbstractAsyncContextManager[BaseLlm]":
        """A model for one run, with its connections closed afterwards. A failed call raises ModelError."""


Engine = RulesEngine | ModelEngine


@dataclass(frozen=True, kw_only=True)
class Endpoint:
    """Where the models are served, and on what terms."""

    models: Mapping[str, str]  # by agent
    url: str | None
    api_key: Callable[[], str] | None  # read for each run, so that it can be rotated
    timeout_seconds: float
    max_output_tokens: int
