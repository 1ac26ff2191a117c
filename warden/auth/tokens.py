"""Shared tokens, and how a caller's is compared with them.

A secret may hold several tokens, one to a line, so that the old and the new both work during a rotation.
"""

import base64
import hashlib
import hmac
import logging
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from warden.domain.errors import BadInput
from warden.secrets.rotating import RotatingSecret

_SHORTEST = 16
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Token:
    """What a caller shows or signs with. Reading it raises SecretError while its secret can't be read."""

    read: RotatingSecret

    @property
    def setting(self) -> str:
        return self.read.name

    def __post_init__(self) -> None:
        # On loopback too, where a token means that a proxy or other users can reach Warden.
        if any(len(each) < _SHORTEST for each in _lines(self.read())):
            raise BadInput(_too_short(self.setting))

    def values(self) -> list[str]:
        """The tokens that are valid now. One that a rotation has made too short is logged and left out."""
        given = _lines(self.read())
        if (values := [each for each in given if len(each) >= _SHORTEST]) != given:
            _report_once(self.setting)
        return values


def token_in(authorization: str) -> str:
    """A bearer token, or Basic's password under any user name. Otherwise empty."""
    scheme, _, value = authorization.strip().partition(" ")
    if scheme.lower() == "basic":
        try:
            return base64.b64decode(value.strip(), validate=True).decode().partition(":")[2]
        except ValueError:
            return ""
    return value.strip() if scheme.lower() == "bearer" else ""


def is_among(given: str, expected: Iterable[str]) -> bool:
    """Compares the digests of all of them, so that timing reveals neither a length nor which one matched."""
    digest = _digest(given)
    comparisons = [hmac.compare_digest(digest, _digest(each)) for each in expected]
    return any(comparisons)


def _lines(secret: str) -> list[str]:
    return [line.strip() for line in secret.splitlines() if line.strip()]


def _too_short(setting: str) -> str:
    return (
        f"`{setting}` is under {_SHORTEST} characters, so it could be guessed. "
        "Make one with `openssl rand -hex 32`."
    )


@cache
def _report_once(setting: str) -> None:
    _log.error("%s The short one admits nobody.", _too_short(setting))


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="surrogatepass")).digest()
