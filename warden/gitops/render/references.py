"""Lists the paths that a kustomization, a generator or a built-in transformer names.

Only these files are copied for kustomize, so a field that is missing here shows up as a failed build.
"""

import threading
from dataclasses import dataclass
from typing import Any

from cachetools import LRUCache, cached

from warden.domain.errors import OverLimit, RenderError
from warden.gitops.git.tree import Tree
from warden.gitops.render.documents import first_in, read_documents

MEMBER_KEYS = ("resources", "bases")
_PATH_KEYS = ("components", "crds", "configurations", "envs", "env", "path", "targetfilepath")
_PATH_OR_TEXT_KEYS = ("patchesstrategicmerge", "paths")
_NESTING_KEYS = ("patches", "patchesjson6902", "replacements", "openapi", "configmapgenerator")
_PLUGIN_KEYS = ("transformers", "generators", "validators")


@dataclass(frozen=True)
class References:
    members: list[str]
    files: list[str]
    secrets: list[str]
    plugins: list[str]
    inline_plugins: list[Any]
    inflates_chart: bool
    is_component: bool


@cached(
    LRUCache(100_000, lambda found: len(found.members) + len(found.files) + 1),
    key=Tree.identity,
    lock=threading.Lock(),
)
def references_in(tree: Tree, path: str) -> References:
    return references_of(first_in(tree, path), path)


def references_of(config: Any, name: str) -> References:
    entries = [(entry, inline_documents(entry, name)) for entry in _texts(config, *_PLUGIN_KEYS)]
    return References(
        members=_texts(config, *MEMBER_KEYS),
        files=_files(config, name),
        secrets=[path for generator in _items(config, "secretgenerator") for path in _files(generator, name)],
        plugins=[entry for entry, documents in entries if not documents],
        inline_plugins=[document for _, documents in entries for document in documents],
        inflates_chart=bool(_items(config, "helmcharts", "helmchartinflationgenerator")),
        is_component=_texts(config, "kind") == ["Component"],
    )


def _files(config: Any, name: str) -> list[str]:
    found = _texts(config, *_PATH_KEYS)
    found += [item.partition("=")[2] or item for item in _texts(config, "files")]
    found += [
        item for item in _texts(config, *_PATH_OR_TEXT_KEYS, "patches") if not inline_documents(item, name)
    ]
    for patch in _texts(config, "patch", "patches", "jsonop"):
        inline_documents(patch, name)  # refuses an alias bomb
    return found + [path for item in _items(config, *_NESTING_KEYS) for path in _files(item, name)]


def inline_documents(entry: str, name: str) -> list[Any]:
    """The objects in a text that stands where a path could."""
    try:
        documents = read_documents(entry, name) if ":" in entry else []
    except OverLimit:
        raise
    except RenderError:
        return []  # so kustomize takes it for a path
    return documents if all(isinstance(document, dict | list) for document in documents) else []


def _items(config: Any, *keys: str) -> list[Any]:
    """kustomize ignores the case of a key."""
    pairs = config.items() if isinstance(config, dict) else ()
    values = (value for key, value in pairs if key.casefold() in keys and value)
    return [item for value in values for item in (value if isinstance(value, list) else [value])]


def _texts(config: Any, *keys: str) -> list[str]:
    return [str(item) for item in _items(config, *keys) if item and not isinstance(item, dict | list)]
