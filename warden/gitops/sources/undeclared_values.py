"""Guesses which values files a chart is installed with, where nothing in git declares that.

A pipeline may run `helm upgrade -f values-prod.yaml`, and then only the file's name, place and keys link it
to the chart. Each guess carries a `doubt`, a sentence that tells the user so. `with_sibling_values` finds the
other environments of such a chart, which a patch may affect too.
"""

import re
from collections.abc import Collection, Iterator, Sequence, Set
from dataclasses import replace

from warden.domain.sources import Folder, Source
from warden.gitops.git.tree import Tree, is_within, joined, name_of, parent_of
from warden.gitops.render.documents import keys_in
from warden.gitops.render.plain import is_chart

MAX_FOR_A_CHART = 24
SHARED_NAME = re.compile(r"\b(all|base|common|defaults?|global|shared)\b")
_TEST_FOLDER = re.compile(r"(^|/)(ci|e2e|examples?|fixtures|tests?|testdata)/")
_NO_VALUES = re.compile(
    r"(^|/)(\.|(crds|templates)/|(Chart|kustomization|requirements|helmfile[^/]*)\.ya?ml$)"
)
_TOP_KEY = re.compile(r"""(?m)^["']?([A-Za-z][\w.-]*)["']?:(?:\s|$)""")
_MAX_SIBLINGS = 200


def with_default_values(chart: str) -> Folder:
    return Folder(path=chart, doubt=f"Nothing in git says which values {chart or '.'} is installed with.")


def is_test_chart(chart: str) -> bool:
    return bool(_TEST_FOLDER.search(chart))


def with_likely_values(charts: Collection[str], tree: Tree, taken: Set[str]) -> Iterator[Folder]:
    """Each chart with each environment's values file, laid over any shared ones such as `common.yaml`.

    Files in `taken` are skipped, since they have a declared use.
    """
    if not charts:
        return
    for chart, files in _values_files(charts, tree, taken).items():
        shared = [file for file in files if SHARED_NAME.search(file.removeprefix(chart))]
        for file in ([file for file in files if file not in shared] or shared)[:MAX_FOR_A_CHART]:
            layers = (*_shared_layers(file, shared), file)
            doubt = f"Nothing in git says that {chart or '.'} is installed with {' and '.join(layers)}."
            yield Folder(path=chart, value_files=layers, doubt=doubt)


def with_sibling_values(source: Source, tree: Tree) -> Iterator[Source]:
    """The same chart with each other values file nearby that sets only keys which this environment knows."""
    root = source.root
    if source.via or not is_chart(tree, root.path):
        return
    defaults = joined(root.path, "values.yaml")
    own = (defaults, *root.value_files)
    folder = parent_of(own[-1])
    nearby = [path for path in tree.children(folder) if path.endswith((".yaml", ".yml"))]
    if folder not in ("", root.path):
        nearby += [joined(each, name_of(own[-1])) for each in tree.subfolders(parent_of(folder))]
    known = set[str]().union(*(keys_in(tree, path) for path in own))
    for path in sorted(set(nearby) - set(own))[:_MAX_SIBLINGS]:
        is_charts_own = name_of(path) == "values.yaml" and is_chart(tree, parent_of(path))
        if not is_charts_own and (keys := keys_in(tree, path)) and keys <= known:
            yield replace(source, root=replace(root, value_files=(*root.value_files[:-1], path)))


def _values_files(charts: Collection[str], tree: Tree, taken: Set[str]) -> dict[str, list[str]]:
    paths = [path for path in tree.repository.paths(tree.commit) if path.endswith((".yaml", ".yml"))]
    every_chart = {parent_of(path) for path in paths if name_of(path) == "Chart.yaml"}
    manifests = tree.repository.grep(tree.commit, "^apiVersion *:")
    known = {chart: _keys(joined(chart, "values.yaml"), tree) for chart in sorted(every_chart)}
    found: dict[str, list[str]] = {chart: [] for chart in sorted(charts)}
    for path in paths:
        if path in taken or path in manifests or _NO_VALUES.search(path):
            continue
        home = parent_of(path)
        while home and home not in every_chart:
            home = parent_of(home)
        if home not in every_chart:
            owners = _charts_for(path, known, tree)
        else:
            owners = [home] if home in found and _is_own(path, home, known[home], tree) else []
        for chart in found.keys() & owners:
            found[chart].append(path)
    return found


def _is_own(path: str, chart: str, known: set[str], tree: Tree) -> bool:
    """True if a file inside a chart is an environment's values. Those in `ci/` and `tests/` are not."""
    name = path.removeprefix(f"{chart}/")
    if name == "values.yaml" or _TEST_FOLDER.match(name):
        return False
    keys = _keys(path, tree)
    return bool(keys) and ("values" in name or keys <= known)


def _charts_for(path: str, known: dict[str, set[str]], tree: Tree) -> list[str]:
    """For a file elsewhere: the charts that its path names, or else the only one that knows all its keys."""
    if not (keys := _keys(path, tree)):
        return []
    steps = re.sub(r"[/._]", "-", f"-{path}")
    named = [chart for chart in known if f"-{name_of(chart)}-" in steps and keys & known[chart]]
    knowing = [chart for chart in known if keys <= known[chart]]
    if named:
        longest = max(len(name_of(chart)) for chart in named)
        return [chart for chart in named if len(name_of(chart)) == longest]
    return knowing if len(knowing) == 1 else []


def _shared_layers(file: str, shared: Sequence[str]) -> list[str]:
    """The shared files beside this one, above it, or in a folder such as `common/` that is."""
    found = []
    for other in shared:
        folder = parent_of(other)
        while SHARED_NAME.fullmatch(name_of(folder)):
            folder = parent_of(folder)
        if other != file and is_within(file, folder):
            found.append(other)
    return sorted(found, key=lambda path: path.count("/"))


def _keys(path: str, tree: Tree) -> set[str]:
    """A file's top-level keys, found by a pattern since parsing every file of a large repository is slow."""
    return set(_TOP_KEY.findall(tree.searchable(path))) if tree.is_file(path) else set()
