"""Picks the renderer for a folder, runs it, and returns redacted objects.

A render is cached by the content of the files that it read, and not by commit. So walking a history or trying
an edit renders again only where something relevant changed.
"""

import hashlib
import threading
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from cachetools import LRUCache, cachedmethod

from warden.domain.errors import Declined, OverLimit, RenderError
from warden.domain.objects import Object, Ref, ref_of, without_content_hash
from warden.domain.sources import Folder
from warden.gitops.git.tree import Tree
from warden.gitops.render import helm, kustomize, plain, values
from warden.gitops.render.documents import read_documents
from warden.gitops.render.hidden_values import HiddenLines, hidden_lines
from warden.gitops.render.manifests import (
    Manifest,
    generated_names,
    read_manifests,
    split,
    without_generated_names,
)
from warden.gitops.render.plans import Plan
from warden.gitops.render.programs import Programs
from warden.redaction import Redactor, object_without_values, values_in

# The first renderer whose test passes reads the folder. Argo CD tries them in this order too.
_RENDERERS: tuple[tuple[Callable[[Folder, Tree], object], Callable[[Folder, Tree, Programs], Plan]], ...] = (
    (lambda folder, tree: folder.unrendered, values.plan),
    (lambda folder, tree: folder.chart or plain.is_chart(tree, folder.path), helm.plan),
    (lambda folder, tree: folder.overlay or plain.kustomization_in(tree, folder.path), kustomize.plan),
    (lambda folder, tree: True, plain.plan),
)


@dataclass(frozen=True, kw_only=True)
class Render:
    objects: Mapping[Ref, Object] = field(default_factory=dict)
    written: Mapping[Ref, Object] = field(default_factory=dict, repr=False)  # for operators; not redacted
    origins: Mapping[Ref, str] = field(default_factory=dict)  # each object's file, where the renderer says
    placed: frozenset[Ref] = frozenset()  # objects that name their own namespace
    repeated: frozenset[Ref] = frozenset()  # objects that are defined twice
    generated: frozenset[Ref] = frozenset()  # objects whose content hash was taken off their name
    files: frozenset[str] = frozenset()
    watched: frozenset[str] = frozenset()  # other paths where a commit can change the render
    own_files: frozenset[str] = frozenset()
    secret_files: frozenset[str] = frozenset()
    left_out: frozenset[str] = frozenset()  # a sentence for each plugin whose objects are missing
    masked: frozenset[bytes] = frozenset()  # digests of what redaction hid, to notice when that changes
    hidden: Mapping[Ref, HiddenLines] = field(default_factory=dict, repr=False)  # and of the lines it was in

    def __or__(self, other: "Render") -> "Render":
        return Render(**{name: value | getattr(other, name) for name, value in vars(self).items()})


