"""Loads each agent's manifest: its instruction, tools, scope and budgets.

Users may edit these files, so the most that each agent may have is fixed here in `BOUNDARY`. A manifest can
narrow that, and one that tries to widen it fails to load.
"""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, PositiveInt, ValidationError, model_validator

from warden.common.bundled import bundled
from warden.common.settings_files import first_problem, read_mapping
from warden.domain.errors import BadInput
from warden.ledger.actors import ASSISTANT
from warden.policy.assistant_tools import ALL_TOOLS
from warden.policy.tools import Access

AgentName = Literal["triage", "diagnostician", "remediator", "verifier", "assistant"]

BOUNDARY: Mapping[AgentName, frozenset[Access]] = {
    "triage": frozenset({"alert"}),
    "diagnostician": frozenset({"cluster:read", "metrics:read", "repository:read"}),
    "remediator": frozenset({"repository:read", "forge:propose"}),
    "verifier": frozenset({"cluster:read", "forge:revert"}),
}
# The user's own assistant calls through `warden mcp`, and no engine drives it.
_ASSISTANT_SCOPE = frozenset({"cluster:read", "metrics:read", "repository:read", "incidents:read"})


class Budgets(BaseModel):
    """For one run of one agent."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    tool_calls: PositiveInt
    identical_calls: PositiveInt
    model_calls: PositiveInt
    tokens: PositiveInt


class Manifest(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    version: Literal[1]
    name: AgentName
    instruction: str
    tools: tuple[str, ...]
    scope: tuple[Access, ...]
    budgets: Budgets

    @model_validator(mode="after")
    def _within_the_boundary(self) -> Self:
        for tool in self.tools:
            if tool not in ALL_TOOLS:
                raise ValueError(f"there is no tool `{tool}`. Remove it")
            if "cluster:write" in ALL_TOOLS[tool].needs:
                raise ValueError(f"`{tool}` changes the cluster, and no agent may hold it. Remove it")
            if missing := ALL_TOOLS[tool].needs.difference(self.scope):
                raise ValueError(f"`{tool}` needs {min(missing)}, which is not in the scope. Remove it")
        widest = _ASSISTANT_SCOPE if self.name == ASSISTANT else BOUNDARY[self.name]
        if beyond := set(self.scope) - widest:
            raise ValueError(f"the {self.name} may not have {min(beyond)}. Remove it from the scope")
        return self


class AssistantBudgets(Budgets):
    """For an hour of `warden mcp`. The model is the user's own, so Warden spends no tokens on it."""

    model_calls: Literal[0] = 0
    tokens: Literal[0] = 0
    result_bytes: PositiveInt


class AssistantManifest(Manifest):
    budgets: AssistantBudgets


def load_manifests(folder: Path) -> dict[str, Manifest]:
    manifests: dict[str, Manifest] = {name: _load(folder, name) for name in BOUNDARY}
    if os.path.lexists(folder / f"{ASSISTANT}.yaml"):
        return manifests | {ASSISTANT: _load(folder, ASSISTANT)}
    return manifests | {ASSISTANT: _default_assistant(manifests["diagnostician"])}


def _default_assistant(diagnostician: Manifest) -> Manifest:
    """The built-in one, without the reads that the user's own diagnostician may not make."""
    shipped = bundled("manifests")
    withheld = set(_load(shipped, "diagnostician").tools) - set(diagnostician.tools)
    assistant = _load(shipped, ASSISTANT)
    return assistant.model_copy(update={"tools": tuple(t for t in assistant.tools if t not in withheld)})


def _load(folder: Path, name: str) -> Manifest:
    path, model = folder / f"{name}.yaml", AssistantManifest if name == ASSISTANT else Manifest
    try:
        manifest = model.model_validate(read_mapping(path))
    except ValidationError as error:
        raise first_problem(error, model, str(path)) from None
    if manifest.name != name:
        raise BadInput(f"{path} names the {manifest.name}. Set `name: {name}`.")
    return manifest
