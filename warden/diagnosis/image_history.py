"""Lists the images that a workload has had before, and those that never started.

A fix carries both lists to the gate. Going back to an earlier image can be risky, since the newer one may
have migrated data, but not if the newer one was never even pulled.
"""

from collections.abc import Collection, Iterator
from datetime import timedelta

from warden.diagnosis.findings import Findings
from warden.diagnosis.health.workloads import WorkloadState
from warden.diagnosis.images import images_of, is_image_field
from warden.diagnosis.pod_status import age, statuses
from warden.diagnosis.symptoms import Kind
from warden.domain.objects import Object, Ref, at, containers, leaves, ref_of

_MAX_IMAGES = 100
_FIRST_PODS = timedelta(minutes=5)  # after a revision is created


def used_images(findings: Findings, changed: Collection[Ref]) -> tuple[tuple[Ref, str], ...]:
    deltas = [change.delta for change in findings.history.changes] if findings.history else []
    in_git = [
        (delta.ref, str(value))
        for delta in deltas
        if delta.ref in changed
        for path, value in leaves(delta.old, delta.path)
        if is_image_field(path)
    ]
    rolled_out = [
        (workload.ref, image)
        for workload in findings.workloads
        if workload.ref in changed
        for revision in workload.revisions
        for image in images_of(revision)
    ]
    return tuple(dict.fromkeys(in_git + rolled_out))[:_MAX_IMAGES]


def unrun_images(findings: Findings) -> tuple[tuple[Ref, str], ...]:
    """The images that never started, in every workload that was read, since one line may set several."""
    first, examined = findings.workloads[0], {each.ref: each for each in findings.workloads}
    workloads = (examined.get(ref_of(w)) or first.of(w) for w in first.state.workloads())
    return tuple((workload.ref, image) for workload in workloads for image in _never_pulled(workload))


def _never_pulled(workload: WorkloadState) -> Iterator[str]:
    """The images that have failed to pull since their first rollout.

    An image may run for months and then vanish from its registry. So the pods that can't pull it must be the
    first that were ever given it.
    """
    if not workload.pods:
        return
    now = workload.state.now
    failing = {
        str(at(containers(workload.pods[name]), str(symptom.container), "image"))
        for symptom in workload.symptoms
        if symptom.kind is Kind.IMAGE
        for name in symptom.pods
    }
    for image in sorted(failing):
        pods = [pod for pod in workload.pods.values() if image in images_of(pod)]
        given = [age(revision, now) for revision in workload.revisions if image in images_of(revision)]
        are_first = bool(pods and given) and max(given) - max(age(pod, now) for pod in pods) < _FIRST_PODS
        if are_first and not any(_has_started(pod, image) for pod in pods):
            yield image


def _has_started(pod: Object, image: str) -> bool:
    own = (status for name, status in statuses(pod).items() if at(containers(pod), name, "image") == image)
    return any(s.get("restartCount") or s.get("lastState") or not at(s, "state", "waiting") for s in own)
