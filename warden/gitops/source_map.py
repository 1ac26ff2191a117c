"""Lists the file and line that define each workload, or the reason why Warden can't patch it.

It needs no cluster: every source in the catalog is rendered, and each workload is traced back to its `kind:`
line. Where there are several sources, one that fails to render gets a row of its own and doesn't stop the
rest.
"""

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from os import cpu_count

from warden.domain.errors import Declined, RenderError
from warden.domain.objects import REMOTE_BASE_KIND, WORKLOAD_KINDS, Object, Ref, at
from warden.gitops.git.tree import Tree, joined
from warden.gitops.gitops import GitOps
from warden.gitops.patch.outline import line_of, outline
from warden.gitops.render.plain import kustomization_in
from warden.gitops.render.rendering import Render
from warden.gitops.sources.catalog import Entry
from warden.gitops.sources.environments import render_of
from warden.gitops.sources.managed import why_managed
from warden.gitops.sources.undeclared_values import is_test_chart

_UNPLACED = "unplaced"  # the namespace that a source is rendered into, where nothing says which is its own
# Fields that tell a full definition from a kustomize patch of the same kind and name.
_REQUIRED_FIELDS = (
    ("selector",),
    ("schedule",),
    ("template", "spec", "restartPolicy"),
    ("chart", "spec", "chart"),
    ("chartRef",),
    ("sourceRef",),
    ("destination",),
)
_REMOTE_BASE = "It isn't fetched. Warden can restore its ref and its patches, but can't check the render."


@dataclass(frozen=True, kw_only=True)
class Row:
    workload: str
    file: str | None
    line: int | None
    reason: str | None
    source: str  # what deploys it, since one name may have several definitions
    namespace: str | None  # that it deploys into, where git or the estate says


def map_workloads(gitops: GitOps, namespaces: Sequence[str]) -> list[Row]:
    tree = gitops.head()
    entries = _deployed(gitops.entries(tree))

    def rows_of(entry: Entry) -> list[Row]:
        try:
            return list(_rows(gitops, tree, entry, namespaces))
        except RenderError as error:
            if len(entries) == 1 and not isinstance(error, Declined):
                raise
            is_asked_for = not (namespaces and entry.folder) or entry.folder.namespace in ("", *namespaces)
            return [_unreadable(tree, entry, str(error))] if is_asked_for else []

    with ThreadPoolExecutor(cpu_count()) as pool:
        rows = dict.fromkeys(row for found in pool.map(rows_of, entries) for row in found)
    return sorted(rows, key=lambda row: (row.workload, row.source))


def _deployed(entries: list[Entry]) -> list[Entry]:
    """Leaves out test charts, and a chart's bare defaults where it also has values files for environments."""
    with_values = {entry.source.root.path for entry in entries if entry.source.has_guessed_values}
    return [
        entry
        for entry in entries
        if not (entry.is_bare_chart and entry.source.root.path in with_values)
        if not (entry.source.root.doubt and is_test_chart(entry.source.root.path))
    ]


def _rows(gitops: GitOps, tree: Tree, entry: Entry, namespaces: Sequence[str]) -> Iterator[Row]:
    if entry.problem:
        raise entry.problem
    if entry.resolved is None:
        return
    folder = entry.resolved.folder
    if folder.unrendered:
        raise Declined(
            f"{folder.unrendered} Warden can patch its version and values, but can't check the render."
        )
    render = render_of(
        entry.resolved, tree, gitops.renderer, namespaces[0] if len(namespaces) == 1 else _UNPLACED
    )
    if not namespaces or folder.namespace in ("", *namespaces):
        yield from (_unreadable(tree, entry, sentence) for sentence in sorted(render.left_out))
    definitions = _Definitions(tree, render)
    file: str | None
    line: int | None
    reason: str | None
    for ref, obj in render.objects.items():
        if namespaces and ref.namespace not in (*namespaces, _UNPLACED):
            continue
        if ref.kind == REMOTE_BASE_KIND:
            file, line, reason = kustomization_in(tree, joined("", ref.name)), 1, _REMOTE_BASE
        elif _runs_pods(obj):
            file, line = definitions.of(ref)
            reason = _why_unpatched(ref, file, tree)
            if file is None and folder.release:
                file, line = _declaration(tree, entry)
        else:
            continue
        namespace = None if ref.namespace == _UNPLACED else ref.namespace
        # kubectl puts a manifest in `default`, but a chart's namespace is chosen when it is installed.
        shown = "?" if namespaces or entry.is_bare_chart or entry.source.has_guessed_values else "default"
        workload = str(ref if namespace is not None else replace(ref, namespace=shown))
        yield Row(
            workload=workload,
            file=file,
            line=line,
            reason=reason,
            source=str(entry.source),
            namespace=namespace,
        )


