"""The policy in force: each agent's tools and budgets, each estate's limits, and the ledger's state."""

import inspect
import json
from datetime import datetime

from pydantic import BaseModel

from warden.assembly.service import Service
from warden.incidents.budget import Budget
from warden.policy.assistant_tools import ALL_TOOLS
from warden.policy.diffs import Limits
from warden.policy.tools import Write
from warden.store.marks import Verified, verified
from warden.store.records import Caps


class Budgets(BaseModel):
    tool_calls: int
    identical_calls: int
    model_calls: int
    tokens: int
    result_bytes: int | None = None  # only the assistant has one, and its budgets are for an hour


class Agent(BaseModel):
    name: str
    scope: list[str]
    budgets: Budgets


class Tool(BaseModel):
    name: str
    description: str
    needs: list[str]
    proposes: bool
    held_by: list[str]


class EstatePolicy(BaseModel):
    name: str
    rules: str  # their hash, as each verdict carries it
    limits: Limits
    caps: Caps


class Signed(BaseModel):
    number: int
    hash: str
    time: datetime | None  # None if it can't be read


class Policy(BaseModel):
    agents: list[Agent]
    tools: list[Tool]
    estates: list[EstatePolicy]
    budget: Budget
    checkpoint: Signed | None
    verification: Verified | None  # None until somebody asks for one, since it reads the whole ledger


def policy(service: Service) -> Policy:
    fleet = service.fleet
    manifests = next(iter(fleet.estates.values())).rules.manifests.values()  # every estate has the same
    checkpoint = fleet.ledger.chains.last_checkpoint()
    return Policy(
        agents=[
            Agent(name=each.name, scope=list(each.scope), budgets=Budgets(**each.budgets.model_dump()))
            for each in manifests
        ],
        tools=[
            Tool(
                name=name,
                description=inspect.cleandoc(tool.__doc__ or ""),
                needs=sorted(tool.needs),
                proposes=issubclass(tool, Write),
                held_by=[each.name for each in manifests if name in each.tools],
            )
            for name, tool in ALL_TOOLS.items()
        ],
        estates=[
            EstatePolicy(name=each.name, rules=each.rules.hash, limits=each.rules.limits, caps=each.caps)
            for each in fleet.estates.values()
        ],
        budget=fleet.budget,
        checkpoint=Signed(number=checkpoint.number, hash=checkpoint.hash, time=_time_of(checkpoint.content))
        if checkpoint
        else None,
        verification=verified(fleet.store),
    )


def _time_of(checkpoint: str) -> datetime | None:
    """This page must open when the ledger is damaged, since it is where that is found."""
    try:
        return datetime.fromisoformat(json.loads(checkpoint)["time"])
    except (ValueError, KeyError, TypeError):
        return None
