"""Edits that set a field by its path, for when there is no earlier text to go back to.

`field_edits` changes the object where it is written. `override_edits` adds a layer over it, a Helm value or a
kustomize patch, which is how one environment changes what a shared base defines.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from warden.domain.changes import Delta
from warden.domain.objects import VALUES_KIND, FieldPath, Object, at, leaves, name_spans
from warden.gitops.git.tree import Tree, joined
from warden.gitops.patch.edits import Edit
from warden.gitops.patch.outline import Node, inside
from warden.gitops.patch.yaml_edits import APPEND, YamlFile, flow_text
from warden.gitops.render.plain import kustomization_in
from warden.gitops.render.values import merged_values
from warden.gitops.sources.environments import ResolvedSource

_MAX_NAMES = 4
_MAX_KEYS = 6


def field_edits(tree: Tree, files: Iterable[str], delta: Delta, value: Any) -> Iterator[Edit]:
    """In each document or inline patch of these files that could be the object."""
    names = name_spans(delta.ref.name)
    if not delta.path:
        return
    for path in files:
        if delta.ref.kind.encode() not in (content := tree.read(path)):
            continue
        file = YamlFile(path, content)
        for node in _with_patches(file):
            if node.text_at("kind") == delta.ref.kind and node.text_at("metadata", "name") in names:
                yield from file.setting(node, delta.path, value)


def override_edits(
    resolved: ResolvedSource, tree: Tree, delta: Delta, value: Any, obj: Object
) -> Iterator[Edit]:
    if resolved.folder.release or resolved.folder.unrendered:
        for keys in _value_keys(resolved, tree, delta):
            yield from _in_values(resolved, tree, keys, value)
    elif delta.path[1:] and delta.preceding is None and isinstance(value, str | int):
        for name in name_spans(delta.ref.name)[:_MAX_NAMES]:
            yield from _as_patch(resolved, tree, _patch(delta, value, name, obj))


def _with_patches(file: YamlFile) -> Iterator[Node]:
    for document in file.documents():
        yield document
        for patches in filter(None, (document.at("patches"), document.at("spec", "patches"))):
            for text in filter(None, (patch.at("patch") for patch in patches.children)):
                yield from inside(text, file.content)


def _patch(delta: Delta, value: Any, name: str, obj: Object) -> Object:
    """An inline kustomize patch. `name` is the object's name before any prefix or suffix is added."""
    rows = [
        f"apiVersion: {obj.get('apiVersion')}",
        f"kind: {delta.ref.kind}",
        f"metadata: {{name: {name}}}",
        f"{delta.path[0]}: {flow_text(delta.path[1:], value)}",
    ]
    return {"target": {"kind": delta.ref.kind, "name": name}, "patch": "\n".join(rows)}


def _as_patch(resolved: ResolvedSource, tree: Tree, patch: Object) -> Iterator[Edit]:
    """Adds the patch to the environment's kustomization, or to the Flux or Argo CD object that deploys it."""
    if path := kustomization_in(tree, resolved.folder.path):
        file = YamlFile(tree.real(path), tree.read(path))
        yield from file.setting(next(iter(file.documents()), None), ("patches", APPEND), patch)
    for file, node in _declarations(resolved, tree):
        if node.text_at("kind") == "Kustomization":
            yield from file.setting(node, ("spec", "patches", APPEND), patch)
        for source in _application_sources(node):
            yield from file.setting(source, ("kustomize", "patches", APPEND), patch)


def _value_keys(resolved: ResolvedSource, tree: Tree, delta: Delta) -> list[FieldPath]:
    """The Helm values that may set this field: those with its present value, then those named like it."""
    if delta.ref.kind == VALUES_KIND:
        return [delta.path[1:]] if delta.path[:1] == ("values",) and delta.path[1:] else []
    if delta.preceding is not None:
        return []
    values = merged_values(resolved.folder, tree)
    holding = [keys for keys, leaf in leaves(values) if str(leaf) == str(delta.old)]
    holding.sort(key=lambda keys: -len({*keys} & {*delta.path, *name_spans(delta.ref.name)}))
    # Charts commonly pass a block on under the name that Kubernetes gives it.
    tails = [delta.path[-count:] for count in (3, 2, 1) if len(delta.path) > count]
    known = [tail for tail in tails if at(values, tail[0]) is not None or tail[0] == "resources"]
    return list(dict.fromkeys([*holding, *known]))[:_MAX_KEYS]


def _in_values(resolved: ResolvedSource, tree: Tree, keys: FieldPath, value: Any) -> Iterator[Edit]:
    folder = resolved.folder
    defaults = [] if folder.chart else [joined(folder.path, "values.yaml")]
    files = [
        YamlFile(tree.real(p), tree.read(p)) for p in (*defaults, *folder.value_files) if tree.is_file(p)
    ]
    places = [(file, next(iter(file.documents()), None), keys) for file in reversed(files)]
    for file, node in _declarations(resolved, tree):
        if node.text_at("kind") == "HelmRelease":
            places.append((file, node, ("spec", "values", *keys)))
        for source in _application_sources(node):
            is_text = source.at("helm", "values") and not source.at("helm", "valuesObject")
            places.append((file, source, ("helm", "values" if is_text else "valuesObject", *keys)))
    for file, top, path in places:
        yield from file.setting(top, path, value)


def _declarations(resolved: ResolvedSource, tree: Tree) -> Iterator[tuple[YamlFile, Node]]:
    """The documents that define or patch the last declaration in the chain."""
    for declaration in resolved.declarations[-1:]:
        kind, names = declaration["kind"], name_spans(str(declaration["metadata"]["name"]))
        for path in sorted(resolved.chain_inputs.files):
            if kind.encode() in (content := tree.read(path)):
                file = YamlFile(path, content)
                for node in _with_patches(file):
                    if node.text_at("kind") == kind and node.text_at("metadata", "name") in names:
                        yield file, node


def _application_sources(node: Node) -> list[Node]:
    single, several = node.at("spec", "source"), node.at("spec", "sources")
    if several:
        return several.children
    return [single] if single else []