def _runs_pods(obj: Object) -> bool:
    """A custom resource counts too, where it holds a pod's template."""
    if obj["kind"] in WORKLOAD_KINDS or at(obj, "spec", "workloadRef"):
        return True
    return bool(at(obj, "spec", "containers") or at(obj, "spec", "template", "spec", "containers"))


def _why_unpatched(ref: Ref, file: str | None, tree: Tree) -> str | None:
    if ref.kind not in WORKLOAD_KINDS:
        return f"Warden doesn't patch a {ref.kind}."
    if ref.kind == "Job":
        return "A Job is immutable, so Warden names the cause and escalates."
    if file is None:
        return (
            "No file here spells it out: a packaged chart or a generator does. Warden can patch its inputs."
        )
    return why_managed(file, tree.read(file))


def _unreadable(tree: Tree, entry: Entry, reason: str) -> Row:
    """A row for the source itself, since its workloads are unknown."""
    root = entry.source.root
    name = root.path or "."
    if root.environment and root.release:
        name = str(Ref(root.namespace or "default", "Release", root.release))
    if entry.source.via:
        link = entry.source.via[-1]
        is_generated = link.declaration.kind == "ApplicationSet" and link.name != link.declaration.name
        name = str(
            replace(link.declaration, kind="Application", name=link.name)
            if is_generated
            else link.declaration
        )
    file, line = _declaration(tree, entry)
    namespace = entry.folder.namespace if entry.folder else root.namespace
    return Row(
        workload=name,
        file=file,
        line=line,
        reason=reason,
        source=str(entry.source),
        namespace=namespace or None,
    )


def _declaration(tree: Tree, entry: Entry) -> tuple[str | None, int | None]:
    if entry.parent:
        return _Definitions(tree, entry.parent).of(entry.source.via[-1].declaration)
    path = entry.source.root.path
    if entry.source.root.environment:
        naming = re.compile(rf"""\bname: *["']?{re.escape(str(entry.source.root.release))}["']?\s*$""")
        rows = enumerate(tree.searchable(path).split("\n"), start=1)
        return path, next((number for number, row in rows if naming.search(row)), 1)
    jsonnet = (file for file in tree.children(path) if file.endswith(".jsonnet"))
    files = (joined(path, "Chart.yaml"), kustomization_in(tree, path), *jsonnet)
    return next(((file, 1) for file in files if file and tree.is_file(file)), (None, None))


@dataclass(frozen=True, kw_only=True)
class _Document:
    is_whole: bool
    name: str
    namespace: str
    file: str
    line: int


class _Definitions:
    """Finds the line that says `kind:` for each object of a render."""

    def __init__(self, tree: Tree, render: Render) -> None:
        self._tree = tree
        self._render = render
        self._known: dict[tuple[str, str], list[_Document]] = {}

    def of(self, ref: Ref) -> tuple[str | None, int | None]:
        origin = self._render.origins.get(ref)
        if origin and not self._tree.is_file(origin):
            return None, None
        files = [origin] if origin else sorted(self._render.files)
        # A prefix or a suffix may have been added since, and a variable filled in.
        found = [
            document
            for file in files
            for document in self._documents(file, ref.kind)
            if re.search(".*".join(map(re.escape, re.split(r"\$\{.*?\}", document.name))), ref.name)
        ]
        if found:
            best = max(found, key=lambda d: (d.is_whole, len(d.name), d.namespace == ref.namespace))
            return best.file, best.line
        return (origin, self._line_in_template(origin, ref)) if origin else (None, None)

    def _documents(self, file: str, kind: str) -> list[_Document]:
        if (file, kind) not in self._known:
            self._known[file, kind] = list(self._read_documents(file, kind))
        return self._known[file, kind]

    def _read_documents(self, file: str, kind: str) -> Iterator[_Document]:
        content = self._tree.read(file)
        if kind.encode() not in content:
            return
        documents = outline(content)
        nodes = list(documents)
        for document in documents:
            if items := document.at("items"):  # a `kind: List`
                nodes += items.children
        for node in nodes:
            kind_node = node.at("kind")
            name = node.text_at("metadata", "name") or node.text_at("metadata", "generateName")
            if kind_node and kind_node.text == kind and name:
                yield _Document(
                    is_whole=any(node.at("spec", *path) for path in _REQUIRED_FIELDS),
                    name=name,
                    namespace=node.text_at("metadata", "namespace"),
                    file=file,
                    line=line_of(content, kind_node.start),
                )

    def _line_in_template(self, file: str, ref: Ref) -> int:
        """A template is not YAML, and may hold several objects."""
        rows = enumerate(self._tree.searchable(file).split("\n"), start=1)
        lines = [
            number for number, row in rows if re.match(rf"""\s?kind:\s*["']?{re.escape(ref.kind)}\b""", row)
        ]
        same = [
            other
            for other, origin in self._render.origins.items()
            if (origin, other.kind) == (file, ref.kind)
        ]
        return lines[min(same.index(ref), len(lines) - 1)] if lines else 1
