"""Labels that are kept beside each of the gate's verdicts, so that verdicts can be searched."""

from dataclasses import dataclass
from datetime import datetime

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
