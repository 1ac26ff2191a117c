"""Delivers messages to people, on the configured channels and as comments on pull requests.

A message is stored as a `Notice` in the same write as the outcome that it reports, and is sent later. So a
channel that is down delays no incident, and loses nothing while it is retried. A notice is removed only after
it is sent, so a crash between the two sends it again, with the same id.
"""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from warden.common.revert_command import revert_command_in
from warden.domain.errors import Halted, StorageError, WardenError
from warden.domain.incidents import Incident
from warden.incidents.fleet import Fleet
from warden.notify.protocol import Channel, Undelivered
from warden.proposals.comments import (
    FORGE_CHANNEL,
    correction_comment,
    is_for_the_pull_request,
    outcome_comment,
)
from warden.proposals.messages import event_between, message_of
from warden.store.leases import holding
from warden.store.records import Notice
from warden.telemetry import events

_LONGEST_BACKOFF = timedelta(minutes=5)
_BEYOND_ANY_PAUSE = timedelta(days=30)
_MOST_READ = 10_000
_ONE_OUTBREAK = timedelta(hours=1)
_MOST_COMPARED = 50
_logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Outbox:
    fleet: Fleet
    lease_term: timedelta
    channels: Mapping[str, Channel] = field(default_factory=dict)
    public_url: str | None = None
    give_up_after: timedelta = timedelta(days=1)

    def notices(self, before: Incident, after: Incident) -> list[Notice]:
        """The notices to store with a step that turned `before` into `after`. Most steps have none."""
        event = event_between(before, after)
        if event is None or self._repeats_an_escalation(after):
            return []
        now, notices = self.fleet.clock(), []
        for name, channel in self.channels.items():
            # The outcome can't be the id, since an incident may be proposed twice.
            key = f"{after.id}-{time.time_ns():x}-{name}"
            try:
                message = message_of(after, event, message_id=key, now=now, public_url=self.public_url)
                body = channel.render(message)
            except Exception:  # the outcome must be stored all the same
                _logger.exception("%s: a message to %s couldn't be written", after.id, name)
                continue
            notices.append(Notice(id=key, channel=name, incident=after.id, body=body, created=now, due=now))
        if after.outcome and is_for_the_pull_request(before, after):
            notices.append(comment_notice(after, outcome_comment(after, after.outcome), now))
        if (text := correction_comment(before, after)) and after.correction and after.correction.pull_request:
            notices.append(
                replace(comment_notice(after, text, now), pull_request=after.correction.pull_request.number)
            )
        return notices

    def _repeats_an_escalation(self, incident: Incident) -> bool:
        """One commit can break many workloads, and people need be asked to revert it only once."""
        command = revert_command_in(incident.reason)
        return command is not None and any(
            each.estate == incident.estate
            and each.workload != incident.workload
            and abs(incident.opened - each.opened) < _ONE_OUTBREAK
            and revert_command_in(each.reason) == command
            for each in self.fleet.store.incidents(_MOST_COMPARED)
        )

    def due_channels(self) -> set[str]:
        return {each.channel for each in self.fleet.store.due_notices(self.fleet.clock(), _MOST_READ)}

    def deliver_due(self) -> int:
        """Delivers to all channels in parallel, and returns how many notices left the outbox."""
        names = self.due_channels()
        with ThreadPoolExecutor(max(len(names), 1), "outbox") as pool:
            return sum(pool.map(self.deliver_to, names))

    def deliver_to(self, channel: str, is_stopping: Callable[[], bool] = lambda: False) -> int:
        total = 0
        # Go round again until nothing is left. Another replica may have stored a notice meanwhile, and given
        # up because this one held the lease on the notice ahead of it.
        while delivered := self._round(channel, is_stopping):
            total += delivered
        return total

    def _round(self, channel: str, is_stopping: Callable[[], bool]) -> int:
        delivered, quiet_until = 0, self._quiet_until(channel)
        for queue in self._queues(channel):
            for position, notice in enumerate(queue):
                if is_stopping() or (channel == FORGE_CHANNEL and self.fleet.halts()):
                    return 0
                if (due := max(notice.due, quiet_until)) > self.fleet.clock():
                    self._postpone(queue[position:], due)
                    break
                if not self._deliver(notice):
                    quiet_until = self._quiet_until(channel)
                    break
                delivered += 1
        return delivered

    def _queues(self, channel: str) -> list[list[Notice]]:
        """One for each incident, oldest first. A notice that isn't due still holds back those behind it."""
        pending = self.fleet.store.due_notices(self.fleet.clock() + _BEYOND_ANY_PAUSE, _MOST_READ)
        queues: dict[str, list[Notice]] = defaultdict(list)
        for notice in sorted(pending, key=lambda each: (each.created, each.id)):
            if notice.channel == channel:
                queues[notice.incident].append(notice)
        return list(queues.values())

    def _deliver(self, notice: Notice) -> bool:
        """True if the notice has left the outbox: it was sent, given up, or its channel no longer exists."""
        store = self.fleet.store
        with holding(store, f"notice/{notice.id}", self.lease_term) as lease:
            if not lease or store.notice(notice.id) != notice:
                return False
            if notice.channel not in (*self.channels, FORGE_CHANNEL):
                store.drop_notice(notice.id)
                events.notice_dropped(notice)
                return True
            try:
                self._send(notice)
            except StorageError:
                raise
            except Halted:
                return False
            except WardenError as error:
                return self._failed(notice, error)
            except Exception as error:  # one notice must not hold up the rest for ever
                _logger.exception("%s: a message to %s met a fault", notice.incident, notice.channel)
                return self._failed(notice, Undelivered(f"Warden has a fault ({type(error).__name__})."))
            store.drop_notice(notice.id)
            events.notice_delivered(notice)
            return True

    def _send(self, notice: Notice) -> None:
        if notice.channel != FORGE_CHANNEL:
            return self.channels[notice.channel].send(notice.id, notice.body)
        incident = self.fleet.store.incident(notice.incident)
        if incident is None or incident.estate not in self.fleet.estates:
            raise Undelivered("Its incident isn't stored, or its estate is no longer in the settings.")
        corrected = incident.correction.pull_request if incident.correction else None
        refuted = incident.refuted.pull_request if incident.refuted else None
        for pull_request in filter(None, (incident.pull_request, corrected, refuted)):
            if notice.pull_request in (None, pull_request.number):
                return self.fleet.writer(incident).comment(pull_request, notice.body)
        raise Undelivered("Its incident no longer has that pull request.")

    def _failed(self, notice: Notice, error: WardenError) -> bool:
        """Schedules another attempt, or gives the notice up if it is too old. True if it was given up."""
        store, now = self.fleet.store, self.fleet.clock()
        pause = min(timedelta(seconds=2 ** min(notice.attempts + 1, 16)), _LONGEST_BACKOFF)
        if isinstance(error, Undelivered):
            pause = max(pause, min(error.retry_after or pause, self.give_up_after))
            if error.is_down or error.retry_after:
                store.set_mark(_quiet_mark(notice.channel), (now + pause).isoformat())
        if now - notice.created < self.give_up_after:
            store.put_notice(replace(notice, attempts=notice.attempts + 1, due=now + pause))
            events.notice_failed(notice, error)
            return False
        store.drop_notice(notice.id)
        events.notice_given_up(notice, error)
        return True

    def _postpone(self, notices: list[Notice], due: datetime) -> None:
        """Moves the notices' due time on. Each is leased first, so one that was just sent isn't revived."""
        store = self.fleet.store
        for notice in (each for each in notices if each.due < due):
            with holding(store, f"notice/{notice.id}", self.lease_term) as lease:
                if not lease or store.notice(notice.id) != notice:
                    continue
                if self.fleet.clock() - notice.created < self.give_up_after:
                    store.put_notice(replace(notice, due=due))
                else:
                    store.drop_notice(notice.id)
                    events.notice_given_up(notice, Undelivered("Earlier messages to it still fail."))

    def _quiet_until(self, channel: str) -> datetime:
        """A channel that is down, or asked for a pause, gets nothing from any replica until then."""
        until = self.fleet.store.mark(_quiet_mark(channel))
        return datetime.fromisoformat(until) if until else self.fleet.clock()


def comment_notice(incident: Incident, body: str, now: datetime) -> Notice:
    key = f"{incident.id}-{time.time_ns():x}-{FORGE_CHANNEL}"
    return Notice(id=key, channel=FORGE_CHANNEL, incident=incident.id, body=body, created=now, due=now)


def _quiet_mark(channel: str) -> str:
    return f"quiet {channel}"
