"""Tells how old a record really is, though the wall clock that stamped it may have jumped.

If the clock were set a year ahead by mistake, retention would delete everything. So each sweep adds the time
that has really passed, by a monotonic clock, to a count in the store. The difference between the wall clock
and that count is steady until the wall clock jumps, or the machine restarts. Each such difference is kept as
a `ClockOffset`, for the era in which it held.
"""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from pydantic import TypeAdapter, ValidationError

from warden.store.protocol import Store
from warden.store.records import Tick

_MARK = "elapsed"
_DRIFT_SECONDS = 60  # less than this is no jump
_MOST_ERAS = 100


@dataclass(frozen=True)
class ClockOffset:
    start: float  # on the count
    offset: float  # what the wall clock showed, less the count


@dataclass(frozen=True)
class Elapsed:
    seconds: float
    tick: Tick
    eras: tuple[ClockOffset, ...]  # oldest first

    def before(self, age: timedelta) -> datetime:
        """Whatever is stamped earlier than this is surely that old.

        It is the earliest that the wall clock has shown within that time.
        """
        then = self.seconds - age.total_seconds()
        if then < 0:  # the count is younger than that, and nothing is known of the time before it
            return datetime.fromtimestamp(0, UTC)
        ends = [*(era.start for era in self.eras[1:]), self.seconds]
        shown = (
            max(era.start, then) + era.offset for era, end in zip(self.eras, ends, strict=True) if end >= then
        )
        return datetime.fromtimestamp(min(shown), UTC)


_ELAPSED = TypeAdapter(Elapsed)


def count_time(store: Store, now: datetime) -> Elapsed:
    """Brings the count up to date. Call it under the sweep's lease."""
    tick = store.tick()
    try:
        last = _ELAPSED.validate_json(store.mark(_MARK) or "")
    except ValidationError:  # starting again only keeps things for longer
        last = Elapsed(0, tick, (ClockOffset(0, now.timestamp()),))
    passed = max(tick.seconds - last.tick.seconds, 0) if tick.clock == last.tick.clock else 0
    seconds, eras = last.seconds + passed, last.eras
    if abs((offset := now.timestamp() - seconds) - eras[-1].offset) > _DRIFT_SECONDS:
        # The jump came at some time since the last sweep, so each offset is taken where it keeps more.
        eras = (*eras, ClockOffset(seconds if offset > eras[-1].offset else last.seconds, offset))
    if len(eras) > _MOST_ERAS:
        first, second, *rest = eras
        eras = (replace(first, offset=min(first.offset, second.offset)), *rest)
    elapsed = Elapsed(seconds, tick, eras)
    store.set_mark(_MARK, _ELAPSED.dump_json(elapsed).decode())
    return elapsed
