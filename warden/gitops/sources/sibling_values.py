"""A chart that CI installs has environments that nothing declares: each is only another values file."""

from collections.abc import Iterator
from dataclasses import replace

from warden.domain.sources import Source
from warden.gitops.git.tree import Tree, joined, name_of, parent_of
from warden.gitops.render.documents import keys_in
from warden.gitops.render.plain import is_chart

_MAX_FILES = 200


def with_sibling_values(source: Source, tree: Tree) -> Iterator[Source]:
    """The same chart, with each file that lies where this environment's does and sets only keys it knows."""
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
    for path in sorted(set(nearby) - set(own))[:_MAX_FILES]:
        is_charts_own = name_of(path) == "values.yaml" and is_chart(tree, parent_of(path))
        if not is_charts_own and (keys := keys_in(tree, path)) and keys <= known:
            yield replace(source, root=replace(root, value_files=(*root.value_files[:-1], path)))
