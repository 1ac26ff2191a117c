"""How long a server has asked Warden to wait. Each caller decides how much of that it will honour."""

from collections.abc import Mapping

from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

_PARSER = Retry(retry_after_max=7 * 24 * 3600)


def seconds_asked(headers: Mapping[str, str]) -> float | None:
    """From `Retry-After`, which holds seconds or a date. None if it is missing or holds neither."""
    try:
        return _PARSER.parse_retry_after(headers.get("retry-after", ""))
    except (InvalidHeader, ValueError):
        return None
