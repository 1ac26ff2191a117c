"""Turns a Flux Kustomization or HelmRelease into the folder or chart that it deploys, with its settings.

Both refer to other objects, such as a GitRepository, or a ConfigMap of values. `siblings` holds those that
were found in git.
"""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from warden.domain.errors import Declined
from warden.domain.objects import Object, Ref, at, list_at, mapping_at, ref_of
from warden.domain.sources import Folder, RemoteChart
from warden.gitops.git.tree import Tree, is_within, joined
from warden.gitops.render.plain import is_chart, kustomization_in
from warden.gitops.sources.operators.repositories import why_pinned
from warden.redaction import MASK

Siblings = Mapping[Ref, Object]
_OVERLAY_FIELDS = ("patches", "images", "components", "namePrefix", "nameSuffix")
_OWN_SOURCE = Ref("flux-system", "GitRepository", "flux-system")


def kustomization_folder(obj: Object, siblings: Siblings, tree: Tree) -> Folder:
    spec, origin = mapping_at(obj, "spec"), source_of(obj)
    path = joined("", str(spec.get("path") or "").lstrip("/"))
    if origin.kind == "ExternalArtifact":
        path = _remapped(origin.name, path, siblings, tree)
    # The top of a repository always exists, so that says nothing about whose it is.
    is_packaged = not path and origin.kind in ("OCIRepository", "Bucket")
    if is_packaged or _is_elsewhere(origin, siblings) or not tree.is_folder(path):
        raise Declined(
            f"Its path {path or '.'} is not in this repository. Give the one that has it as --repo."
        )
    overlay = {key: spec[key] for key in _OVERLAY_FIELDS if spec.get(key)}
    if spec.get("targetNamespace"):
        overlay["namespace"] = spec["targetNamespace"]
    configs = [_config(obj, each, siblings) for each in list_at(spec, "postBuild", "substituteFrom")]
    variables = {key: value for config in configs for key, value in mapping_at(config, "data").items()}
    variables |= mapping_at(spec, "postBuild", "substitute")
    return Folder(
        path=path,
        namespace=str(spec.get("targetNamespace") or ""),
        overlay=json.dumps(overlay) if overlay or _has_nested_kustomization(path, tree) else None,
        variables=tuple((key, _text(value).replace("\n", "")) for key, value in variables.items()),
        has_unknown_variables=None in configs,
        declined=_why_pinned(origin, siblings, tree),
    )


def release_folder(obj: Object, siblings: Siblings, tree: Tree) -> Folder:
    spec, ref, target = mapping_at(obj, "spec"), ref_of(obj), at(obj, "spec", "targetNamespace")
    folder = replace(
        _chart_folder(obj, siblings, tree),
        namespace=str(target or ref.namespace),
        release=str(spec.get("releaseName") or (f"{target}-{ref.name}" if target else ref.name)),
    )
    layers, parameters, unrendered, doubt = [], [], folder.unrendered, None
    if spec.get("postRenderers"):
        unrendered = f"{ref.name} has a post-renderer, which Warden doesn't run."
    for reference in list_at(spec, "valuesFrom"):
        text = at(_config(obj, reference, siblings), "data", str(at(reference, "valuesKey") or "values.yaml"))
        where = f"{at(reference, 'kind')} {at(reference, 'name')}"
        if text is None and at(reference, "optional"):
            doubt = f"If the cluster has {where}, {ref.name} takes values from it that git doesn't hold."
            continue
        if target_path := at(reference, "targetPath"):  # which outranks even the inline values
            value = MASK if text is None else _text(text)
            bare = value if at(reference, "literal") else value.strip("'\"")
            parameters.append((str(target_path), bare, bare != value or bool(at(reference, "literal"))))
        elif text is None or text == MASK:
            unrendered = f"Some of its values come from {where}, which Warden can't read from git."
        else:
            layers.append(str(text))
    layers.append(json.dumps(mapping_at(spec, "values"), ensure_ascii=False))
    return replace(
        folder, values=tuple(layers), parameters=tuple(parameters), unrendered=unrendered, doubt=doubt
    )


def source_of(obj: Object) -> Ref:
    spec = mapping_at(obj, "spec")
    return _ref(obj, spec.get("sourceRef") or spec.get("chartRef") or at(spec, "chart", "spec", "sourceRef"))


def value_sources(obj: Object) -> list[Ref]:
    """The ConfigMaps that carry an object's values or variables."""
    references = list_at(obj, "spec", "valuesFrom") + list_at(obj, "spec", "postBuild", "substituteFrom")
    return [ref for ref in (_ref(obj, each) for each in references) if ref.kind == "ConfigMap"]


