"""Guards against a change that only hides a failure, by removing or loosening the probe that showed it.

`twin` is the same workload on the other side.
"""

from warden.diagnosis.health.workloads import WorkloadState
from warden.domain.objects import Object, at, containers, mapping_at
from warden.rehearsal.verdicts import Gap

_PROBES = ("startupProbe", "readinessProbe", "livenessProbe")
_HANDLERS = ("httpGet", "grpc", "exec", "tcpSocket")


def hidden_by(head: WorkloadState, base: WorkloadState, container: str) -> Gap | None:
    """Whether the head takes away the base's failing container, or a probe that watched it."""
    before, after = (containers(each.obj).get(container) for each in (base, head))
    if before is None:
        return None
    if after is None:
        return Gap("hidden", f"loses its failing container {container}, so its recovery can't be seen")
    for name in _PROBES:
        old, new = mapping_at(before, name), mapping_at(after, name)
        if old and _check_made_by(old) != _check_made_by(new):
            verb = "has another" if new else "loses its"
            return Gap("hidden", f"{verb} {name} with the change, which may only hide the failure")
    return None


def probe_patience(workload: WorkloadState, twin: WorkloadState | None) -> float:
    """The seconds for which a probe that differs from the twin's could fail without showing it."""
    theirs = containers(twin.obj) if twin else {}
    probes = (
        mapping_at(container, name)
        for key, container in containers(workload.obj).items()
        for name in ("readinessProbe", "livenessProbe")  # a startup probe has passed once the pod is ready
        if container.get(name) not in (None, at(theirs, key, name))
    )
    return max(map(_seconds_to_fail, probes), default=0)


def _check_made_by(probe: Object) -> tuple[list[str], object]:
    """The kind of check that a probe makes.

    With another port or path the program must still answer, so those are left out. Another command could be
    `true`, so it is kept.
    """
    return [name for name in _HANDLERS if name in probe], probe.get("exec")


def _seconds_to_fail(probe: Object) -> float:
    """The seconds that a probe takes to report a failure, with Kubernetes' defaults."""
    attempt = max(probe.get("periodSeconds", 10), probe.get("timeoutSeconds", 1))
    return float(probe.get("initialDelaySeconds", 0) + attempt * probe.get("failureThreshold", 3))
