"""Undoes a change to a chart's version or values, where the chart can't be rendered.

It goes back to what the last good run had, which may be several commits ago. Values that were changed
together with a version go back with it, since they were written for that version.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from warden.comparison.objects import compare
from warden.diagnosis.declarations import Declared
from warden.diagnosis.evidence.facts import Failure
from warden.domain.changes import Change, Delta, History, apply_all, text_of
from warden.domain.unrendered import declared_changes, going_back_with, is_version


class Downgrade(NamedTuple):
    deltas: list[Delta]  # of the stand-in
    earlier: list[Change]  # older changes that it undoes too, newest first
    obstacle: str | None


def downgrade_for(changes: Sequence[Change], failure: Failure, history: History) -> Downgrade:
    """`changes` are of one commit, and each has an origin."""
    origins = [change.origin for change in changes if change.origin]
    origins += [delta for change in changes if isinstance(change, Declared) for delta in change.along]
    ref, declared = origins[0].ref, declared_changes(history)
    earlier = _never_good(origins[0], changes[0], failure, history)
    objects, obstacle = dict(history.objects), None
    for commit, undone in ((changes[0].commit, origins), *((c.commit, [c.delta]) for c in earlier)):
        made = [each.delta for each in declared if each.commit == commit and each.delta.ref == ref]
        is_held = [each for each in made if each.holds_in(objects[ref])]
        along = [other for delta in undone for other in going_back_with(delta, is_held)]
        if any(map(is_version, along + undone)) and any(
            d.path[0] == "lock" for d in made if d not in is_held
        ):
            obstacle = (
                "The chart's lock has changed since. Restore the version, and run `helm dependency update`."
            )
        for delta in (*along, *undone):
            if delta.is_hidden:
                obstacle = "A secret changed with it, which Warden neither shows nor writes."
            elif delta.path[0] == "templates":
                obstacle = "It changed a file that can't be rendered, so no edit to it can be checked."
            elif delta.holds_in(objects[delta.ref]):
                objects = apply_all(objects, [delta.inverse()])
    return Downgrade(compare(history.objects, objects), earlier, obstacle)


def _never_good(origin: Delta, change: Change, failure: Failure, history: History) -> list[Change]:
    """The earlier changes whose values never worked either, as when one bad version followed another."""
    good = failure.timeline.good
    same = [each for each in history.of_field(origin.ref, origin.path) if each.delta.preceding is None]
    commits = [each.commit for each in same]
    if not good or origin.preceding is not None or change.commit is None or change.commit not in commits:
        return []
    chain = same[commits.index(change.commit) :]
    shown = text_of(good[0].template)
    for index, each in enumerate(chain):
        value = re.escape(str(each.delta.old).removeprefix("v"))
        if len(value) > 2 and re.search(rf"(?<![\w.])v?{value}(?![^\W_]|\.)", shown):
            return chain[1 : index + 1]
    # The good run doesn't say which value it had, so go by the rollouts that came after it.
    rollouts = failure.timeline.rollouts
    templates = [each.template for each in rollouts]
    failed = rollouts[: templates.index(good[0].template)] if good[0].template in templates else []
    found, until = [], change.commit.time
    for each in chain[1:]:
        if each.commit is None:
            break
        since = each.commit.time
        if since < good[0].started or not any(since <= rollout.since < until for rollout in failed):
            break
        found.append(each)
        until = since
    return found
