"""Turns helmfiles into sources for the catalog, one for each release of each environment.

Such a source stores only the helmfile's path, the environment and the release. Its chart and values are
worked out again at each commit, so that edits to the helmfile have a history.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from warden.domain.errors import RenderError
from warden.domain.sources import Folder
from warden.gitops.git.tree import Tree, is_within
from warden.gitops.sources.helmfile.releases import Release, releases_of
from warden.gitops.sources.helmfile.states import DEFAULT_ENVIRONMENT, outline_of

_HELMFILE = re.compile(r"(.*/)?(helmfile[^/]*|helmfile\.d/[^/]+)\.ya?ml(\.gotmpl)?")
_DECLARES = re.compile(r"(?m)^(releases|helmfiles|bases):")


def is_helmfile(path: str, tree: Tree) -> bool:
    is_named_so = _HELMFILE.fullmatch(path) or path.endswith(".gotmpl")
    return bool(is_named_so and tree.is_file(path) and _DECLARES.search(tree.searchable(path)))


def helmfiles_in(tree: Tree, folder: str = "") -> list[str]:
    paths = tree.repository.paths(tree.commit)
    named = (path for path in paths if "helmfile" in path and _HELMFILE.fullmatch(path))
    return [path for path in named if is_within(path, folder) and is_helmfile(path, tree)]


def deployed_by(helmfiles: Iterable[Folder], tree: Tree) -> Iterator[tuple[Folder, Folder | RenderError]]:
    """Each root, with its chart and values or why they are unknown. One that another includes is no root."""
    included: set[str] = set()
    outlines: dict[Folder, list[str] | RenderError] = {}
    for helmfile in sorted(helmfiles, key=lambda each: (each.path.count("/"), each.path)):
        try:
            outlines[helmfile], parts = outline_of(helmfile.path, tree)
            included |= parts
        except RenderError as error:
            outlines[helmfile] = error
    for helmfile, environments in outlines.items():
        if helmfile.path in included:
            continue
        if isinstance(environments, RenderError):
            yield replace(helmfile, environment=helmfile.environment or DEFAULT_ENVIRONMENT), environments
            continue
        for name in environments:
            if helmfile.environment in (None, name):
                yield from _in_environment(replace(helmfile, environment=name), tree)


def release_folder(root: Folder, tree: Tree) -> Folder | None:
    """None where the helmfile doesn't install that release at this commit."""
    for release in releases_of(root.path, str(root.environment), tree):
        if release.name == root.release and release.namespace in ("", root.namespace):
            return _folder(release, root)
    return None


def _in_environment(helmfile: Folder, tree: Tree) -> Iterator[tuple[Folder, Folder | RenderError]]:
    try:
        releases = list(releases_of(helmfile.path, str(helmfile.environment), tree))
    except RenderError as error:
        yield helmfile, error
        return
    for release in releases:
        if helmfile.release in (None, release.name):
            root = replace(helmfile, release=release.name, namespace=release.namespace or helmfile.namespace)
            try:
                yield root, _folder(release, root)
            except RenderError as error:
                yield root, error


def _folder(release: Release, root: Folder) -> Folder:
    return replace(release.folder(), namespace=root.namespace)
