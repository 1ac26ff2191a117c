"""Handles a new incident that blames a change which Warden itself proposed.

Suppose that Warden's fix is merged, and the workload alerts again. The new diagnosis blames the latest
commit, which is that fix. But the earlier incident is still verifying it, and will propose the revert itself.
Without this check there would be two reverts, or a fix and its revert proposed in turn for ever.
"""

from dataclasses import replace

from warden.domain.incidents import Incident, Outcome, Stage
from warden.domain.pull_requests import PullRequest
from warden.forge.protocol import Forge
from warden.investigation.verification import expected_in_git
from warden.store.protocol import Store

_MOST_COMPARED = 100


def left_to_an_earlier_incident(store: Store, forge: Forge, incident: Incident) -> Incident | None:
    """The incident, closed, if an earlier one is handling that change or has tried its revert. Else None."""
    for earlier in (each for each in store.open_incidents() if _would_undo(incident, each)):
        if earlier.stage is Stage.VERIFY or _is_merged(forge, earlier.followed):
            reason = (
                f"That change is Warden's own. Incident {earlier.id} is verifying it, "
                "and proposes its revert or tells a person."
            )
            return replace(incident, remembered=()).closed(Outcome.DISMISSED, reason)
    blamed = incident.plan.diagnosis.commit
    for earlier in (each for each in store.incidents(_MOST_COMPARED) if _would_undo(incident, each)):
        if earlier.revert is None or earlier.outcome is Outcome.RECOVERED:
            continue
        merged = earlier.revert if earlier.is_reverted else earlier.pull_request
        if blamed and merged and blamed.sha in (merged.head, merged.merge_commit):
            return incident.closed(Outcome.ESCALATED, _why_not_again(earlier.revert))
    return None


def _is_merged(forge: Forge, pull_request: PullRequest | None) -> bool:
    """The forge is asked, since the incident that follows it may not have polled yet."""
    return pull_request is not None and forge.pull_request(pull_request.number).state == "merged"


def _would_undo(incident: Incident, earlier: Incident) -> bool:
    if earlier.id == incident.id or earlier.estate != incident.estate or not earlier.pull_request:
        return False
    made = [(delta.ref, delta.path, delta.new) for delta in expected_in_git(earlier)]
    return all((delta.ref, delta.path, delta.old) in made for delta in incident.plan.fix.deltas)


def _why_not_again(revert: PullRequest) -> str:
    if revert.state == "merged":
        return f"Warden has already tried this fix, and {revert.url} took it back."
    return f"Warden has already offered to take that change back, in {revert.url}."
