"""The ids of those who write ledger entries: agents, Warden's own code, and people.

They look like SPIFFE ids, but are only names. No certificate backs them.
"""

import re

_PREFIX = re.compile(r"^(spiffe://warden/(agent|service)/|person:)")


def agent(name: str) -> str:
    return f"spiffe://warden/agent/{name}"


def service(name: str) -> str:
    return f"spiffe://warden/service/{name}"


def person(login: str) -> str:
    return f"person:{login}"


def is_person(actor: str) -> bool:
    return actor.startswith("person:")


def short_name(actor: str) -> str:
    return _PREFIX.sub("", actor)


FLEET = service("fleet")
ASSISTANT = "assistant"  # the agent's name for whoever calls `warden mcp`
