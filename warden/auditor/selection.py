"""The selection in an export's header, which says which signed chains must be in the file."""

from dataclasses import dataclass
from datetime import datetime

from warden.auditor.fields import Fields
from warden.auditor.findings import cut
from warden.auditor.scratch import Head


@dataclass(frozen=True)
class Selection:
    since: datetime | None = None
    until: datetime | None = None
    incident: str | None = None

    @classmethod
    def read(cls, fields: Fields) -> "Selection":
        since, until = (fields.time(key) if fields.has(key) else None for key in ("since", "until"))
        return cls(since, until, fields.name("incident") if fields.has("incident") else None)

    def takes(self, head: Head) -> bool:
        return (
            self.incident in (None, head.incident)
            and (self.since is None or self.since <= head.time)
            and (self.until is None or head.time < self.until)
        )

    def describe(self) -> str:
        """Empty for a full export."""
        return ", ".join(f"{key} {cut(str(value))}" for key, value in vars(self).items() if value)
