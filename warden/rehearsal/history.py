"""The history of one side's readings, which says whether a workload has held up or has really failed.

Everything starts at once, so a caller may crash until what it calls is up. A failure is therefore counted
afresh whenever another workload comes up. It is real only when it has lasted for the window and, if it is a
crash, has happened again.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from warden.diagnosis.symptoms import VAGUE, Kind
from warden.domain.objects import Ref
from warden.rehearsal.conditions import BATCH, Condition

_REPEATS = 2  # the first restart may follow a crash from before the dependency was up
_DOUBT = 2  # a workload that may only have called too early must fail this many times as long and as often


@dataclass
class _Outage:
    """A time of failure. A short recovery doesn't end it."""

    since: float
    setbacks: int
    kinds: set[Kind] = field(default_factory=set)


@dataclass
class _Track:
    condition: Condition = field(default_factory=lambda: Condition(state="starting"))
    first_well: float | None = None
    well_since: float | None = None
    longest_well: float = 0
    outage: _Outage | None = None
    setbacks: dict[str, int] = field(default_factory=dict)  # of pods that are gone, too


class History:
    """Times are seconds since the deployment."""

    def __init__(self, window: float) -> None:
        self._window = window
        self._now = 0.0
        self._tracks: dict[Ref, _Track] = {}

    def add(self, reading: Mapping[Ref, Condition], now: float) -> None:
        self._now = now
        tracks = {ref: self._tracks.setdefault(ref, _Track()) for ref in reading}
        risen = {r for r, each in reading.items() if each.state == "well" and tracks[r].first_well is None}
        for ref, condition in reading.items():
            if any(other != ref and other.kind != "CronJob" for other in risen):
                tracks[ref].outage = None
            self._advance(ref, tracks[ref], condition)

    @property
    def workloads(self) -> frozenset[Ref]:
        return frozenset(self._tracks)

    def condition(self, ref: Ref) -> Condition:
        return self._tracks[ref].condition

    def first_well(self, ref: Ref) -> float | None:
        return self._tracks[ref].first_well

    def longest_well(self, ref: Ref) -> float:
        return self._tracks[ref].longest_well

    def has_held(self, ref: Ref, at_least: float = 0) -> bool:
        """Well for the window, with no restart and no new pod."""
        since = self._tracks[ref].well_since
        wanted = 0 if ref.kind in BATCH else max(self._window, at_least)  # a run that succeeded stays so
        return since is not None and self._now - since >= wanted

    def has_failed(self, ref: Ref) -> bool:
        is_vague = any(symptom.kind in VAGUE for symptom in self.condition(ref).symptoms)
        return self._persists(ref) and not (is_vague and self.awaits_dependency(ref))

    def awaits_dependency(self, ref: Ref) -> bool:
        others = self.condition(ref).dependencies
        return not all(self.condition(each).state == "well" or self._persists(each) for each in others)

    def kinds(self, ref: Ref) -> set[Kind]:
        outage = self._tracks[ref].outage
        return outage.kinds if outage else set()

    def _persists(self, ref: Ref) -> bool:
        track = self._tracks[ref]
        condition, outage = track.condition, track.outage
        if condition.state != "failing" or outage is None:
            return False
        doubt = _DOUBT if condition.may_be_early else 1
        has_repeated = sum(track.setbacks.values()) - outage.setbacks >= doubt * _REPEATS
        has_lasted = self._now - outage.since >= doubt * self._window
        return has_lasted and (has_repeated or not condition.keeps_ending)

    def _advance(self, ref: Ref, track: _Track, condition: Condition) -> None:
        is_steady = ref.kind in BATCH or condition.setbacks == track.condition.setbacks
        track.condition = condition
        track.setbacks |= condition.setbacks
        if condition.state != "well":
            track.well_since = None
        elif track.well_since is None or not is_steady:
            track.well_since = self._now
        if track.well_since is not None:
            track.first_well = self._now if track.first_well is None else track.first_well
            track.longest_well = max(track.longest_well, self._now - track.well_since)
        if self.has_held(ref):
            track.outage = None
        if condition.state == "failing":
            track.outage = track.outage or _Outage(self._now, sum(track.setbacks.values()))
            track.outage.kinds |= condition.kinds
