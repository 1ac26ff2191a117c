"""The `auth` and `intake` sections: who may call Warden, and how often."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from warden.auth.people import Role
from warden.settings.fields import SecretRef, Strict, WebAddress

Family = Literal["alerts", "google", "operator"]


def _not_open_to_tampering(url: str) -> str:
    if not re.match(r"https://|http://(127\.0\.0\.1|localhost|\[::1\])(:|/|$)", url):
        raise ValueError("it must start with https://, unless it is on loopback. Correct it")
    return url


def _email_or_domain(text: str) -> str:
    if not re.fullmatch(r"([\w.+'-]+@)?[a-z\d-]+(\.[a-z\d-]+)+", text := text.lower(), re.ASCII):
        raise ValueError("it must be an email or a domain, such as example.com. Correct it")
    return text


KeysUrl = Annotated[WebAddress, AfterValidator(_not_open_to_tampering)]
Members = tuple[Annotated[str, AfterValidator(_email_or_domain)], ...]


class GoogleAuthSettings(Strict):
    audience: Annotated[str, Field(min_length=1)]
    service_accounts: Annotated[tuple[str, ...], Field(min_length=1)]
    keys_url: KeysUrl = "https://www.googleapis.com/oauth2/v3/certs"

    @field_validator("service_accounts")
    @classmethod
    def _emails(cls, accounts: tuple[str, ...]) -> tuple[str, ...]:
        if not all(re.fullmatch(r"[\w.+-]+@[\w.-]+", each) for each in accounts):
            raise ValueError("each must be a service account's email, and no more. Correct it")
        return tuple(each.lower() for each in accounts)


class IapSettings(Strict):
    audience: Annotated[str, Field(min_length=1)]
    operators: Members = ()
    viewers: Members = ()
    keys_url: KeysUrl = "https://www.gstatic.com/iap/verify/public_key-jwk"

    @model_validator(mode="after")
    def _one_role_each(self) -> Self:
        if not (self.operators or self.viewers):
            raise ValueError("it admits nobody. List `operators` or `viewers`")
        if both := sorted({*self.operators} & {*self.viewers}):
            raise ValueError(f"{both[0]} is in both `operators` and `viewers`. Choose one")
        return self


class PersonSettings(Strict):
    name: str
    role: Role
    token: SecretRef

    @field_validator("name")
    @classmethod
    def _plain(cls, name: str) -> str:
        if not re.fullmatch(r"\w[\w .@+'-]{0,63}", name):
            raise ValueError("it must be a name or an email of at most 64 characters. Correct it")
        if re.fullmatch(r"shared \w+ token", name.lower()):
            raise ValueError("that is what the ledger calls a shared token. Choose another")
        return name


class AuthSettings(Strict):
    people: Annotated[tuple[PersonSettings, ...], Field(max_length=200)] = ()
    iap: IapSettings | None = None
    session_hours: Annotated[float, Field(ge=0.1, le=30 * 24)] = 12
    operator_token: SecretRef | None = None
    viewer_token: SecretRef | None = None
    sender_token: SecretRef | None = None
    pagerduty_secret: SecretRef | None = None
    grafana_secret: SecretRef | None = None
    flux_secret: SecretRef | None = None
    google: GoogleAuthSettings | None = None
    closed: tuple[Family, ...] = ()

    @field_validator("people")
    @classmethod
    def _distinct(cls, people: tuple[PersonSettings, ...]) -> tuple[PersonSettings, ...]:
        if len({each.name.casefold() for each in people}) < len(people):
            raise ValueError("two have the same name, so the ledger couldn't tell them apart. Rename one")
        return people


class IntakeSettings(Strict):
    requests_per_second: Annotated[int, Field(ge=1, le=1_000_000)] = 2000
