"""The kinds of value that several sections share."""

import re
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field


def shaped(pattern: str, advice: str, flags: int = re.ASCII) -> AfterValidator:
    """Validates by a pattern, with advice as the error. Pydantic's own would show the user the expression."""

    def check(text: str) -> str:
        if not re.fullmatch(pattern, text, flags):
            raise ValueError(advice)
        return text

    return AfterValidator(check)


SecretRef = Annotated[
    str,
    shaped(
        r"env:[A-Za-z_]\w*|file:[^\0\n]+|secret-manager:projects/[\w.:-]+/secrets/[\w-]+(/versions/[\w-]+)?",
        "it must say where the secret is, and not hold it. "
        "Write env:NAME, file:PATH or secret-manager:projects/PROJECT/secrets/NAME",
    ),
]
WebAddress = Annotated[
    str,
    shaped(
        r"https?://([\w.-]+|\[[0-9a-fA-F:]+\])(:\d{1,5})?(/\S*)?",
        "it must start with http:// or https://, and hold no password. Correct it",
        re.UNICODE,
    ),
]
Seconds = Annotated[float, Field(gt=0, le=7 * 24 * 3600)]
Days = Annotated[int, Field(ge=1, le=3650)]


class Strict(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        coerce_numbers_to_str=True,
        str_strip_whitespace=True,
        hide_input_in_errors=True,
    )
