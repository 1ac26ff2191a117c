"""Decides whether an estate may open another pull request.

An incident reserves its pull request before it opens it. Each store reads the reservations in its own
transaction and calls this, so that both count alike.
"""

from collections.abc import Iterable
from datetime import datetime, timedelta

from warden.domain.incidents import Stage
from warden.store.records import Cap, Caps, Reservation

DAY = timedelta(days=1)
_PROPOSING = (Stage.REMEDIATE, Stage.REVERT, Stage.AWAIT_MERGE)
_STILL_RUNNING = timedelta(minutes=5)


def reservation_of(cause: str, time: datetime, stage: str | None, now: datetime) -> Reservation:
    """A stored reservation, with whether it still counts as an open pull request.

    `stage` is None if the incident isn't stored. `warden investigate` stores its incident only at the end, so
    such a reservation counts for a few minutes.
    """
    is_waiting = stage in _PROPOSING if stage else now - time < _STILL_RUNNING
    return Reservation(cause=cause, time=time, is_waiting=is_waiting)


def cap_reached(earlier: Iterable[Reservation], cause: str, now: datetime, caps: Caps) -> Cap | None:
    """Incidents with one cause share a pull request, so each cause counts once."""
    reservations = list(earlier)
    waiting = {each.cause for each in reservations if each.is_waiting}
    today = {each.cause for each in reservations if now - each.time < DAY}
    if cause not in waiting and len(waiting) >= caps.open:
        return "open"
    if cause not in today | waiting and len(today) >= caps.per_day:
        return "per_day"
    return None
