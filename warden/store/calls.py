"""How the gate's verdicts are searched.

A ledger entry is opaque text to a store, so a few labels are kept beside each verdict. The label `turn` is
its sort key: text that sorts by time, and also serves as the cursor between pages.
"""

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
    since: str = ""  # a sort key, or the start of one
    before: str = "~"  # which sorts after every key

    @property
    def facets(self) -> dict[str, str]:
        return {name: value for name in FACETS if (value := getattr(self, name)) is not None}


def sort_key_at(moment: datetime) -> str:
    """A time as text of a fixed width, which sorts as the time does."""
    return f"{max(moment.timestamp(), 0):019.6f}"


def verdict_sort_key(time: str, incident: str, position: int) -> str:
    """A verdict's `turn` label. The position and the incident break ties, so it is unique."""
    return f"{sort_key_at(datetime.fromisoformat(time))}-{position:06}-{incident}"
