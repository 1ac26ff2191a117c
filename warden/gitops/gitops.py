"""The entry point to this package: one repository, with the renderer and the folders that the user named.

`locate` finds the sources that define a live workload. The `Environment` that it returns is what
`history/timeline.py` and `patch/search.py` work on.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

from warden.common.text import some
from warden.domain.deployers import deploys
from warden.domain.errors import BadInput, RenderError, RepositoryError
from warden.domain.objects import Object
from warden.domain.sources import Folder, Source
from warden.gitops.git.repository import Repository
from warden.gitops.git.tree import Tree
from warden.gitops.render.plain import is_chart
from warden.gitops.render.rendering import Renderer
from warden.gitops.sources.catalog import Entry, catalog
from warden.gitops.sources.discovery import SourceFinder
from warden.gitops.sources.environments import Environment
from warden.gitops.sources.helmfile.sources import helmfiles_in, is_helmfile
from warden.gitops.sources.helmfile.states import outline_of
from warden.gitops.sources.live_applications import with_application
from warden.gitops.sources.ownership import application_name, names_of


class GitOps:
    def __init__(self, repository: Repository, renderer: Renderer, given: Sequence[Folder] | None) -> None:
        self.repository = repository
        self.renderer = renderer
        self._render_once = lru_cache(maxsize=1000)(self._render_head)
        self.given = tuple(given or ())

    def head(self) -> Tree:
        """The branch's newest commit. Raises BadInput if the folders that the user named don't fit it."""
        tree = self.at(self.repository.head())
        for given in self.given:
            for path in (given.path, *given.value_files):
                if not tree.mode(path):
                    flag = "--path" if path == given.path else "--values"
                    raise BadInput(f"{path} is not committed in {self.repository.name}. Check {flag}.")
            if is_chart(tree, given.path) and not given.environment:
                continue
            if given.value_files:
                raise BadInput("--values and --release need a chart. Name its folder with --path.")
            if given.environment:
                _check_environment(given, tree)
            elif given.release and not _helmfiles_at(given.path, tree):
                raise BadInput("--values and --release need a chart. Name its folder with --path.")
        return tree

    def at(self, commit: str) -> Tree:
        return Tree(self.repository, commit)

    def entries(self, tree: Tree, focus: tuple[str, ...] = ()) -> list[Entry]:
        return catalog(tree, self.renderer, self.given, focus)

    def locate(
        self, tree: Tree, workload: Object, related: Sequence[Object], deployers: Sequence[Object] = ()
    ) -> Environment:
        """Finds the sources that define a live workload and the objects that it depends on.

        `deployers` are the live Flux and Argo CD objects that deploy the workload, where they could be read.
        """
        focus = tuple(sorted({name for obj in (workload, *related) for name in names_of(obj)}))
        entries = self.entries(tree, focus)
        try:
            return self._found_among(entries, tree, workload, related, deployers)
        except RenderError:
            # The catalog was narrowed by name, which may have left out the source or something it needs.
            whole = self.entries(tree)
            if [entry.source for entry in whole] == [entry.source for entry in entries]:
                raise
        return self._found_among(whole, tree, workload, related, deployers)

    def _found_among(
        self,
        entries: list[Entry],
        tree: Tree,
        workload: Object,
        related: Sequence[Object],
        deployers: Sequence[Object],
    ) -> Environment:
        live = next(
            (each for each in deployers if each["kind"] == "Application" and deploys(each, workload)), None
        )
        if live is None and (name := application_name(workload)):
            live = {"kind": "Application", "metadata": {"name": name}}
        if live:
            entries = with_application(entries, live, tree, self.renderer, is_limited=bool(self.given))
        return SourceFinder(entries, tree, self.renderer).environment(workload, related)

    def learn_secrets(self, sources: tuple[Source, ...], namespace: str) -> None:
        """Renders the sources once, so that the redactor of a new process learns which values are secret."""
        with suppress(RenderError, RepositoryError):  # it is tried again at the next look
            self._render_once(sources, namespace)

    def _render_head(self, sources: tuple[Source, ...], namespace: str) -> None:
        self.environment(sources, namespace).render(self.head())

    def environment(self, sources: Sequence[Source], namespace: str) -> Environment:
        return Environment(tuple(sources), namespace, self.renderer)


def _helmfiles_at(path: str, tree: Tree) -> list[str]:
    return [path] if is_helmfile(path, tree) else helmfiles_in(tree, path)


def _check_environment(given: Folder, tree: Tree) -> None:
    if not (helmfiles := _helmfiles_at(given.path, tree)):
        raise BadInput(f"`environment` needs a helmfile, and {given.path or '.'} has none. Check `path`.")
    known: dict[str, None] = {}
    for path in helmfiles:
        with suppress(RenderError):  # which the catalog reports
            known |= dict.fromkeys(outline_of(path, tree)[0])
        if given.environment in known:
            return
    if known:
        raise BadInput(f"{given.path or '.'} has no environment {given.environment}. It has {some(known)}.")
