"""Renders a kustomization with `kustomize build`.

Warden first follows the kustomization's references itself, and gives kustomize a copy of only those files.
That tells it which commits can change the render, and keeps kustomize from fetching or reading anything else.
"""

import json
import posixpath
import threading
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Any

from cachetools import LRUCache, cached

from warden.domain.errors import Declined, OverLimit, RenderError
from warden.domain.objects import Object, at, list_at, mapping_at
from warden.domain.sources import Folder
from warden.gitops.git.tree import Tree, is_within, joined, name_of, parent_of
from warden.gitops.render.documents import documents_in, first_in, refuse_alias_bomb
from warden.gitops.render.generator_plugins import WithoutPlugins, without_plugins
from warden.gitops.render.plain import KUSTOMIZATION_NAMES, kustomization_in, members
from warden.gitops.render.plans import LARGE_FOLDER_FILES, Plan
from warden.gitops.render.programs import Programs
from warden.gitops.render.references import MEMBER_KEYS, References, references_in, references_of
from warden.gitops.render.remote_bases import REMOTE, Layer, RemoteBases, can_skip_remote_files

_MAX_NESTING = 40


def _plan_key(folder: Folder, tree: Tree, programs: Programs) -> Hashable:
    """Using `id(programs)` is safe, since the cached plan keeps that object alive."""
    return folder, tree.repository, tree.commit, frozenset(tree.edits.items()), id(programs)


# Every release of a build asks for that build's plan, and walking its folders is most of what that costs.
@cached(LRUCache(32), key=_plan_key, lock=threading.Lock())
def plan(folder: Folder, tree: Tree, programs: Programs) -> Plan:
    top, inputs = tree.real(folder.path), _Inputs(tree, folder)
    path = kustomization_in(tree, top)
    with inputs.noting_problems():
        if folder.overlay is None:
            inputs.add_folder(top)
        else:
            # Flux and Argo CD edit the kustomization in place, and Flux writes one where there is none.
            listed = () if path else members(tree, folder)
            own = first_in(tree, path) if path else {"resources": [_relative(m, folder.path) for m in listed]}
            inputs.add_folder(top, _overlaid(mapping_at(own), json.loads(folder.overlay)))
    if inputs.reads_upward and inputs.builds_plugins:
        # A built configuration can name any path, and only kustomize's own restriction would stop it.
        inputs.problem = Declined(
            f"{top or '.'} builds its transformers, and reads files above a kustomization. Do one or neither."
        )

    remote_bases = tuple(
        address for layer in inputs.layers for address in (*layer.remote, *layer.remote_files)
    )

    def run() -> list[tuple[str, str]]:
        files = {path: tree.read(path) for path in inputs.files}
        for name, content in files.items():
            refuse_alias_bomb(content, name)
        remote = RemoteBases(inputs.layers, tree)
        rewritten = dict(inputs.rewritten) | remote.kustomizations()
        files |= {name: json.dumps(config, ensure_ascii=False).encode() for name, config in rewritten.items()}
        # Flux lets a kustomization read files above itself. Each was checked to be in the repository.
        flags = ["--load-restrictor=LoadRestrictionsNone"] if inputs.reads_upward else []
        try:
            output = programs.run("kustomize", ["build", f"./{top}", *flags], files)
        except RenderError as error:
            if not (remote_bases or inputs.left_out) or type(error) is not RenderError:
                raise
            # The source may well be sound, as when it copies a field from one of the remote objects.
            cause = str(error).removesuffix(" Correct the source and commit.")
            missing = (
                "its remote base, and rendering fetches nothing"
                if remote_bases
                else "its generator plugins, which Warden doesn't run"
            )
            raise Declined(f"{top or '.'} doesn't build without {missing}: {cause}") from error
        stand_ins = (json.dumps(each, ensure_ascii=False) for each in remote.stand_ins())
        return [("", output), *(("", text) for text in stand_ins)]

    return Plan(
        files=frozenset(inputs.files),
        problem=inputs.problem,
        folders=frozenset(() if path or folder.only else [top]),
        secret_files=frozenset(inputs.secret_files),
        own_files=frozenset(path for path in inputs.files if is_within(tree.real(path), top)),
        remote_bases=remote_bases,
        left_out=frozenset(inputs.left_out),
        members=inputs.members,
        large_folders=inputs.large_folders,
        run=run,
    )


def _overlaid(kustomization: Object, overlay: Object) -> Object:
    result = kustomization | overlay
    for key in overlay.keys() & {"patches", "components", "images", "replicas"}:
        names = [at(item, "name") for item in list_at(overlay, key) if at(item, "name")]
        kept = [item for item in list_at(kustomization, key) if at(item, "name") not in names]
        result[key] = kept + list_at(overlay, key)
    for key in overlay.keys() & {"commonLabels", "commonAnnotations"}:
        result[key] = mapping_at(kustomization, key) | mapping_at(overlay, key)
    return result


def _relative(path: str, folder: str) -> str:
    return posixpath.relpath(f"/{path}", f"/{folder}")


