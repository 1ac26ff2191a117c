"""Notices when another change has replaced a merged fix before it reached the cluster.

For example, the fix sets the image back to `v1`, and someone pushes `v3` before the pipeline has run. The
cluster will never have `v1`, so the incident ends as `overtaken` instead of waiting for it. First `v3` gets
the time to work that `v1` had, so that nobody is told that it has failed while it is on its way.
"""

from dataclasses import replace
from datetime import datetime

from warden.domain.errors import RenderError
from warden.domain.evidence import ClusterState
from warden.domain.incidents import Incident, Outcome, Replacement, Verification
from warden.incidents.pull_requests.auto_close import examine_workload, healthy_period, objects_in_git
from warden.incidents.pull_requests.polling import pause_at
from warden.investigation.estate import Estate
from warden.investigation.verification import (
    expected_in_cluster,
    expected_in_git,
    fresh_state,
    healthy_window,
    is_replaced,
    look,
)
from warden.store.protocol import Store

_REPLACED = "A later commit has replaced the merged change."


def read_merged_change(
    estate: Estate, store: Store, incident: Incident, seen: Verification, now: datetime
) -> tuple[Incident, Verification, Outcome | None, str | None]:
    """One poll's reading, with the outcome that it has earned and how the change was overtaken, if either."""
    state = fresh_state(estate, incident)
    seen, earned = look(estate, incident, seen, state, now)
    how = None
    if seen.in_effect is None:
        incident, seen, how = _look_for_overtaking(estate, store, incident, seen, state, now)
    return incident, seen, earned, how


def _look_for_overtaking(
    estate: Estate, store: Store, incident: Incident, seen: Verification, state: ClusterState, now: datetime
) -> tuple[Incident, Verification, str | None]:
    """The updated incident and verification, and a sentence on how the fix was overtaken, if it was."""
    workload = incident.plan.workload
    examined = examine_workload(incident, state)
    period = healthy_period(estate, store, incident, examined, now)
    if incident.offer:
        incident = replace(incident, offer=replace(incident.offer, lull=period))
    has_other_values = bool(examined) and is_replaced(expected_in_cluster(incident), examined[0].objects)
    is_overdue = now - seen.merge_seen >= estate.timeouts.apply
    if has_other_values and is_overdue and period and now - period.since >= healthy_window(estate, incident):
        how = f"{workload.name} is healthy with other values than the merged ones, which git still has."
        return incident, seen, how

    if has_other_values and any(symptom.is_young for each in examined for symptom in each.symptoms):
        return incident, seen, None  # the other change is still rolling out, and its result is worth telling
    is_git_due = seen.git_read is None or now - seen.git_read >= pause_at(now - seen.merge_seen)
    if not ((has_other_values or is_overdue) and is_git_due):
        return incident, seen, None
    try:
        in_git, merged = objects_in_git(estate, incident), expected_in_git(incident)
    except RenderError:
        return incident, replace(seen, git_read=now), None  # nothing shows that it has gone
    if all(delta.holds_in(in_git.get(delta.ref)) for delta in merged):
        return incident, replace(seen, git_read=now, replacement=None), None

    # A commit that only takes the fix back gives the pipeline nothing new to apply.
    is_taken_back = all(delta.inverse().holds_in(in_git.get(delta.ref)) for delta in merged)
    if not (period or is_taken_back) and (pending := _pending(estate, seen, now, is_live=has_other_values)):
        summary = f"{_REPLACED} Warden is waiting for that one to take effect."
        return incident, replace(seen, replacement=pending, summary=summary), None
    health = "is healthy" if period else "isn't healthy, so its alert is investigated afresh"
    how = f"{workload.name} {health if examined else 'has been deleted'}"
    return incident, seen, f"{_REPLACED} {how}."


def _pending(estate: Estate, seen: Verification, now: datetime, *, is_live: bool) -> Replacement | None:
    """The replacement, while it still has time to be applied or, once it is live, to work."""
    replacement = seen.replacement
    if replacement is None or replacement.is_live != is_live:
        replacement = Replacement(since=now, is_live=is_live)
    allowed = estate.timeouts.window if is_live else estate.timeouts.apply
    return replacement if now - replacement.since < allowed else None
