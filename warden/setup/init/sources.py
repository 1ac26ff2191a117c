"""Decides how the settings would name a namespace's sources, and whether they need to.

Usually they needn't, since Warden discovers a workload's source. They are pinned where discovery could go
wrong: two folders define the workload, or a chart's values files had to be guessed.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from warden.common.text import some
from warden.domain.errors import RenderError
from warden.domain.objects import ref_of
from warden.domain.sources import Folder, Source
from warden.gitops.gitops import GitOps
from warden.gitops.source_map import Row
from warden.setup.init.chart_values import fitting_values
from warden.setup.init.matching import Match


@dataclass(frozen=True, kw_only=True)
class NamedSources:
    folders: tuple[Folder, ...]
    unplaced: tuple[Folder, ...]  # those of them that name no namespace in git
    is_pinned: bool  # discovery could later take the wrong source, or miss the values
    notes: tuple[str, ...] = ()


def name_sources(
    gitops: GitOps, namespace: str, matches: Sequence[Match], rows: Sequence[Row]
) -> NamedSources:
    by_source: dict[Source, list[Match]] = defaultdict(list)
    for match in matches:
        by_source[match.source].append(match)
    given = gitops.given
    if given and (any(each.value_files for each in given) or not all(m.is_bare_chart for m in matches)):
        is_placed = all(match.is_placed for match in matches)
        return NamedSources(folders=given, unplaced=() if is_placed else given, is_pinned=True)
    folders, unplaced, notes = [], [], []
    for source, own in by_source.items():
        root = source.root
        folder = Folder(path=root.path, value_files=root.value_files, environment=root.environment)
        if own[0].is_bare_chart:
            files, differing = fitting_values(gitops, root, [m.live for m in own])
            folder = replace(folder, value_files=files, release=root.release)
            notes.append(
                f"In {namespace}, release {root.release} fits best with "
                f"{some(files) or 'its default values'}. Fields that still differ: {differing}. "
                "Check `values` and their order against your helm command."
            )
        elif source.has_guessed_values:
            notes.append(f"{root.doubt} It fits {namespace} best. Check `values` against your helm command.")
        if not all(match.is_placed for match in own):
            unplaced.append(folder)
            folder = replace(folder, namespace=namespace)
        folders.append(folder)
    refs = {str(ref_of(match.live)) for match in matches}
    rivals = {row.source for row in rows if row.workload in refs} - set(map(str, by_source))
    is_fitted = any(m.is_bare_chart or m.source.has_guessed_values for m in matches)
    if rivals and not is_fitted:
        notes.append(
            f"{some(sorted(rivals))} also defines workloads of {namespace}. "
            f"{some(map(str, by_source))} fits this cluster better. --path chooses another."
        )
    # What only a live Application declares can't be named, so a list would lose it.
    is_pinned = (is_fitted or bool(rivals)) and not any(source.live_application for source in by_source)
    folders += _without_workloads(gitops, namespace, rows)
    return NamedSources(
        folders=tuple(dict.fromkeys(folders)),
        unplaced=tuple(dict.fromkeys(unplaced)),
        is_pinned=is_pinned,
        notes=tuple(dict.fromkeys(notes)),
    )


def _without_workloads(gitops: GitOps, namespace: str, rows: Sequence[Row]) -> Iterator[Folder]:
    """Folders that put only settings, routes or policies into the namespace, where a fault can be too."""
    tree, with_workloads = gitops.head(), {row.source for row in rows}
    entries = gitops.entries(tree)
    leading = {entry.source.root for entry in entries if entry.source.via}
    for source in (entry.source for entry in entries if not entry.source.is_declared):
        if source.root.doubt or source.root in leading or str(source) in with_workloads:
            continue
        with suppress(RenderError):
            if any(
                ref.namespace == namespace for ref in gitops.environment([source], "").render(tree).placed
            ):
                yield Folder(path=source.root.path)
