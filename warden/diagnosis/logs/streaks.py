"""Finds the latest stretch of failures in a running container's log, and what worked before and after it.

Everything is measured against the failure's own pace, so the answer is the same for one request a minute
and for a thousand a second, and doesn't depend on the second in which the log was read.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Literal

from warden.diagnosis.logs.events import Event
from warden.diagnosis.logs.wording import BANNER

_RECENT = 30  # failures from which the pace is taken
_MAX_PATTERNS = 8
_ONE_REQUEST = timedelta(milliseconds=50)  # a failure is often logged in several lines
_LEAST_QUIET = timedelta(seconds=4)
_LONG_QUIET = timedelta(minutes=10)
_SUBSTANTIAL = 0.25


@dataclass(frozen=True, kw_only=True)
class Streak:
    """A run of one kind of failure in one container's log."""

    failures: tuple[Event, ...]
    onset: datetime
    latest: datetime
    pace: timedelta  # the longest usual wait between two failures
    # The fraction of this work that has failed since the onset.
    share: float
    # The last success of the same work before the onset, if it had been going well.
    worked: Event | None
    standing: Literal["ongoing", "over", "unclear"]

    @property
    def routes(self) -> set[str]:
        """The routes that account for most failures. Others may fail only by being caught up in those."""
        counts = Counter(event.route for event in self.failures if event.route)
        return {route for route, count in counts.items() if 4 * count >= max(counts.values())}

    @property
    def named_routes(self) -> str:
        """For a sentence. A route has 0 in place of each number, which would read as a real address."""
        return ", ".join(sorted(self.routes)[:3]).replace("0", "*")

    @property
    def is_substantial(self) -> bool:
        return self.share >= _SUBSTANTIAL or self.failures[-1].is_kill

    @property
    def is_noise(self) -> bool:
        """True for the few errors that most programs log all day: rare, and with no clear beginning."""
        last = self.failures[-1]
        least = 0.01 if last.status or last.is_exception else _SUBSTANTIAL
        return self.worked is None and self.share < least and not last.is_kill

    @property
    def example(self) -> Event:
        """An event to quote.

        If no one message is in the majority, the values in it come from requests or data, and the message is
        replaced by its pattern.
        """
        variants = Counter(_without_ids(event.message) for event in self.failures)
        common, count = variants.most_common(1)[0]
        event = next(each for each in reversed(self.failures) if _without_ids(each.message) == common)
        return event if 2 * count > len(self.failures) else replace(event, message=event.pattern)


def streaks_in(events: Sequence[Event], now: datetime, *, counts_refusals: bool) -> list[Streak]:
    """One streak for each pattern of failure. The first is the one that best describes the present.

    `counts_refusals` is true where the alert is about 4xx answers.
    """
    timed = [event for event in events if event.time and not event.is_probe]
    groups: dict[str, list[Event]] = {}
    for event in timed:
        if event.is_failure:
            # All 5xx answers are one group, whatever their route.
            key = "" if event.status and not event.is_exception else event.pattern
            groups.setdefault(key, []).append(event)
    failing = sorted(groups.values(), key=lambda group: (len(group) > 1, _time(group[-1])), reverse=True)
    found = [
        _streak(group, timed, now) for group in (*failing[:_MAX_PATTERNS], *_refused(timed, counts_refusals))
    ]
    return sorted(found, key=_relevance, reverse=True)


def _relevance(streak: Streak) -> tuple[object, ...]:
    is_ongoing = streak.standing == "ongoing"
    recent = sum(streak.latest - _time(event) <= timedelta(minutes=1) for event in streak.failures)
    return is_ongoing and not streak.is_noise, streak.standing != "over", streak.is_substantial, recent


def _refused(events: Sequence[Event], are_counted: bool) -> Iterator[list[Event]]:
    """The 4xx answers that count as a failure, if there are at least five.

    They count on a route that used to succeed and now gets only 4xx, or where no request succeeds at all. If
    the alert is about 4xx answers, they also count on a busy route that has never succeeded.
    """
    requests = [event for event in events if event.status and event.status < 500]
    last_success = {event.route: _time(event) for event in requests if event.is_success}
    refusals = [event for event in requests if not event.is_success]
    traffic = Counter(event.route for event in requests if are_counted)
    busy = {route for route, count in traffic.items() if count >= _SUBSTANTIAL * len(requests)}
    if last_success:
        refusals = [
            e
            for e in refusals
            if (_time(e) > last_success[e.route] if e.route in last_success else e.route in busy)
        ]
    if len(refusals) >= 5:
        yield refusals


