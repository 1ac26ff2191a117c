"""Identifies a person who comes through Google's Identity-Aware Proxy.

Only the signed assertion is read. The proxy's plain headers could be forged by anyone who reaches Warden
without passing through it.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from warden.auth.errors import Forbidden, Unauthenticated
from warden.auth.google import SKEW_SECONDS, signed_claims
from warden.auth.google_keys import GoogleKeys
from warden.auth.people import Person, Role

HEADER = "x-goog-iap-jwt-assertion"
_ISSUER = "https://cloud.google.com/iap"
_LONGEST_LIFE_SECONDS = 600 + 2 * SKEW_SECONDS


@dataclass(frozen=True, kw_only=True)
class IapCheck:
    audience: str
    roles: Mapping[str, Role]  # by email or domain, in lower case
    keys: GoogleKeys

    def verify(self, assertion: str) -> Person:
        """Raises Unauthenticated, Forbidden or KeysUnavailable."""
        claims = signed_claims(
            assertion,
            self.keys,
            algorithm="ES256",
            issuers=(_ISSUER,),
            audience=self.audience,
            setting="auth.iap.audience",
        )
        if int(claims["exp"]) - int(claims["iat"]) > _LONGEST_LIFE_SECONDS:
            raise Unauthenticated("The token lasts longer than IAP's do.")
        email = str(claims["email"]).lower()
        # `hd` is the Workspace domain. The email's own domain proves nothing, since a private Google account
        # may have an address anywhere.
        domain = str(claims.get("hd", "")).lower()
        role = self.roles.get(email) or self.roles.get(domain)
        if role is None or "@" not in email:
            raise Forbidden(f"{email} is in neither `auth.iap.operators` nor `auth.iap.viewers`.")
        return Person(email, role)
