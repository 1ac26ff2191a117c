"""Expands an ApplicationSet into Applications, and recovers the parameters that git doesn't hold.

Such a parameter is left as a marker, as in `web-${set:name}`. Matching that against a live Application called
`web-prod`, or a path against the folders that exist, gives its value.
"""

import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from warden.domain.errors import Declined
from warden.domain.objects import Object, at, leaves, list_at, mapping_at, ref_of
from warden.gitops.git.tree import Tree, joined
from warden.gitops.render.documents import read_first
from warden.gitops.render.values import merged
from warden.gitops.sources.go_templates.parsing import TemplateError
from warden.gitops.sources.operators.argo import all_sources
from warden.gitops.sources.operators.generators import MARKER, Generators

MAX_APPLICATIONS = 5000
_MAX_GUESSES = 50
_MAX_MARKERS = 4  # in one text, since each more multiplies the ways to match it


def applications(obj: Object, tree: Tree, only: str | None, known: Mapping[str, str]) -> Iterator[Object]:
    """The Applications that a set makes, or only the one named. An unknown part of a name is `*`."""
    spec = mapping_at(obj, "spec")
    generators = Generators(spec, tree, known)
    try:
        for element in islice(generators.elements(), MAX_APPLICATIONS):
            template = merged(mapping_at(spec, "template"), _without_blanks(mapping_at(element.template)))
            name = generators.fill(at(template, "metadata", "name"), element.parameters)
            if not isinstance(name, str) or only not in (None, MARKER.sub("*", name)):
                continue
            filled = generators.fill(template, element.parameters)
            patch = generators.fill(str(spec.get("templatePatch") or ""), element.parameters)
            filled = merged(filled, mapping_at(read_first(patch, "Its templatePatch")))
            place = {"name": MARKER.sub("*", name), "namespace": ref_of(obj).namespace}
            yield filled | {
                "kind": "Application",
                "metadata": mapping_at(filled, "metadata") | place,
                "shapedBy": element.files,
                "markedName": name,
            }
    except TemplateError as error:
        raise Declined(f"Warden can't fill in its template: {error}. Name the folder with --path.") from error


def parameters_from_live(live: Object, application: Object) -> dict[str, str] | None:
    """The markers' values, read from a live Application. None where it can't be this one."""
    known = _matched(application["markedName"], ref_of(live).name)
    if known is None:
        return None
    texts = dict(leaves({"sources": all_sources(live), "destination": at(live, "spec", "destination")}))
    declared = {"sources": application["allSources"], "destination": at(application, "spec", "destination")}
    for path, text in leaves(declared):
        if isinstance(text, str) and MARKER.search(text) and path in texts:
            # Line by line, since git may be ahead of the cluster in the rest of a block of values.
            for row, live_row in zip(text.split("\n"), str(texts[path]).split("\n"), strict=False):
                known = (_matched(row, live_row) or {}) | known
    return known


def parameters_from_files(application: Object, tree: Tree) -> list[dict[str, str]]:
    """The markers' values for which the Application's folder, or else one of its values files, exists."""
    for source in all_sources(application)[:1]:
        folder = str(source.get("path") or "").removeprefix("./").rstrip("/")
        if MARKER.search(folder):
            return [known for path, known in _existing(folder, tree) if tree.is_folder(path)]
        for name in map(str, reversed(list_at(source, "helm", "valueFiles"))):
            is_from_top = name.startswith(("/", "$")) and not MARKER.match(name)
            if MARKER.search(name) and "://" not in name:
                pattern = joined("", name.partition("/")[2]) if is_from_top else joined(folder, name)
                if found := _existing(pattern, tree):
                    return [known for _, known in found]
    return []


def with_known(name: str, known: Mapping[str, str]) -> str:
    return MARKER.sub(lambda match: known.get(match[1], "*"), name)


def _existing(pattern: str, tree: Tree) -> list[tuple[str, dict[str, str]]]:
    glob = MARKER.sub("*", pattern)
    # A path that is all markers would match every folder.
    paths = tree.glob(glob) if glob.strip("*/") else []
    found = []
    for path in paths:
        is_hidden = "/." in f"/{path}"
        if not is_hidden and (known := _matched(pattern, path)):
            found.append((path, known))
    return found[:_MAX_GUESSES]


def _matched(marked: str, text: str) -> dict[str, str] | None:
    parts = MARKER.split(marked)
    keys = parts[1::2]
    if len(keys) > _MAX_MARKERS or len(text) > 253:
        return None
    match = re.fullmatch("(.+)".join(map(re.escape, parts[::2])), text)
    if match is None:
        return None
    return {key: value for key, value in zip(keys, match.groups(), strict=True) if key}


def _without_blanks(template: Any) -> Any:
    """A generator's template must spell out every required field, and an empty one overrides nothing."""
    if not isinstance(template, dict):
        return template
    return {key: _without_blanks(value) for key, value in template.items() if value}
