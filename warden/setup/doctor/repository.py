"""The estate's base branch: whether it renders, and what it declares."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from functools import cached_property

from warden.common.text import some
from warden.domain.errors import Declined, MissingProgram, RenderError, WardenError
from warden.domain.objects import Object, at, list_at
from warden.gitops.gitops import GitOps
from warden.gitops.render.documents import documents_in
from warden.gitops.render.rendering import Render
from warden.gitops.sources.catalog import Entry
from warden.gitops.sources.environments import render_of
from warden.setup.doctor.checks import Finding, failed, of_error, passed, unchecked

_BY_HAND = "Render it as your pipeline does. docs/repositories.md says what Warden declines, and why."


class BaseBranch:
    def __init__(self, gitops: GitOps, namespaces: Sequence[str]) -> None:
        self.tree = gitops.head()
        self.name = gitops.repository.branch()
        self._gitops = gitops
        self._namespace = next(iter(namespaces), "default")

    def renders(self) -> Iterator[Finding]:
        entries, is_empty = self._gitops.entries(self.tree), True
        for entry in entries:
            try:
                if self._render(entry).objects:
                    is_empty = False
            except (RenderError, MissingProgram) as error:
                is_declined = isinstance(error, Declined)  # then there may be nothing to correct
                finding = unchecked(str(error), _BY_HAND) if is_declined else of_error(error, "failed")
                yield replace(finding, what=f"{entry.source}: {finding.what}")
                is_empty = False
        if is_empty:
            yield failed("No source renders any object.", "Check --repo and --path, and commit the files.")
        yield passed(f"Every source renders ({some([entry.source for entry in entries])}).")

    def written(self, pattern: str, besides: Set[str] = frozenset()) -> tuple[list[Object], list[str]]:
        """The objects in every file that matches, inside --path or not, and the files that aren't YAML."""
        objects: list[Object] = []
        unread = []
        for path in sorted(self.tree.repository.grep(self.tree.commit, pattern) - besides):
            try:
                documents = documents_in(self.tree, path)
            except RenderError:
                unread.append(path)
                continue
            items = (item for each in documents for item in list_at(each, "items") or [each])
            objects += [item for item in items if isinstance(at(item, "kind"), str)]
        return objects, unread

    @cached_property
    def rendered(self) -> tuple[list[Object], set[str], list[str]]:
        """The objects once patched and templated, the files behind them, and the sources that fail."""
        objects: list[Object] = []
        files: set[str] = set()
        broken = []
        for entry in self._gitops.entries(self.tree):
            try:
                render = self._render(entry)
            except WardenError:
                broken.append(str(entry.source))
            else:
                objects += {**render.objects, **render.written}.values()
                files |= render.files
        return objects, files, broken

    def _render(self, entry: Entry) -> Render:
        if entry.problem:
            raise entry.problem
        if entry.resolved is None:
            raise Declined("Its declaration can't be followed.")
        folder = entry.resolved.folder
        if folder.unrendered:
            raise Declined(folder.unrendered)
        plan = self._gitops.renderer.plan(folder, self.tree)
        if plan.remote_bases:
            raise Declined("It builds on a remote base, whose objects can't be checked.")
        if plan.left_out:
            raise Declined(min(plan.left_out))
        return render_of(entry.resolved, self.tree, self._gitops.renderer, self._namespace)
