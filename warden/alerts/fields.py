"""The pydantic field types that senders share, and the cleaning of their text.

The types are lenient on purpose: a number where text belongs, or a null where labels belong, shouldn't cost
an alert.
"""

from typing import Annotated, Literal

from pydantic import BeforeValidator

from warden.common.text import printable
from warden.redaction import redact_text

MAX_TEXT = 4000
MAX_NAME = 253

Status = Literal["firing", "resolved"]


def clean(text: str, limit: int = MAX_TEXT) -> str:
    """Redacts before it cuts, because half of a secret no longer looks like one."""
    text = printable(text).strip()
    if len(text) > 4 * MAX_TEXT:
        text = text[: 4 * MAX_TEXT].rsplit(maxsplit=1)[0] + " …"
    text = redact_text(text)
    return text if len(text) <= limit else text[: limit - 1] + "…"


def clean_line(text: str) -> str:
    return " ".join(clean(text, MAX_NAME).split())


def _text(value: object) -> object:
    if value is None:
        return ""
    return str(value) if isinstance(value, int | float) else value


def _word(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _labels(value: object) -> object:
    if not isinstance(value, dict):
        return {} if value is None else value
    return {key: str(item) for key, item in value.items() if isinstance(item, str | int | float)}


Text = Annotated[str, BeforeValidator(_text)]
Labels = Annotated[dict[str, str], BeforeValidator(_labels)]
AnyCase = BeforeValidator(_word)
