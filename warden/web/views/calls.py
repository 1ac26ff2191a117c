"""The list of tool calls with the gate's verdict on each, read from the ledger."""

from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field

from warden.assembly.service import Service
from warden.ledger.chain import Entry, entry_of
from warden.policy.tools import TOOLS
from warden.store.calls import CallFilter, sort_key_at, verdict_sort_key
from warden.store.chains import ChainLink
from warden.web.views.filters import Period, Word, canonical_name, flag


class CallSearch(Period):
    denied: Annotated[bool, flag(False)] = False
    drills: Annotated[bool, flag(True)] = Field(default=True, description="False leaves them out")
    agent: Word = None
    tool: Word = None
    rule: Word = None
    estate: Word = None
    before: Word = Field(default=None, description="The `next` of the page before")
    limit: int = Field(default=100, ge=1, le=500)


class ToolCall(BaseModel):
    incident: str
    entry: int  # its position in the incident's chain
    time: datetime
    estate: str | None = None  # a drill has none
    agent: str
    tool: str
    arguments: str = Field(description="JSON text, redacted. A long one is cut short, and then won't parse")
    allowed: bool
    rule: str
    reason: str
    drill: bool
    ruling: str | None = None
    tier: str | None = None


class ToolCalls(BaseModel):
    calls: list[ToolCall]
    unreadable: int  # damaged entries that were passed over
    next: str | None


def calls(service: Service, search: CallSearch) -> ToolCalls:
    matching, asked = _matching(service, search), search.limit + 1
    # The store can't tell a drill or a damaged entry from the rest, so ask until the page is full.
    while True:
        links = service.fleet.ledger.chains.calls(matching, asked)
        readable = [call for link in links if (call := _readable(link))]
        found = [each for each in readable if search.drills or not each.drill]
        if len(found) > search.limit or len(links) < asked:
            break
        asked *= 2
    last = found[search.limit - 1] if len(found) > search.limit else None
    return ToolCalls(
        calls=found[: search.limit],
        unreadable=len(links) - len(readable),
        next=verdict_sort_key(last.time.isoformat(), last.incident, last.entry) if last else None,
    )


def _matching(service: Service, search: CallSearch) -> CallFilter:
    estates = service.fleet.estates
    return CallFilter(
        kind="deny" if search.denied else None,
        agent=canonical_name(
            search.agent, (name for each in estates.values() for name in each.rules.manifests)
        ),
        tool=canonical_name(search.tool, TOOLS),
        rule="_".join(search.rule.casefold().replace("-", " ").split()) if search.rule else None,
        estate=canonical_name(search.estate, estates),
        since=sort_key_at(search.since) if search.since else "",
        before=min(search.before or "~", sort_key_at(search.until) if search.until else "~"),
    )


def _readable(link: ChainLink) -> ToolCall | None:
    try:
        return tool_call(entry) if (entry := entry_of(link)) else None
    except (ValueError, TypeError):
        return None


def tool_call(entry: Entry) -> ToolCall:
    return ToolCall(
        incident=entry.incident,
        entry=entry.position,
        time=datetime.fromisoformat(entry.time),
        agent=entry.actor_name,
        allowed=entry.kind == "allow",
        **{key: value for key, value in entry.body.items() if key in ToolCall.model_fields},
    )
