"""What an incident's template is given, besides the story itself."""

from collections.abc import Sequence
from dataclasses import dataclass
from heapq import merge
from operator import attrgetter

from warden.investigation.timeline_rows import ChangeRow
from warden.web.dashboard.progress import progress_of
from warden.web.dashboard.time_axis import time_axis
from warden.web.views.milestones import Milestone
from warden.web.views.story import Moment, Story

# These come from the diagnosis or the sender's clock, and are drawn on the time axis instead.
_BEFORE_THE_TIMELINE = ("last_good", "onset", "alert", "opened")


@dataclass(frozen=True)
class FoldedChange:
    number: int  # its first row's place among the incident's, which the time axis links to
    row: ChangeRow
    targets: list[str]


def models_of(story: Story) -> dict[str, object]:
    return {
        "story": story,
        "steps": progress_of(story),
        "axis": time_axis(story.incident.what_changed, story.milestones),
        "changes": folded_changes(story.incident.what_changed),
        "rows": timeline_rows(story),
    }


def folded_changes(changes: Sequence[ChangeRow]) -> list[FoldedChange]:
    """One commit often makes the same change to many objects, as a common label does. They share a row."""
    folded: dict[object, FoldedChange] = {}
    for number, row in enumerate(changes):
        key = row.model_dump_json(exclude={"target"}) if row.commit else number
        folded.setdefault(key, FoldedChange(number, row, [])).targets.append(row.target)
    return list(folded.values())


def timeline_rows(story: Story) -> list[Moment | Milestone]:
    """This page of the ledger's entries, in their own order, with the milestones that fall among them."""
    since, until = story.timeline_since, story.timeline_until
    milestones: list[Moment | Milestone] = [
        each
        for each in story.milestones
        if each.kind not in _BEFORE_THE_TIMELINE
        if (since is None or each.time >= since) and (until is None or each.time < until)
    ]
    return list(merge(milestones, story.timeline, key=attrgetter("time")))
