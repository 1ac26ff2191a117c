"""A diagnosis's timeline, as rows for the JSON and as short lines of text.

The terminal, pull requests and messages all use these, so a change reads the same everywhere. Authors and
values come from commits and are untrusted, so each line is made printable and cut to length.
"""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel

from warden.common.text import printable
from warden.domain.changes import shown
from warden.domain.incidents import ChangeEvidence, Diagnosis, Standing

_LONGEST_AUTHOR, _LONGEST_CHANGE, _LONGEST_REASON = 30, 140, 160


class ChangeRow(BaseModel):
    kind: Literal["commit", "rollout", "edit"]
    time: str | None
    author: str | None
    commit: str | None
    target: str
    change: str
    standing: Standing
    reason: str
    evidence: list[ChangeEvidence]


def rows_of(diagnosis: Diagnosis | None) -> list[ChangeRow]:
    return [
        ChangeRow(
            kind=entry.kind,
            time=timestamp(entry.time),
            author=entry.author,
            commit=entry.commit,
            target=str(entry.target),
            change=entry.change,
            standing=entry.standing,
            reason=entry.reason,
            evidence=list(entry.evidence),
        )
        for entry in (diagnosis.what_changed if diagnosis else ())
    ]


def timestamp(time: datetime | None) -> str | None:
    return time.astimezone(UTC).isoformat(timespec="seconds") if time else None


def when(time: str | None) -> str:
    return f"{datetime.fromisoformat(time):%d %b %H:%M}" if time else "time unknown"


def origin(row: ChangeRow) -> str:
    """Such as `10 Mar 03:02  1a2b3c4  Ada`."""
    author = _line(row.author or "", _LONGEST_AUTHOR)
    return f"{when(row.time)}  {_line((row.commit or row.kind)[:7], 7):<7}  {author}".rstrip()


def change(row: ChangeRow) -> str:
    name = row.target.split("/", row.target.count("/") - 1)[-1]  # its kind and name
    return f"{_line(name, 60)}: {_line(row.change, _LONGEST_CHANGE)}"


def standing(row: ChangeRow) -> str:
    return row.standing.replace("_", " ")


def verdict(row: ChangeRow) -> str:
    reason = _line(row.reason, _LONGEST_REASON)
    return f"{standing(row)}: {reason}" if reason else standing(row)


def window(last_good: str | None, onset: str | None) -> str:
    """Empty where neither end is known."""
    ends = (("last good", last_good), ("failing by", onset))
    known = [f"{name} {when(time)} UTC" for name, time in ends if time]
    return ", ".join(known)


def suspected_first(rows: Sequence[ChangeRow]) -> list[ChangeRow]:
    return sorted(rows, key=lambda row: row.standing is not Standing.SUSPECTED)


def undone_together(diagnosis: Diagnosis) -> list[ChangeRow]:
    """The changes that a draft undoes together, because the evidence can't choose between them.

    Empty unless there are several. Where a model or memory chose among the suspects, only the fix's
    `culprits` count.
    """
    fix = diagnosis.fix
    if fix is None or not fix.doubt:
        return []
    undone = [row for row in rows_of(diagnosis) if row.standing is Standing.SUSPECTED]
    if fix.culprits:
        undone = [row for row in undone if row.commit in fix.culprits]
    return undone if len(undone) > 1 else []


def _line(text: str, limit: int) -> str:
    text = printable(text).strip()
    return shown(text, limit) if text else ""
