"""The geometry of "what changed": the changes and the incident's milestones, placed on one time axis.

A commit may be a day old while the onset and the alert are seconds apart. So the axis is to scale except in
its long quiet stretches, which are cut short and marked.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate, pairwise
from statistics import median_low

from warden.domain.incidents import Standing
from warden.investigation.timeline_rows import ChangeRow
from warden.web.dashboard.wording import MILESTONES, STANDINGS, Tone, source_of
from warden.web.views.milestones import Milestone

LEFT, RIGHT = 6.0, 94.0  # every place is a percentage of the drawing's width
_LONGEST_GAP = 4  # times the median gap
_NEVER_CUT = 15  # seconds
_OFF_THE_AXIS = ("received", "resolved")
_MOST_SUSPECT_FIRST = (Standing.SUSPECTED, Standing.NOT_IMPLICATED, Standing.RULED_OUT)


@dataclass(frozen=True)
class Point:
    time: datetime
    name: str
    tone: Tone
    standing: str | None = None  # of a change. A milestone has none
    row: int | None = None  # the change's place among the incident's rows


@dataclass(frozen=True)
class Band:
    name: str
    tone: Tone
    x: float
    width: float


@dataclass(frozen=True)
class TimeAxis:
    points: list[tuple[float, Point]]  # oldest first
    bands: list[Band]
    cuts: list[float]
    has_early_suspect: bool  # one that is older than the last good moment, which takes explaining


def time_axis(changes: Sequence[ChangeRow], milestones: Sequence[Milestone]) -> TimeAxis | None:
    """None where there is nothing to contrast."""
    # To the second, as the changes' times are, or a commit could seem to follow the onset that it caused.
    times = {each.kind: each.time.replace(microsecond=0) for each in milestones}
    if "alert" in times:
        del times["opened"]
    marked = [Point(time, *MILESTONES[kind]) for kind, time in times.items() if kind not in _OFF_THE_AXIS]
    points = sorted([*_changes(changes), *marked], key=lambda each: (each.time, _rank(each)))
    if len(points) < 2:
        return None
    places, cuts = _scale([each.time for each in points])
    bands = []
    if "onset" in times:
        onset = places[times["onset"]]
        if "last_good" in times and (good := places[times["last_good"]]) < onset:
            bands.append(Band("It broke in here", "warn", good, round(onset - good, 2)))
        if "recovery" not in times:
            bands.append(Band("No recovery seen", "bad", onset, round(100 - onset, 2)))
        elif (recovery := places[times["recovery"]]) > onset:
            bands.append(Band("Until the recovery", "bad", onset, round(recovery - onset, 2)))
    suspected = (each.time for each in changes if each.standing is Standing.SUSPECTED and each.time)
    is_early = "last_good" in times and any(datetime.fromisoformat(t) < times["last_good"] for t in suspected)
    return TimeAxis([(places[each.time], each) for each in points], bands, cuts, is_early)


def _rank(point: Point) -> int:
    """Within one second: the last good moment, then the changes, and then what came of them."""
    if point.name == MILESTONES["last_good"][0]:
        return 0
    return 1 if point.standing else 2


def _changes(changes: Sequence[ChangeRow]) -> Iterator[Point]:
    """One point for a commit, however many fields it changed. It stands as its most suspect field does."""
    seen = set()
    for change in sorted(changes, key=lambda each: _MOST_SUSPECT_FIRST.index(each.standing)):
        key = change.commit or (change.kind, change.target, change.time)
        if change.time and key not in seen:
            seen.add(key)
            standing, tone = STANDINGS[change.standing]
            time = datetime.fromisoformat(change.time)
            yield Point(time, source_of(change), tone, standing, changes.index(change))


def _scale(times: Sequence[datetime]) -> tuple[dict[datetime, float], list[float]]:
    """The place of each time, and the middle of each stretch that was cut."""
    distinct = sorted(set(times))
    gaps = [(later - earlier).total_seconds() for earlier, later in pairwise(distinct)]
    if not gaps:
        return {distinct[0]: 50.0}, []
    longest = max(_NEVER_CUT, _LONGEST_GAP * median_low(gaps))
    offsets = list(accumulate((min(gap, longest) for gap in gaps), initial=0.0))
    places = [round(LEFT + (RIGHT - LEFT) * offset / offsets[-1], 2) for offset in offsets]
    cuts = [
        round(sum(ends) / 2, 2) for gap, ends in zip(gaps, pairwise(places), strict=True) if gap > longest
    ]
    return dict(zip(distinct, places, strict=True)), cuts
