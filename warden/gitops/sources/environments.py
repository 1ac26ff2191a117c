"""Resolves a source to the folder that it deploys, and renders an environment's sources together.

A source is a folder, or a chain that starts at one: `clusters/prod` holds a Flux Kustomization, which names
`apps/prod`, which holds a HelmRelease, which names a chart. The whole chain is followed again at every commit
and for every trial edit. So a value inside a HelmRelease or an Application has a history, and can be patched,
like any other.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import or_

from warden.domain.errors import Declined, OverLimit, RenderError
from warden.domain.objects import Object, Ref, at, ref_of
from warden.domain.sources import Folder, Link, Selection, Source
from warden.gitops.git.tree import Tree
from warden.gitops.render.plain import is_chart
from warden.gitops.render.rendering import Render, Renderer
from warden.gitops.sources.helmfile.sources import release_folder
from warden.gitops.sources.narrowing import defining, without_other_declarations
from warden.gitops.sources.operators.declarations import declared_by, folder_of, references_of

# These only lead to a source, and what they say is in its render.
DECLARATION_KINDS = ("Kustomization", "HelmRelease", "Application", "ApplicationSet")
NAME_VALUES = "List the chart and its values under `sources`, as `warden init` does."
_FEW_FILES = 30
_WRONG_WITH_ANY_VALUES = re.compile(r"(?<!YAML )parse error|cannot load|failed to parse|is not YAML")
_EXACT_VERSION = re.compile(r"v?\d+\.\d+\.\d+([-+][\w.+-]+)?")


@dataclass(frozen=True, kw_only=True)
class ResolvedSource:
    """The folder at the end of a source's chain, with what was read on the way there."""

    folder: Folder
    chain_inputs: Render = field(default_factory=Render)  # the files that led to the folder, without objects
    declarations: tuple[Object, ...] = field(default=(), repr=False)
    siblings: Mapping[Ref, Object] = field(default_factory=dict, repr=False)  # what those can refer to
    doubt: str | None = None  # the first along the chain


def start(folder: Folder, tree: Tree, renderer: Renderer) -> ResolvedSource:
    """Begins a chain at a root folder, or at the release that a helmfile's root stands for."""
    files = frozenset(tree.real(path) for path in folder.shaped_by if tree.is_file(path))
    return ResolvedSource(
        folder=renderer.renderable(folder, tree),
        chain_inputs=Render(files=files, watched=frozenset(folder.shaped_by), own_files=files),
        doubt=folder.doubt,
    )


def render_of(resolved: ResolvedSource, tree: Tree, renderer: Renderer, namespace: str = "") -> Render:
    """Renders the folder. If it may fail only because git lacks its real values, raises Declined instead."""
    folder = replace(resolved.folder, namespace=resolved.folder.namespace or namespace)
    try:
        return renderer.render(folder, tree)
    except (Declined, OverLimit):
        raise
    except RenderError as error:
        if template := _template_at_fault(folder, str(error), tree):
            raise Declined(
                f"{template} is a template, and Warden doesn't know what fills it in. "
                "If its output is committed, give that as --path."
            ) from error
        if not resolved.doubt or _WRONG_WITH_ANY_VALUES.search(str(error)):
            raise
        cause = str(error).removesuffix(" Correct the source and commit.")
        raise Declined(
            f"Warden can't render {folder.path or '.'} as it is deployed. "
            f"{resolved.doubt} {cause} {NAME_VALUES}"
        ) from error


def _template_at_fault(folder: Folder, error: str, tree: Tree) -> str | None:
    """Ansible, Terraform and pipelines keep manifests that are YAML only once they are filled in."""
    named = re.match(r"(.+) line \d+ is not YAML", error)
    if not (named and tree.is_file(named[1])) or is_chart(tree, folder.path):
        return None
    return named[1] if re.search(r"(?m)^\s*(\{\{|\{%|%\{)", tree.searchable(named[1])) else None


def follow(
    above: ResolvedSource, parent: Render, link: Link, declaration: Object, tree: Tree, renderer: Renderer
) -> ResolvedSource:
    """Follows a chain one link further. `parent` is the render of the folder that holds the declaration."""
    namespace = link.declaration.namespace
    borrowed = [Folder(path=path, namespace=namespace) for path in link.borrowed if tree.is_file(path)]
    referenced = reduce(or_, (renderer.render(folder, tree) for folder in borrowed), Render())
    siblings = {**referenced.written, **above.siblings, **parent.written}
    folder = replace(folder_of(declaration, siblings, tree), only=link.only)
    # Of a plain folder, only the files that hold these objects matter.
    refs = [ref for ref in (link.declaration, *references_of(declaration)) if ref in parent.written]
    is_templated = above.folder.chart or is_chart(tree, above.folder.path)
    is_plain = link.declaration in parent.origins and not is_templated
    files = frozenset(parent.origins[ref] for ref in refs) if is_plain else parent.files
    shaping = frozenset(tree.real(path) for path in folder.shaped_by if tree.is_file(path))
    chain_inputs = Render(
        files=files | shaping | referenced.files,
        watched=frozenset(folder.shaped_by),
        own_files=(files & parent.own_files) | shaping,
        secret_files=parent.secret_files,
        masked=parent.masked,
    )
    return ResolvedSource(
        folder=renderer.renderable(folder, tree),
        chain_inputs=above.chain_inputs | chain_inputs,
        declarations=(*above.declarations, declaration),
        siblings=siblings,
        doubt=above.doubt or folder.doubt,
    )


