"""Recognises the objects that ask Flux or Argo CD to deploy something, and finds the folder that each means.

One object may declare several things: an ApplicationSet makes many Applications, and an Application may have
many sources. Each gets a `Link` of its own, so that the rest of the code follows one folder at a time.
"""

import json
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping

from cachetools import LRUCache, cached

from warden.domain.objects import Object, Ref, ref_of
from warden.domain.sources import Folder, Link
from warden.gitops.git.tree import Tree
from warden.gitops.sources.operators import argo, flux
from warden.gitops.sources.operators.application_sets import (
    applications,
    parameters_from_files,
    parameters_from_live,
    with_known,
)
from warden.gitops.sources.operators.generators import MARKER

PATTERN = r"(kustomize|helm)\.toolkit\.fluxcd\.io/v|argoproj\.io/v1alpha1"
_READERS: Mapping[str, Callable[[Object, Mapping[Ref, Object], Tree], Folder]] = {
    "Kustomization": flux.kustomization_folder,
    "HelmRelease": flux.release_folder,
    "Application": argo.application_folder,
}


def links_to(obj: Object, tree: Tree, live: Object | None = None) -> Iterator[tuple[Link, Object]]:
    """Each thing that an object declares. With a live Application, only what a set made under its name."""
    ref = ref_of(obj)
    declared = declared_by(obj, tree)
    if live and any(MARKER.search(each["markedName"]) for each in declared.values()):
        # One that git names in full is not also what a name with unknown parts stands for.
        exact = {key: each for key, each in declared.items() if each["markedName"] == ref_of(live).name}
        declared = exact or declared
    for name, declaration in declared.items():
        if ref.kind != "ApplicationSet":
            yield Link(ref, name), declaration
        elif (known := parameters_from_live(live, declaration) if live else {}) is not None:
            yield from _completed(obj, name, declaration, known, tree)


def _completed(
    obj: Object, name: str, declaration: Object, known: dict[str, str], tree: Tree
) -> Iterator[tuple[Link, Object]]:
    """Fills in a set's known parameters, and then tries each value of the others for which files exist."""

    def knowing(values: dict[str, str]) -> Iterator[tuple[Link, Object]]:
        _, sign, index = name.partition("#")
        own = with_known(declaration["markedName"], values) + sign + index
        link = Link(ref_of(obj), own, parameters=tuple(sorted(values.items())))
        if found := (declared_by(obj, tree, link).get(own) if values else declaration):
            yield link, found

    for link, partial in knowing(known):
        guesses = parameters_from_files(partial, tree)
        yield from [pair for guess in guesses for pair in knowing(known | guess)] or [(link, partial)]


def declared_by(obj: Object, tree: Tree, only: Link | None = None) -> dict[str, Object]:
    """What an object declares, by name. An Application's second source is called `name#1`.

    `only` avoids expanding the whole of a large ApplicationSet.
    """
    group, kind = str(obj.get("apiVersion")), obj["kind"]
    if ".toolkit.fluxcd.io/" in group and kind in ("Kustomization", "HelmRelease"):
        return {ref_of(obj).name: obj}
    if not group.startswith("argoproj.io/") or kind not in ("Application", "ApplicationSet"):
        return {}
    if kind == "Application":
        return _by_source([obj | {"shapedBy": ()}])
    name, known = (only.name.partition("#")[0], only.parameters) if only else (None, ())
    return _expanded(obj, tree, name, known)


def _expansion_key(obj: Object, tree: Tree, name: str | None, known: Hashable) -> Hashable:
    edits = tuple((path, tree.identity(path)) for path in tree.edits)
    return json.dumps(obj), name, known, tree.repository.name, tree.commit, edits


# A set of a thousand is expanded at every commit of a history, and on every alert.
@cached(LRUCache(10_000, lambda declared: len(declared) + 5), key=_expansion_key, lock=threading.Lock())
def _expanded(
    obj: Object, tree: Tree, name: str | None, known: tuple[tuple[str, str], ...]
) -> dict[str, Object]:
    return _by_source(applications(obj, tree, name, dict(known)))


def _by_source(found: Iterable[Object]) -> dict[str, Object]:
    declared = {}
    for each in found:
        name, sources = ref_of(each).name, argo.all_sources(each)
        # A source that has only a `ref` lends its files to the others, and deploys nothing.
        for index, source in enumerate(one for one in sources if one.get("path") or one.get("chart")):
            spec = each["spec"] | {"sources": [source]}
            declared[f"{name}#{index}" if index else name] = each | {"spec": spec, "allSources": sources}
    return declared


def folder_of(declaration: Object, siblings: Mapping[Ref, Object], tree: Tree) -> Folder:
    return _READERS[declaration["kind"]](declaration, siblings, tree)


def references_of(declaration: Object) -> list[Ref]:
    """The other objects that decide what a declaration deploys."""
    if declaration["kind"] == "Application":
        return []
    return [flux.source_of(declaration), *flux.value_sources(declaration)]
