"""Completes the catalog with what a live Argo CD Application says.

Git alone may not tell what is deployed. An ApplicationSet's generator may take parameters from the cluster,
and an Application made in Argo CD's UI is not in git at all.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase

from warden.domain.errors import RenderError
from warden.domain.objects import Object, ref_of, unkeyed
from warden.domain.sources import Folder, Source
from warden.gitops.git.tree import Tree
from warden.gitops.render.rendering import Renderer
from warden.gitops.sources.catalog import Entry
from warden.gitops.sources.environments import resolve
from warden.gitops.sources.operators.declarations import declared_by, folder_of, links_to


def with_application(
    entries: Sequence[Entry], live: Object, tree: Tree, renderer: Renderer, *, is_limited: bool
) -> list[Entry]:
    """`live` has only a name where the Application itself couldn't be read.

    `is_limited`: the user has named the sources, so no other is added.
    """
    name = ref_of(live).name
    named = [entry for entry in entries if entry.source.application == name]
    sources = list(dict.fromkeys(_made_by_sets(entries, live, tree)))
    made = [entry for source in sources for entry in _entry(source, tree, renderer)]
    declared = made + [entry for entry in named if not any(_is_same_set(entry, each) for each in made)]
    running = [entry for source in _as_it_runs(live, tree) for entry in _entry(source, tree, renderer)]
    # Several clusters may each declare one of this name, and the live one shows which is this cluster's.
    places = [_place(entry.folder) for entry in running]
    chosen = [entry for entry in declared if _place(entry.folder) in places]
    if not chosen:
        is_followed = any(entry.folder for entry in named)
        chosen = running if running and not (is_limited or is_followed) else declared
    # An entry whose name has unknown parts stood for this Application until now.
    others = [e for e in entries if not fnmatchcase(name, e.source.application or "")]
    return [*chosen, *others] if chosen else list(entries)


def _made_by_sets(entries: Sequence[Entry], live: Object, tree: Tree) -> Iterator[Source]:
    sets: dict[object, Entry] = {}  # one entry for each set, however many Applications it made
    for entry in entries:
        via = entry.source.via
        if via and via[-1].declaration.kind == "ApplicationSet":
            sets[entry.source.root, via[:-1], via[-1].declaration] = entry
    for entry in sets.values():
        if entry.parent is None:
            continue
        *above, last = entry.source.via
        with suppress(RenderError):  # which the catalog has reported
            for link, _ in links_to(entry.parent.written[last.declaration], tree, unkeyed(live)):
                yield replace(entry.source, via=(*above, link))


def _as_it_runs(live: Object, tree: Tree) -> Iterator[Source]:
    """The sources in the live Application's own spec. Only their files have a history, and not the spec."""
    name = ref_of(live).name
    application = unkeyed(live) | {"apiVersion": "argoproj.io/v1alpha1"}
    for declaration in declared_by(application, tree).values():
        with suppress(RenderError):  # it deploys another repository
            folder = folder_of(declaration, {}, tree)
            doubt = f"Git doesn't say how Application {name} is set up, so that was read from the cluster."
            yield Source(replace(folder, doubt=doubt), live_application=name)


def _entry(source: Source, tree: Tree, renderer: Renderer) -> Iterator[Entry]:
    with suppress(RenderError):
        if resolved := resolve(source, tree, renderer):
            plan = renderer.plan(resolved.folder, tree)
            files = frozenset(map(tree.real, plan.files))
            yield Entry(source=source, resolved=resolved, files=files, problem=plan.problem)


def _is_same_set(one: Entry, other: Entry) -> bool:
    routes = ((e.source.root, e.source.via[:-1], e.source.via[-1].declaration) for e in (one, other))
    return len(set(routes)) == 1


def _place(folder: Folder | None) -> object:
    return folder and (folder.path, folder.chart and folder.chart.name, folder.value_files)
