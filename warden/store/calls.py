"""Labels that are kept beside each of the gate's verdicts, so that verdicts can be searched."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from warden.store.chains import ChainLink

FACETS = ("kind", "agent", "tool", "rule", "estate")
LABELS = ("turn", "agent", "tool", "rule", "estate")


@dataclass(frozen=True, kw_only=True)
class CallFilter:
    kind: str | None = None
    agent: str | None = None
    tool: str | None = None
    rule: str | None = None
    estate: str | None = None
    since: str = ""  # a turn, or the start of one
    before: str = "~"

    @property
    def facets(self) -> dict[str, str]:
        return {name: value for name in FACETS if (value := getattr(self, name)) is not None}


def turn_at(moment: datetime) -> str:
    """Sorts as the time does, and can take a suffix that breaks ties."""
    return f"{max(moment.timestamp(), 0):019.6f}"


def turn_of(time: str, incident: str, position: int) -> str:
    """Sorts as the time does, and is one verdict's alone."""
    return f"{turn_at(datetime.fromisoformat(time))}-{position:06}-{incident}"


def labels_of(link: "ChainLink") -> dict[str, str | None]:
    """Empty unless it is a verdict."""
    if link.kind not in ("allow", "deny"):
        return {}
    try:
        entry = json.loads(link.content)
        return {
            "turn": turn_of(entry["time"], link.incident, link.position),
            "agent": entry["actor"].rpartition("/")[2],
            **{name: entry["body"].get(name) for name in ("tool", "rule", "estate")},
        }
    except (ValueError, KeyError, TypeError):  # whether an entry is well formed is for the verifiers to say
        return {}
