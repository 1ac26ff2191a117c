"""Finds the file that defines an object which a Flux declaration refers to, when another source deploys it.

A HelmRelease in `apps/` may name a HelmRepository or a ConfigMap that lives in `infrastructure/`. In the
cluster they meet by name. Here the repository has to be searched.
"""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

from warden.comparison.sequences import shared_start
from warden.domain.errors import RenderError
from warden.domain.objects import Ref, at
from warden.gitops.git.tree import Tree
from warden.gitops.render.documents import documents_in

_SOURCES = r"source\.toolkit\.fluxcd\.io/v"


class ReferenceIndex:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree

    def files_for(self, refs: Iterable[Ref], near: str) -> tuple[str, ...]:
        """The file that defines each object. Of several, the one nearest to `near` wins, and a tie gives
        none.
        """
        found: set[str] = set()
        for ref in refs:
            index = self._config_maps(ref.name) if ref.kind == "ConfigMap" else self._sources
            files = [
                file
                for place in (ref.namespace, "")
                for file in index.get(Ref(place, ref.kind, ref.name), ())
            ]
            nearness = {file: shared_start(file.split("/"), near.split("/")) for file in files}
            nearest = [file for file in nearness if nearness[file] == max(nearness.values())]
            if len(nearest) == 1:
                found.add(nearest[0])
        return tuple(sorted(found))

    @cached_property
    def _sources(self) -> dict[Ref, list[str]]:
        return self._index(self._tree.repository.grep(self._tree.commit, _SOURCES))

    def _config_maps(self, name: str) -> dict[Ref, list[str]]:
        return self._index(file for file, text in self._config_texts.items() if name in text)

    @cached_property
    def _config_texts(self) -> dict[str, str]:
        files = self._tree.repository.grep(self._tree.commit, r"^kind: *.?ConfigMap")
        return {file: self._tree.searchable(file) for file in files}

    def _index(self, files: Iterable[str]) -> dict[Ref, list[str]]:
        index = defaultdict(list)
        for file in files:
            with suppress(RenderError):  # a template, which defines nothing as it stands
                for obj in documents_in(self._tree, file):
                    namespace, name = (str(at(obj, "metadata", key) or "") for key in ("namespace", "name"))
                    index[Ref(namespace, str(at(obj, "kind")), name)].append(file)
        return index
