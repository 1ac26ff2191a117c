"""Verifies OIDC tokens that Google has signed.

Pub/Sub and Cloud Scheduler send one with each request, for the service account that they run as.
`signed_claims` is shared with the Identity-Aware Proxy's check, which differs in its keys and issuer.
"""

from dataclasses import dataclass
from typing import Any

import jwt

from warden.auth.errors import Unauthenticated
from warden.auth.google_keys import GoogleKeys

SKEW_SECONDS = 30
_ISSUERS = ("https://accounts.google.com", "accounts.google.com")
_REASONS: dict[type[Exception], str] = {
    jwt.ExpiredSignatureError: "has expired",
    jwt.ImmatureSignatureError: "is not valid yet",
    jwt.InvalidAudienceError: "is not for `{setting}`",
    jwt.InvalidIssuerError: "was not issued by Google",
    jwt.MissingRequiredClaimError: "lacks its issuer, audience, times or email",
}


@dataclass(frozen=True, kw_only=True)
class GoogleCheck:
    audience: str
    service_accounts: frozenset[str]  # in lower case
    keys: GoogleKeys

    def verify(self, authorization: str) -> None:
        """Raises Unauthenticated, or KeysUnavailable."""
        scheme, _, token = authorization.partition(" ")
        if scheme.lower() != "bearer":
            raise Unauthenticated("Send a Google OIDC token as the bearer token.")
        claims = signed_claims(
            token,
            self.keys,
            algorithm="RS256",
            issuers=_ISSUERS,
            audience=self.audience,
            setting="auth.google.audience",
        )
        # Anyone can have Google sign a token for any audience, so the account is what counts.
        if claims.get("email_verified") is not True:
            raise Unauthenticated("The token's email is not verified.")
        if str(claims["email"]).lower() not in self.service_accounts:
            raise Unauthenticated("The token's email is not in `auth.google.service_accounts`.")


def signed_claims(
    token: str, keys: GoogleKeys, *, algorithm: str, issuers: tuple[str, ...], audience: str, setting: str
) -> dict[str, Any]:
    """The claims of a valid token. `setting` names the audience's setting, for the error message."""
    try:
        key = keys.find(jwt.get_unverified_header(token).get("kid", ""))
        if key is None:
            raise jwt.InvalidSignatureError
        return jwt.decode(
            token,
            key,
            algorithms=[algorithm],
            audience=audience,
            issuer=issuers,
            leeway=SKEW_SECONDS,
            options={"require": ["iss", "aud", "iat", "exp", "email"]},
        )
    except (jwt.PyJWTError, RecursionError) as error:
        reason = _REASONS.get(type(error), "is not signed by Google")
        raise Unauthenticated(f"The token {reason.format(setting=setting)}.") from None
