"""Checks, just before a write, that what a diagnosis rested on hasn't changed.

A diagnosis keeps a digest of each object that it inspected. If one of those has since changed in the cluster
or in git, or a file that the patch edits has, the patch may be wrong. The `moved_` functions then return a
phrase that says what changed, and otherwise None.
"""

import hashlib
import json
from collections.abc import Iterable, Sequence

from warden.comparison.objects import compare
from warden.diagnosis.health.workloads import WorkloadState
from warden.domain.changes import Delta
from warden.domain.errors import RenderError
from warden.domain.incidents import Diagnosis, Inspected
from warden.domain.objects import Object, Ref, at, template_path
from warden.domain.patches import Patch
from warden.gitops.git.tree import Tree
from warden.gitops.gitops import GitOps


def inspected(examined: Sequence[WorkloadState], deltas: Iterable[Delta]) -> tuple[Inspected, ...]:
    objects = examined[0].objects
    refs = [member.ref for member in examined] + [delta.ref for delta in deltas]
    refs += [ref for member in examined for ref in sorted(member.config_maps)]
    refs += [
        each.service
        for member in examined
        for each in member.references
        if each.service and each.kind != "backend"
    ]
    return tuple(
        Inspected(
            ref=ref,
            version=at(objects.get(ref), "metadata", "resourceVersion"),
            digest=_digest(objects.get(ref)),
        )
        for ref in dict.fromkeys(refs)
    )


def moved_in_cluster(diagnosis: Diagnosis, member: WorkloadState) -> str | None:
    moved = (each.ref for each in diagnosis.inspected if _digest(member.objects.get(each.ref)) != each.digest)
    return next((f"{ref.kind} {ref.name} changed in the cluster" for ref in moved), None)


def moved_in_git(diagnosis: Diagnosis, patch: Patch, gitops: GitOps, namespace: str) -> str | None:
    """Commits to other files and objects don't matter: the forge merges around them."""
    head = gitops.head()
    if head.commit == patch.base_commit:
        return None
    for file in patch.files:
        if file.status == "added":
            if head.mode(file.path):
                return f"{file.path} was added at {head.commit[:7]}"
        elif not head.is_file(file.path) or head.read(file.path) != file.before:
            return f"{file.path} changed at {head.commit[:7]}"
    environment = gitops.environment(diagnosis.sources, namespace)
    try:
        deltas = compare(
            environment.render(gitops.at(patch.base_commit)).objects, environment.render(head).objects
        )
    except RenderError:
        return f"the source stopped rendering at {head.commit[:7]}"
    try:
        environment.render(_patched(head, patch))
    except RenderError:  # as when it names a file again, and that file has been deleted since
        return f"the patch stopped rendering at {head.commit[:7]}"
    refs = {each.ref for each in diagnosis.inspected} | {delta.ref for delta in patch.deltas}
    moved = (delta.ref for delta in deltas if delta.ref in refs)
    return next((f"{ref.kind} {ref.name} changed at {head.commit[:7]}" for ref in moved), None)


def _patched(tree: Tree, patch: Patch) -> Tree:
    for file in patch.files:
        if file.status == "added":
            tree = tree.with_file(file.path, file.mode, file.after)
        else:
            tree = tree.edited({file.path: file.after})
    return tree


def _digest(obj: Object | None) -> str:
    """A digest of the object's configuration. Status, scaling and `rollout restart` don't change it."""
    if obj is not None:
        restart = (
            *template_path(obj["kind"]),
            "metadata",
            "annotations",
            "kubectl.kubernetes.io/restartedAt",
        )
        ignored = [("metadata",), ("status",), restart]
        if at(obj, "spec", "replicas") != 0:  # scaling to zero does count, since it can be the fault
            ignored.append(("spec", "replicas"))
        for path in ignored:
            obj = Delta(ref=Ref("", "", ""), path=path, old=None, new=None).applied_to(obj)
    return hashlib.sha256(json.dumps(obj, sort_keys=True, default=str).encode()).hexdigest()[:16]
