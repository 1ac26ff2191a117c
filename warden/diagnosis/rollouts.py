"""Dates a workload's revisions: when each was rolled out, when it was replaced, and whether its pods failed.

Kubernetes records none of that directly. It is pieced together from creation times and from events, which
expire after about an hour, so some answers are None.
"""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta

from warden.diagnosis.health.workloads import WorkloadState
from warden.diagnosis.pod_status import created_at
from warden.domain.evidence import last_seen
from warden.domain.objects import Object, at, mapping_at, ref_of

_SCALED = re.compile(r"Scaled \w+ replica set (\S+)(?: from \d+)? to (\d+)")
_DRAINING = timedelta(seconds=4)
_TROUBLE = re.compile(r"Back-off|failed (liveness|startup) probe|Failed to pull|Error: ")


@dataclass(frozen=True)
class Rollout:
    """The time during which one revision was the newest. This is not Argo's kind of the same name."""

    revision: Object
    since: datetime
    until: datetime

    @property
    def template(self) -> Object:
        return mapping_at(self.revision, "spec", "template")

    @property
    def lifetime(self) -> timedelta:
        return self.until - self.since


def rollouts_of(workload: WorkloadState) -> list[Rollout]:
    """Newest first."""
    starts: list[datetime] = []
    for revision in reversed(workload.revisions):
        since = created_at(revision) or workload.state.now
        # A rollback uses an old revision again, so its creation says nothing of when it came back.
        if starts and since < starts[-1]:
            since = max(starts[-1], _reused_at(workload, revision) or starts[-1])
        starts.append(since)
    starts.reverse()
    ends = [workload.state.now, *starts]
    return list(map(Rollout, workload.revisions, starts, ends))


def _reused_at(workload: WorkloadState, revision: Object) -> datetime | None:
    scaled = f"Scaled up replica set {ref_of(revision).name} "
    for event in workload.state.events_of(workload.obj):
        if re.search(rf"{re.escape(scaled)}(from 0 |to \d+( from 0)?$)", str(event.get("message"))):
            return datetime.fromisoformat(last_seen(event))
    pods = (pod for pod in workload.pods.values() if workload.revision_of(pod) == revision)
    return min(filter(None, map(created_at, pods)), default=None)


def alone_since(workload: WorkloadState, rollout: Rollout) -> datetime | None:
    """When the last pods of earlier revisions had gone. None where the events that would say have expired."""
    scalings = [
        (match[1], match[2], datetime.fromisoformat(last_seen(event)))
        for event in workload.state.events_of(workload.obj)
        if (match := _SCALED.match(str(event.get("message"))))
    ]
    if not any(name == ref_of(rollout.revision).name for name, _, _ in scalings):
        return None
    earlier = {
        ref_of(each).name for each in workload.revisions[workload.revisions.index(rollout.revision) + 1 :]
    }
    stops = [time for name, count, time in scalings if name in earlier and count == "0"]
    # A pod that is told to stop may go on serving the connections that it has.
    grace = timedelta(seconds=at(rollout.template, "spec", "terminationGracePeriodSeconds") or 0)
    return max([rollout.since, *(time + min(grace, _DRAINING) + timedelta(seconds=1) for time in stops)])


def was_failing(workload: WorkloadState, rollout: Rollout, until: datetime) -> bool:
    """Whether pods that it had, and that have gone since, were in trouble shortly before `until`."""
    is_own_name = rollout.revision["kind"] != "ControllerRevision"
    prefix = f"{ref_of(rollout.revision).name if is_own_name else workload.ref.name}-"
    present = {at(pod, "metadata", "uid") for pod in workload.pods.values()}
    late = until - (until - rollout.since) / 2
    for event in workload.state.of_kind("Event", workload.ref.namespace):
        about = mapping_at(event, "involvedObject")
        if (
            not str(about.get("name")).startswith(prefix)
            or about.get("uid") in present
            or not last_seen(event)
        ):
            continue
        seen = datetime.fromisoformat(last_seen(event))
        is_unready = event.get("reason") == "Unhealthy" and int(event.get("count") or 1) >= 10
        if (
            (is_unready or _TROUBLE.search(str(event.get("message"))))
            and seen >= late
            and (is_own_name or seen <= until)
        ):
            return True
    return False
