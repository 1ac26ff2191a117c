"""Lists every source in a repository at one commit.

It starts from the folders that nothing builds on, renders those that hold Flux or Argo CD objects, and
follows each object to the folder that it deploys. A folder that an operator deploys is then listed only in
that form. A source that can't be read stays in the list with its problem, so that it can be reported.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

from warden.domain.errors import RenderError
from warden.domain.objects import Object
from warden.domain.sources import Folder, Link, Source
from warden.gitops.git.repository import Repository
from warden.gitops.git.tree import Tree
from warden.gitops.render.plain import is_chart, kustomization_in
from warden.gitops.render.plans import LARGE_FOLDER_FILES
from warden.gitops.render.rendering import Render, Renderer
from warden.gitops.sources.environments import ResolvedSource, follow, render_of, resolve, start
from warden.gitops.sources.helmfile.sources import deployed_by, helmfiles_in, is_helmfile
from warden.gitops.sources.narrowing import named, relevant, selection
from warden.gitops.sources.operators.declarations import PATTERN, links_to, references_of
from warden.gitops.sources.referenced_objects import ReferenceIndex
from warden.gitops.sources.roots import roots
from warden.gitops.sources.undeclared_values import with_likely_values

_MAX_LINKS = 6
_MAX_EXPANDED = 24
_DECLARATION = r"kind: *.?(Application|ApplicationSet|HelmRelease|Kustomization)([^A-Za-z]|$)"


@dataclass(frozen=True, kw_only=True)
class Entry:
    source: Source
    resolved: ResolvedSource | None = field(repr=False)  # None where the declaration can't be followed
    files: frozenset[str] = frozenset()  # of its own folder
    problem: RenderError | None = None
    parent: Render | None = field(default=None, repr=False)  # the render that holds its declaration

    @property
    def folder(self) -> Folder | None:
        return self.resolved.folder if self.resolved else None

    @property
    def is_bare_chart(self) -> bool:
        """A chart that nothing declares, with its default values."""
        return bool(self.source.root.doubt) and not (self.source.is_declared or self.source.root.value_files)

    def reads(self, paths: set[str] | frozenset[str]) -> bool:
        chain_inputs = self.resolved.chain_inputs.files if self.resolved else frozenset()
        return not (paths.isdisjoint(self.files) and paths.isdisjoint(chain_inputs))

    def is_unaffected(self, paths: set[str], other: Tree, renderer: Renderer) -> bool:
        """True if its render is sure to be the same in another tree, which differs only in these paths.

        One kustomization may declare a hundred releases. An edit to one of them touches a file that leads to
        all, but changes nothing that the others are rendered from. This finds that out without rendering
        them.
        """
        if self.problem or not self.folder or not paths.isdisjoint(self.files):
            return False
        try:
            resolved = resolve(self.source, other, renderer, in_parts=False)
        except RenderError:
            return False
        if resolved is None or resolved.folder != self.folder:
            return False
        return self.files == frozenset(map(other.real, renderer.plan(self.folder, other).files))


def catalog(
    tree: Tree, renderer: Renderer, given: Sequence[Folder] | None, focus: tuple[str, ...] = ()
) -> list[Entry]:
    """All sources, or only the `given` folders and what they declare.

    `focus` holds the names that an investigation is about. Large folders are narrowed to those.
    """
    return _catalog(tree.repository, tree.commit, renderer, tuple(given or ()), focus)


@lru_cache(maxsize=4)
def _catalog(
    repository: Repository, commit: str, renderer: Renderer, given: tuple[Folder, ...], focus: tuple[str, ...]
) -> list[Entry]:
    tree = Tree(repository, commit)
    builder = _CatalogBuilder(tree, renderer, focus)
    if given:
        return builder.entries([each for folder in given for each in _or_its_helmfiles(folder, tree)])
    entries = builder.entries(roots(tree))
    # What these charts declare may deploy the other charts, so their environments are found first.
    generating = _generating_charts(entries, tree)
    entries += builder.entries(with_likely_values(generating, tree, _files_in_use(entries, tree)))
    taken, entries = _files_in_use(entries, tree), _without_superseded(entries)
    bare = {entry.source.root.path for entry in entries if entry.is_bare_chart} - generating
    return entries + builder.entries(with_likely_values(bare, tree, taken))


def _or_its_helmfiles(folder: Folder, tree: Tree) -> list[Folder]:
    is_built = is_chart(tree, folder.path) or kustomization_in(tree, folder.path)
    helmfiles = [] if is_built else helmfiles_in(tree, folder.path)
    if not helmfiles or folder.path in helmfiles:
        return [folder]
    return [folder, *(replace(folder, path=path) for path in helmfiles)]


def _generating_charts(entries: list[Entry], tree: Tree) -> set[str]:
    """The charts that print Flux or Argo CD objects (an app of apps), and whose values nothing declares."""
    charts = [entry for entry in entries if entry.is_bare_chart]
    if not charts:
        return set()
    declaring = tree.repository.grep(tree.commit, _DECLARATION)
    settled = {
        entry.folder.path
        for entry in entries
        if entry.source.is_declared and entry.folder and not entry.source.root.doubt
    }
    return {entry.source.root.path for entry in charts if entry.files & declaring} - settled


def _files_in_use(entries: list[Entry], tree: Tree) -> set[str]:
    """The files that already have a known use, and so aren't candidates for a chart's undeclared values."""
    used: set[str] = set()
    for entry in entries:
        if folder := entry.folder:
            used.update(folder.value_files, folder.shaped_by)
            if not is_chart(tree, folder.path):
                used.update(entry.files)
    return used


class _CatalogBuilder:
    def __init__(self, tree: Tree, renderer: Renderer, focus: tuple[str, ...]) -> None:
        self._tree = tree
        self._renderer = renderer
        self._focus = focus
        self._references = ReferenceIndex(tree)

    def entries(self, folders: Iterable[Folder]) -> list[Entry]:
        level = list(self._roots(folders))
        found, seen = list(level), set()
        for _ in range(_MAX_LINKS):
            children = [child for entry in self._declaring(level) for child in self._children(entry)]
            level = []
            for child in children:
                # A source that deploys its own declaration would lead on for ever.
                if (key := (child.source.root, child.source.via[-1], child.folder)) not in seen:
                    seen.add(key)
                    level.append(child)
            found += level
        return found

    def _roots(self, folders: Iterable[Folder]) -> Iterator[Entry]:
        helmfiles = []
        for root in folders:
            if is_helmfile(root.path, self._tree):
                helmfiles.append(root)
            elif not root.environment:  # or it is the folder around some helmfiles
                yield self._entry(Source(root), start(root, self._tree, self._renderer))
        for root, found in deployed_by(helmfiles, self._tree):
            if isinstance(found, RenderError):
                yield Entry(source=Source(root), resolved=None, files=frozenset([root.path]), problem=found)
            else:
                yield self._entry(Source(root), start(found, self._tree, self._renderer))

    def _declaring(self, entries: list[Entry]) -> Iterator[Entry]:
        """Those that are worth rendering to see what they declare."""
        entries = [entry for entry in entries if not entry.problem]
        files = {file for entry in entries for file in entry.files}
        if len(files) > LARGE_FOLDER_FILES:
            files &= self._tree.repository.grep(self._tree.commit, PATTERN)
        texts = {}
        for file in files:
            text = self._tree.searchable(file)
            if re.search(PATTERN, text):
                texts[file] = text
        # However many releases there are, the few folders that lead to them are all followed.
        groups: dict[bool, list[Entry]] = defaultdict(list)
        for entry in entries:
            if declaring := entry.files & texts.keys():
                groups[all("kind: HelmRelease" in texts[file] for file in declaring)].append(entry)
        for are_releases, group in groups.items():
            if self._focus and len(group) > _MAX_EXPANDED:
                files_of = {index: entry.files for index, entry in enumerate(group)}
                # The focus names the workload's dependencies too, so no other release is needed.
                choose = named if are_releases else relevant
                group = [group[index] for index in choose(files_of, self._tree, self._focus)]
            yield from group

    def _entry(self, source: Source, resolved: ResolvedSource, parent: Render | None = None) -> Entry:
        plan = self._renderer.plan(resolved.folder, self._tree)
        if only := selection(plan, self._tree, self._focus):
            resolved = replace(resolved, folder=replace(resolved.folder, only=only))
            plan = self._renderer.plan(resolved.folder, self._tree)
            if source.via:
                source = replace(source, via=(*source.via[:-1], replace(source.via[-1], only=only)))
            else:
                source = Source(replace(source.root, only=only))
        files = frozenset(map(self._tree.real, plan.files))
        source = replace(source, focus=self._focus)
        return Entry(source=source, resolved=resolved, files=files, problem=plan.problem, parent=parent)

    def _children(self, entry: Entry) -> Iterator[Entry]:
        if entry.resolved is None:
            return
        try:
            parent = render_of(entry.resolved, self._tree, self._renderer)
        except RenderError:
            return  # whoever renders this entry reports why
        for ref, obj in parent.written.items():
            try:
                declared = list(links_to(obj, self._tree))
            except RenderError as error:
                yield _unfollowed(entry.source, Link(ref, ref.name), parent, error)
                continue
            for link, declaration in declared:
                yield self._child(entry.source, entry.resolved, parent, link, declaration)

    def _child(
        self, source: Source, above: ResolvedSource, parent: Render, link: Link, declaration: Object
    ) -> Entry:
        known = (parent.written, above.siblings)
        missing = [each for each in references_of(declaration) if not any(each in part for part in known)]
        link = replace(link, borrowed=self._references.files_for(missing, source.root.path))
        try:
            resolved = follow(above, parent, link, declaration, self._tree, self._renderer)
        except RenderError as error:
            return _unfollowed(source, link, parent, error)
        return self._entry(Source(source.root, (*source.via, link)), resolved, parent)


def _unfollowed(above: Source, link: Link, parent: Render, error: RenderError) -> Entry:
    source = Source(above.root, (*above.via, link))
    return Entry(source=source, resolved=None, problem=error, parent=parent)


def _without_superseded(entries: list[Entry]) -> list[Entry]:
    """Drops the plain entry for a folder that an operator deploys, since the operator's entry is exact."""
    # For each file and folder, the roots that lead to it.
    deployers: dict[str, set[Folder]] = defaultdict(set)
    for entry in entries:
        if entry.source.is_declared and entry.folder and not entry.folder.chart:
            for path in (entry.folder.path, *entry.files):
                deployers[path].add(entry.source.root)
    deployed: set[Folder] = set()
    reached: set[Folder] = set()  # by another root's chain, which then leads to all that this one declares
    for entry in (entry for entry in entries if not entry.source.is_declared):
        root = entry.source.root
        if root.value_files:  # which nothing declared reads, so it is an environment of its own
            continue
        paths = [root.path] if root.path in deployers else entry.files
        if paths and all(path in deployers for path in paths):
            deployed.add(root)
            if all(deployers[path] - reached - {root} for path in paths):
                reached.add(root)
    return [e for e in entries if e.source.root not in (reached if e.source.via else deployed)]
