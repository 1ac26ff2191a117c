"""Builds the credential check of each family of routes from the `auth` settings.

`warden/web/middleware.py` applies them. A mistake, such as one token that is given to two owners, is refused
here, so that it stops the start.
"""

from dataclasses import dataclass

from warden.assembly.secrets import secret
from warden.auth.google import GoogleCheck
from warden.auth.google_keys import GoogleKeys
from warden.auth.iap import IapCheck
from warden.auth.people import Person, Role
from warden.auth.senders import SenderCheck
from warden.auth.token_login import LoginAccount, TokenLogin
from warden.auth.tokens import Token
from warden.domain.errors import BadInput
from warden.settings.auth import AuthSettings, Family, IapSettings

_NEEDS: dict[Family, str] = {
    "alerts": "/alerts needs `auth.sender_token` or a sender's signing secret",
    "google": "/pubsub and /sweep need `auth.google`",
    "operator": "the API, /metrics and the dashboard need `auth.people`, `auth.iap` or `auth.operator_token`",
}


@dataclass(frozen=True, kw_only=True)
class PeopleCheck:
    """The ways in which a person can prove who they are. At least one is set."""

    token_login: TokenLogin | None
    iap: IapCheck | None


@dataclass(frozen=True, kw_only=True)
class RouteAuth:
    """The check for each family of routes, or None where the settings give it no credential."""

    alerts: SenderCheck | None
    google: GoogleCheck | None
    operator: PeopleCheck | None
    closed: tuple[Family, ...]

    def unguarded(self) -> list[Family]:
        return [each for each in _NEEDS if getattr(self, each) is None and each not in self.closed]

    def require_all(self, host: str) -> None:
        """Raises unless every family has a credential or is closed. Call it before leaving loopback."""
        if missing := self.unguarded():
            raise BadInput(
                f"Warden won't listen on {host} while a route has no authentication: "
                f"{'; '.join(_NEEDS[each] for each in missing)}. "
                f"Set that, or list what you don't use in `auth.closed`: [{', '.join(missing)}]."
            )


def build_sender_check(auth: AuthSettings) -> SenderCheck | None:
    refs = {"pagerduty": auth.pagerduty_secret, "grafana": auth.grafana_secret, "flux": auth.flux_secret}
    signing = {sender: Token(secret(ref, f"auth.{sender}_secret")) for sender, ref in refs.items() if ref}
    token = Token(secret(auth.sender_token, "auth.sender_token")) if auth.sender_token else None
    return SenderCheck(token=token, signing_secrets=signing) if token or signing else None


def build_checks(auth: AuthSettings) -> RouteAuth:
    senders, google = build_sender_check(auth), None
    token_login = _build_login(auth)
    iap = _build_iap(auth.iap) if auth.iap else None
    people = PeopleCheck(token_login=token_login, iap=iap) if token_login or iap else None
    if auth.google:
        google = GoogleCheck(
            audience=auth.google.audience,
            service_accounts=frozenset(auth.google.service_accounts),
            keys=GoogleKeys(auth.google.keys_url),
        )
    _refuse_a_token_with_two_owners(senders, token_login)
    return RouteAuth(alerts=senders, google=google, operator=people, closed=auth.closed)


def _build_login(auth: AuthSettings) -> TokenLogin | None:
    listed = [
        (Person("shared operator token", "operator"), "auth.operator_token", auth.operator_token),
        (Person("shared viewer token", "viewer"), "auth.viewer_token", auth.viewer_token),
        *(
            (Person(each.name, each.role), f"auth.people.{index}.token", each.token)
            for index, each in enumerate(auth.people)
        ),
    ]
    accounts = tuple(
        LoginAccount(person=person, token=Token(secret(ref, setting)))
        for person, setting, ref in listed
        if ref
    )
    if not accounts:
        return None
    return TokenLogin(accounts=accounts, session_seconds=round(auth.session_hours * 3600))


def _build_iap(iap: IapSettings) -> IapCheck:
    roles: dict[str, Role] = dict.fromkeys(iap.viewers, "viewer")
    roles.update(dict.fromkeys(iap.operators, "operator"))
    return IapCheck(audience=iap.audience, roles=roles, keys=GoogleKeys(iap.keys_url))


def _refuse_a_token_with_two_owners(senders: SenderCheck | None, token_login: TokenLogin | None) -> None:
    of_senders = senders.tokens() if senders else []
    of_people = [each.token for each in token_login.accounts] if token_login else []
    owners: dict[str, Token] = {}
    for token in of_senders + of_people:
        for value in token.values():
            if (first := owners.setdefault(value, token)) is not token:
                opens_the_api = first in of_senders and token in of_people
                harm = "a sender could read the API" if opens_the_api else "one could act as the other"
                raise BadInput(
                    f"`{first.setting}` and `{token.setting}` are the same, so {harm}. Give each its own."
                )
