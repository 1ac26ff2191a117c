"""Turns an Argo CD Application into the folder that it deploys, with its Helm, kustomize or directory
options.

What Warden can't reproduce, such as a plugin or a values file in another repository, is recorded on the
folder as a sentence for the user.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from warden.domain.errors import Declined
from warden.domain.objects import Object, Ref, at, list_at, mapping_at, ref_of
from warden.domain.sources import Folder, RemoteChart
from warden.gitops.git.tree import Tree, joined
from warden.gitops.render.documents import first_in
from warden.gitops.render.plain import is_chart, kustomization_in
from warden.gitops.sources.operators.build_environment import UNKNOWN_VARIABLE, with_variables
from warden.gitops.sources.operators.generators import MARKER
from warden.gitops.sources.operators.repositories import is_this_repository, why_pinned
from warden.redaction import redact_text

_OVERLAY_FIELDS = ("namePrefix", "nameSuffix", "namespace", "commonLabels", "commonAnnotations", "patches")
_UNFILLED = re.compile(rf"\{{\{{|{MARKER.pattern}")
_PATTERN = re.compile(r"[*?\[]")


def all_sources(obj: Object) -> list[Object]:
    single = at(obj, "spec", "source") or at(obj, "spec", "sourceHydrator", "drySource")
    return [source for source in list_at(obj, "spec", "sources") or [single] if isinstance(source, dict)]


def application_folder(obj: Object, siblings: Mapping[Ref, Object], tree: Tree) -> Folder:
    """The folder of an Application's first source. `declarations.py` splits up one that has several."""
    source, name = all_sources(obj)[0], ref_of(obj).name
    namespace = str(at(obj, "spec", "destination", "namespace") or "")
    is_placed = not _UNFILLED.search(namespace)
    folder = Folder(path="", namespace=namespace if is_placed else "", shaped_by=tuple(obj["shapedBy"]))
    if any(_UNFILLED.search(str(source.get(key))) for key in ("path", "chart")):
        raise Declined(
            "Its path is filled in by a live Argo CD, and no folder here fits it. "
            "An investigation reads it from the live Application."
        )
    if chart := _remote_chart(source) or _chart_in_other_repository(source, tree):
        folder = replace(folder, chart=chart)
    else:
        path = joined("", str(source["path"]))
        if not tree.is_folder(path):
            raise Declined(f"Its path {path} is not in this repository. Give the one that has it as --repo.")
        overrides = [joined(path, f".argocd-source{end}.yaml") for end in ("", f"-{name}")]
        for override in (mapping_at(first_in(tree, file)) for file in overrides if tree.is_file(file)):
            source = source | {key: mapping_at(source, key) | mapping_at(override, key) for key in override}
        revision = source.get("targetRevision")
        declined = None if MARKER.search(str(revision)) else why_pinned(revision, tree)
        folder = replace(folder, path=path, shaped_by=(*folder.shaped_by, *overrides), declined=declined)
    source = with_variables(source, obj)
    folder = replace(folder, doubt=_doubt(name, source))
    if "plugin" in source:
        return replace(folder, declined="It is rendered by a plugin, which Warden doesn't run.")
    if chart or is_chart(tree, folder.path):
        return _with_values(folder, mapping_at(source, "helm"), obj, tree)
    if kustomization_in(tree, folder.path):
        overlay = _overlay(mapping_at(source, "kustomize"))
        return replace(folder, overlay=json.dumps(overlay) if overlay else None)
    include, exclude = (_alternatives(at(source, "directory", key)) for key in ("include", "exclude"))
    return replace(folder, recurse=bool(at(source, "directory", "recurse")), include=include, exclude=exclude)


def _doubt(name: str, source: Object) -> str | None:
    text = json.dumps([at(source, "helm", "parameters"), source.get("kustomize")])
    if variable := UNKNOWN_VARIABLE.search(text):
        return f"Argo CD gives Application {name} the variable {variable[0]}."
    if unknown := MARKER.search(json.dumps(source)):
        return f"Only a live Argo CD knows {unknown[1] or 'a parameter'} for Application {name}."
    return None


def _chart_in_other_repository(source: Object, tree: Tree) -> RemoteChart | None:
    """None where the path is this repository's. Of another's, only a chart's version and values are here."""
    if is_this_repository(source.get("repoURL"), tree):
        return None
    url, path = str(source["repoURL"]), str(source["path"])
    if "helm" not in source:
        raise Declined(f"Its path {path} is in another repository, {redact_text(url)}. Give that as --repo.")
    return RemoteChart(url=f"git+{url}", name=path, version=str(source.get("targetRevision") or "HEAD"))