def resolve(
    source: Source, tree: Tree, renderer: Renderer, *, in_parts: bool = True
) -> ResolvedSource | None:
    """None where the source doesn't exist at this commit, which is not the same as being broken.

    Where many releases of one build are asked for, building it whole once is cheaper than `in_parts`.
    """
    if not all(map(tree.mode, (source.root.path, *source.root.value_files))):
        return None
    folder = release_folder(source.root, tree) if source.root.environment else source.root
    if folder is None:
        return None
    resolved = start(folder, tree, renderer)
    for link in source.via:
        part = _part_that_declares(link, resolved, tree, renderer) if in_parts else None
        parent = part or render_of(resolved, tree, renderer)
        obj = parent.written.get(link.declaration)
        if not (declaration := obj and declared_by(obj, tree, link).get(link.name)):
            return None
        resolved = follow(resolved, parent, link, declaration, tree, renderer)
    return resolved


def _part_that_declares(link: Link, above: ResolvedSource, tree: Tree, renderer: Renderer) -> Render | None:
    """Builds what one Flux declaration needs, of a kustomization that lists many. None where that fails.

    A commit to any other then leaves the build as it was, so reading past it costs no render. What a
    Kustomization deploys may refer to any object beside it, while a release names all that it needs.
    """
    if link.declaration.kind not in ("Kustomization", "HelmRelease"):
        return None
    plan = renderer.plan(above.folder, tree)
    if plan.problem or not plan.members or len(plan.files) <= _FEW_FILES:
        return None

    def build(only: Selection) -> Render:
        return renderer.render(replace(above.folder, only=only), tree)

    try:
        if link.declaration.kind == "Kustomization":
            part = build(without_other_declarations(link.declaration, plan, tree))
        else:
            part = build(defining([link.declaration], plan, tree))
            if release := part.written.get(link.declaration):
                part = build(defining([link.declaration, *references_of(release)], plan, tree))
    except RenderError:
        return None  # a patch or a replacement may need what was left out
    if link.declaration not in part.written:
        return None
    files, own_files = (frozenset(map(tree.real, paths)) for paths in (plan.files, plan.own_files))
    return replace(part, files=files, own_files=own_files)


@dataclass(frozen=True)
class Environment:
    """The sources that together define a workload and what it depends on. The workload's comes first."""

    sources: tuple[Source, ...]
    namespace: str  # for a source that has none of its own
    renderer: Renderer

    @property
    def operated(self) -> tuple[Ref, ...]:
        return tuple(ref for source in self.sources for ref in source.operated)

    def resolved(self, tree: Tree) -> list[ResolvedSource]:
        found = []
        for source in self.sources:
            if (resolved := resolve(source, tree, self.renderer)) is None:
                raise RenderError(f"{source} is not in the repository at {tree.commit[:7]}. Check --path.")
            found.append(resolved)
        return found

    def render(self, tree: Tree) -> Render:
        pairs = zip(self.sources, self.resolved(tree), strict=True)
        return combined([self._render(source, resolved, tree) for source, resolved in pairs])

    def render_source(self, source: Source, tree: Tree) -> Render | None:
        resolved = resolve(source, tree, self.renderer)
        return self._render(source, resolved, tree) if resolved else None

    def includes(self, source: Source) -> bool:
        """True if it has this source in any namespace. Adding it twice would make one file define two
        objects.
        """
        return any(replace(source, namespace=own.namespace) == own for own in self.sources)

    def warnings(self, tree: Tree) -> list[str]:
        warnings = [warning for each in self.resolved(tree) for warning in _warnings(each)]
        return list(dict.fromkeys([*warnings, *sorted(self.render(tree).left_out)]))

    def doubt(self, tree: Tree) -> str | None:
        """Why this may not be what is deployed."""
        return next((each.doubt for each in self.resolved(tree) if each.doubt), None)

    def _render(self, source: Source, resolved: ResolvedSource, tree: Tree) -> Render:
        namespace = source.namespace or self.namespace
        return render_of(resolved, tree, self.renderer, namespace) | resolved.chain_inputs


def combined(renders: list[Render]) -> Render:
    """Merges renders, where the first to define an object wins.

    Flux and Argo CD objects, and what they refer to, are left out, since their effect is in the render.
    """
    whole = reduce(or_, reversed(renders), Render())
    carried = {ref for obj in whole.written.values() if _is_declaration(obj) for ref in references_of(obj)}
    kept = {ref: obj for ref, obj in whole.objects.items() if ref not in carried and not _is_declaration(obj)}
    return replace(whole, objects=kept)


def _is_declaration(obj: Object) -> bool:
    return obj["kind"] in DECLARATION_KINDS


def _warnings(resolved: ResolvedSource) -> Iterator[str]:
    folder = resolved.folder
    for declaration in resolved.declarations:
        if at(declaration, "spec", "suspend") is True:
            yield f"Sync is suspended on {ref_of(declaration)}: a merge won't be applied until it resumes."
        chart = at(declaration, "spec", "chart", "spec")
        if chart and not folder.chart and at(chart, "reconcileStrategy") != "Revision":
            yield f"Flux takes a change to {folder.path} or its values files only with a new chart version."
    if folder.unrendered:
        yield f"The render wasn't checked. {folder.unrendered}"
    if folder.chart and not _EXACT_VERSION.fullmatch(folder.chart.version):
        yield f"Chart {folder.chart.name} floats ({folder.chart.version}), so it can change with no commit."
