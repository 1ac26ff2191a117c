from typing import Annotated

from pydantic import AfterValidator, Field

from warden.domain.redaction.patterns import SecretPattern
from warden.settings.fields import Strict


def _pattern(source: str) -> str:
    SecretPattern(source)
    return source


class RedactionSettings(Strict):
    patterns: tuple[Annotated[str, Field(max_length=1000), AfterValidator(_pattern)], ...] = Field(
        default=(), max_length=100, repr=False
    )
