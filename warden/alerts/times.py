"""Reads the time at which a sender says that an alert began.

A time that can't be read becomes None, since the alert is still worth having without it.
"""

import re
from datetime import UTC, datetime
from typing import Annotated

from pydantic import BeforeValidator

# Senders write "no time" as 0001-01-01 (Go's zero) or as the epoch, in any zone.
_YEARS = range(1971, 3000)
_EPOCH_SECONDS = re.compile(r"[0-9]{1,11}(\.[0-9]{1,9})?")
_DATE_AND_TIME = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:")


def read_time(value: object) -> datetime | None:
    """RFC 3339 or epoch seconds, as UTC. A time with no zone is taken to be in UTC, as Azure means it."""
    if not isinstance(value, str | int | float):
        return None
    try:
        text = str(value).strip().upper()
        if _EPOCH_SECONDS.fullmatch(text):
            time = datetime.fromtimestamp(float(text), UTC)
        elif _DATE_AND_TIME.match(text):
            time = datetime.fromisoformat(text)
        else:
            return None
        time = time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError, OSError):
        return None
    return time if time.year in _YEARS else None


Time = Annotated[datetime | None, BeforeValidator(read_time)]
