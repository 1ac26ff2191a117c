"""Joins a log's lines into events, so that a stack trace of fifty lines counts as one error.

A trace is quoted by the line that names its exception, since the frames say little to someone on call. Each
event has a `pattern`, which is its message without numbers and ids. That is how the same error is recognised
in another pod, or again after a fix.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property, lru_cache

from warden.diagnosis.logs.lines import Level, Line, read_line
from warden.diagnosis.logs.quoting import quotable
from warden.diagnosis.logs.wording import KILLED, is_failure, shape
from warden.domain.evidence import Log, LogLine

_FRAME = re.compile(
    r'at \S.*[:()]|File ".*", line |from \S+:\d|goroutine \d|\S+\.go:\d|#\d+ /|\.\.\. \d+ (more|common)'
    r"|[\^~ ]+$|[{}\]]$|Node\.js v\d|During handling of|The above exception|Require stack:"
)
_EXCEPTION = re.compile(
    r"(Caused by: |Uncaught |Exception in thread \S+ )?"
    r"([\w$]+[.:]{1,2})*\w*(Error|Exception)\b( \[\w+\])?(:|$)"
    r"|([a-z_]\w*\.)+[A-Z]\w+:|panic: "
)
_DETAIL = re.compile(r".{0,60}\b(DETAIL|HINT|STATEMENT|CONTEXT): |LINE \d+: ")
_TRACEBACK = "Traceback (most recent call last)"
_VARYING = re.compile(r"""\b(?=[a-f-]*\d)[0-9a-f-]{8,}\b|"[^"]{0,200}"|'[^']{0,200}'|\S+@\S+|\d+""")
_TOGETHER = timedelta(seconds=1)
_MAX_QUOTE = 500


@dataclass(frozen=True, kw_only=True)
class Event:
    time: datetime | None
    text: str  # the part of it that says what happened
    # The program's own words, without frames, context fields or text that came from a request.
    message: str
    context: tuple[tuple[str, str], ...] = ()
    level: Level | None = None
    status: int | None = None
    path: str | None = None
    is_probe: bool = False
    is_exception: bool = False

    @cached_property
    def quote(self) -> str:
        return quotable(self.text)[:_MAX_QUOTE]

    @cached_property
    def pattern(self) -> str:
        """The same for two events that differ only in numbers, ids and quoted values."""
        last = self.message.rpartition("\n")[2] if self.is_exception else self.message.partition("\n")[0]
        return _VARYING.sub("_", last)[:200] or f"status {self.status}"

    @cached_property
    def route(self) -> str | None:
        """The path's first two segments, with 0 for numbers: `/orders/17/items?x=1` is `/orders/0`."""
        return self.path and shape("/".join(self.path.partition("?")[0].split("/")[:3]))

    @cached_property
    def is_kill(self) -> bool:
        """True if a process inside the container was killed, such as a worker.

        Kubernetes doesn't see that.
        """
        return bool(KILLED.search(self.message))

    @cached_property
    def is_failure(self) -> bool:
        """True for a 5xx, an exception or an error line. A 4xx is the client's mistake, at any log level."""
        if self.status is not None:
            return self.status >= 500
        if self.is_exception or self.is_kill:
            return True
        return self.level == "error" if self.level else _sounds_bad(shape(self.message))

    @property
    def is_warning(self) -> bool:
        """True if the words describe trouble, but the level is one that a healthy program uses too."""
        return not self.is_failure and self.status is None and _sounds_bad(shape(self.message))

    @property
    def is_success(self) -> bool:
        return self.status is not None and self.status < 400 and not self.is_probe


@lru_cache(maxsize=4096)
def _sounds_bad(text: str) -> bool:
    return is_failure(text)


def events_in(log: Log | None) -> list[Event]:
    """Oldest first. Of a long log only the start and the end were read, and each part is joined alone."""
    return [*_joined(log.opening), *_joined(log.lines)] if log else []


def _joined(lines: Sequence[LogLine]) -> Iterator[Event]:
    event: Event | None = None
    rest: list[str] = []
    last: datetime | None = None
    for line in lines:
        is_near = last is None or line.time is None or line.time - last <= _TOGETHER
        last = line.time
        if event and is_near and _continues(event, rest, line.text):
            rest.append(line.text)
            continue
        if event:
            yield _with_trace(event, rest)
        read = read_line(line.text)
        event, rest = _event(line.time, read), []
        # A JSON line can hold a whole trace in one field.
        if read.trace:
            yield _with_trace(event, read.trace.splitlines())
            event = None
        elif line.text.startswith(_TRACEBACK) or _FRAME.match(line.text.strip()):
            # A trace with no line above it, or the tail of one whose start was cut off.
            event, rest = replace(event, message=""), [line.text]
    if event:
        yield _with_trace(event, rest)


def _event(time: datetime | None, line: Line) -> Event:
    return Event(
        time=time,
        text=line.quote,
        message=line.message,
        context=line.context,
        level=line.level,
        status=line.status,
        path=line.path,
        is_probe=line.is_probe,
        is_exception=line.level != "info" and bool(_EXCEPTION.match(line.quote)),
    )


def _continues(event: Event, rest: Sequence[str], text: str) -> bool:
    """Whether this line belongs to the event above it. `rest` are the lines that were joined so far."""
    bare = text.strip()
    if _FRAME.match(bare) or bare.startswith("Caused by: "):
        return True
    if not (event.is_failure or event.is_warning or rest):
        return False
    if bare.startswith(_TRACEBACK):
        if rest:  # a chained exception
            return rest[-1].startswith(("During handling", "The above"))
        return event.is_failure
    # In a Python trace, a frame is followed by its source line, and the last one by the exception.
    if any(each.strip().startswith(('File "', "^", "~")) for each in rest[-2:]) and not _ends_trace(rest[-1]):
        return True
    is_first_exception = (
        not rest and event.is_failure and not event.is_exception and bool(_EXCEPTION.match(bare))
    )
    return is_first_exception or text[:1].isspace() or bool(_DETAIL.match(bare))


def _ends_trace(text: str) -> bool:
    return not text[:1].isspace() and bool(_EXCEPTION.match(text))


def _with_trace(event: Event, rest: Iterable[str]) -> Event:
    """The event, with the exceptions and details from the lines that followed it."""
    exceptions, details, has_frames, is_source = [], [], False, False
    for text in (each.strip() for each in rest if each.strip()):
        if _EXCEPTION.match(text):
            exceptions.append(text.removeprefix("Caused by: "))
        elif _FRAME.match(text) or text.startswith(_TRACEBACK):
            has_frames = True
        elif not is_source and not re.search(r"\b(STATEMENT|LINE \d+): ", text):
            details.append(text)
        is_source = text.startswith('File "')
    if not (exceptions or details or has_frames):
        return event
    # The last exception is the root cause in Java, and the one that was raised in Python.
    headline = None
    if exceptions:
        headline = exceptions[-1]
    elif details and not event.message:
        headline = details[-1]
    parts = [event.message, *details[:5], *exceptions[-3:]]
    return replace(
        event,
        text=headline if headline and headline not in event.text else event.text,
        message="\n".join(filter(None, parts)),
        is_exception=(event.is_exception or has_frames or bool(exceptions)) and any(parts),
    )
