"""Signing in with a token, and the session cookie that follows.

Sessions aren't stored. Each is a JWT, signed with a key that is derived from the token that began it, so any
replica can check it, and removing the token ends it. It also carries the person's epoch, a stored value that
changes when they sign out. The role is looked up on each request, so a change applies at once.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import jwt
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from warden.auth.people import Person
from warden.auth.tokens import Token, is_among
from warden.secrets import SecretError

_VERSION = 1
_SKEW_SECONDS = 30

Epochs = Callable[[Person], str]


@dataclass(frozen=True, kw_only=True)
class LoginAccount:
    person: Person
    token: Token


@dataclass(frozen=True, kw_only=True)
class TokenLogin:
    """Everyone who may sign in with a token."""

    accounts: tuple[LoginAccount, ...]
    session_seconds: int

    def of_token(self, token: str) -> Person | None:
        """The token's owner. If a rotation has given two people the same token, it admits neither."""
        found = [person for person, values in self._current() if is_among(token, values)]
        return found[0] if len(found) == 1 else None

    def begin_session(self, token: str, site: str, epoch_of: Epochs) -> str | None:
        """None if the token is nobody's."""
        if (person := self.of_token(token)) is None:
            return None
        now = int(time.time())
        claims = {"sub": person.name, "aud": site, "iat": now, "exp": now + self.session_seconds}
        return jwt.encode(claims | {"version": _VERSION, "epoch": epoch_of(person)}, _key(token), "HS256")

    def of_session(self, session: str, site: str, epoch_of: Epochs) -> Person | None:
        with suppress(jwt.PyJWTError, RecursionError):
            claims = jwt.decode(session, options={"verify_signature": False})
            for person, values in self._current():
                if person.name == claims.get("sub") and any(_is_signed(session, v, site) for v in values):
                    is_current = claims.get("version") == _VERSION and claims.get("epoch") == epoch_of(person)
                    return replace(person, can_sign_out=True) if is_current else None
        return None

    def _current(self) -> list[tuple[Person, list[str]]]:
        """Each person with their valid tokens. One unreadable secret must not lock the others out."""
        current, failures = [], []
        for account in self.accounts:
            try:
                current.append((account.person, account.token.values()))
            except SecretError as error:
                failures.append(error)
        if failures and not current:
            raise failures[0]
        return current


def _is_signed(session: str, token: str, site: str) -> bool:
    try:
        jwt.decode(
            session,
            _key(token),
            algorithms=["HS256"],
            audience=site,
            leeway=_SKEW_SECONDS,
            options={"require": ["iat", "exp"]},
        )
    except jwt.InvalidSignatureError:
        return False
    return True


def _key(token: str) -> bytes:
    return HKDF(SHA256(), 32, salt=None, info=b"warden session").derive(token.encode())