def _chart_folder(obj: Object, siblings: Siblings, tree: Tree) -> Folder:
    origin, chart = source_of(obj), mapping_at(obj, "spec", "chart", "spec")
    if origin.kind == "HelmChart" and origin in siblings:
        origin, chart = source_of(siblings[origin]), mapping_at(siblings[origin], "spec")
    name, repository = str(chart.get("chart", origin.name)), mapping_at(siblings.get(origin), "spec")
    if origin.kind == "GitRepository":
        path = joined("", name.lstrip("/"))
        if is_chart(tree, path) and not _is_elsewhere(origin, siblings):
            files = [joined("", str(file)) for file in list_at(chart, "valuesFiles")]
            files = [] if files == ["values.yaml"] else files  # which Flux takes for the chart's own
            missing = [f for f in files if chart.get("ignoreMissingValuesFiles") and not tree.is_file(f)]
            return Folder(
                path=path,
                has_defaults=files == missing,
                value_files=tuple(file for file in files if file not in missing),
                shaped_by=tuple(missing),
                declined=_why_pinned(origin, siblings, tree),
            )
    url, version, digest = f"{origin.kind} {origin.name}", chart.get("version"), None
    if origin.kind == "HelmRepository" and repository.get("url"):
        url = str(repository["url"]).rstrip("/")
    elif origin.kind == "OCIRepository" and repository.get("url"):
        url, _, name = str(repository["url"]).rpartition("/")
        version = at(repository, "ref", "semver") or at(repository, "ref", "tag")
        digest = at(repository, "ref", "digest")
    elif origin.kind == "GitRepository":  # Flux ignores the release's own version then
        version = _revision_of(repository.get("ref"))
    remote = RemoteChart(url=url, name=name, version=str(version or "*"), digest=digest and str(digest))
    own = [str(file) for file in list_at(chart, "valuesFiles") if file != "values.yaml"]
    unrendered = f"Some of its values come from {own[0]}, inside chart {name}." if own else None
    return Folder(path="", chart=remote, unrendered=unrendered)


def _ref(obj: Object, reference: Any) -> Ref:
    namespace = str(at(reference, "namespace") or ref_of(obj).namespace)
    return Ref(namespace, str(at(reference, "kind")), str(at(reference, "name")))


def _config(obj: Object, reference: Any, siblings: Siblings) -> Object | None:
    return siblings.get(_ref(obj, reference)) if at(reference, "kind") == "ConfigMap" else None


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _is_elsewhere(origin: Ref, siblings: Siblings) -> bool:
    """True if a GitRepository's URL names another repository than `flux-system`'s, which is this one."""
    urls = [at(siblings.get(ref), "spec", "url") for ref in (origin, _OWN_SOURCE)]
    names = {tuple(str(url).lower().rstrip("/").removesuffix(".git").split("/")[-2:]) for url in urls}
    return origin.kind == "GitRepository" and all(urls) and len(names) > 1


def _why_pinned(origin: Ref, siblings: Siblings, tree: Tree) -> str | None:
    ref = mapping_at(siblings.get(origin), "spec", "ref") if origin.kind == "GitRepository" else {}
    return why_pinned(_revision_of(ref), tree)


def _revision_of(ref: Any) -> Any:
    """Of a GitRepository, by Flux's order of precedence."""
    return next(filter(None, (at(ref, key) for key in ("commit", "name", "semver", "tag", "branch"))), None)


def _has_nested_kustomization(path: str, tree: Tree) -> bool:
    """Where the path has no kustomization, Flux writes one, and that builds any nested ones."""
    pending = [] if kustomization_in(tree, path) else tree.subfolders(path)
    for folder in pending:
        if kustomization_in(tree, folder):
            return True
        pending += tree.subfolders(folder)
    return False


def _remapped(artifact: str, path: str, siblings: Siblings, tree: Tree) -> str:
    """Where an ArtifactGenerator copied a path from."""
    generators = (obj for ref, obj in siblings.items() if ref.kind == "ArtifactGenerator")
    artifacts = [each for obj in generators for each in list_at(obj, "spec", "artifacts")]
    copies = [copy for each in artifacts if at(each, "name") == artifact for copy in list_at(each, "copy")]
    for copy in copies:
        origin, target = (
            joined("", str(at(copy, end)).partition("/")[2].rstrip("*")) for end in ("from", "to")
        )
        found = joined(origin, path[len(target) :].lstrip("/"))
        if is_within(path, target) and tree.is_folder(found):
            return found
    raise Declined(
        f"No ArtifactGenerator beside it says where {path or '.'} comes from. Name the folder with --path."
    )
