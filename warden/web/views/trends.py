"""The overview's charts. An incident counts toward the UTC day on which it opened."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from statistics import median

from pydantic import BaseModel

from warden.assembly.service import Service
from warden.store.caps import DAY
from warden.store.protocol import Store
from warden.store.records import IncidentSummary

DAYS = 14
_FRESH = timedelta(hours=1)  # a change to an older incident shows within a minute


class Tally(BaseModel):
    incidents: int
    outcomes: dict[str, int]  # `working` counts those that have none yet
    pull_requests: int
    median_seconds_to_pull_request: float | None
    denials: int  # drills are left out
    tokens: int
    usd: float  # of the calls whose price is known
    unpriced_calls: int


class Day(Tally):
    date: date


class Trends(BaseModel):
    days: list[Day]  # oldest first, with the empty ones
    total: Tally
    last_24_hours: Tally  # what the daily budgets are held against
    daily_tokens: int
    daily_usd: float | None


def trends(service: Service, days: int = DAYS) -> Trends:
    fleet = service.fleet
    now = fleet.clock().astimezone(UTC)
    first = datetime.combine(now.date() - timedelta(days=days - 1), time(), UTC)
    minute = now.replace(second=0, microsecond=0)
    earlier = _as_of(minute, fleet.store, min(first, minute - DAY))
    digests = {each.id: each for each in (*earlier, *fleet.store.digests(now - _FRESH))}.values()
    start, a_day_ago, by_day = first.timestamp(), (now - DAY).timestamp(), defaultdict(list)
    for each in digests:
        by_day[(each.opened - start) // DAY.total_seconds()].append(each)
    return Trends(
        days=[Day(date=(first + n * DAY).date(), **vars(_tally(by_day[n]))) for n in range(days)],
        total=_tally([each for each in digests if each.opened >= start]),
        last_24_hours=_tally([each for each in digests if each.opened >= a_day_ago]),
        daily_tokens=fleet.budget.daily_tokens,
        daily_usd=fleet.budget.daily_usd,
    )


@lru_cache(maxsize=4)
def _as_of(minute: datetime, store: Store, since: datetime) -> list[IncidentSummary]:
    """Reads the store once a minute: `minute` is only there as the cache's key.

    An open page asks every few seconds, and Firestore bills each incident that is read.
    """
    return store.digests(since)


def _tally(digests: Sequence[IncidentSummary]) -> Tally:
    waits = [each.seconds_to_pull_request for each in digests if each.seconds_to_pull_request is not None]
    return Tally(
        incidents=len(digests),
        outcomes=Counter(each.outcome or "working" for each in digests),
        pull_requests=len(waits),
        median_seconds_to_pull_request=round(median(waits), 2) if waits else None,
        denials=sum(each.denials for each in digests),
        tokens=sum(each.tokens for each in digests),
        usd=round(sum(each.usd for each in digests), 8),
        unpriced_calls=sum(each.unpriced_calls for each in digests),
    )
