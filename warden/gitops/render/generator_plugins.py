"""A kustomization's generator plugins, which Warden never runs.

A generator only adds objects, so the others build without it. KSOPS, the commonest, decrypts the manifests
that it lists. Those are built as they stand, with their encrypted values hidden as in any SOPS file.
"""

import json
from dataclasses import dataclass
from typing import Any

from warden.domain.errors import RenderError
from warden.domain.objects import Object, at, list_at, mapping_at
from warden.gitops.git.tree import Tree, joined
from warden.gitops.render.documents import documents_in
from warden.gitops.render.references import inline_documents
from warden.gitops.render.remote_bases import REMOTE


@dataclass(frozen=True, kw_only=True)
class WithoutPlugins:
    config: Object
    files: list[str]  # that configure the plugins
    encrypted: list[str]  # the members that stand in for KSOPS's output
    left_out: list[str]  # the kind of each plugin whose objects are missing


def without_plugins(config: Object, folder: str, tree: Tree) -> WithoutPlugins | None:
    """None where the kustomization has no such generator."""
    kept: list[Any] = []
    files: list[str] = []
    plugins: list[Any] = []
    for entry in map(str, list_at(config, "generators")):
        documents, path = inline_documents(entry, folder), ""
        if not documents and not REMOTE.search(entry) and tree.is_file(path := joined(folder, entry)):
            documents = documents_in(tree, path)
        if all(map(_is_built_in, documents)):
            kept.append(entry)
            continue
        if path:
            files.append(path)
        kept += [json.dumps(each, ensure_ascii=False) for each in documents if _is_built_in(each)]
        plugins += [each for each in documents if not _is_built_in(each)]
    if not plugins:
        return None

    encrypted, left_out = [], []
    for plugin in plugins:
        listed = list(map(str, list_at(plugin, "files"))) if at(plugin, "kind") == "ksops" else []
        readable = [name for name in listed if _builds_as_it_stands(folder, name, tree)]
        encrypted += readable
        if not listed or readable != listed or at(plugin, "secretFrom"):
            left_out.append(str(at(plugin, "kind")))
    return WithoutPlugins(
        config=config | {"generators": kept, "resources": [*list_at(config, "resources"), *encrypted]},
        files=files,
        encrypted=encrypted,
        left_out=left_out,
    )


def _is_built_in(plugin: Any) -> bool:
    return bool(at(plugin, "apiVersion") == "builtin")


def _builds_as_it_stands(folder: str, name: str, tree: Tree) -> bool:
    """True if kustomize can take this SOPS file undecrypted: its metadata is plain, and it is no merge."""
    try:
        documents = documents_in(tree, joined(folder, name))
    except RenderError:
        return False
    for each in documents:
        names = (at(each, "apiVersion"), at(each, "kind"), at(each, "metadata", "name"))
        if not all(names) or "ENC[" in json.dumps([names, at(each, "metadata")]):
            return False
        if "kustomize.config.k8s.io/behavior" in mapping_at(each, "metadata", "annotations"):
            return False
    return True
