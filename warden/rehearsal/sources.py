"""Finds the environment that a change touches, and renders it at both commits as it would be applied.

An investigation's render is redacted and reshaped for comparing. A cluster needs the objects as written.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from warden.domain.errors import BadInput, Declined, OverLimit, RenderError
from warden.domain.objects import WORKLOAD_KINDS, Object, Ref, at, list_at
from warden.domain.sources import Folder, Source
from warden.gitops.git.tree import Tree
from warden.gitops.render.documents import read_documents
from warden.gitops.render.manifests import split
from warden.gitops.render.rendering import Renderer
from warden.gitops.sources.catalog import catalog
from warden.gitops.sources.environments import DECLARATION_KINDS, resolve
from warden.rehearsal.verdicts import Concluded

MAX_SOURCES = 24
MAX_OBJECTS = 500
MAX_WORKLOADS = 30

Objects = Mapping[Ref, Object]


@dataclass(frozen=True, kw_only=True)
class Change:
    """An object that names no namespace is listed under the default one, whatever its scope."""

    namespace: str
    base: Objects
    head: Objects

    @property
    def differing(self) -> list[Ref]:
        return _differing(self.base, self.head)


def find_change(
    base: Tree,
    head: Tree,
    renderer: Renderer,
    given: Sequence[Folder],
    namespaces: Sequence[str],
    workload: Ref | None,
) -> Change:
    if workload and namespaces and workload.namespace not in namespaces:
        raise BadInput(f"{workload} is in none of the namespaces given. Check --namespace.")
    wanted = [workload.namespace] if workload else list(namespaces)
    default = wanted[0] if wanted else "default"
    sources = _given(base, renderer, given) if given else _touched(base, head, renderer, workload)
    if len(sources) > MAX_SOURCES:
        raise BadInput(f"The change reaches more than {MAX_SOURCES} sources. Name one with --path.")
    renders = {source: _both(source, base, head, renderer, default) for source in sources}
    namespace = _namespace(list(renders.values()), wanted)
    before: dict[Ref, Object] = {}
    after: dict[Ref, Object] = {}
    for old, new in renders.values():
        if any(ref.namespace == namespace for ref in (*old, *new)):
            if any(ref in before and ref.kind in WORKLOAD_KINDS for ref in old):
                raise BadInput(f"Several sources define the workloads of {namespace}. Name one with --path.")
            before |= old
            after |= new
    for objects in (before, after):
        if len(objects) > MAX_OBJECTS or len(workloads_in(objects, namespace)) > MAX_WORKLOADS:
            summary = f"The render has over {MAX_OBJECTS} objects or {MAX_WORKLOADS} workloads."
            raise Concluded("inconclusive", "too_large", summary)
    return Change(namespace=namespace, base=before, head=after)


def workloads_in(objects: Objects, namespace: str) -> list[Ref]:
    return [ref for ref in objects if ref.kind in WORKLOAD_KINDS and ref.namespace == namespace]


def _given(base: Tree, renderer: Renderer, given: Sequence[Folder]) -> list[Source]:
    for path in (path for each in given for path in (each.path, *each.value_files)):
        if not base.mode(path):
            raise BadInput(f"{path} is not committed at the base. Check --path and --values.")
    return [entry.source for entry in catalog(base, renderer, given)]


def _touched(base: Tree, head: Tree, renderer: Renderer, workload: Ref | None) -> list[Source]:
    """The sources that read a changed file, and the one that defines the workload."""
    changes = base.repository.changes(base.commit, head.commit, renames=False)
    paths = {path for pair in changes for path in pair if path}
    entries = [entry for tree in (base, head) for entry in catalog(tree, renderer, None)]
    sources = list(dict.fromkeys(entry.source for entry in entries if entry.reads(paths)))
    if not sources:
        summary = "No source reads the changed files. Name one with --path and --values."
        raise Concluded("inconclusive", "no_source", summary)
    if workload and not any(_defines(source, base, renderer, workload) for source in sources[:MAX_SOURCES]):
        others = [entry.source for entry in catalog(base, renderer, None, (workload.name,))]
        sources += [each for each in others[:MAX_SOURCES] if _defines(each, base, renderer, workload)]
    return sources


def _defines(source: Source, tree: Tree, renderer: Renderer, workload: Ref) -> bool:
    try:
        return workload in _render(source, tree, renderer, workload.namespace)
    except RenderError:
        return False


def _both(
    source: Source, base: Tree, head: Tree, renderer: Renderer, namespace: str
) -> tuple[Objects, Objects]:
    try:
        before = _render(source, base, renderer, namespace)
    except RenderError as error:
        raise Concluded("inconclusive", "render", f"The base can't be rendered: {error}") from error
    try:
        return before, _render(source, head, renderer, namespace)
    except (Declined, OverLimit) as error:
        raise Concluded("inconclusive", "render", f"The head can't be rendered: {error}") from error
    except RenderError as error:
        raise Concluded("not_healed", "render", f"The head doesn't render: {error}") from error


def _render(source: Source, tree: Tree, renderer: Renderer, default: str) -> Objects:
    if (resolved := resolve(source, tree, renderer)) is None:
        return {}
    folder = replace(resolved.folder, namespace=resolved.folder.namespace or default)
    if folder.unrendered:
        raise Declined(folder.unrendered)
    plan = renderer.plan(folder, tree)
    if plan.problem:
        raise plan.problem
    if plan.remote_bases:
        raise Declined(f"{folder.path or '.'} builds on a remote base, and rendering fetches nothing.")
    if plan.left_out:
        raise Declined(min(plan.left_out))
    texts = ((part, origin or folder.path) for origin, text in plan.run() for part in split(text, folder))
    return dict(_named([each for text in texts for each in read_documents(*text)], folder.namespace))


def _named(documents: list[Object], namespace: str) -> Iterator[tuple[Ref, Object]]:
    for obj in documents:
        kind = at(obj, "kind")
        name = at(obj, "metadata", "name") or str(at(obj, "metadata", "generateName") or "").rstrip("-")
        if isinstance(kind, str) and kind.endswith("List") and "items" in obj:
            documents += list_at(obj, "items")
        elif isinstance(kind, str) and name and kind not in DECLARATION_KINDS:
            yield Ref(str(at(obj, "metadata", "namespace") or namespace), kind, str(name)), obj


def _namespace(renders: list[tuple[Objects, Objects]], wanted: Sequence[str]) -> str:
    """The one whose objects change, or else the only one with workloads."""
    if len(wanted) == 1:
        return wanted[0]
    running = {ref.namespace for old, _ in renders for ref in old if ref.kind in WORKLOAD_KINDS}
    running &= set(wanted or running)
    changed = {ref.namespace for old, new in renders for ref in _differing(old, new)}
    found = sorted(running & changed or running)
    if len(found) > 1:
        raise BadInput(f"The change reaches {', '.join(found[:5])}. Choose one with --namespace or --path.")
    if not found:
        raise Concluded("inconclusive", "no_workload", "The base has no workload to rehearse.")
    return found[0]


def _differing(old: Objects, new: Objects) -> list[Ref]:
    return sorted(ref for ref in old.keys() | new.keys() if old.get(ref) != new.get(ref))