def _streak(group: Sequence[Event], events: Sequence[Event], now: datetime) -> Streak:
    """The latest run of these failures. It starts after the last long stretch of successes.

    "Long" is relative. Where one request in ten fails, nine successes in a row mean nothing, so a stretch
    must be about eight times the usual one to end a streak.
    """
    times = [_time(group[0]), *(_time(b) for a, b in pairwise(group) if _time(b) - _time(a) > _ONE_REQUEST)]
    ordinary = _ordinary(group, events)
    successes = _stopped(ordinary, times) or ordinary
    moments = [_time(event) for event in successes]
    # How many successes lie before each failure, back to the one before it.
    positions = [bisect_left(moments, time) for time in times]
    runs = [later - earlier for earlier, later in pairwise([0, *positions])]
    usual = sorted(runs[1:][-_RECENT:])[:-1]
    by_chance = 8 * sum(usual) / len(usual) if usual else 0
    breaks = [index for index, run in enumerate(runs) if run >= 2 + by_chance]
    start = breaks[-1] if breaks else 0
    is_first_request_enough = not by_chance and runs[0] > 0 and successes[0].is_success
    worked = successes[positions[start] - 1] if breaks or is_first_request_enough else None

    times = times[start:]
    gaps = sorted(later - earlier for earlier, later in pairwise(times[-_RECENT:]))
    pace = gaps[int(0.9 * (len(gaps) - 1) + 0.5)] if gaps else timedelta()
    failures = tuple(event for event in group if _time(event) >= times[0])
    during = sum(_time(event) >= times[0] for event in ordinary)
    streak = Streak(
        failures=failures,
        onset=times[0],
        latest=_time(failures[-1]),
        pace=pace,
        share=len(times) / (len(times) + during),
        worked=worked,
        standing="unclear",
    )
    return replace(streak, standing=_standing(streak, ordinary, events, 2 + by_chance, now))


def _ordinary(failures: Sequence[Event], events: Sequence[Event]) -> list[Event]:
    """The events that show the same work going well: requests, or in a log with none, its recurring lines."""
    routes = {event.route for event in failures[-_RECENT:] if event.route}
    if any(event.is_success for event in events):
        return [e for e in events if e.is_success and (not routes or e.route is None or e.route in routes)]
    calm = [e for e in events if not (e.is_failure or e.status or e.is_warning or BANNER.search(e.pattern))]
    first = {event.pattern: _time(event) for event in reversed(calm)}
    last = {event.pattern: _time(event) for event in calm}
    return [e for e in calm if last[e.pattern] - first[e.pattern] >= timedelta(seconds=1)]


def _stopped(ordinary: Sequence[Event], failures: Sequence[datetime]) -> list[Event]:
    """The recurring lines that stopped when the failures began.

    "Processed job 17" stops in an outage and a heartbeat doesn't, so only the first shows work going well.
    """
    if len(failures) < 3 or any(event.is_success for event in ordinary[:1]):
        return []
    going_on = {event.pattern for event in ordinary if _time(event) > failures[-10:][0]}
    return [event for event in ordinary if event.pattern not in going_on]


def _standing(
    streak: Streak, ordinary: Sequence[Event], events: Sequence[Event], enough: float, now: datetime
) -> Literal["ongoing", "over", "unclear"]:
    """Whether the streak goes on. It is over only after `enough` successes and a long enough quiet."""
    after = ordinary[bisect_right([_time(event) for event in ordinary], streak.latest) :]
    quiet, due = now - streak.latest, min(max(3 * streak.pace, _LEAST_QUIET), _LONG_QUIET)
    if len(after) >= enough and _time(after[-1]) - streak.latest >= due:
        # Ordinary lines are weak evidence, so they must outnumber the errors, or outlast them by far.
        if after[-1].is_success or len(after) >= len(streak.failures) or quiet > _LONG_QUIET:
            return "over"
        return "unclear"
    if len(streak.failures) < 2:
        return "unclear"
    is_last_word = not any(_time(e) - streak.latest > _ONE_REQUEST and not e.is_failure for e in events[-20:])
    is_recurring = streak.pace > timedelta() and quiet <= max(due, 2.5 * _LEAST_QUIET)
    has_lasted = streak.latest - streak.onset >= _LEAST_QUIET or streak.failures[-1].status is not None
    return "ongoing" if is_recurring or (is_last_word and has_lasted and quiet < _LONG_QUIET) else "unclear"


def _without_ids(text: str) -> str:
    return re.sub(r"\b[0-9a-f-]{8,}\b|\d+", "0", text)


def _time(event: Event) -> datetime:
    if event.time is None:
        raise ValueError("A streak is made only of events that have a time.")
    return event.time