class Renderer:
    def __init__(self, programs: Programs, redactor: Redactor) -> None:
        self._programs = programs
        self.redactor = redactor
        self._lock = threading.Lock()
        self._renders: LRUCache[Hashable, Render | str] = LRUCache(20_000, _weight)
        self._cleared: LRUCache[Hashable, Render] = LRUCache(20_000, _weight)
        self._manifests: LRUCache[Hashable, tuple[list[Manifest], int]] = LRUCache(
            4 * 2**20, lambda parsed: parsed[1] + 100
        )

    def without_fetching(self) -> "Renderer":
        return Renderer(replace(self._programs, may_fetch_charts=False), self.redactor)

    def plan(self, folder: Folder, tree: Tree) -> Plan:
        """A folder that can't be rendered has a plan too, which says why and which files it is about."""
        try:
            if folder.declined:
                raise Declined(folder.declined)
            make = next(make for suits, make in _RENDERERS if suits(folder, tree))
            return make(folder, tree, self._programs)
        except RenderError as error:
            files = tree.walk(folder.path) if folder.path else filter(tree.is_file, tree.children(""))
            return Plan(files=frozenset(() if folder.chart else files), problem=error)

    def renderable(self, folder: Folder, tree: Tree) -> Folder:
        """Falls back to a release's values where its chart can't be had, and records why."""
        if folder.declined or folder.unrendered or not (folder.chart or plain.is_chart(tree, folder.path)):
            return folder
        problem = self.plan(folder, tree).problem
        if not isinstance(problem, Declined):
            return folder
        return replace(folder, unrendered=str(problem), lacks_dependencies=not folder.chart)

    def render(self, folder: Folder, tree: Tree) -> Render:
        plan = self.plan(folder, tree)
        if plan.problem:
            raise plan.problem
        inputs = [(path, tree.real(path), tree.identity(path)) for path in sorted(plan.files)]
        digest = hashlib.sha256(b"".join([ascii((inputs, sorted(plan.folders))).encode(), *plan.fetched]))
        key = (folder, digest.digest())
        render = self._attempt(key, folder, tree, plan)
        if isinstance(render, str):
            raise RenderError(self.redactor.text(render))
        # The redactor learns more secrets as more is rendered, so this step has its own cache.
        known = self.redactor.known
        return self._clear(key, render, known) if known else render

    @cachedmethod(
        lambda self: self._cleared,
        key=lambda self, key, render, known: (key, known),
        lock=lambda self: self._lock,
    )
    def _clear(self, key: Hashable, render: Render, known: frozenset[str]) -> Render:
        return _without_known(render, known)

    @cachedmethod(lambda self: self._renders, key=lambda self, key, *_: key, lock=lambda self: self._lock)
    def _attempt(self, key: Hashable, folder: Folder, tree: Tree, plan: Plan) -> Render | str:
        """The render, or its error as text so that it is cached too. A timeout isn't, since it may pass."""
        try:
            return self._run(folder, tree, plan)
        except (OverLimit, Declined):
            raise
        except RenderError as error:
            return self.redactor.text(str(error))

    def _run(self, folder: Folder, tree: Tree, plan: Plan) -> Render:
        outputs = list(plan.run())
        every = [(ref_of(each.obj), (origin, each)) for origin, each in self._read(folder, outputs)]
        hashed = (name for origin, output in outputs if not origin for name in generated_names(output))
        generated = set(map(without_content_hash, hashed))
        found = dict(every)
        secrets = [(ref, secret) for ref, (_, manifest) in found.items() for secret in manifest.secrets]
        for _, manifest in found.values():
            self.redactor.learn_from(manifest.obj, manifest.secrets)
        files = frozenset(map(tree.real, plan.files))
        return Render(
            objects={ref: manifest.obj for ref, (_, manifest) in found.items()},
            written={ref: manifest.written for ref, (_, manifest) in found.items() if manifest.written},
            origins={ref: tree.real(origin) for ref, (origin, _) in found.items() if origin},
            placed=frozenset(ref for ref, (_, manifest) in found.items() if manifest.names_namespace),
            repeated=frozenset(ref for ref, definition in every if found[ref] is not definition),
            generated=frozenset(ref for ref in found if ref.name in generated),
            files=files,
            watched=plan.folders | (plan.files - files),
            own_files=frozenset(map(tree.real, plan.own_files)),
            secret_files=frozenset(map(tree.real, plan.secret_files)),
            left_out=plan.left_out,
            masked=_digests(secrets),
            hidden={ref: manifest.hidden for ref, (_, manifest) in found.items() if manifest.hidden},
        )

    def _read(self, folder: Folder, outputs: list[tuple[str, str]]) -> Iterator[tuple[str, Manifest]]:
        for origin, output in outputs:
            name = origin or folder.path
            for text in split(output if origin else without_generated_names(output), folder):
                try:
                    manifests, _ = self._manifests_and_size(text, name, folder.namespace)
                    yield from ((origin, manifest) for manifest in manifests)
                except RenderError:
                    read_documents(output, name)  # to name the line as it is counted in the whole file
                    raise

    @cachedmethod(
        lambda self: self._manifests,
        key=lambda self, text, name, namespace: (text, namespace),
        lock=lambda self: self._lock,
    )
    def _manifests_and_size(self, text: str, name: str, namespace: str) -> tuple[list[Manifest], int]:
        return read_manifests(text, name, namespace), len(text)


def _weight(render: Render | str) -> int:
    return 5 if isinstance(render, str) else 5 + len(render.objects)


def _without_known(render: Render, known: frozenset[str]) -> Render:
    """Masks known secrets wherever else they appear, such as a Secret's value pasted into a ConfigMap."""
    present = values_in(list(render.objects.values()), known)
    objects, hidden, secrets = dict(render.objects), dict(render.hidden), []
    for ref, obj in render.objects.items():
        own = values_in(obj, present)
        if own and (cleared := object_without_values(obj, own)) != obj:
            objects[ref] = cleared
            hidden[ref] = {**hidden_lines(obj, cleared), **hidden.get(ref, {})}
            secrets += [(ref, value) for value in own]
    return replace(render, objects=objects, hidden=hidden, masked=render.masked | _digests(secrets))


def _digests(secrets: list[tuple[Ref, str]]) -> frozenset[bytes]:
    return frozenset(hashlib.sha256(ascii(pair).encode()).digest() for pair in secrets)
