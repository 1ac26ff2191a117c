"""Tracks a forge's rate limit, and refuses to send anything until it has passed.

GitHub may ban an App that keeps calling. Warden doesn't sleep through the limit: the call fails, and its step
is tried again later.
"""

import math
import time
from collections.abc import Mapping

from warden.common.retry_after import seconds_asked
from warden.domain.errors import ForgeError

_FIRST_PAUSE_SECONDS = 60
_LONGEST_PAUSE_SECONDS = 3600  # GitHub's allowance is renewed each hour


def is_rate_limit(status: int, text: str, headers: Mapping[str, str]) -> bool:
    """GitHub answers 403 both to a rate limit and to a missing permission."""
    is_marked = "retry-after" in headers or "rate limit" in text.lower()
    return status == 429 or (status == 403 and (is_marked or headers.get("x-ratelimit-remaining") == "0"))


class RateLimit:
    """The limit of one credential. Only one call at a time reaches a forge, so this needs no lock."""

    def __init__(self, forge: str) -> None:
        self._forge = forge
        self._quiet_until = 0.0
        self._backoff = _FIRST_PAUSE_SECONDS

    def check(self) -> None:
        if (seconds := self._quiet_until - time.monotonic()) > 0:
            raise ForgeError(
                f"Warden has reached {self._forge}'s rate limit, and sends it nothing for "
                f"{math.ceil(seconds):,} more seconds: try again later"
            )

    def record(self, status: int, text: str, headers: Mapping[str, str]) -> None:
        """`headers` are an answer's, with their names in lower case."""
        pause = 0.0
        reset = headers.get("x-ratelimit-reset", "")
        if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
            pause = float(reset) - time.time()
        if is_rate_limit(status, text, headers):
            pause = max(pause, seconds_asked(headers) or 0)
            if pause <= 0:
                pause, self._backoff = self._backoff, 2 * self._backoff
        else:
            self._backoff = _FIRST_PAUSE_SECONDS
        self._quiet_until = time.monotonic() + min(pause, _LONGEST_PAUSE_SECONDS)
