"""Reads simple facts from a pod's status: whether it is ready, when it ran, and whether it crashes."""

from datetime import datetime, timedelta

from warden.domain.objects import Object, at, mapping_at, time_at

_MARGIN = timedelta(seconds=5)
# This many restarts make a crash loop.
_LOOP = 3


def statuses(pod: Object) -> dict[str, Object]:
    return mapping_at(pod, "status", "initContainerStatuses") | mapping_at(pod, "status", "containerStatuses")


def is_ready(pod: Object) -> bool:
    return bool(at(pod, "status", "conditions", "Ready", "status") == "True")


def readiness_changed(pod: Object) -> datetime | None:
    return time_at(pod, "status", "conditions", "Ready", "lastTransitionTime")


def was_ready(pod: Object) -> bool:
    """Whether it has ever been ready. If not, its Ready condition hasn't changed since the pod started."""
    changed, started = readiness_changed(pod), time_at(pod, "status", "startTime")
    return is_ready(pod) or bool(changed and started and changed - started > timedelta(seconds=1))


def created_at(obj: Object) -> datetime | None:
    return time_at(obj, "metadata", "creationTimestamp")


def age(obj: Object, now: datetime) -> timedelta:
    return now - (created_at(obj) or now)


def last_end(status: Object) -> Object:
    return mapping_at(status, "state", "terminated") or mapping_at(status, "lastState", "terminated")


def running_since(pod: Object, container: str | None) -> datetime | None:
    return time_at(statuses(pod).get(container or ""), "state", "running", "startedAt")


def last_run(pod: Object, container: str | None) -> timedelta:
    """How long a container ran before it last ended. One that couldn't start is dated 1970."""
    end = last_end(statuses(pod).get(container or "", {}))
    began, ended = time_at(end, "startedAt"), time_at(end, "finishedAt")
    return ended - began if began and ended and began.year > 1970 else timedelta()


def is_init(pod: Object, name: str) -> bool:
    """True for an init container. A sidecar is listed among them too, but never finishes, so it isn't one."""
    spec = at(pod, "spec", "initContainers", name)
    return spec is not None and spec.get("restartPolicy") != "Always"


def is_crashing(pod: Object, name: str, now: datetime, fixed: datetime | None = None) -> bool:
    """Whether a container is in a crash loop, even if it happens to be running now.

    The loop is over once the current run has lasted about twice as long as the last one. Runs can be very
    uneven, so after several restarts it must also outlast a multiple of their average. The average is ignored
    for a run that began after `fixed`, when the cause of the crashes was removed.
    """
    status = statuses(pod)[name]
    end = last_end(status)
    may_finish = at(pod, "spec", "restartPolicy") != "Always" or is_init(pod, name)
    if not end or (may_finish and end.get("exitCode") == 0):
        return False
    started = running_since(pod, name)
    if started is None:
        return True
    last, restarts = last_run(pod, name), int(status.get("restartCount") or 0)
    needed = min(2 * last + _MARGIN, timedelta(hours=1))
    ended = time_at(end, "finishedAt")
    if restarts > 1 and not (fixed and ended and ended < fixed + last + _MARGIN):
        average = ((ended or started) - (created_at(pod) or started)) / restarts
        # The average includes any long healthy time before the loop, so it can ask for only so much.
        most = max(3 * last, timedelta(minutes=15)) if restarts >= _LOOP else timedelta(minutes=15)
        needed = max(needed, min(min(restarts, 4) * average, most, timedelta(hours=6)))
    return now - started < needed
