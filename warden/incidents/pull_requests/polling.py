"""Asks the forge about a pull request once for all the incidents that follow it, and less often as it ages.

A forge limits requests, and most pull requests wait for hours. The last answer is kept in the store, so that
replicas share it too.
"""

import secrets
import threading
from dataclasses import dataclass
from datetime import datetime, timedelta
from weakref import WeakValueDictionary

from warden.domain.incidents import Incident
from warden.domain.pull_requests import PullRequest, RehearsalCheck
from warden.incidents.fleet import Fleet
from warden.investigation.estate import Estate
from warden.store.marks import Marks
from warden.store.protocol import Store

_LONGEST_PAUSE = timedelta(minutes=5)
_AGE_PER_PAUSE = 10


@dataclass(frozen=True, kw_only=True)
class Poll:
    pull_request: PullRequest
    rehearsal: RehearsalCheck | None
    time: datetime
    changed: datetime  # when an answer last differed from the one before
    event: str | None  # the latest webhook event from before it asked


_POLLS, _EVENTS = Marks("poll", Poll), Marks("event", str)  # by the pull request's URL
_LOCKS: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()


def pause_at(age: timedelta) -> timedelta:
    """How long to wait between two looks at something that has stood still for this long."""
    return min(age / _AGE_PER_PAUSE, _LONGEST_PAUSE)


def poll(fleet: Fleet, incident: Incident, pull_request: PullRequest, *, not_before: datetime | None) -> Poll:
    """The stored answer, or a new one if a poll is due, a webhook came, or it predates `not_before`."""
    store, estate = fleet.store, fleet.estates[incident.estate]
    # A sweep sets incidents going together. The first asks, and the rest wait for its answer.
    lock = _LOCKS.setdefault(pull_request.url, threading.Lock())
    with lock:
        now = fleet.clock()
        last, event = _POLLS.get(store, pull_request.url), _EVENTS.get(store, pull_request.url)
        is_outdated = last and (last.event != event or (not_before and last.time <= not_before))
        if last and not is_outdated and not _is_due(last, estate, incident, now):
            return last
        forge = estate.required_forge()
        fresh, check = forge.pull_request(pull_request.number), None
        # Only a fix is rehearsed. The check of a closed one says why another incident closed it.
        is_rehearsed = estate.rehearses and not (incident.revert or incident.correction)
        if is_rehearsed and fresh.head and fresh.state != "merged":
            check = forge.rehearsal(fresh.head)
        changed = last.changed if last and (last.pull_request, last.rehearsal) == (fresh, check) else now
        answer = Poll(pull_request=fresh, rehearsal=check, time=now, changed=changed, event=event)
        _POLLS.set(store, pull_request.url, answer)
        return answer


def note_event(store: Store, pull_request: PullRequest) -> None:
    """Makes the next poll ask the forge. The token is random, so a poll under way can't pass as newer."""
    _EVENTS.set(store, pull_request.url, secrets.token_hex(8))


def prune_polls(store: Store) -> None:
    followed = {each.followed.url for each in store.open_incidents() if each.followed}
    for marks in (_POLLS, _EVENTS):
        for url in marks.all(store).keys() - followed:
            marks.remove(store, url)


def _is_due(last: Poll, estate: Estate, incident: Incident, now: datetime) -> bool:
    step, pause = estate.timeouts.poll, pause_at(last.time - last.changed)
    if pause <= step and incident.polled == last.time:
        # This incident has already seen the stored answer, and it comes back only once per poll interval.
        return True
    return not timedelta() <= now - last.time < max(pause, step)
