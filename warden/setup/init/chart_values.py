"""Finds the values files that a chart was installed with, which only someone's helm command named.

It adds one file at a time, each time the one that brings the render nearest to the cluster, until none helps.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from warden.comparison.drift import as_in_git
from warden.comparison.objects import compare
from warden.domain.errors import Declined, RenderError
from warden.domain.objects import Object
from warden.domain.sources import Folder
from warden.gitops.git.tree import Tree, joined, name_of, parent_of
from warden.gitops.gitops import GitOps
from warden.gitops.render.documents import keys_in
from warden.gitops.sources.ownership import git_ref
from warden.gitops.sources.undeclared_values import SHARED_NAME

MAX_CANDIDATES = 24
Files = tuple[str, ...]


def fitting_values(gitops: GitOps, chart: Folder, workloads: Sequence[Object]) -> tuple[Files, int]:
    """The files that bring the render nearest to the cluster, and how many fields still differ.

    Raises Declined where two files fit equally, since a patch to the wrong one would reach another place.
    """
    tree = gitops.head()
    chart = replace(chart, namespace=git_ref(workloads[0]).namespace)

    def distance(files: Files) -> int:
        objects = gitops.renderer.render(replace(chart, value_files=files), tree).objects
        total = 0
        for live in workloads:
            if (wanted := objects.get(ref := git_ref(live))) is None:
                raise RenderError(f"{chart.path or '.'} doesn't render {ref}. Give --path and --values.")
            total += len(compare({ref: wanted}, {ref: as_in_git(live, wanted)}))
        return total

    def distances(choices: Iterable[Files]) -> dict[Files, int]:
        found = {}
        for files in choices:
            with suppress(RenderError):  # they are some other chart's
                found[files] = distance(files)
        return found

    # A chart may need values to render at all. Discovery has then found some with which it does.
    chosen: Files = () if distances([()]) else chart.value_files
    least = distance(chosen)
    spare = [file for file in _candidates(tree, chart.path) if file not in chosen] if least else []
    while least:
        tried = distances(files for file in spare for files in ((*chosen, file), (file, *chosen)))
        if min(tried.values(), default=least) >= least:
            break
        chosen, least = min(tried.items(), key=lambda pair: pair[1])
        spare = [file for file in spare if file not in chosen]
    for index, file in enumerate(chosen):
        for files, found in distances((*chosen[:index], o, *chosen[index + 1 :]) for o in spare).items():
            if found <= least:
                raise Declined(f"{file} and {files[index]} fit it equally. Give --path and --values.")
    # Where no file overrides another, the cluster can't show their order. The shared ones usually come first.
    usual = tuple(sorted(chosen, key=lambda file: (not SHARED_NAME.search(file), file.count("/"), file)))
    return (usual if distances([usual]).get(usual) == least else chosen), least


def _candidates(tree: Tree, chart: str) -> list[str]:
    """Files that are no manifest, and set something that the chart's own values do."""
    keys = keys_in(tree, joined(chart, "values.yaml"))
    paths = {path for path in tree.repository.paths(tree.commit) if path.endswith((".yaml", ".yml"))}
    paths -= {joined(parent_of(path), "values.yaml") for path in paths if name_of(path) == "Chart.yaml"}
    paths -= tree.repository.grep(tree.commit, "^apiVersion *:")
    found = [path for path in sorted(paths) if (keys & keys_in(tree, path) if keys else "values" in path)]
    if len(found) > MAX_CANDIDATES:
        raise Declined(f"Over {MAX_CANDIDATES} files could hold its values. Give --path and --values.")
    return found
