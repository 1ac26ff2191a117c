"""Finds the sources whose render a commit changed, and the workloads in them.

A real incident starts from a live workload. A backtest has none, so it makes one up from the render, with the
labels that Flux or Argo CD would add. Source discovery then runs on it as it would in an incident.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

from warden.common.text import some
from warden.diagnosis.graph.configuration import config_ref, config_uses
from warden.domain.errors import Declined, RenderError, SeveralSources
from warden.domain.objects import (
    REMOTE_BASE_KIND,
    VALUES_KIND,
    WORKLOAD_KINDS,
    Object,
    Ref,
    mapping_at,
    ref_of,
)
from warden.domain.sources import Source
from warden.gitops.git.tree import Tree, parent_of
from warden.gitops.gitops import GitOps
from warden.gitops.render.rendering import Render
from warden.gitops.sources.catalog import Entry
from warden.gitops.sources.environments import Environment

_MOST_SOURCES = 40
_MOST_CHANGED_SOURCES = 6  # each would be an incident of its own
_NAMESPACE = "default"  # for a source that names none
_NAME = re.compile(r"""(?m)^ {0,2}name: *(?:&\S+ +)?["']?([\w.-]+)""")
_MOST_NAMES = 50


@dataclass(frozen=True, kw_only=True)
class ChangedSource:
    """One source whose render the commit changed."""

    environment: Environment
    workloads: tuple[Ref, ...]
    first: Object
    files: frozenset[str]  # those of the commit that it reads

    def located(self, tree: Tree, gitops: GitOps) -> Environment:
        """The environment that discovery finds for this workload.

        If it finds several, or one that the commit didn't touch, the known source is used, since a user would
        settle that with the estate's `path`.
        """
        if self.first["kind"] == REMOTE_BASE_KIND:
            return self.environment  # git doesn't say what its workloads are called
        if ref_of(self.first) not in self.environment.render(tree).objects:
            return self.environment  # the commit removed it
        (source,) = self.environment.sources
        try:
            found = gitops.locate(tree, _as_deployed(self.first, source), ())
        except SeveralSources:
            return self.environment
        return found if not self.files.isdisjoint(found.render(tree).files) else self.environment


def _as_deployed(obj: Object, source: Source) -> Object:
    """The object with its operator's labels and annotations. An unrendered release becomes a Deployment."""
    ref = ref_of(obj)
    labels, annotations = dict(mapping_at(obj, "metadata", "labels")), {}
    if ref.kind == VALUES_KIND:
        ref = replace(ref, kind="Deployment")
        obj, annotations = {"kind": ref.kind}, {"meta.helm.sh/release-name": ref.name}
    if source.via:
        link = source.via[-1]
        if link.declaration.kind.startswith("Application"):
            name = link.name.partition("#")[0]
            annotations["argocd.argoproj.io/tracking-id"] = (
                f"{name}:apps/{ref.kind}:{ref.namespace}/{ref.name}"
            )
        else:
            group = "helm" if link.declaration.kind == "HelmRelease" else "kustomize"
            labels[f"{group}.toolkit.fluxcd.io/name"] = link.name
    metadata = {"name": ref.name, "namespace": ref.namespace, "labels": labels, "annotations": annotations}
    return obj | {"metadata": metadata}


def changed_sources(tree: Tree, gitops: GitOps, rolled_back: Collection[str]) -> Iterator[ChangedSource]:
    """Raises Declined, with the reason, where there is none.

    `rolled_back` are the files that people took back. Where a commit changed several things, they show which
    of those failed.
    """
    parents = gitops.repository.parents(tree.commit)
    if not parents:
        raise Declined("It is the first commit, so there is nothing to go back to.")
    before = tree.at(parents[0])
    paths = gitops.repository.changed_paths(tree.commit)
    paths = paths.intersection(rolled_back) or paths
    readers = _readers(tree, gitops, paths, _focus(tree, before, paths))
    if not readers or any(_fails_when_narrowed(entry, tree, gitops) for entry in readers):
        readers = _readers(tree, gitops, paths, ())
    problems, count = [], 0
    reached = (entry for entry in readers if not entry.is_unaffected(paths, before, gitops.renderer))
    for entry in islice(reached, _MOST_SOURCES):
        try:
            changed = _changed_source(entry, before, tree, gitops, paths)
        except (Declined, RenderError) as error:
            problems.append(error)
            continue
        if changed:
            yield changed
            count += 1
            if count == _MOST_CHANGED_SOURCES:
                return
    if count:
        return
    if problems:
        raise problems[0]
    if not readers:
        raise Declined(
            f"No source that Warden can follow reads {some(sorted(paths), 3) or 'anything in it'}."
        )
    raise Declined("It changes nothing that is deployed, as far as the renders show.")


def _focus(tree: Tree, before: Tree, paths: set[str]) -> tuple[str, ...]:
    """The names that a failing workload would have given, so that a large repository isn't rendered whole."""
    names = {step for path in paths for step in parent_of(path).split("/") if step}
    for path in sorted(paths):
        holder = tree if tree.is_file(path) else before
        if holder.is_file(path):
            names.update(_NAME.findall(holder.searchable(path)))
    return tuple(sorted(names)[:_MOST_NAMES])


def _readers(tree: Tree, gitops: GitOps, paths: set[str], focus: tuple[str, ...]) -> list[Entry]:
    """The sources that read a changed file, or the folder of a deleted one, likeliest first."""
    emptied = {parent_of(path) for path in paths if not tree.mode(path)}
    found = [
        entry
        for entry in gitops.entries(tree, focus)
        if entry.reads(paths)
        or not emptied.isdisjoint(map(parent_of, entry.files))
        or (entry.problem and entry.parent and not paths.isdisjoint(entry.parent.files))
    ]
    return sorted(found, key=lambda entry: (paths.isdisjoint(entry.files), not entry.source.via))


def _fails_when_narrowed(entry: Entry, tree: Tree, gitops: GitOps) -> bool:
    """Narrowing may leave out what a patch needs. An investigation then starts again with all of it."""
    if entry.problem or not (entry.folder and entry.folder.only):
        return False
    try:
        gitops.environment([entry.source], _NAMESPACE).render(tree)
    except RenderError:
        return True
    return False


def _changed_source(
    entry: Entry, before: Tree, tree: Tree, gitops: GitOps, paths: set[str]
) -> ChangedSource | None:
    if entry.problem:
        raise entry.problem
    environment = gitops.environment([entry.source], _NAMESPACE)
    after, earlier = environment.render(tree), Render()
    with suppress(RenderError):  # it may have moved, which the history follows
        earlier = environment.render(before)
    refs = after.objects.keys() | earlier.objects.keys()
    changed = sorted(
        ref
        for ref in refs
        if (after.objects.get(ref), after.hidden.get(ref))
        != (earlier.objects.get(ref), earlier.hidden.get(ref))
    )
    if not changed:
        return None
    objects = {**earlier.objects, **after.objects}
    workloads = _workloads(changed, objects) or changed
    return ChangedSource(
        environment=environment,
        workloads=tuple(workloads),
        first=objects[workloads[0]],
        files=frozenset(paths & (after.files | earlier.files)),
    )


def _workloads(changed: list[Ref], objects: Mapping[Ref, Object]) -> list[Ref]:
    """The workloads that changed, or that read a ConfigMap which did."""
    return [
        ref
        for ref, obj in objects.items()
        if ref.kind in WORKLOAD_KINDS
        if ref in changed or any(config_ref(obj, use.name) in changed for use in config_uses(obj))
    ]
