"""Finds which source defines a live object.

Only a render proves that, and rendering every source is slow. So sources are tried in groups, by the strength
of their clue: first those that the object's labels point to, then those whose files name it, and so on. If
two fit equally well, as staging and production may, Warden asks the user and doesn't guess.
"""

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

from warden.domain.errors import Declined, NoSource, RenderError, SeveralSources
from warden.domain.objects import REMOTE_BASE_KIND, VALUES_KIND, Object, Ref, at, name_spans
from warden.domain.sources import Source
from warden.domain.unrendered import names_in_common
from warden.gitops.git.tree import Tree, name_of
from warden.gitops.render.plain import is_chart
from warden.gitops.render.rendering import Render, Renderer
from warden.gitops.sources.catalog import Entry
from warden.gitops.sources.environments import NAME_VALUES, Environment
from warden.gitops.sources.managed import is_output_folder, looks_generated
from warden.gitops.sources.ownership import git_ref, has_owner_metadata, is_owner, names_of, releases
from warden.gitops.sources.similarity import likeness

MAX_RENDERED_CANDIDATES = 24


class _Clue(IntEnum):
    """Why a source might define an object, strongest first."""

    OWNS_IT = 0
    NAMES_IT = 1
    RESEMBLES_IT = 2  # a prefix or a template keeps the full name out of the files
    NONE = 3


class _Fit(NamedTuple):
    """How well a source fits a live object. Fields are compared in order, and the greatest fit wins."""

    is_handwritten: bool
    is_seen: bool  # and not merely taken to be in a remote base
    is_declared: bool
    is_in_namespace: bool
    words_of_namespace: int
    likeness: tuple[int, int]


@dataclass(frozen=True)
class _Match:
    entry: Entry
    source: Source
    fit: _Fit


