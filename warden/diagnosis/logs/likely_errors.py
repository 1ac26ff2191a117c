"""Picks the log events that may say why a container exited, or why it isn't ready.

The last line is often not the reason: a supervisor or a shutdown hook may log after it. And many programs log
errors all day that do no harm. So this looks at the last few seconds, and leaves out what healthy pods log
too and what this container has already survived.
"""

from collections.abc import Collection, Sequence
from datetime import timedelta

from warden.diagnosis.logs.events import Event
from warden.diagnosis.logs.wording import BANNER, ERROR_REPLY, NETWORK

_MAX_EVENTS = 6
_LAST_EVENTS = 8
_LAST_MOMENTS = timedelta(seconds=10)


def errors_before_exit(events: Sequence[Event], usual: Collection[str]) -> list[Event]:
    """The likeliest cause comes first. `usual` are the patterns that healthy pods log too."""
    chronic = _survived_errors(events)
    end = events[-1].time if events else None
    recent = [
        event
        for event in events[-5 * _LAST_EVENTS :]
        if not (end and event.time and end - event.time > _LAST_MOMENTS)
        if event.pattern not in usual and event.pattern not in chronic and (event.message or event.is_failure)
    ]
    found = [event for event in reversed(recent) if event.is_failure] or _warnings(recent)
    # A supervisor's "worker failed to boot" comes after the exception that says why.
    found.sort(key=lambda event: not event.is_exception)
    # A failure is often announced in one line and explained in the next few, in words of any kind.
    closing = recent[-_LAST_EVENTS:]
    announced = next((index for index, event in enumerate(closing) if event in found), len(closing) - 1)
    if not any(event.is_exception for event in found):
        explaining = (e for e in closing[announced:] if e.status is None and not BANNER.search(e.message))
        found += [event for event in explaining if event.level is None or not found]
    return _distinct(found)


def errors_while_unready(events: Sequence[Event], usual: Collection[str]) -> list[Event]:
    """What a running container that isn't ready complains of, newest first."""
    recent = [event for event in events[-5 * _LAST_EVENTS :] if event.pattern not in usual]
    failures = [event for event in reversed(recent) if event.is_failure]
    worded = [event for event in failures if event.message and not (event.status and event.level != "error")]
    return _distinct(worded or _warnings(recent))


def _survived_errors(events: Sequence[Event]) -> set[str]:
    """The patterns of errors that two successful requests followed. They didn't stop the program."""
    served = [index for index, event in enumerate(events) if event.is_success]
    if len(served) < 2:
        return set()
    return {event.pattern for event in events[: served[-2]] if event.is_failure}


def _warnings(events: Sequence[Event]) -> list[Event]:
    """Recent warnings about a failed call. They are used where the log has no error."""
    latest = (event for event in reversed(events[-5:]) if event.is_warning)
    return [event for event in latest if NETWORK.search(event.message) or ERROR_REPLY.search(event.message)]


def _distinct(events: Sequence[Event]) -> list[Event]:
    distinct: dict[str, Event] = {}
    for event in events:
        distinct.setdefault(event.pattern, event)
    return list(distinct.values())[:_MAX_EVENTS]
