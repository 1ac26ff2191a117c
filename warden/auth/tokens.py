"""Shared tokens. A secret may hold several, one to a line, so that the old and the new overlap."""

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
        """Without a short one that a rotation has brought."""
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
    """Digests are compared, and all of them, so the time taken tells neither a length nor a position."""
    digest = _digest(given)
    return sum(hmac.compare_digest(digest, _digest(each)) for each in expected) > 0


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
