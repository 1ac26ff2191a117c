"""A folder of manifests, as `kubectl apply --recursive` reads it."""

import re
import threading
from collections.abc import Iterator
from fnmatch import fnmatchcase

from cachetools import LRUCache, cached

from warden.common.text import decode
from warden.domain.errors import Declined, RenderError
from warden.domain.sources import Folder
from warden.gitops.git.tree import Tree, joined, name_of
from warden.gitops.render.plans import LARGE_FOLDER_FILES, Plan
from warden.gitops.render.programs import Programs

KUSTOMIZATION_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_DECLARES_KIND = re.compile(r"""(?m)(^|[{,])[ \t]*+["']?kind["']?[ \t]*:""")


def plan(folder: Folder, tree: Tree, programs: Programs) -> Plan:
    if not tree.mode(folder.path):
        raise RenderError(f"{folder.path} is not in the repository at {tree.commit[:7]}. Check --path.")
    if not tree.is_folder(folder.path):
        tree.identity(folder.path)  # raises for a submodule
    files = [path for path in members(tree, folder) if tree.is_file(path)]
    if not files and any(path.endswith(".jsonnet") for path in tree.children(folder.path)):
        raise Declined(f"{folder.path or '.'} is jsonnet, which Warden doesn't render. Patch it by hand.")
    return Plan(
        files=frozenset(files),
        own_files=frozenset(files),
        folders=frozenset(() if folder.only else [folder.path]),
        large_folders={folder.path: {path: frozenset([path]) for path in files}}
        if len(files) > LARGE_FOLDER_FILES
        else {},
        run=lambda: [(path, decode(tree.read(path))) for path in files],
    )


def members(tree: Tree, folder: Folder) -> Iterator[str]:
    """The manifests below a path. A subfolder with a kustomization is given as one member."""
    if (chosen := dict(folder.only).get(folder.path)) is not None:
        yield from filter(tree.mode, chosen)
        return
    pending = tree.children(folder.path) if tree.is_folder(folder.path) else [folder.path]
    for path in pending:
        if not tree.is_folder(path):
            if _is_included(path, folder) and _is_manifest(tree, path):
                yield path
        elif not folder.recurse or name_of(path).startswith(".") or is_chart(tree, path):
            continue
        elif kustomization_in(tree, path):
            yield path
        elif tree.real(path) == joined(tree.real(folder.path), path.removeprefix(f"{folder.path}/")):
            pending += tree.children(path)


def kustomization_in(tree: Tree, folder: str) -> str | None:
    paths = (f"{folder}/{name}" if folder else name for name in KUSTOMIZATION_NAMES)
    return next(filter(tree.is_file, paths), None)


def is_chart(tree: Tree, folder: str) -> bool:
    return tree.is_file(f"{folder}/Chart.yaml" if folder else "Chart.yaml")


def _is_included(path: str, folder: Folder) -> bool:
    name = path.removeprefix(f"{folder.path}/")
    is_wanted = not folder.include or any(fnmatchcase(name, pattern) for pattern in folder.include)
    return is_wanted and not any(fnmatchcase(name, pattern) for pattern in folder.exclude)


def _is_manifest(tree: Tree, path: str) -> bool:
    is_named_so = path.lower().endswith((".yaml", ".yml", ".json")) and not name_of(path).startswith(".")
    return is_named_so and tree.is_file(path) and _declares_object(tree, path)


@cached(LRUCache(50_000), key=Tree.identity, lock=threading.Lock())
def _declares_object(tree: Tree, path: str) -> bool:
    text = decode(tree.read(path))
    return "apiVersion" in text and bool(_DECLARES_KIND.search(text))
