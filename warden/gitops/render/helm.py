"""Renders a Helm chart with `helm template`, from the repository or fetched where the estate allows it.

Charts may call `randAlphaNum` or `now`, which would make every commit look like a change. Such a chart is
rendered twice, the second time with a shifted clock, and whatever differs is masked.
"""

import json
import re
import time
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from warden.domain.errors import Declined, OverLimit, RenderError
from warden.domain.objects import at, list_at
from warden.domain.sources import Folder, RemoteChart
from warden.gitops.git.tree import Tree, is_within, joined
from warden.gitops.render.documents import first_in, read_documents, refuse_alias_bomb
from warden.gitops.render.plans import Plan
from warden.gitops.render.programs import MAX_OUTPUT_BYTES, Programs
from warden.redaction import MASK

_MAX_NESTING = 5
_NONDETERMINISTIC = re.compile(
    rb"\b(rand[A-Z]\w+|uuidv4|now|gen[A-Z]\w+|htpasswd|bcrypt|shuffle|encryptAES)\b"
)
_OUTSIDE_SCHEMA = re.compile(
    rb'"\$(ref|dynamicRef)"\s*:\s*"[^#]|"\$schema"\s*:\s*"(?!https?://json-schema\.org/)'
)
_ACTION = re.compile(rb'\{\{(?>(?:"(?>(?:[^"\\\n]|\\.)*)"|`[^`]*+`|[^}"`\\]++|\\.|[^}]|\}(?!\}))*)(?:\}\})?')
_CODE = re.compile(r"/templates/|\.tgz$")
_EVALUATES = re.compile(rb"\btpl\b")  # which makes a template of any value or file
_SOURCE_COMMENT = re.compile(r"^# Source: [^/]+/(.+)$", re.MULTILINE)
_UNREAD = re.compile(r"values[-._][^/]+\.ya?ml|.*\.md")
_NO_CONTENT = re.compile(
    r"(templates|charts|crds|ci|tests)/.*|(Chart|requirements)\.\w+|values[^/]*|README\.md"
)
_MANIFEST_TEMPLATE = re.compile(r"templates/(.*/)?[^_/][^/]*\.(ya?ml|json)")
# A bare `.` or `$` hands on everything.
_NEEDS_THE_CHART = re.compile(
    rb"\b(Values|Chart|Subcharts|Template|include|template|block|define|tpl)\b|[\s({][.$][\s)|}]"
)


@dataclass
class _Chart:
    """Where helm expects each part of a chart, and where that comes from."""

    files: dict[str, str] = field(default_factory=dict)
    archives: dict[str, bytes] = field(default_factory=dict)
    folders: set[str] = field(default_factory=set)


def plan(folder: Folder, tree: Tree, programs: Programs) -> Plan:
    """Raises Declined where the chart, or one that it depends on, can't be had."""
    chart = _Chart()
    if folder.chart:
        chart.archives["chart.tgz"] = programs.fetch(folder.chart)
    else:
        _gather(chart, folder.path, "chart", tree, programs)
    if not folder.has_defaults:
        chart.files.pop("chart/values.yaml", None)
    files = frozenset([*folder.value_files, *chart.files.values()])
    has_own_values = folder.value_files or folder.values or folder.parameters
    return Plan(
        files=files,
        folders=frozenset(chart.folders),
        own_files=frozenset(folder.value_files[-1:]) if has_own_values else files,
        fetched=tuple(chart.archives.values()),
        run=lambda: _template(chart, folder, tree, programs),
    )


def standalone_plan(folder: Folder, tree: Tree, programs: Programs) -> Plan:
    """The templates that come out the same whatever a chart's values and dependencies are, with their files.

    An umbrella chart often has a few such manifests beside the chart that it wraps.
    """
    names = {name_in(folder, file): file for file in tree.walk(folder.path)}
    templates = {
        name: file
        for name, file in names.items()
        if _MANIFEST_TEMPLATE.fullmatch(name) and not _NEEDS_THE_CHART.search(_actions(tree.read(file)))
    }
    if not templates:
        return Plan(files=frozenset())
    read = templates | {
        name_in(folder, file): file for file in files_read_by(templates.values(), folder, tree)
    }
    chart = _Chart(
        files={f"chart/{name}": file for name, file in read.items()},
        archives={"chart/Chart.yaml": b"{apiVersion: v2, name: chart, version: 0.0.0}"},
    )
    bare = replace(folder, value_files=(), values=(), parameters=())
    return Plan(files=frozenset(read.values()), run=lambda: _template(chart, bare, tree, programs))


def files_read_by(templates: Iterable[str], folder: Folder, tree: Tree) -> list[str]:
    """The chart's other files, if any of these templates reads one. Those for its own checks are left out."""
    if not any(b".Files" in tree.read(path) for path in templates):
        return []
    return [file for file in tree.walk(folder.path) if not _NO_CONTENT.fullmatch(name_in(folder, file))]


def name_in(folder: Folder, path: str) -> str:
    return path.removeprefix(f"{folder.path}/")


def chart_name(tree: Tree, path: str) -> str:
    return str(at(first_in(tree, joined(path, "Chart.yaml")), "name"))


