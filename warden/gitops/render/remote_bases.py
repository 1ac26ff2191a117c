"""A kustomization that builds on a remote base, read without fetching it.

The local objects are built as usual. What a kustomization says about the remote ones is kept from failing
that build, and goes into a stand-in for them, beside the base's address.

A file that a generator takes from a URL is masked, as any value that git doesn't have. A remote component or
patch changes the local objects in unknown ways, so a stand-in takes the place of the folder that applies it.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

from warden.common.text import decode
from warden.domain.objects import (
    REMOTE_BASE_KIND,
    SECRET_KINDS,
    Object,
    at,
    keyed,
    list_at,
    mapping_at,
    name_spans,
)
from warden.gitops.git.tree import Tree, joined, name_of
from warden.gitops.render.documents import documents_in, first_in, read_documents
from warden.gitops.render.references import MEMBER_KEYS
from warden.gitops.render.values import merged, with_nulls_spelt
from warden.redaction import MASK

REMOTE = re.compile(r"://|^[\w.-]+@[\w.-]+[:/]|^git::|^(github\.com|gitlab\.com|bitbucket\.org)[/:]")
_BEFORE_HOST = re.compile(r"^(git::)?(\w+://)?([^/@]+@)?")
_OPERATORS = re.compile(r"toolkit\.fluxcd\.io/v|argoproj\.io/v")
_GENERATORS = ("configMapGenerator", "secretGenerator")
# These rewrite every object, in ways that no single value shows.
_TRANSFORMATIONS = ("namePrefix", "nameSuffix", "commonLabels", "labels", "commonAnnotations", "replacements")


@dataclass(frozen=True, kw_only=True)
class Layer:
    """One kustomization of a build."""

    folder: str
    path: str
    config: Object | None  # where it differs from the file
    local: list[str]  # the members to build
    remote: list[str]
    remote_files: list[str]  # any other address that it names
    reached: frozenset[str]  # every file that it leads to


def can_skip_remote_files(layer: Layer, tree: Tree, *, is_top: bool) -> bool:
    """False where leaving a folder out would leave nothing to build, or hide a release that it declares."""
    if not layer.remote_files or not _applied(layer, tree):
        return True
    is_component = _config(layer, tree).get("kind") == "Component"
    declares = any(_OPERATORS.search(tree.searchable(path)) for path in layer.reached)
    return not (is_top or is_component or declares)


class RemoteBases:
    def __init__(self, layers: Sequence[Layer], tree: Tree) -> None:
        """`layers` has each kustomization before those that build on it."""
        self._layers = {layer.folder: layer for layer in layers}
        self._tree = tree
        self._holders = [layer for layer in layers if layer.remote or _applied(layer, tree)]

    def kustomizations(self) -> dict[str, Object]:
        """By path, each one that applies to a remote base, in a form that builds without it."""
        layers = {layer.path: layer for holder in self._holders for layer in self._applying_to(holder)}
        layers |= {layer.path: layer for layer in self._layers.values() if layer.remote_files}
        return {path: self._without_remote(layer) for path, layer in layers.items()}

    def stand_ins(self) -> Iterator[Object]:
        for holder in self._holders:
            layers = self._applying_to(holder)
            namespaces = [name for layer in layers if (name := self._config(layer).get("namespace"))]
            applied = _applied(holder, self._tree)
            left_out = holder.reached - {holder.path} if applied else frozenset()
            yield {
                "kind": REMOTE_BASE_KIND,
                "metadata": {"name": holder.folder or ".", "namespace": namespaces[-1] if namespaces else ""},
                "bases": _by_repository([*holder.remote, *applied]),
                "templates": {path: {"file": self._tree.identity(path)[:12]} for path in sorted(left_out)},
                "values": reduce(merged, (each for layer in layers for each in self._values(layer)), {}),
            }

    def _applying_to(self, holder: Layer) -> list[Layer]:
        above = [each for each in self._layers.values() if each is holder or holder.path in each.reached]
        return [each for layer in above for each in (*self._components(layer), layer)]

    def _components(self, layer: Layer) -> list[Layer]:
        found = [layer]
        for each in found:
            names = list_at(self._config(each), "components")
            components = (self._layers.get(joined(each.folder, str(name))) for name in names)
            found += [component for component in components if component and component not in found]
        return found[1:]

    def _config(self, layer: Layer) -> Object:
        return _config(layer, self._tree)

    def _without_remote(self, layer: Layer) -> Object:
        """Rewrites a kustomization to build without its remote base.

        kustomize fails where a patch, a replica count or a generator's merge finds no object. A patch with a
        `target` may match nothing, so each patch is given one. Counts and merges for remote objects are
        dropped.
        """
        if _applied(layer, self._tree):
            return {"resources": []}
        config = self._config(layer)
        config = config | {key: list(map(_masked, list_at(config, key))) for key in _GENERATORS}
        left_out = (*MEMBER_KEYS, "patchesstrategicmerge")
        patches: list[Any] = []
        for entry in _patch_entries(config, "patchesStrategicMerge", "patches"):
            if entry.get("target"):
                patches.append(entry)
                continue
            for document in self._documents(layer, entry):
                options = {"options": entry.get("options"), "target": _target_of(document)}
                patches.append({"patch": json.dumps(document, ensure_ascii=False), **options})
        return {key: value for key, value in config.items() if key.casefold() not in left_out} | {
            "resources": layer.local,
            "patches": patches,
            "replicas": [each for each in list_at(config, "replicas") if self._is_local(at(each, "name"))],
            "configMapGenerator": [
                each for each in list_at(config, "configMapGenerator") if not self._merges_into_remote(each)
            ],
            # Built by itself, it still shows when a secret changes.
            "secretGenerator": [
                each | {"behavior": "create"} if self._merges_into_remote(each, "Secret") else each
                for each in list_at(config, "secretGenerator")
            ],
        }

    def _values(self, layer: Layer) -> Iterator[Object]:
        config = self._config(layer)
        for entry in _patch_entries(config, "patchesStrategicMerge", "patches", "patchesJson6902"):
            for document in self._documents(layer, entry):
                target = mapping_at(entry, "target") or _target_of(document)
                kind, name = target.get("kind"), target.get("name")
                if not self._is_local(name, kind):
                    yield {"patches": {f"{kind or '*'}/{name or '*'}": _patch_values(document, kind)}}
        for generator in filter(self._merges_into_remote, list_at(config, "configMapGenerator")):
            yield {"patches": {f"ConfigMap/{generator.get('name')}": {"data": self._data(layer, generator)}}}
        for image in list_at(config, "images"):
            fields = {key: value for key, value in mapping_at(image).items() if key != "name"}
            yield {"images": {str(at(image, "name")): fields}}
        for count in list_at(config, "replicas"):
            if not self._is_local(at(count, "name")):
                yield {"replicas": {str(at(count, "name")): {"count": at(count, "count")}}}
        yield {key: config[key] for key in _TRANSFORMATIONS if key in config}

    def _documents(self, layer: Layer, entry: Object) -> list[Any]:
        if REMOTE.search(str(entry.get("path"))):
            return []
        if entry.get("path"):
            return list(documents_in(self._tree, joined(layer.folder, str(entry["path"]))))
        return read_documents(str(entry.get("patch") or ""), layer.path)

    def _data(self, layer: Layer, generator: Object) -> Object:
        def read(path: str) -> str:
            if REMOTE.search(path):
                return MASK
            return decode(self._tree.read(joined(layer.folder, path)))

        rows = [row for path in list_at(generator, "envs") for row in read(str(path)).splitlines()]
        rows += map(str, list_at(generator, "literals"))
        pairs = (row.partition("=") for row in rows if "=" in row and not row.lstrip().startswith("#"))
        data = {key: value for key, _, value in pairs}
        for entry in list_at(generator, "files"):
            key, path = _file_entry(entry)
            data[key] = read(path)
        return data

    def _merges_into_remote(self, generator: Any, kind: str = "ConfigMap") -> bool:
        return _amends(generator) and not self._is_local(at(generator, "name"), kind)

    def _is_local(self, name: Any, kind: Any = None) -> bool:
        """A base may have added a prefix or a suffix to the name that is written."""
        names = name_spans(str(name)) if name else []
        return any(own in names and kind in (None, its_kind) for its_kind, own in self._local_objects)

    @cached_property
    def _local_objects(self) -> set[tuple[Any, Any]]:
        found: set[tuple[Any, Any]] = set()
        for layer in self._layers.values():
            files = filter(self._tree.is_file, (joined(layer.folder, member) for member in layer.local))
            documents = (each for path in files for each in documents_in(self._tree, path))
            found |= {(str(at(each, "kind")), str(at(each, "metadata", "name"))) for each in documents}
            for kind, key in (("ConfigMap", "configMapGenerator"), ("Secret", "secretGenerator")):
                generators = list_at(self._config(layer), key)
                found |= {(kind, str(at(each, "name"))) for each in generators if not _amends(each)}
        return found


def _config(layer: Layer, tree: Tree) -> Object:
    return mapping_at(first_in(tree, layer.path)) if layer.config is None else layer.config


def _applied(layer: Layer, tree: Tree) -> list[str]:
    """The remote files that it applies to its objects, which is all but those that a generator copies."""
    if not layer.remote_files:
        return []
    generators = [each for key in _GENERATORS for each in list_at(_config(layer, tree), key)]
    copied = {_file_entry(entry)[1] for each in generators for entry in list_at(each, "files")}
    return [address for address in layer.remote_files if address not in copied]


def _file_entry(entry: Any) -> tuple[str, str]:
    """The key and the path of `[key=]path`."""
    key, _, path = str(entry).partition("=")
    return (key, path) if path else (name_of(key), key)


def _masked(generator: Any) -> Any:
    entries = list_at(generator, "files")
    remote = [entry for entry in entries if REMOTE.search(_file_entry(entry)[1])]
    if not remote:
        return generator
    literals = [*list_at(generator, "literals"), *(f"{_file_entry(entry)[0]}={MASK}" for entry in remote)]
    return generator | {"files": [entry for entry in entries if entry not in remote], "literals": literals}


def _amends(generator: Any) -> bool:
    return at(generator, "behavior") in ("merge", "replace")


def _patch_entries(config: Object, *keys: str) -> Iterator[Object]:
    """The older fields take a bare path, or the patch's text."""
    for entry in (each for key in keys for each in list_at(config, key)):
        if isinstance(entry, dict):
            yield entry
        else:
            yield {"patch" if ": " in str(entry) or "{" in str(entry) else "path": entry}


def _target_of(patch: Any) -> Object:
    fields = {"kind": at(patch, "kind"), **{key: at(patch, "metadata", key) for key in ("name", "namespace")}}
    return {key: value for key, value in fields.items() if value}


def _patch_values(patch: Any, kind: Any) -> Object:
    if kind in SECRET_KINDS:
        return {"secret": json.dumps(patch)}  # the key has redaction hide all of it
    if isinstance(patch, dict):
        fields = {key: value for key, value in patch.items() if key not in ("apiVersion", "kind")}
        values: Object = keyed(with_nulls_spelt(fields))
        return values
    operations: Object = {}
    for operation in list_at(patch):
        key = str(at(operation, "path"))
        while key in operations:
            key += "+"
        operations[key] = {k: v for k, v in mapping_at(operation).items() if k != "path"}
    return operations


def _by_repository(addresses: Sequence[str]) -> Object:
    """By host, owner and name, which stay the same when a ref or a path within the repository changes."""
    found: Object = {}
    for address in addresses:
        parts = re.split(r"[/:]+", _BEFORE_HOST.sub("", address.partition("?")[0]))
        key = "/".join(parts[:3]).removesuffix(".git")
        while key in found:
            key += "+"
        found[key] = {"url": address}
    return found
