"""The small sections that tune the running service: `service`, `ledger` and `redaction`."""

from typing import Annotated

from pydantic import AfterValidator, Field

from warden.redaction.patterns import SecretPattern
from warden.settings.fields import Days, Seconds, SecretRef, Strict


class ServiceSettings(Strict):
    concurrency: Annotated[int, Field(ge=1, le=64)] = 4
    lease_seconds: Annotated[float, Field(ge=1, le=600)] = 30
    retry_seconds: Seconds = 600
    repeat_seconds: Seconds = 3600
    sweep_seconds: Annotated[float, Field(ge=0, le=86400)] = 300  # 0 leaves it to a scheduler
    expiry_days: Days = 14
    retention_days: Days = 90


class LedgerSettings(Strict):
    signing_key: SecretRef | None = None
    retired_keys: str | None = None  # public keys, as `warden ledger key` prints them
    retention_days: Days | None = None


def _pattern(source: str) -> str:
    SecretPattern(source)
    return source


class RedactionSettings(Strict):
    patterns: tuple[Annotated[str, Field(max_length=1000), AfterValidator(_pattern)], ...] = Field(
        default=(), max_length=100, repr=False
    )
