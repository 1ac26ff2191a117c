"""Judges the share of requests that fail against its usual level.

A share means little without its count. One error in two requests is no outage, and three good requests
are no recovery from a failure of one in ten. So a failure must hold more errors than chance explains, and it
ends only after enough good requests. Where neither can be said, there is no trend.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from warden.domain.evidence import Citation, Trend
from warden.metrics.promql import clock
from warden.metrics.request_counters import RATE_WINDOW

_CLEAR_RISE = 0.01  # a failing share is this much above the usual one, and at least twice it
# The usual share is capped, or a failure that outlasts the look-back would pass for the usual level.
_MOST_USUAL = 0.05
_FEWEST_ERRORS = 3
# A failure has ended once it would have caused this many more errors, had it gone on.
_ERRORS_SPARED = 5
_PRIOR_REQUESTS = 20
_ENOUGH_REQUESTS = 200  # to tell a share of 1% from none
_BLOCKS, _SHORTEST_BLOCK = 24, 4


@dataclass(frozen=True)
class Sample:
    """The requests of one step, as estimated from the rate in the window that ends at `time`."""

    time: datetime
    requests: float
    errors: float


def error_trend(metric: str, samples: Sequence[Sample], now: datetime) -> Trend | None:
    samples = [each for each in samples if each.requests > 0]
    if not samples or now - samples[-1].time >= RATE_WINDOW:
        return None
    usual, latest = _usual_share(samples), _share(samples[-1:])
    threshold = max(2 * usual, usual + _CLEAR_RISE)
    periods = _periods_above(samples, threshold)
    # Judged on the average, since a period includes its dips.
    raised = [each for each in periods if _share(samples[each]) >= threshold]
    failures = [period for period in raised if _is_beyond_chance(samples[period], usual)]
    source = f"metric {metric}"
    if periods and periods[-1] not in failures and not _has_ended(samples, periods[-1]):
        return None  # a few errors just now, which may be a failure's first
    if not failures:
        if _share(_recent(samples)) >= _CLEAR_RISE:
            return None  # steady, but an alert may well be about this very level
        quote = f"{latest:.1%} of requests are 5xx, with no clear rise since {clock(samples[0].time)}."
        return Trend(citation=Citation(source, quote), is_failing=False, last_good=None, first_bad=None)

    failure = failures[-1]
    during = samples[failure]
    earlier = [period for period in failures if period.stop <= failure.start]
    before = samples[earlier[-1].stop if earlier else 0 : failure.start]
    is_failing = not _has_ended(samples, failure)
    until = "" if is_failing else f" to {clock(during[-1].time)}"
    contrast = f", against {_share(before):.1%} before" if before else ", when the record begins"
    requests = sum(each.requests for each in during)
    quote = (
        f"{_share(during):.1%} of about {requests:,.0f} requests were 5xx from {clock(during[0].time)}{until}"
        f"{contrast}. Now {latest:.1%} are."
    )
    return Trend(
        citation=Citation(source, quote),
        is_failing=is_failing,
        last_good=_last_good(before),
        first_bad=during[0].time,
    )


def _share(samples: Sequence[Sample]) -> float:
    return sum(each.errors for each in samples) / sum(each.requests for each in samples)


def _recent(samples: Sequence[Sample]) -> Sequence[Sample]:
    """The fewest of the latest samples that hold enough requests, or else all of them."""
    requests = 0.0
    for index in reversed(range(len(samples))):
        requests += samples[index].requests
        if requests >= _ENOUGH_REQUESTS:
            return samples[index:]
    return samples


def _usual_share(samples: Sequence[Sample]) -> float:
    """The share of errors in normal times, taken from the best block of samples.

    An average wouldn't do, since most of the record may be the failure. But the best block is also the
    luckiest, so it is pooled with those that differ from it only by chance.
    """
    # With little traffic a block must be longer, or every difference between two could be chance.
    size = max(len(samples) // _BLOCKS, _SHORTEST_BLOCK, min(len(_recent(samples)), len(samples) // 3))
    if len(samples) < 2 * size:
        return min(_MOST_USUAL, *(_share([each]) for each in samples))
    blocks = [samples[start : start + size] for start in range(0, len(samples) - size + 1, size)]
    usual = min(map(_share, blocks))
    for _ in range(2):  # the first round still starts from the lucky figure
        alike = [block for block in blocks if not _is_beyond_chance(block, usual)]
        usual = _share([sample for block in alike for sample in block])
    return min(usual, _MOST_USUAL)


def _periods_above(samples: Sequence[Sample], threshold: float) -> list[slice]:
    """The stretches at or above the threshold. A dip too short for a recovery doesn't split one."""
    periods: list[slice] = []
    for index, sample in enumerate(samples):
        if _share([sample]) < threshold:
            continue
        if periods and (periods[-1].stop == index or not _has_ended(samples[:index], periods[-1])):
            periods[-1] = slice(periods[-1].start, index + 1)
        else:
            periods.append(slice(index, index + 1))
    return periods


def _has_ended(samples: Sequence[Sample], period: slice) -> bool:
    """Whether enough requests have been served since the stretch to show that it is over."""
    since = sum(each.requests for each in samples[period.stop :])
    during = samples[period]
    # One error in one request doesn't show a share of 100%, so a short period's share is marked down.
    share = sum(each.errors for each in during) / (sum(each.requests for each in during) + _PRIOR_REQUESTS)
    # The floor keeps stray errors from joining up into one period that grows ever thinner and never ends.
    return since * max(share, 2 * _CLEAR_RISE) >= _ERRORS_SPARED


def _is_beyond_chance(period: Sequence[Sample], usual: float) -> bool:
    """Four standard deviations above the usual count, taking errors to come independently."""
    expected = usual * sum(each.requests for each in period)
    return sum(each.errors for each in period) >= expected + 4 * math.sqrt(expected) + _FEWEST_ERRORS


def _last_good(before: Sequence[Sample]) -> datetime | None:
    """A window earlier than the last good sample, since a rate shows the first errors only after two scrapes.

    A time that is too late would clear the very change that caused the failure.
    """
    if not before:
        return None
    return max(before[0].time, before[-1].time - RATE_WINDOW)