class SourceFinder:
    def __init__(self, entries: Sequence[Entry], tree: Tree, renderer: Renderer) -> None:
        self._entries = entries
        self._tree = tree
        self._renderer = renderer

    def environment(self, workload: Object, related: Sequence[Object]) -> Environment:
        """The workload's source, and those of the related objects that have one here.

        Raises if the workload has no source, or several.
        """
        environment = Environment(
            (self.source_of(workload, related),), git_ref(workload).namespace, self._renderer
        )
        objects = environment.render(self._tree).objects
        if len(self._entries) <= 1:
            return environment
        for obj in related:
            if git_ref(obj) in objects or any(ref in objects for ref in _values_of(obj)):
                continue
            try:
                source = self.source_of(obj, related, _Clue.RESEMBLES_IT)
            except RenderError:
                continue  # it is defined somewhere else, so no commit here can have broken it
            if not environment.includes(source):
                environment = replace(environment, sources=(*environment.sources, source))
                objects = environment.render(self._tree).objects
        return environment

    def source_of(self, live: Object, related: Sequence[Object] = (), weakest: _Clue = _Clue.NONE) -> Source:
        matches: list[_Match] = []
        failures: list[tuple[Entry, RenderError]] = []
        for clue, entries in self._candidates(live, weakest):
            with ThreadPoolExecutor(4) as pool:
                outcomes = pool.map(lambda entry: self._try(entry, live, related), entries)
                results = list(zip(entries, outcomes, strict=True))
            matches += [result for _, result in results if isinstance(result, _Match)]
            failed = [(entry, result) for entry, result in results if isinstance(result, RenderError)]
            if failed and not matches and (clue is _Clue.OWNS_IT or len(self._entries) == 1):
                raise failed[0][1]
            if clue is not _Clue.NONE:
                failures += [pair for pair in failed if not _is_elsewhere(pair[0], git_ref(live))]
            # An owner is believed even if its files are generated. Otherwise, look for their source.
            if any(clue is _Clue.OWNS_IT or (m.fit.is_handwritten and m.fit.is_seen) for m in matches):
                break
        return _best(matches, failures, git_ref(live))

    def _candidates(self, live: Object, weakest: _Clue) -> Iterator[tuple[_Clue, list[Entry]]]:
        if len(self._entries) == 1:
            yield _Clue.NONE, list(self._entries)
            return
        ref, names = git_ref(live), set(names_of(live))
        left = list(self._entries)
        words = _words(f"{ref.name} {ref.namespace}")
        for clue in (clue for clue in _Clue if clue <= weakest):
            if clue is _Clue.OWNS_IT:
                found = [entry for entry in self._entries if is_owner(entry.source, live)]
            elif clue is _Clue.NAMES_IT:
                naming = self._files_naming([ref.name])
                found = [entry for entry in left if entry.files & naming or _is_called(entry, names)]
            elif clue is _Clue.RESEMBLES_IT:
                naming = self._files_naming(name_spans(ref.name))
                found = [e for e in left if e.files & naming or _words_of(e) & _words(ref.name)]
            else:
                found = left
            found = sorted(found, key=lambda e: (_is_elsewhere(e, ref), -len(_words_of(e) & words)))
            found = found[:MAX_RENDERED_CANDIDATES]
            tried = set(map(id, found))
            left = [entry for entry in left if id(entry) not in tried]
            yield clue, found

    def _files_naming(self, names: Sequence[str]) -> frozenset[str]:
        either = "|".join(re.sub(r"[^\w-]", ".", name) for name in names)
        pattern = rf"""ame[A-Za-z]*"?: *(&[^ ]+ +)?["']?({either})([^-A-Za-z0-9]|$)"""
        return self._tree.repository.grep(self._tree.commit, pattern)

    def _try(self, entry: Entry, live: Object, related: Sequence[Object]) -> _Match | RenderError | None:
        ref = git_ref(live)
        if entry.problem:
            return entry.problem
        home = _release_namespace(live)
        for source in self._with_releases(entry, live):
            try:
                render = Environment((source,), home, self._renderer).render(self._tree)
            except RenderError as error:
                return error
            is_remote = self._has_its_base(entry, render, live)
            if ref in render.objects or self._stands_for(entry, render, live) or is_remote:
                is_placed = entry.folder and entry.folder.namespace
                placed = source if is_placed else replace(source, namespace=home)
                return _Match(entry, placed, self._fit(entry, render, live, related))
            if render.left_out and (is_owner(entry.source, live) or len(self._entries) == 1):
                return Declined(f"{min(render.left_out)} Nothing else there defines {ref}.")
        return None

    def _stands_for(self, entry: Entry, render: Render, live: Object) -> bool:
        """With no chart to render, a release's values are taken for the objects that bear its name."""
        found = [ref for ref in render.objects if ref.kind == VALUES_KIND]
        if not found or is_owner(entry.source, live) or len(self._entries) == 1:
            return bool(found)
        if not entry.source.is_declared:
            return _is_called(entry, set(names_of(live)))
        ref, release = git_ref(live), found[0]
        is_named_after = release.namespace == ref.namespace and f"{ref.name}-".startswith(f"{release.name}-")
        return release in _values_of(live) or (is_named_after and not releases(live))

    def _has_its_base(self, entry: Entry, render: Render, live: Object) -> bool:
        bases = [obj for ref, obj in render.objects.items() if ref.kind == REMOTE_BASE_KIND]
        if bases and (is_owner(entry.source, live) or len(self._entries) == 1):
            return True
        return not has_owner_metadata(live) and any(names_in_common(base, live) for base in bases)

    def _with_releases(self, entry: Entry, live: Object) -> Iterator[Source]:
        """Nothing in git names the release of a bare chart, so try what the live object suggests."""
        root = entry.source.root
        if entry.source.is_declared or root.release or not is_chart(self._tree, root.path):
            yield entry.source
            return
        words = git_ref(live).name.split("-")
        guesses = ["-".join(words[:count]) for count in range(1, min(len(words), 4) + 1)]
        for release in dict.fromkeys([*releases(live), *guesses]):
            yield replace(entry.source, root=replace(root, release=release))

    def _fit(self, entry: Entry, render: Render, live: Object, related: Sequence[Object]) -> _Fit:
        ref = git_ref(live)
        origin = render.origins.get(ref, "")
        is_generated = self._tree.is_file(origin) and (
            looks_generated(self._tree.read(origin)) or is_output_folder(origin)
        )
        return _Fit(
            is_handwritten=not is_generated,
            is_seen=ref in render.objects or self._stands_for(entry, render, live),
            is_declared=entry.source.is_declared,
            is_in_namespace=ref in render.placed or bool(entry.folder and entry.folder.namespace),
            words_of_namespace=len(_words_of(entry) & _words(ref.namespace)),
            likeness=likeness(render, live, related),
        )


