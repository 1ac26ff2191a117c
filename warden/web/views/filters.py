"""The filters that the lists share. They forgive letter case and spaces, and a form's empty fields."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, ValidationInfo, field_validator

from warden.alerts.subjects import kind_named
from warden.assembly.service import Service
from warden.common.text import printable
from warden.store.search import Search

_SPANS = {
    re.compile(r"\d{4}-\d\d-\d\d"): timedelta(days=1),
    re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(Z|[+-]\d\d:\d\d)?"): timedelta(minutes=1),
}


def _trimmed(given: Any) -> Any:
    return (printable(given).strip() or None) if isinstance(given, str) else given


def _end_of_span(given: Any) -> Any:
    """Includes the whole of a day or a minute: "until 2026-05-01" ends as 2 May begins."""
    given = _trimmed(given)
    for pattern, span in _SPANS.items():
        if isinstance(given, str) and pattern.fullmatch(given):
            with suppress(OverflowError):  # the calendar ends there
                return datetime.fromisoformat(given) + span
    return given


def _in_utc(time: datetime) -> datetime:
    try:
        return time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC)
    except OverflowError:
        raise ValueError("it is outside the calendar") from None


def flag(default: bool) -> BeforeValidator:
    """Reads a form's empty field as the default."""
    return BeforeValidator(lambda given: default if _trimmed(given) is None else _trimmed(given))


Word = Annotated[Annotated[str, Field(max_length=200)] | None, BeforeValidator(_trimmed)]
Cursor = Annotated[
    Annotated[str, Field(pattern=r"^[A-Za-z0-9][\w.-]{0,127}$")] | None, BeforeValidator(_trimmed)
]
_Time = Annotated[datetime, AfterValidator(_in_utc)] | None


class Period(BaseModel):
    since: Annotated[_Time, BeforeValidator(_trimmed)] = Field(
        default=None, description="UTC, unless it names a zone"
    )
    until: Annotated[_Time, BeforeValidator(_end_of_span)] = Field(
        default=None, description="A day or a minute is included whole"
    )

    @field_validator("until")
    @classmethod
    def _follows_since(cls, until: datetime | None, others: ValidationInfo) -> datetime | None:
        if until and (since := others.data.get("since")) and until < since:
            raise ValueError("it is earlier than `since`")
        return until


class ListSearch(Period):
    q: Word = Field(default=None, description="Words that must all appear")
    workload: Word = Field(default=None, description="NAME, NAMESPACE/NAME or NAMESPACE/KIND/NAME")
    estate: Word = None
    outcome: Word = None
    before: Cursor = Field(default=None, description="The `next` of the page before")

    def for_store(self, service: Service) -> Search:
        return Search(
            words=tuple(dict.fromkeys((self.q or "").casefold().split())),
            workload=_workload(self.workload) if self.workload else None,
            estate=canonical_name(self.estate, service.fleet.estates),
            outcome=self.outcome,
            since=self.since,
            until=self.until,
        )


def canonical_name(given: str | None, names: Iterable[str]) -> str | None:
    """The name that was meant, as `read_logs` is by "Read Logs". Any other text is sought as it is."""
    known = list(names)
    if given is None or given in known:
        return given
    return next((name for name in known if _letters(name) == _letters(given)), given)


def one_of(names: Iterable[str]) -> AfterValidator:
    choices = list(map(str, names))

    def chosen(given: str | None) -> str | None:
        if (name := canonical_name(given, choices)) and name not in choices:
            raise ValueError(f"it must be one of {', '.join(choices)}")
        return name

    return AfterValidator(chosen)


def _letters(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name.casefold())


def _workload(given: str) -> str:
    """Its kind may be written in any way that kubectl takes."""
    parts = given.replace("/", " ").split()
    if len(parts) == 3:
        parts[1] = kind_named(parts[1]) or parts[1]
    return "/".join(parts).casefold()