class _Inputs:
    """Collects the files that a kustomization leads to.

    It notes the first problem and carries on, since discovery needs to know the files of a broken source too.
    """

    def __init__(self, tree: Tree, folder: Folder) -> None:
        self.files: set[str] = set()
        self.secret_files: set[str] = set()
        self.rewritten: list[tuple[str, Object]] = []
        self.layers: list[Layer] = []
        self.members: dict[str, dict[str, frozenset[str]]] = {}
        self.large_folders: dict[str, dict[str, frozenset[str]]] = {}
        self.problem: RenderError | None = None
        self.left_out: set[str] = set()
        self.reads_upward = self.builds_plugins = False
        self._tree = tree
        self._only = dict(folder.only)
        self._reached: dict[str, frozenset[str]] = {}
        self._remote_files: dict[str, list[str]] = {}
        self._depth = 0

    @contextmanager
    def noting_problems(self) -> Iterator[None]:
        try:
            yield
        except RenderError as error:
            self.problem = self.problem or error

    def add_folder(self, folder: str, config: Object | None = None) -> frozenset[str]:
        """Every file that a folder leads to. `config` stands in for its kustomization."""
        if folder in self._reached:
            return self._reached[folder]
        path = kustomization_in(self._tree, folder)
        if path is None and config is None:
            raise RenderError(f"{folder} is used as a base but has no kustomization. Add one and commit.")
        if self._depth == _MAX_NESTING:
            raise OverLimit(f"{folder} passes the limit of {_MAX_NESTING} nested bases. Simplify it.")
        own = self._reached[folder] = frozenset([path] if path else [])
        self.files |= own
        path = path or joined(folder, KUSTOMIZATION_NAMES[0])
        found = references_in(self._tree, path) if config is None else references_of(config, path)
        if found.plugins or found.inline_plugins:
            written = mapping_at(first_in(self._tree, path)) if config is None else config
            if rest := without_plugins(written, folder, self._tree):
                config, found = rest.config, references_of(rest.config, path)
                own = own.union(rest.files)
                self._skip_plugins(folder, rest)
        self._depth += 1
        remote = [member for member in found.members if REMOTE.search(member)]
        chosen = self._chosen(folder, [member for member in found.members if member not in remote])
        reached = {member: self._add(folder, member) for member in chosen}
        self._reached[folder] = own.union(*reached.values(), self._add_others(folder, found))
        self._depth -= 1
        layer = Layer(
            folder=folder,
            path=path,
            config=config,
            local=chosen,
            remote=remote,
            remote_files=self._remote_files.get(folder, []),
            reached=self._reached[folder],
        )
        self.layers.append(layer)
        if not can_skip_remote_files(layer, self._tree, is_top=self._depth == 0):
            raise Declined(
                f"{folder or '.'} applies a remote component or file, and rendering fetches nothing. "
                "Vendor it."
            )
        if not self.problem:
            self.members[folder] = {joined(folder, member): files for member, files in reached.items()}
            if len(self._reached[folder]) > LARGE_FOLDER_FILES:
                self.large_folders[folder] = self.members[folder]
        if config is not None or chosen != found.members:
            config = mapping_at(first_in(self._tree, path)) if config is None else config
            others = {key: value for key, value in config.items() if key.casefold() not in MEMBER_KEYS}
            self.rewritten.append((path, others | {"resources": chosen}))
        if found.inflates_chart:
            raise Declined(f"{path} inflates a chart through a plugin, which Warden doesn't run.")
        return self._reached[folder]

    def _skip_plugins(self, folder: str, rest: WithoutPlugins) -> None:
        self.files.update(rest.files)
        self.secret_files.update(joined(folder, name) for name in rest.encrypted)
        self.left_out.update(
            f"{folder or '.'} uses the plugin {kind}, which Warden doesn't run, so its objects weren't read."
            for kind in rest.left_out
        )

    def _chosen(self, folder: str, listed: list[str]) -> list[str]:
        """The members to build. The copy has no links, so a linked folder goes by its real path."""
        chosen = []
        for member in listed:
            path = posixpath.normpath(posixpath.join(folder, member))
            if folder not in self._only or path in self._only[folder]:
                is_linked = self._tree.is_folder(path) and self._tree.real(path) != path
                chosen.append(_relative(self._tree.real(path), folder) if is_linked else member)
        return chosen

    def _add_others(self, folder: str, found: References) -> set[str]:
        secrets = {file for reference in found.secrets for file in self._add(folder, reference)}
        self.secret_files |= secrets
        files = secrets.union(*(self._add(folder, reference) for reference in found.files))
        for plugin in found.inline_plugins:
            files |= self._add_plugin(folder, plugin)
        for reference in found.plugins:
            reached = self._add(folder, reference)
            files |= reached
            for path in reached:
                with self.noting_problems():
                    if name_of(path) in KUSTOMIZATION_NAMES:
                        keys = mapping_at(first_in(self._tree, path)).keys()
                        self.builds_plugins |= not keys <= {"apiVersion", "kind", *MEMBER_KEYS}
                    else:
                        files.update(*(self._add_plugin(folder, p) for p in documents_in(self._tree, path)))
        return files

    def _add_plugin(self, folder: str, plugin: Any) -> set[str]:
        kind = at(plugin, "kind")
        with self.noting_problems():
            if at(plugin, "apiVersion") != "builtin" or kind == "HelmChartInflationGenerator":
                raise Declined(f"{folder or '.'} uses the plugin {kind}, which Warden doesn't run.")
            generator = "secretGenerator" if kind == "SecretGenerator" else "configMapGenerator"
            return self._add_others(folder, references_of({generator: [plugin]}, folder))
        return set()

    def _add(self, folder: str, reference: str) -> frozenset[str]:
        with self.noting_problems():
            if REMOTE.search(reference):
                self._remote_files.setdefault(folder, []).append(reference)
                return frozenset()
            path = joined(folder, reference)
            if self._tree.is_folder(path):
                return self.add_folder(path)
            self._tree.identity(path)  # raises where it is no file
            self.files.add(path)
            self.reads_upward |= not is_within(parent_of(path), folder)
            return frozenset([path])
        return frozenset()
