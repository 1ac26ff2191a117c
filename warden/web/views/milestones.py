"""What happened to an incident outside Warden, and so has no entry in the ledger."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import groupby
from typing import Literal

from pydantic import BaseModel

from warden.common.text import some
from warden.domain.incidents import Incident
from warden.domain.pull_requests import PullRequest
from warden.store.records import ReceivedAlert

MilestoneKind = Literal[
    "last_good", "onset", "alert", "opened", "received", "resolved", "merge", "revert_merge", "recovery"
]


class Milestone(BaseModel):
    kind: MilestoneKind
    time: datetime
    sentence: str


def milestones_of(
    incident: Incident, alerts: Sequence[ReceivedAlert], well_since: datetime | None
) -> list[Milestone]:
    """Oldest first."""
    found = [*_failure(incident), *_alerts(alerts), *_merges(incident)]
    if well_since:
        sentence = "Warden's readings showed no failure from here on."
        found.append(Milestone(kind="recovery", time=well_since, sentence=sentence))
    return sorted(found, key=lambda each: each.time)


def _failure(incident: Incident) -> Iterator[Milestone]:
    diagnosis, name = incident.diagnosis, incident.alert.name or "The alert"
    if diagnosis and diagnosis.last_good:
        yield Milestone(
            kind="last_good", time=diagnosis.last_good, sentence="It is last known to have worked."
        )
    if diagnosis and diagnosis.onset:
        yield Milestone(kind="onset", time=diagnosis.onset, sentence="It is first known to have failed.")
    if incident.alert.started:
        yield Milestone(kind="alert", time=incident.alert.started, sentence=f"{name} began to fire.")
    yield Milestone(kind="opened", time=incident.opened, sentence="Warden opened this incident.")


def _alerts(alerts: Sequence[ReceivedAlert]) -> Iterator[Milestone]:
    """A run of alerts with the same fate is one milestone, so that a storm doesn't bury the rest."""
    for (is_resolved, disposition), group in groupby(alerts, key=_fate):
        run = list(group)
        names = some((each.alert.name or "unnamed" for each in run if each.alert), most=3)
        what = f"An alert ({names})"
        if len(run) > 1:
            what = f"{len(run)} alerts ({names}), the last at {run[-1].time.astimezone(UTC):%d %b %H:%M:%S},"
        if is_resolved:
            yield Milestone(kind="resolved", time=run[0].time, sentence=f"{what} came in as resolved.")
        else:
            yield Milestone(kind="received", time=run[0].time, sentence=f"{what} came in. {disposition}")


def _fate(received: ReceivedAlert) -> tuple[bool, str | None]:
    return bool(received.alert and received.alert.status == "resolved"), received.disposition


def _merges(incident: Incident) -> Iterator[Milestone]:
    if (seen := incident.verification) is None:
        return
    fix_merged = seen.fix_merge_seen if incident.is_reverted else seen.merge_seen
    if incident.pull_request and fix_merged:
        yield Milestone(
            kind="merge", time=fix_merged, sentence=_merged("pull request", incident.pull_request)
        )
    if incident.revert and incident.is_reverted:
        yield Milestone(
            kind="revert_merge", time=seen.merge_seen, sentence=_merged("revert", incident.revert)
        )


def _merged(noun: str, pull_request: PullRequest) -> str:
    by = f" by {pull_request.merged_by}" if pull_request.merged_by else ""
    return f"Warden saw that {noun} #{pull_request.number} was merged{by}."