def _remote_chart(source: Object) -> RemoteChart | None:
    url, version = str(source.get("repoURL")).rstrip("/"), str(source.get("targetRevision") or "*")
    if source.get("chart"):
        url = url if "://" in url else f"oci://{url}"
        return RemoteChart(url=url, name=str(source["chart"]), version=version)
    if url.startswith("oci://"):
        url, _, name = url.rpartition("/")
        return RemoteChart(url=url, name=name, version=version)
    return None


def _with_values(folder: Folder, helm: Object, application: Object, tree: Tree) -> Folder:
    """Weakest first: the chart's defaults, valueFiles, values or else valuesObject, parameters."""
    paths, unread = [], []
    for name in map(str, list_at(helm, "valueFiles")):
        is_from_ref = name.startswith("$") and not MARKER.match(name)
        if reason := _why_unread(name, folder, application, tree, is_from_ref=is_from_ref):
            unread.append(reason)
        elif is_from_ref or name.startswith("/"):
            paths.append(joined("", name.partition("/")[2]))
        else:
            paths.append(joined(folder.path, name))
    files: list[str] = []
    for path in paths:
        if _PATTERN.search(path):
            files += [match for match in tree.glob(path) if match not in paths]
        else:
            files.append(path)
    missing = [file for file in files if not tree.is_file(file)]
    if not helm.get("ignoreMissingValueFiles"):
        unread += missing
    unread += [str(at(each, "path")) for each in list_at(helm, "fileParameters")]
    release = str(helm.get("releaseName") or ref_of(application).name)
    inline = helm.get("valuesObject") or helm.get("values")
    return replace(
        folder,
        release=MARKER.sub("*", release).replace("*", "any"),
        value_files=tuple(file for file in dict.fromkeys(files) if file not in missing),
        values=(_text(inline),) if inline else (),
        parameters=tuple(
            (str(at(each, "name")), _text(at(each, "value")), bool(at(each, "forceString")))
            for each in list_at(helm, "parameters")
        ),
        shaped_by=(*folder.shaped_by, *missing),
        unrendered=f"Some of its values come from {unread[0]}, which Warden can't read." if unread else None,
    )


def _why_unread(
    name: str, folder: Folder, application: Object, tree: Tree, *, is_from_ref: bool
) -> str | None:
    """Names a values file that is not on this branch of this repository."""
    if not is_from_ref:  # any other file of a remote chart is inside it
        return redact_text(name) if "://" in name or folder.chart else None
    reference, _, path = name[1:].partition("/")
    ref_source = next((each for each in application["allSources"] if each.get("ref") == reference), None)
    if ref_source is None:
        return name
    if not is_this_repository(ref_source.get("repoURL"), tree):
        return f"{path} in another repository, {redact_text(str(ref_source['repoURL']))}"
    revision = ref_source.get("targetRevision")
    if why_pinned(revision, tree) and not MARKER.search(str(revision)):
        return f"{path} as it is pinned at revision {revision}"
    return None


def _text(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _alternatives(pattern: Any) -> tuple[str, ...]:
    """`{a,b}` is either."""
    return tuple(str(pattern).strip("{}").split(",")) if pattern else ()


def _overlay(kustomize: Object) -> Object:
    overlay = {key: kustomize[key] for key in (*_OVERLAY_FIELDS, "components") if kustomize.get(key)}
    counts = ((at(each, "name"), str(at(each, "count"))) for each in list_at(kustomize, "replicas"))
    lists = {
        "images": [_image(str(image)) for image in list_at(kustomize, "images")],
        "replicas": [{"name": name, "count": int(n)} for name, n in counts if re.fullmatch(r"[0-9]{1,9}", n)],
    }
    return overlay | {key: items for key, items in lists.items() if items}


def _image(text: str) -> Object:
    """`[name=]image[:tag][@digest]`, as `kustomize edit set image` takes it."""
    name, _, image = text.rpartition("=")
    image, _, digest = image.partition("@")
    image, tag = image.rsplit(":", 1) if ":" in image.rpartition("/")[2] else (image, "")
    fields = {"name": name or image, "newName": image, "newTag": tag, "digest": digest}
    return {key: value for key, value in fields.items() if value}
