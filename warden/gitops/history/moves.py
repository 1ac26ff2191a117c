"""Follows an object back across the commit that moved it into its present source.

Without this, renaming a folder or turning manifests into a chart would look as if the workload had been
created in that commit, and the history before it would be lost.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from warden.domain.errors import RenderError
from warden.domain.objects import VALUES_KIND, WORKLOAD_KINDS, Object, Ref, name_spans
from warden.domain.sources import Source
from warden.gitops.git.tree import Tree, is_within
from warden.gitops.render.plain import is_chart
from warden.gitops.render.rendering import Render
from warden.gitops.sources.catalog import Entry, catalog
from warden.gitops.sources.discovery import SourceFinder
from warden.gitops.sources.environments import Environment
from warden.gitops.sources.narrowing import may_name

_FOLLOWED_KINDS = (*WORKLOAD_KINDS, VALUES_KIND, "Service", "ConfigMap")
_MAX_FOLLOWED = 12
_MAX_INSPECTED_FILES = 200

Changes = Sequence[tuple[str | None, str | None]]


def renamed(source: Source, changes: Changes) -> Source:
    """The source as it was called before its folder or its values files were renamed."""
    renames = {new: old for old, new in changes if old and new and old != new}
    top = source.root.path
    origins: Counter[str] = Counter()
    for new, old in renames.items():
        relative = new[len(top) + 1 :]
        if top and is_within(new, top) and f"/{old}".endswith(f"/{relative}"):
            origins[old.removesuffix(relative).rstrip("/")] += 1
    path = renames.get(top) or next((origin for origin, _ in origins.most_common(1)), top)
    files = tuple(renames.get(file, file) for file in source.root.value_files)
    return replace(source, root=replace(source.root, path=path, value_files=files))


def former_sources(
    environment: Environment, arrived: Mapping[Ref, Object], now: Render, tree: Tree, parent: Tree
) -> list[Source]:
    """The sources that defined these objects until this commit.

    A source that still defines the object doesn't count: that is another environment, such as staging.
    """
    refs = sorted(
        (ref for ref in arrived if ref.kind in _FOLLOWED_KINDS), key=lambda r: _FOLLOWED_KINDS.index(r.kind)
    )[:_MAX_FOLLOWED]
    if not refs:
        return []
    traces = set(_files_moved_from(refs, tree, parent))
    if any(environment.render_source(source, parent) is None for source in environment.sources):
        traces |= {path for path in now.files if parent.is_file(path)}  # the source is new, and not its files
    if not traces:
        return []
    focus = environment.sources[0].focus
    entries = [e for e in catalog(parent, environment.renderer, None, focus) if e.reads(traces)]
    found: dict[Source, None] = {}
    for ref in refs:
        likely = (entry for entry in entries if _may_define(entry, ref, parent))
        candidates = [entry for entry in likely if _stopped_defining(entry, ref, environment, tree)]
        with suppress(RenderError):  # no source defined it before, so the object is new
            finder = SourceFinder(candidates, parent, environment.renderer)
            found[finder.source_of(_as_live(ref, arrived[ref]))] = None
    return [source for source in found if not environment.includes(source)]


def _files_moved_from(refs: Sequence[Ref], tree: Tree, parent: Tree) -> Iterator[str]:
    """The files that the commit removed, or took one of the names out of."""
    changes = tree.repository.changes(parent.commit, tree.commit, renames=False)
    yield from (old for old, new in changes if old and not new)
    for path in [old for old, new in changes if old and new][:_MAX_INSPECTED_FILES]:
        if parent.is_file(path) and tree.is_file(path):
            before, after = parent.searchable(path), tree.searchable(path)
            if any(before.count(ref.name) > after.count(ref.name) for ref in refs):
                yield path


def _may_define(entry: Entry, ref: Ref, tree: Tree) -> bool:
    """A cheap test by text, since a commit that moves a whole cluster touches too many sources to render."""
    folder = entry.folder
    if folder is None:
        return True
    if folder.unrendered and ref.kind == VALUES_KIND:
        return folder.release in (None, ref.name)
    is_templated = not folder.unrendered and (folder.chart or is_chart(tree, folder.path))
    if is_templated or folder.release in name_spans(ref.name):
        return True
    return any(may_name(tree.searchable(path), ref.name) for path in entry.files)


def _stopped_defining(entry: Entry, ref: Ref, environment: Environment, tree: Tree) -> bool:
    entries = catalog(tree, environment.renderer, None, entry.source.focus)
    if not any(other.source == entry.source for other in entries):
        return True
    try:
        render = environment.render_source(replace(entry.source, namespace=ref.namespace), tree)
    except RenderError:
        return False
    return render is None or ref not in render.objects


def _as_live(ref: Ref, obj: Object) -> Object:
    """Gives a release's stand-in the Helm annotation by which discovery recognises a live object."""
    if ref.kind != VALUES_KIND:
        return obj
    return obj | {"metadata": obj["metadata"] | {"annotations": {"meta.helm.sh/release-name": ref.name}}}
