"""The renderer for a release whose chart can't be rendered, usually because it isn't in the repository.

It gives one made-up object that holds the chart's version and the merged values. That object has a history
and can be patched like any other, though Warden can't check what the chart makes of it.
"""

import json
import re
from functools import reduce
from typing import Any

from warden.domain.objects import VALUES_KIND, Object, at, list_at, nested
from warden.domain.sources import Folder
from warden.gitops.git.tree import Tree, joined, name_of
from warden.gitops.render import helm
from warden.gitops.render.documents import MAX_DEPTH, first_in, plain_scalar, read_first
from warden.gitops.render.plain import is_chart
from warden.gitops.render.plans import Plan
from warden.gitops.render.programs import Programs

_LISTS = ("Chart.yaml", "requirements.yaml")
_LOCKS = ("Chart.lock", "requirements.lock")


def plan(folder: Folder, tree: Tree, programs: Programs) -> Plan:
    def run() -> list[tuple[str, str]]:
        obj = {
            "kind": VALUES_KIND,
            "metadata": {"name": folder.release or "release", "namespace": folder.namespace},
            **_remote_chart(folder),
            **_dependencies(chart_files, tree),
            "templates": {
                helm.name_in(folder, path).removeprefix("templates/"): {"file": tree.identity(path)[:12]}
                for path in unrendered
            },
            "values": with_nulls_spelt(merged_values(folder, tree)),
        }
        return [(f"The values of {folder.release}", json.dumps(obj, ensure_ascii=False)), *standalone.run()]

    files = _files(folder, tree)
    paths = () if folder.chart else (joined(folder.path, name) for name in (*_LISTS, *_LOCKS))
    chart_files = list(filter(tree.is_file, paths))
    top = joined(folder.path, "templates")
    templates = list(tree.walk(top)) if chart_files and tree.is_folder(top) else []
    has_standalone = templates and folder.lacks_dependencies
    standalone = helm.standalone_plan(folder, tree, programs) if has_standalone else Plan(files=frozenset())
    unrendered = [path for path in templates if path not in standalone.files]
    unrendered += helm.files_read_by(unrendered, folder, tree)
    return Plan(
        files=frozenset([*files, *chart_files, *unrendered, *standalone.files]),
        folders=frozenset([top] if chart_files else []),
        own_files=frozenset(files[-1:]),
        run=run,
    )


def merged_values(folder: Folder, tree: Tree) -> Object:
    layers = [first_in(tree, path) for path in _files(folder, tree)]
    layers += [read_first(text, f"The values of {folder.release}") for text in folder.values]
    for name, value, is_text in folder.parameters:
        keys = [key.replace("\\.", ".") for key in re.split(r"(?<!\\)\.", name, maxsplit=MAX_DEPTH)]
        typed = value if is_text or not value else plain_scalar(value)
        layers.append(nested(tuple(keys), value if isinstance(typed, float) else typed))
    values: Object = reduce(merged, (layer for layer in layers if isinstance(layer, dict)), {})
    return values


def with_nulls_spelt(value: Any) -> Any:
    """Writes None as the text "null". In values and patches a null deletes a key, so it isn't just absent."""
    if isinstance(value, dict):
        return {key: with_nulls_spelt(item) for key, item in value.items()}
    if isinstance(value, list):
        return [with_nulls_spelt(item) for item in value]
    return json.dumps(value) if value is None or value == "null" else value


def _remote_chart(folder: Folder) -> Object:
    if not (chart := folder.chart):
        return {}
    repository = chart.url if "://" in chart.url else None  # otherwise git doesn't say where it is
    fields = {"chart": chart.name, "repository": repository, "version": chart.version, "digest": chart.digest}
    return fields | ({"lock": dict(zip(("asked", "locked"), chart.lock, strict=True))} if chart.lock else {})


def _dependencies(files: list[str], tree: Tree) -> Object:
    """A chart's dependencies and its lock. Helm refuses a stale lock, so a fix must revert both together."""
    found: Object = {}
    for path in files:
        config = first_in(tree, path)
        charts = {}
        for each in list_at(config, "dependencies"):
            key = str(at(each, "alias") or at(each, "name"))
            while key in charts:  # a lock has no aliases
                key += "+"
            fields = {"chart": "name", "version": "version", "repository": "repository"}
            charts[key] = {field: str(at(each, written) or "") for field, written in fields.items()}
        if name_of(path) in _LOCKS:
            found["lock"] = {"charts": charts, **{key: at(config, key) for key in ("digest", "generated")}}
        else:
            found["dependencies"] = found.get("dependencies", {}) | charts
    return found


def _files(folder: Folder, tree: Tree) -> list[str]:
    has_defaults = folder.has_defaults and not folder.chart and is_chart(tree, folder.path)
    defaults = [joined(folder.path, "values.yaml")] if has_defaults else []
    return [*filter(tree.is_file, defaults), *folder.value_files]


def merged(under: Any, over: Any) -> Any:
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    return under | {key: merged(under.get(key), value) for key, value in over.items()}
