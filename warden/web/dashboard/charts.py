"""The geometry of the overview's bar charts, in percent, so that they stretch and their labels don't."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date

from warden.web.dashboard.wording import OUTCOMES, Tone, compact, count, duration
from warden.web.views.trends import Day, Trends

TOP, BASE = 16, 84
_GROUPS: dict[Tone, str] = {
    "good": "Recovered",
    "info": "Working or proposed",
    "warn": "To a person",
    "bad": "Failed",
    "calm": "No change",
}


@dataclass(frozen=True)
class Block:
    tone: Tone
    y: float
    height: float


@dataclass(frozen=True)
class Bar:
    day: date
    x: float
    blocks: list[Block]
    reading: str


@dataclass(frozen=True)
class Chart:
    bars: list[Bar]
    width: float
    peak: str | None  # None if there is nothing to draw
    legend: Mapping[Tone, str]


def charts_of(trends: Trends) -> dict[str, Chart]:
    days = trends.days
    return {
        "outcomes": _chart(days, _outcomes, count, _GROUPS),
        "speed": _chart(days, _speed, duration),
        "denials": _chart(days, lambda day: {"bad": day.denials}, count),
        "tokens": _chart(days, lambda day: {"info": day.tokens}, compact),
    }


def _outcomes(day: Day) -> dict[Tone, float]:
    stack = dict.fromkeys(_GROUPS, 0.0)
    for outcome, number in day.outcomes.items():
        stack["info" if outcome == "working" else OUTCOMES[outcome][1]] += number
    return {tone: number for tone, number in stack.items() if number}


def _speed(day: Day) -> dict[Tone, float]:
    seconds = day.median_seconds_to_pull_request
    return {} if seconds is None else {"info": seconds}


def _chart(
    days: list[Day],
    stack_of: Callable[[Day], dict[Tone, float]],
    worded: Callable[[float], str],
    names: Mapping[Tone, str] | None = None,
) -> Chart:
    stacks = [stack_of(day) for day in days]
    peak = max(sum(each.values()) for each in stacks)
    slot = 100 / len(days)  # the width of one day
    bars = []
    for number, (day, stack) in enumerate(zip(days, stacks, strict=True)):
        blocks, y = [], float(BASE)
        for tone, value in stack.items():
            if value:
                height = value / peak * (BASE - TOP)
                y -= height
                blocks.append(Block(tone, round(y, 2), round(height, 2)))
        parts = (
            worded(value) + (f" {names[tone].lower()}" if names else "") for tone, value in stack.items()
        )
        bars.append(Bar(day.date, round((number + 0.14) * slot, 2), blocks, ", ".join(parts) or "none"))
    legend = {tone: name for tone, name in (names or {}).items() if any(tone in each for each in stacks)}
    return Chart(bars, round(slot * 0.72, 2), worded(peak) if peak else None, legend)
