"""Parses the start of a period as people write it, such as the `2h` of `--since 2h`."""

import re
from datetime import UTC, datetime, timedelta

_UNITS = {"m": timedelta(minutes=1), "h": timedelta(hours=1), "d": timedelta(days=1)}


def parse_since(text: str, now: datetime) -> datetime:
    """An age such as `2h`, a date or a time. The default zone is UTC. Raises ValueError."""
    if age := re.fullmatch(r"([0-9]{1,5})([mhd])", text):
        return now - int(age[1]) * _UNITS[age[2]]
    try:
        time = datetime.fromisoformat(text)
        return time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        raise ValueError(
            "give an age, a date or a time, such as 2h, 2026-05-01 or 2026-05-01T09:30Z"
        ) from None
