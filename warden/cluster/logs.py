"""Turns the bytes of a container's log into redacted lines with their times.

A log can be of any size, so only its end and its first lines are read. Whatever was cut is noted, so that a
diagnosis doesn't take a missing line for evidence.
"""

from datetime import datetime

from warden.common.text import printable
from warden.domain.evidence import Log, LogLine
from warden.redaction import Redactor

TAIL_LINES = 600
MAX_FETCHED_BYTES = 256 * 1024
OPENING_BYTES = 32 * 1024
MAX_LINE_CHARACTERS = 2000  # a structured line may hold a whole stack trace

# The kubelet answers 200 with this when the container is gone. It is not the application's log.
_NO_LOG = (b"unable to retrieve container logs for", b"failed to try resolving symlinks")


def reduce_log(body: bytes, *, asked_for: int, redactor: Redactor) -> Log | None:
    if body.startswith(_NO_LOG):
        return None
    text = body[:MAX_FETCHED_BYTES].decode(errors="replace")
    if len(body) >= MAX_FETCHED_BYTES:
        # The cut may have split a secret, and half of one matches nothing.
        text = text[: max(text.rfind(" "), text.rfind("\n")) + 1]
    rows = [_split_time(row) for row in text.removesuffix("\n").split("\n")] if text else []
    # Redact the log as a whole, and before cutting: a key spans lines, and half a token matches nothing.
    texts = redactor.text("\n".join(printable(row) for _, row in rows)).split("\n")
    notes = {
        f"only the last {asked_for} lines were read": len(rows) >= asked_for,
        f"it was cut at {MAX_FETCHED_BYTES // 1024} KiB": len(body) >= MAX_FETCHED_BYTES,
        f"lines were cut at {MAX_LINE_CHARACTERS} characters": any(
            len(row) > MAX_LINE_CHARACTERS for row in texts
        ),
        "bytes that are not UTF-8 were replaced": "\ufffd" in text,
    }
    return Log(
        lines=tuple(
            LogLine(time, row[:MAX_LINE_CHARACTERS].rstrip())
            for (time, _), row in zip(rows, texts, strict=False)
            if row.strip()
        ),
        note="; ".join(note for note, applies in notes.items() if applies) or None,
    )


def opening_of(body: bytes, end: Log, redactor: Redactor) -> tuple[LogLine, ...]:
    """The first lines of a long log, which show whether the container worked when it started."""
    whole_lines = body[: body.rfind(b"\n") + 1]
    log = reduce_log(whole_lines, asked_for=TAIL_LINES, redactor=redactor)
    resumes = end.lines[0].time if end.lines else None
    if log is None or resumes is None:
        return ()
    return tuple(line for line in log.lines if line.time and line.time < resumes)


def _split_time(row: str) -> tuple[datetime | None, str]:
    stamp, _, text = row.partition(" ")
    try:
        time = datetime.fromisoformat(stamp)
    except ValueError:
        return None, row
    return (time, text) if time.tzinfo else (None, row)
