"""Finds which other environments an edit changes, and how.

A fix to a shared base or chart also reaches staging, or another cluster. Each source that reads an edited
file is rendered before and after, so that the gate can judge the whole effect. Sources beyond `MAX_RENDERED`
are reported as unchecked, and never assumed to be safe.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from warden.comparison.objects import compare
from warden.domain.env_order import is_identical
from warden.domain.errors import OverLimit, RenderError
from warden.domain.objects import Object, Ref
from warden.domain.patches import Effect, Gap
from warden.domain.sources import Folder, Source
from warden.gitops.git.tree import Tree
from warden.gitops.sources.catalog import Entry, catalog
from warden.gitops.sources.environments import Environment
from warden.gitops.sources.undeclared_values import with_sibling_values

MAX_RENDERED = 32


def affected_environments(
    environment: Environment, head: Tree, edited: Tree, earlier: Sequence[str] = ()
) -> Iterator[tuple[Environment, Effect]]:
    """The other environments that read an edited file, unless their renders stay the same."""
    paths = set(edited.edits)
    own = list(zip(environment.sources, environment.resolved(head), strict=True))

    def reads_added_file(folder: Folder | None) -> bool:
        """Plans the folder again, since the catalog knows only the files that are committed."""
        if not (folder and edited.added):
            return False
        return not environment.renderer.plan(folder, edited).files.isdisjoint(edited.added)

    readers: list[Source] = []
    for entry in catalog(head, environment.renderer, None, environment.sources[0].focus):
        if not (entry.reads(paths) or reads_added_file(entry.folder)):
            continue
        if any(_is_same(entry, source, each.folder) for source, each in own):
            continue
        if len(readers) >= MAX_RENDERED or not entry.is_unaffected(paths, edited, environment.renderer):
            readers.append(entry.source)
    for source in environment.sources:
        readers += (
            sibling
            for sibling in with_sibling_values(source, head)
            if not any(sibling.root.value_files == reader.root.value_files for reader in readers)
            if not paths.isdisjoint(map(head.real, environment.renderer.plan(sibling.root, edited).files))
        )
    for count, source in enumerate(readers):
        other = replace(environment, sources=(source,))
        if count >= MAX_RENDERED:
            yield other, Effect(environment=_name_of(source), gap=Gap.OVER_LIMIT)
            continue
        effect = effect_on(other, head, edited, earlier)
        if effect.gap or effect.changes_secrets or compare(effect.before, effect.after):
            yield other, effect


def effect_on(environment: Environment, head: Tree, edited: Tree, earlier: Sequence[str]) -> Effect:
    name, before = _name_of(environment.sources[0]), None
    try:
        before = environment.render(head)
        after = environment.render(edited)
    except OverLimit:
        return Effect(environment=name, gap=Gap.OVER_LIMIT)
    except RenderError:
        return Effect(environment=name, gap=Gap.BROKEN_BY_EDIT if before else Gap.UNRENDERABLE)
    # The gate needs no earlier renders to judge a ConfigMap or a Service, so those edits skip them.
    needs_past = any(
        ref.kind not in ("ConfigMap", "Service") for ref in _changed(before.objects, after.objects)
    )
    return Effect(
        environment=name,
        before=before.objects,
        after=after.objects,
        earlier=tuple(_renders_at(environment, head, earlier if needs_past else ())),
        generated=before.generated & after.generated,
        changes_secrets=before.masked != after.masked,
    )


def _name_of(source: Source) -> str:
    files = () if source.via or source.has_guessed_values else source.root.value_files
    return f"{source} with {files[-1]}" if files else str(source)


def _changed(before: Mapping[Ref, Object], after: Mapping[Ref, Object]) -> Iterator[Ref]:
    return (ref for ref, obj in after.items() if not is_identical(ref.kind, obj, before.get(ref)))


def _renders_at(
    environment: Environment, head: Tree, commits: Sequence[str]
) -> Iterator[Mapping[Ref, Object]]:
    for commit in commits:
        with suppress(RenderError):  # it was elsewhere then, or didn't exist
            yield environment.render(head.at(commit)).objects


def _is_same(entry: Entry, source: Source, folder: Folder) -> bool:
    """True if this entry is the source being patched, which may be in the catalog under its operator."""
    if entry.folder is None:
        return False
    if source.via:
        return _last(entry.source) == _last(source) and replace(entry.folder, only=folder.only) == folder
    if source.is_declared:
        return entry.source.root == source.root
    has_values = entry.source.is_declared or entry.folder.value_files
    is_same_values = not has_values or entry.folder.value_files == folder.value_files
    return entry.folder.path == folder.path and is_same_values


def _last(source: Source) -> list[object]:
    return [(link.declaration, link.name) for link in source.via[-1:]]
