"""Finds the folders that could be deployed as they stand, from which the catalog starts.

They are charts, helmfiles, folders of plain manifests, and kustomizations that no other one builds on. So
`overlays/prod` is a root, and the `base` that it uses is not.
"""

import posixpath
from contextlib import suppress

from warden.domain.errors import RenderError
from warden.domain.objects import at
from warden.domain.sources import Folder
from warden.gitops.git.tree import Tree, name_of, parent_of
from warden.gitops.render.documents import first_in
from warden.gitops.render.plain import KUSTOMIZATION_NAMES
from warden.gitops.render.references import references_in
from warden.gitops.sources.helmfile.sources import helmfiles_in
from warden.gitops.sources.undeclared_values import with_default_values

_MANIFEST = r"""(^|[{,]) *"?kind"? *:"""


def roots(tree: Tree) -> list[Folder]:
    paths = {path for path in tree.repository.paths(tree.commit) if "/.git" not in f"/{path}"}
    charts = {parent_of(path) for path in paths if name_of(path) == "Chart.yaml"}
    subcharts = {c for c in charts if name_of(parent_of(c)) == "charts" and parent_of(parent_of(c)) in charts}
    kustomizations = {parent_of(path): path for path in paths if name_of(path) in KUSTOMIZATION_NAMES}
    used: set[str] = set()
    for folder, path in kustomizations.items():
        with suppress(RenderError):  # it stays a root, and is reported as one that doesn't render
            used |= _used_by(tree, folder, path)
    helmfiles = helmfiles_in(tree)
    manifests = (tree.repository.grep(tree.commit, _MANIFEST) & paths) - used - set(helmfiles)
    plain = {parent_of(path) for path in manifests | {p for p in paths if p.endswith(".jsonnet")}}
    plain = {folder for folder in plain - kustomizations.keys() if not _is_inside_any(folder, charts)}
    built = [with_default_values(chart) for chart in charts - subcharts if not _is_library(tree, chart)]
    built += (Folder(path=path) for path in kustomizations.keys() - used - charts)
    return [
        *sorted(built, key=lambda folder: folder.path),
        *(Folder(path=path, recurse=False, exclude=_names_in(path, helmfiles)) for path in sorted(plain)),
        *(Folder(path=path) for path in helmfiles),
    ]


def _names_in(folder: str, paths: list[str]) -> tuple[str, ...]:
    return tuple(name_of(path) for path in paths if parent_of(path) == folder)


def _used_by(tree: Tree, folder: str, path: str) -> set[str]:
    found = references_in(tree, path)
    names = (*found.members, *found.files, *found.secrets, *found.plugins)
    used = {posixpath.normpath(posixpath.join(folder, name)) for name in names}
    used = {"" if each == "." else each for each in used} - {folder}
    return used | {folder} if found.is_component else used


def _is_library(tree: Tree, chart: str) -> bool:
    try:
        return bool(at(first_in(tree, posixpath.join(chart, "Chart.yaml")), "type") == "library")
    except RenderError:
        return False  # so that it is reported


def _is_inside_any(folder: str, tops: set[str]) -> bool:
    while folder not in tops and folder:
        folder = parent_of(folder)
    return folder in tops
