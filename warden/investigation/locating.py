"""Finds the source in git that defines an incident's subject.

Usually git defines the workload itself. If an operator made the workload, git defines the operator's resource
instead. If the subject is a Flux or Argo CD object, the source is whatever that deploys. This module chooses
which object to look for, and `gitops` does the search.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from warden.diagnosis.controller_status import status_of
from warden.diagnosis.findings import objects_around
from warden.diagnosis.health.controllers import gitops_objects
from warden.diagnosis.health.workloads import WorkloadState
from warden.diagnosis.release_history import attempts_of
from warden.domain.changes import BrokenBuild
from warden.domain.deployers import GITOPS_KINDS, deploys
from warden.domain.errors import Declined, NoSource
from warden.domain.evidence import ClusterState
from warden.domain.objects import Object, at, ref_of
from warden.gitops.deployed import (
    broken_build,
    commits_after,
    declared_sources,
    in_namespace,
    source_at_its_path,
)
from warden.gitops.git.tree import Tree
from warden.gitops.gitops import GitOps
from warden.gitops.sources.environments import Environment

# What Flux and Argo CD call it when they get no manifests.
_NOT_BUILT = ("BuildFailed", "ArtifactFailed", "ComparisonError", "InvalidSpecError")


def locate(gitops: GitOps, head: Tree, workloads: Sequence[WorkloadState]) -> Environment:
    """Raises Declined where git doesn't define the subject, and RenderError where its source is broken."""
    subject, state = workloads[0], workloads[0].state
    if subject.ref.kind in GITOPS_KINDS:
        return _deployed_by(gitops, head, subject.obj, state)
    # Where no pod fails, the changes that matter are those of the release that did.
    reporter = subject.controller_symptom.detail if subject.controller_symptom else None
    if deployer := next((ref for ref in state.deployers if str(ref) == reporter), None):
        return _deployed_by(gitops, head, state.objects[deployer], state)
    related, owners = _related(workloads), state.owners.get(subject.ref, ())
    deployers = gitops_objects(state, subject.ref)
    for owner in reversed(owners):
        with suppress(NoSource):  # this owner may itself have been made by something else
            return _with_operated(gitops.locate(head, owner, related, deployers), head, state)
    try:
        return _with_operated(gitops.locate(head, subject.obj, related, deployers), head, state)
    except NoSource as error:
        if not owners:
            raise
        top = ref_of(owners[-1])
        raise NoSource(f"No source in the repository defines its owner, {top.kind} {top.name}.") from error


def why_not_built(gitops: GitOps, head: Tree, subject: WorkloadState) -> BrokenBuild | None:
    """Where a deployer has failed, the commit that broke its build, at git's head or where it synced."""
    deployer = next(iter(gitops_objects(subject.state, subject.ref)), None)
    if deployer is None or (status := status_of(deployer)).value != "failing":
        return None
    # Helm reports a template's error as it does any other failure.
    is_helms = deployer["kind"] == "HelmRelease" and re.search(
        r"(?i)template|parse error|schema", status.quote
    )
    if status.reason not in _NOT_BUILT and not is_helms:
        return None
    try:
        sources = declared_sources(gitops, head, deployer) or list(
            filter(None, [source_at_its_path(deployer)])
        )
    except Declined:
        return None
    environment = gitops.environment(sources, subject.state.namespace or ref_of(deployer).namespace)
    attempts = attempts_of(deployer)
    if not (synced := commits_after(attempts.failed_commits, head)) and attempts.failed_commits:
        return None  # it syncs another repository, which may have a folder of the same name
    if found := broken_build(environment, head):
        return found
    earlier = next((broken_build(environment, head.at(sha)) for sha in synced), None)
    return replace(earlier, is_mended=True) if earlier else None


def synced_commits(head: Tree, subject: WorkloadState) -> dict[str, frozenset[str]]:
    """For each commit that a failing deployer's status names, the commits that came after it."""
    deployers = gitops_objects(subject.state, subject.ref)
    attempts = [attempts_of(each) for each in deployers if status_of(each).value == "failing"]
    return commits_after((sha for e in attempts for sha in (*e.good_commits, *e.failed_commits)), head)


def _deployed_by(gitops: GitOps, head: Tree, deployer: Object, state: ClusterState) -> Environment:
    ref = ref_of(deployer)
    namespace = state.namespace or ref.namespace
    if sources := declared_sources(gitops, head, deployer):
        environment = gitops.environment(in_namespace(sources, namespace), namespace)
        environment.render(head)
        return environment
    if deployed := [each for each in state.workloads() if _is_from(deployer, each, state)]:
        first, *others = (state.owners.get(ref_of(each), (each,))[-1] for each in deployed)
        environment = gitops.locate(head, first, others, [deployer])
        return replace(environment, sources=in_namespace(environment.sources, environment.namespace))
    raise NoSource(f"No source in the repository declares {ref}. Check --repo and --path.")


def _is_from(deployer: Object, workload: Object, state: ClusterState) -> bool:
    return any(deploys(deployer, each) for each in (workload, *state.owners.get(ref_of(workload), ())))


def _with_operated(environment: Environment, head: Tree, state: ClusterState) -> Environment:
    """Notes which of the rendered objects own live workloads, since the gate treats those as declarations."""
    if not state.owners:
        return environment
    objects = environment.render(head).objects
    owners = (owner for chain in state.owners.values() for owner in chain)
    held = {ref_of(each) for each in owners if _group(objects.get(ref_of(each))) == _group(each)}
    first, *others = environment.sources
    return replace(environment, sources=(replace(first, operated=tuple(sorted(held))), *others))


def _group(obj: Object | None) -> str:
    return str(at(obj, "apiVersion")).partition("/")[0]


def _related(workloads: Sequence[WorkloadState]) -> list[Object]:
    objects, namespaces = workloads[0].objects, {each.ref.namespace for each in workloads}
    refs = objects_around(workloads)[1:]
    refs += [
        ref for ref in objects if ref.kind in ("LimitRange", "ResourceQuota") and ref.namespace in namespaces
    ]
    owners = [owner for ref in refs for owner in workloads[0].state.owners.get(ref, ())]
    return [*(objects[ref] for ref in refs if ref in objects), *owners]
