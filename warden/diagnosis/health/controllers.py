"""Finds the failures that only a workload's controllers know of, such as a Helm upgrade that was rolled back.

"Controllers" here are the objects above a workload: the operator's resource that owns it, and the
HelmRelease, Kustomization or Application that deploys it. After a rollback every pod is healthy, and the
failure shows only in the status of one of these.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

from warden.diagnosis.controller_status import status_of
from warden.diagnosis.graph.kinds.adapter import reported
from warden.diagnosis.symptoms import Kind, Symptom
from warden.domain.deployers import GITOPS_KINDS
from warden.domain.evidence import ClusterState
from warden.domain.objects import Object, Ref, at, list_at, ref_of

_UPDATE = timedelta(minutes=10)  # as long as a Deployment is given
_KIND = r"(?P<kind>[A-Z][A-Za-z0-9]+)"
_NAME = r"(?P<name>[a-z0-9](?:[a-z0-9.-]*[a-z0-9])?)"
# As Flux, Helm and the API server write an object's name.
_NAMED = (
    re.compile(rf"\b{_KIND}/(?:(?P<namespace>[a-z0-9-]+)/)?{_NAME}"),
    re.compile(rf'\b{_KIND}(?:\.[a-z0-9.]+)? "{_NAME}"'),
    re.compile(rf'"{_NAME}" with kind {_KIND}'),
)


def gitops_objects(state: ClusterState, subject: Ref) -> list[Object]:
    """The subject's deployers, nearest first.

    A subject that is itself a Flux or Argo CD object comes first.
    """
    refs = (subject, *state.deployers) if subject.kind in GITOPS_KINDS else state.deployers
    return [state.objects[ref] for ref in refs]


def controllers_of(state: ClusterState, subject: Ref) -> list[Object]:
    """The subject's owners and then its deployers, nearest first."""
    return [*state.owners.get(subject, ()), *gitops_objects(state, subject)]


def controller_failure(state: ClusterState, subject: Ref, *, is_asked: bool) -> Symptom | None:
    """The failure of the nearest controller that has failed because of the subject, as a symptom of it.

    A Kustomization or an Application may deploy a hundred things, and fail for any of them. So its failure
    counts only if it names the subject, or if the alert is about a release (`is_asked`).
    """
    owners = state.owners.get(subject, ())
    for controller in controllers_of(state, subject):
        ref, status = ref_of(controller), status_of(controller)
        is_its_own = controller in owners or (
            ref in state.deployers[:1] and (is_asked or is_one_release(controller))
        )
        is_named = any(is_same(each, subject) for each in failing_objects(controller))
        may_be_updating = status.is_tentative and (status.since is None or state.now - status.since < _UPDATE)
        if status.value == "failing" and (is_its_own or is_named) and not may_be_updating:
            summary = f"its {ref.kind} {ref.name} has failed"
            symptom = reported(controller, Kind.RELEASE, summary, status.quote, detail=str(ref))
            return replace(symptom, workload=subject)
    return None


def is_one_release(deployer: Object) -> bool:
    """Whether it deploys a Helm chart, which succeeds or fails as a whole."""
    sources = (at(deployer, "spec", "source"), *list_at(deployer, "spec", "sources"))
    return deployer["kind"] == "HelmRelease" or any(at(each, "chart") for each in sources)


def failing_objects(controller: Object) -> Iterator[Ref]:
    """The objects that a failing controller's status blames. The namespace is empty where it gives none."""
    status = status_of(controller)
    if status.value != "failing":
        return
    results = list_at(controller, "status", "operationState", "syncResult", "resources")
    listed = [
        e for e in results if at(e, "status") == "SyncFailed" or at(e, "hookPhase") in ("Failed", "Error")
    ]
    if status.reason == "Degraded":
        listed = [
            e for e in list_at(controller, "status", "resources") if at(e, "health", "status") == "Degraded"
        ]
    for each in listed:
        yield Ref(str(each.get("namespace") or ""), str(each.get("kind")), str(each.get("name")))
    for match in (match for pattern in _NAMED for match in pattern.finditer(status.quote)):
        yield Ref(match.groupdict().get("namespace") or "", match["kind"], match["name"])


def is_same(named: Ref, ref: Ref) -> bool:
    return (named.kind, named.name) == (ref.kind, ref.name) and named.namespace in ("", ref.namespace)