def _best(matches: list[_Match], failures: list[tuple[Entry, RenderError]], ref: Ref) -> Source:
    best = max(matches, key=lambda match: match.fit, default=None)
    for entry, error in failures:
        if best is None or (_is_rival(entry, best, ref) and not _is_same_chart(entry, best.entry)):
            raise type(error)(f"{entry.source} may define {ref}, but can't be read. {error}")
    if best is None:
        raise NoSource(
            f"No source in the repository defines {ref}. Check --repo, --path, --values and --release."
        )
    best, *rivals = _among_equals([match for match in matches if match.fit == best.fit])
    for rival in rivals:
        # Two clusters that deploy one folder in one way are no choice to make.
        if not _is_same_deployment(rival.entry, best.entry):
            raise SeveralSources(
                f"{best.source} and {rival.source} both define {ref}. {_how_to_choose(best, rival)}"
            )
    return best.source


def _among_equals(matches: list[_Match]) -> list[_Match]:
    """Breaks a tie between a chart's default values and its guessed values files.

    If only one file fits, it wins, since the fault may be a line that was taken out of it. If several fit,
    the defaults win, since only the chart's own files are sure to be this environment's.
    """
    guessed = [match for match in matches if match.source.has_guessed_values]
    if len({match.source.root.path for match in matches}) > 1 or len(guessed) in (0, len(matches)):
        return matches
    return guessed if len(guessed) == 1 else [match for match in matches if match not in guessed]


def _is_same_deployment(one: Entry, other: Entry) -> bool:
    if not (one.folder and other.folder):
        return False
    # Files that don't exist are watched too, and make no difference yet.
    return replace(one.folder, shaped_by=()) == replace(other.folder, shaped_by=())


def _how_to_choose(one: _Match, other: _Match) -> str:
    if one.source.root.environment != other.source.root.environment:
        return "Choose one with --path and --environment."
    return NAME_VALUES if one.source.has_guessed_values else "Choose one with --path."


def _is_same_chart(unread: Entry, best: Entry) -> bool:
    """A chart that fails with its default values, and renders with a file's."""
    return unread.is_bare_chart and unread.source.root.path == best.source.root.path


def _is_rival(unread: Entry, best: _Match, ref: Ref) -> bool:
    """True if a source that failed to render may be the right one, so that the best match can't be trusted.

    For example, staging must not be patched just because production doesn't render.
    """
    lead = len(_words_of(unread) & _words(ref.namespace)) - best.fit.words_of_namespace
    is_sibling = not unread.files.isdisjoint(best.entry.files)
    return not best.fit.is_in_namespace and (lead > 0 or (lead == 0 and is_sibling))


def _values_of(live: Object) -> list[Ref]:
    return [Ref(git_ref(live).namespace, VALUES_KIND, release) for release in releases(live)]


def _is_elsewhere(entry: Entry, ref: Ref) -> bool:
    return entry.folder is not None and entry.folder.namespace not in ("", ref.namespace)


def _is_called(entry: Entry, names: set[str]) -> bool:
    own = [link.name for link in entry.source.via[-1:]]
    if entry.folder:
        own += [entry.folder.release or "", name_of(entry.folder.path)]
    return not names.isdisjoint(own)


def _words_of(entry: Entry) -> set[str]:
    root, names = entry.source.root, [link.name for link in entry.source.via]
    names += [root.path, root.environment or "", entry.folder.path if entry.folder else ""]
    return _words(" ".join(names))


def _words(text: str) -> set[str]:
    return set(re.findall(r"[a-z0-9]+", text.lower()))


def _release_namespace(live: Object) -> str:
    """A chart may put some of its objects in another namespace than its release's."""
    noted = str(at(live, "metadata", "annotations", "meta.helm.sh/release-namespace") or "")
    return noted if re.fullmatch(r"[a-z0-9][a-z0-9-]{0,62}", noted) else git_ref(live).namespace