def _gather(chart: _Chart, path: str, place: str, tree: Tree, programs: Programs) -> None:
    """Adds a chart's files to `chart`, with its dependencies: vendored, local or fetched."""
    if place.count("/charts/") > _MAX_NESTING:
        raise OverLimit(f"{path} passes the limit of {_MAX_NESTING} nested charts. Simplify it.")
    names = {file.removeprefix(f"{path}/"): file for file in tree.walk(path)}
    # Values files count only when they are named, and nothing reads the docs, unless a template does.
    if not any(b".Files" in tree.read(file) for name, file in names.items() if is_within(name, "templates")):
        names = {name: file for name, file in names.items() if not _UNREAD.fullmatch(name)}
    chart.files |= {f"{place}/{name}": file for name, file in names.items()}
    chart.folders.add(path)
    lists = [first_in(tree, names[name]) for name in ("Chart.yaml", "requirements.yaml") if name in names]
    locked = list_at(first_in(tree, names["Chart.lock"]), "dependencies") if "Chart.lock" in names else []
    for dependency in (each for config in lists for each in list_at(config, "dependencies")):
        name, origin = str(at(dependency, "name")), str(at(dependency, "repository") or "")
        if not re.fullmatch(r"\w[\w.-]*", name):
            raise RenderError(f"{path} has a dependency with no proper name. Correct its Chart.yaml.")
        vendored = re.compile(rf"charts/{re.escape(name)}(/.*|-v?\d[^/]*\.tgz|\.tgz)")
        if not origin or any(map(vendored.fullmatch, names)):
            continue
        if origin.startswith("file://"):
            _gather(chart, joined(path, origin[7:]), f"{place}/charts/{name}", tree, programs)
            continue
        pinned = next((each for each in locked if at(each, "name") == name), dependency)
        remote = RemoteChart(url=origin, name=name, version=str(at(pinned, "version") or "*"))
        try:
            chart.archives[f"{place}/charts/{name}.tgz"] = programs.fetch(remote)
        except Declined as error:
            raise Declined(f"{path or '.'} depends on a chart that isn't vendored. {error}") from error


def _template(chart: _Chart, folder: Folder, tree: Tree, programs: Programs) -> list[tuple[str, str]]:
    layers = [(path, tree.read(path)) for path in folder.value_files]
    layers += [(f"The values of {folder.release}", layer.encode()) for layer in folder.values]
    for name, content in [*layers, *((p, tree.read(p)) for p in chart.files.values() if p.endswith("ml"))]:
        refuse_alias_bomb(content, name)
    parts = {place: tree.read(path) for place, path in chart.files.items()} | chart.archives
    texts = [_unpacked(data) if place.endswith(".tgz") else data for place, data in parts.items()]
    files = parts | {f"values-{index}.yaml": content for index, (_, content) in enumerate(layers)}

    args = ["template", "--skip-tests", f"--namespace={folder.namespace or 'default'}"]
    if any(map(_OUTSIDE_SCHEMA.search, texts)):
        args.append("--skip-schema-validation")  # or helm would fetch what the schema refers to
    args += [f"--values=values-{index}.yaml" for index in range(len(layers))]
    for name, value, is_text in folder.parameters:
        is_list = value.startswith("{") and value.endswith("}")
        flag = "--set-string" if is_text else "--set"
        args.append(f"{flag}={name}={value if is_list else _escaped(value)}")
    args += [
        "--",
        folder.release or re.sub(r"[^a-z0-9]+", "-", chart_name(tree, folder.path).lower())[:53].strip("-"),
        "./chart.tgz" if folder.chart else "./chart",
    ]

    first = _split(programs.run("helm", args, files), chart)
    code = [text for place, text in zip(parts, texts, strict=True) if _CODE.search(place)]
    if any(_EVALUATES.search(text) for text in code):
        code = [*texts, *(content for _, content in layers)]
    if not any(map(_may_be_nondeterministic, code)):
        return first
    again = _split(programs.run("helm", args, files, shift_clock=True), chart)
    return [
        (path, _mask_differences(path, text, other))
        for (path, text), (_, other) in zip(first, again, strict=False)
    ]


def _may_be_nondeterministic(text: bytes) -> bool:
    """True if a template action uses a random or time function. "now" in a comment doesn't count."""
    return bool(_NONDETERMINISTIC.search(_actions(text)))


def _actions(text: bytes) -> bytes:
    """All that stands between `{{` and `}}`."""
    return b" ".join(_ACTION.findall(text))


def _escaped(value: str) -> str:
    return re.sub(r"(?<!\\),", r"\\,", value)


def _unpacked(archive: bytes) -> bytes:
    """An archive's bytes, only to search them."""
    try:
        return zlib.decompressobj(wbits=31).decompress(archive, MAX_OUTPUT_BYTES)
    except zlib.error:
        return b""  # helm will say what is wrong with it


def _split(output: str, chart: _Chart) -> list[tuple[str, str]]:
    found = []
    for text in re.split(r"(?m)^---\n(?=# Source: )", output):
        if source := _SOURCE_COMMENT.search(text):
            found.append((chart.files.get(f"chart/{source[1]}", f"(packaged) {source[1]}"), text))
    return found


def _mask_differences(path: str, text: str, other: str) -> str:
    """Masks whatever differs between two renders of the same input."""
    if text == other and not re.search(r"\b\d{10}\b", text):
        return text
    pairs = zip(read_documents(text, path), read_documents(other, path), strict=False)
    return "\n---\n".join(json.dumps(_common(*pair), ensure_ascii=False) for pair in pairs)


def _common(one: Any, two: Any) -> Any:
    if isinstance(one, dict) and isinstance(two, dict):
        return {key: _common(value, two.get(key)) for key, value in one.items()}
    if isinstance(one, list) and isinstance(two, list):
        return [_common(*pair) for pair in zip(one, two, strict=False)]
    if isinstance(one, str) and isinstance(two, str) and "\n" in one:
        # One random line mustn't hide the rest of a configuration file.
        return "\n".join(_common(one.split("\n"), two.split("\n")))
    is_now = re.fullmatch(r"[0-9]{10}", str(one)) and abs(int(one) - time.time()) < 120
    return one if one == two and not is_now else MASK
