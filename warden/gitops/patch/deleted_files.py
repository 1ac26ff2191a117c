"""Edits that bring back a file which the environment read at an earlier revision.

A plain folder and a chart read whatever is in them, so there the file alone may do. A kustomization names its
files, so there the file comes along with the edit that names it again.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from warden.domain.changes import Delta
from warden.domain.errors import RenderError
from warden.domain.objects import name_spans
from warden.gitops.git.tree import Tree, name_of, parent_of
from warden.gitops.patch.edits import Edit
from warden.gitops.sources.environments import Environment

_DOCUMENT_START = re.compile(rb"(?m)^(?=---(?:\s|$))")
_FILE_NAME = re.compile(rb"[\w.@+-]+")
# A render leaves these out, so nothing would judge one that came back.
_DEFINITION = re.compile(rb"""(?m)^kind: *["']?CustomResourceDefinition""")


class DeletedFiles:
    def __init__(self, environment: Environment, head: Tree, revisions: Sequence[str]) -> None:
        self._environment = environment
        self._head = head
        self._revisions = revisions

    def alone(self, tree: Tree, remaining: Sequence[Delta]) -> Iterator[Edit]:
        """Restores the files that nothing needs to name, such as a manifest in a plain folder."""
        for edit in self._missing_from(tree):
            with suppress(RenderError):
                restored = edit.made_in(tree)
                folders = (each.folder for each in self._environment.resolved(restored))
                if any(edit.path in self._environment.renderer.plan(f, restored).files for f in folders):
                    yield from _versions(edit, remaining)

    def with_named_files(self, edit: Edit, tree: Tree, remaining: Sequence[Delta]) -> Iterator[Edit]:
        """The edit, with the deleted files that it names, and those that they name in turn."""
        missing = self._missing_from(tree)
        if not missing or edit.new_mode:
            yield edit
            return
        content = tree.read(edit.path)
        names = set(_names_in(edit.applied_to(content)) - _names_in(content))
        named: list[Edit] = []
        while found := [each for each in missing if each not in named and _is_named(each.path, names, tree)]:
            named += found
            names = {name for each in found for name in _names_in(each.text)}
        # Of files that share a name, the search keeps only those that the render reads.
        narrowest = tuple(_versions(each, remaining)[0] for each in named)
        for files in dict.fromkeys((narrowest, tuple(named))):
            yield replace(edit, along=(*edit.along, *files))

    def _missing_from(self, tree: Tree) -> list[Edit]:
        return [edit for edit in self._files if not tree.mode(edit.path)]

    @cached_property
    def _files(self) -> list[Edit]:
        found: dict[str, Edit] = {}
        for earlier in map(self._head.at, self._revisions):
            changes = self._head.repository.changes(earlier.commit, self._head.commit, renames=False)
            deleted = {old for old, new in changes if old and not new}
            with suppress(RenderError):  # the source was elsewhere then
                read = self._environment.render(earlier).files if deleted else frozenset()
                for path in sorted(deleted & read):
                    edit = Edit(
                        path, 0, 0, earlier.read(path), is_undo=True, new_mode=str(earlier.mode(path))
                    )
                    if self._may_come_back(edit):
                        found.setdefault(path, edit)
        return list(found.values())

    def _may_come_back(self, edit: Edit) -> bool:
        """False for a CRD, and where something else has since taken the file's path or its folder's."""
        is_free = not self._head.mode(edit.path) and edit.made_in(self._head).is_file(edit.path)
        return is_free and not _DEFINITION.search(edit.text)


def _versions(edit: Edit, remaining: Sequence[Delta]) -> list[Edit]:
    """Ways to restore a file, narrowest first: only the missing objects' documents, up to all of it."""
    missing = [delta.ref for delta in remaining if not delta.path and delta.old is None]
    documents = _DOCUMENT_START.split(edit.text)
    of_kind = [text for text in documents if any(_says(text, "kind", ref.kind) for ref in missing)]
    names = [name for ref in missing for name in name_spans(ref.name)]
    texts = []
    for wanted in ([ref.name for ref in missing], names):
        texts.append(b"".join(text for text in of_kind if any(_says(text, "  name", n) for n in wanted)))
    texts.append(b"".join(of_kind))
    parts = [text if text == edit.text else re.sub(rb"\A---\r?\n", b"", text) for text in texts if text]
    return [replace(edit, text=text) for text in dict.fromkeys([*parts, edit.text])]


def _says(document: bytes, key: str, value: str) -> bool:
    pattern = rf"""(?m)^{key}: *["']?{re.escape(value)}["']?\s*(#.*)?$"""
    return bool(re.search(pattern.encode(), document))


def _names_in(content: bytes) -> Counter[bytes]:
    return Counter(_FILE_NAME.findall(content))


def _is_named(path: str, names: set[bytes], tree: Tree) -> bool:
    """True if the names include this file's, or its folder's where the file is a kustomization."""
    candidates = [name_of(path)]
    if candidates[0].lower().startswith("kustomization") and not tree.is_file(path):
        candidates.append(name_of(parent_of(path)))
    return any(
        names.issuperset(_names_in(name.encode(errors="surrogateescape"))) for name in candidates if name
    )
