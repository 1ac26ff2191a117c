"""Works out what a release's `chart` means: a URL, a chart in a named repository, or a folder in git."""

import re

from warden.domain.errors import Declined
from warden.domain.objects import Object, at, list_at
from warden.domain.sources import Folder, RemoteChart
from warden.gitops.git.tree import Tree, joined, name_of, parent_of
from warden.gitops.render.documents import first_in
from warden.gitops.render.plain import is_chart
from warden.gitops.sources.go_templates.evaluation import UNKNOWN_TEXT
from warden.gitops.sources.helmfile.inputs import Inputs
from warden.gitops.sources.helmfile.states import State

_EXACT_VERSION = re.compile(r"v?\d+\.\d+\.\d+\S*")


def chart_folder(state: State, release: Object, inputs: Inputs) -> Folder:
    tree, chart, version = inputs.tree, release["chart"], release["version"]
    if not chart or UNKNOWN_TEXT in chart:
        raise Declined(f"Git doesn't say which chart {release['name']} has. Name its folder in `sources`.")
    if "://" in chart or "::" in chart:
        url, _, name = chart.rpartition("/")
        name, _, tag = name.partition(":")
        return Folder(path="", chart=RemoteChart(url=url, name=name, version=version or tag or "*"))
    alias, _, name = chart.partition("/")
    repository = next(
        (each for each in list_at(state.spec, "repositories") if at(each, "name") == alias), None
    )
    if repository:
        url = str(at(repository, "url")).rstrip("/")
        url = f"oci://{url}" if at(repository, "oci") and "://" not in url else url
        locked = _locked(state, name, inputs)
        settled = version if _EXACT_VERSION.fullmatch(version) else locked or version or "*"
        lock = (version, locked) if locked else None
        return Folder(path="", chart=RemoteChart(url=url, name=name, version=settled, lock=lock))
    path = joined(state.folder, chart)
    if tree.is_folder(path):
        return Folder(path=path)
    if chart.startswith(".") or not name:
        raise Declined(f"Its chart {path} is not a folder in this repository. If a hook makes it, commit it.")
    # The repository is set up on the machine that deploys. It is often where this one publishes its charts.
    if not version and (own := _chart_called(name, state.folder, tree)):
        return Folder(path=own, doubt=f"Warden takes {own} for the published chart {chart}.")
    return Folder(path="", chart=RemoteChart(url=f"repository {alias}", name=name, version=version or "*"))


def _locked(state: State, chart: str, inputs: Inputs) -> str | None:
    """`helmfile deps` settles a range of versions in a file beside the helmfile."""
    name = (
        state.spec.get("lockFilePath") or re.sub(r"(\.ya?ml)?(\.gotmpl)?$", "", name_of(state.path)) + ".lock"
    )
    locks = (first_in(inputs.tree, path) for path in inputs.files(state.folder, str(name)))
    found = {
        str(at(d, "version"))
        for lock in locks
        for d in list_at(lock, "dependencies")
        if at(d, "name") == chart
    }
    return found.pop() if len(found) == 1 else None


def _chart_called(name: str, folder: str, tree: Tree) -> str | None:
    """In `charts/`, beside the helmfile or above it."""
    while not is_chart(tree, path := joined(folder, f"charts/{name}")):
        if not folder:
            return None
        folder = parent_of(folder)
    return path
