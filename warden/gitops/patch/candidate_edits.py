"""The edits that the search tries, likeliest first.

Each trial costs a render, so the order matters. Undoing part of the culprit commit comes first, then swapping
the wrong value for the right one, then setting the field by its path, and last an override. A few edits of
each kind are tried before the rest of any, so that one kind can't use up all the trials.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

from warden.domain.changes import Delta, text_of
from warden.domain.incidents import Fix
from warden.domain.objects import Object, Ref, at, leaves
from warden.gitops.git.tree import Tree
from warden.gitops.patch.deleted_files import DeletedFiles
from warden.gitops.patch.edits import Edit, hunk_edits, swap_edits, undo_edits, words
from warden.gitops.patch.overrides import field_edits, override_edits
from warden.gitops.patch.reordering import undone_moves, variable_moves
from warden.gitops.patch.text_edits import text_edits
from warden.gitops.render.rendering import Render
from warden.gitops.sources.environments import Environment

_FIRST_OF_A_KIND = 6
_MAX_OF_A_KIND = 30

Objects = Mapping[Ref, Object]
Words = frozenset[bytes]
Version = tuple[str, bytes, bytes]  # a file's path, its content now, and its content then


@dataclass(frozen=True)
class CandidateEdits:
    environment: Environment
    original: Render
    fix: Fix
    deleted: DeletedFiles

    def edits(self, tree: Tree, now: Objects, remaining: Sequence[Delta], wanted: Objects) -> Iterator[Edit]:
        for edit in self._edits(tree, now, remaining, wanted):
            yield from self.deleted.with_named_files(edit, tree, remaining)

    def _edits(self, tree: Tree, now: Objects, remaining: Sequence[Delta], wanted: Objects) -> Iterator[Edit]:
        own = self.original.own_files
        files = sorted({*self.original.files, *tree.added}, key=lambda path: (path not in own, path))
        # An undo may edit a shared base, since that is where the mistake is. A mitigation sets a new value,
        # so it may edit only this environment's own files.
        writable = [path for path in files if path in own or self.fix.kind != "mitigation"]
        versions = list(self._earlier_versions(tree, files))
        if self.fix.kind == "revert":  # Warden's own edit goes back whole, and leaves no empty override
            hunks = [edit for version in versions for edit in hunk_edits(*version)]
            # The line that names a restored file shares no word with the fields that the file sets.
            yield from islice(chain(*_ranked(hunks, tree, remaining)), _FIRST_OF_A_KIND)
        changed = [path for path, _, _ in versions]
        yield from islice(_texts(tree, changed, now, remaining, wanted), _FIRST_OF_A_KIND)
        yield from islice(_moves(tree, writable, versions, remaining), _MAX_OF_A_KIND)
        restoring = list(chain(*_ranked(list(self.deleted.alone(tree, remaining)), tree, remaining)))
        yield from restoring[:_FIRST_OF_A_KIND]
        undoing = [replace(edit, is_undo=True) for version in versions for edit in undo_edits(*version)]
        likely, unlikely = _ranked(undoing, tree, remaining)
        # Harmless later commits also differ from the earlier version, so try the culprits' files first.
        touched = self._touched_by_culprits(tree)
        likely.sort(key=lambda edit: edit.path not in touched)
        unlikely.sort(key=lambda edit: edit.path not in touched)
        swaps = [edit for delta in remaining for edit in _swaps(tree, writable, delta)]
        # An undo that shares no word with the field may still be the cause, as a misspelt key is.
        yield from (*likely[:_FIRST_OF_A_KIND], *unlikely[: 2 * _FIRST_OF_A_KIND], *swaps[:_FIRST_OF_A_KIND])
        yield from islice(_with_settings(restoring, versions, touched), _MAX_OF_A_KIND)
        values = [(d, at(wanted.get(d.ref), *d.path)) for d in remaining if not d.is_order]
        fields = (edit for delta, value in values for edit in field_edits(tree, writable, delta, value))
        yield from islice(fields, _FIRST_OF_A_KIND)
        for rest in (likely, swaps, unlikely, restoring):
            yield from rest[:_MAX_OF_A_KIND]
        overrides = (
            edit
            for delta, value in values
            for resolved in self.environment.resolved(tree)
            for edit in override_edits(resolved, tree, delta, value, wanted.get(delta.ref, {}))
        )
        yield from sorted((e for e in overrides if e.path in writable), key=lambda edit: edit.path not in own)

    def _touched_by_culprits(self, tree: Tree) -> set[str]:
        pairs = zip(self.fix.earlier_revisions, self.fix.culprits, strict=False)
        return {
            path
            for before, after in pairs
            for path in self.original.files
            if tree.at(after).is_file(path)
            and (not tree.at(before).is_file(path) or tree.at(before).read(path) != tree.at(after).read(path))
        }

    def _earlier_versions(self, tree: Tree, files: Sequence[str]) -> Iterator[Version]:
        """Each file that has changed, with its content now and then, under whatever name it had."""
        for earlier in map(tree.at, self.fix.earlier_revisions):
            has_new_files = not all(map(earlier.is_file, files))
            changes = tree.repository.changes(earlier.commit, tree.commit) if has_new_files else ()
            former = {new: old for old, new in changes if old}
            for path in files:
                name = former.get(path, path)
                if earlier.is_file(name) and earlier.identity(name) != tree.identity(path):
                    yield path, tree.read(path), earlier.read(name)


def _texts(
    tree: Tree, files: Sequence[str], now: Objects, remaining: Sequence[Delta], wanted: Objects
) -> Iterator[Edit]:
    for ref, field in dict.fromkeys((d.ref, d.path) for d in remaining if d.preceding is not None):
        old, new = (at(objects.get(ref), *field) for objects in (now, wanted))
        if isinstance(old, str) and isinstance(new, str):
            for path in dict.fromkeys(files):
                yield from text_edits(path, tree.read(path), old, new)


def _moves(
    tree: Tree, files: Sequence[str], versions: Sequence[Version], remaining: Sequence[Delta]
) -> Iterator[Edit]:
    orders = [delta.new for delta in remaining if delta.is_order]
    if not orders:
        return
    yield from (edit for version in versions for edit in undone_moves(*version))
    changed = {path for path, _, _ in versions}
    for path in sorted(files, key=lambda path: path not in changed):
        for order in orders:
            yield from variable_moves(path, tree.read(path), order)


def _with_settings(restoring: list[Edit], versions: Sequence[Version], touched: set[str]) -> Iterator[Edit]:
    """Restores a deleted template together with the values or helpers that were deleted with it."""
    if not restoring:
        return
    versions = [version for version in versions if not touched or version[0] in touched]
    # Each file's deletions, from the last up, so that one doesn't shift the next.
    deletions = {}
    for path, content, earlier in versions:
        deletions[path] = [edit for edit in hunk_edits(path, content, earlier) if edit.start == edit.end][
            ::-1
        ]
    every = tuple(edit for edits in deletions.values() for edit in edits)
    for file in restoring[:_FIRST_OF_A_KIND]:
        related = [edit for edit in every if words(edit.text) & words(file.text)]
        yield from (replace(file, along=(edit,)) for edit in related[:_FIRST_OF_A_KIND])
        yield replace(file, along=tuple(related))


def changed_words(delta: Delta) -> tuple[Words, Words]:
    """The words that a delta removes, and those that it adds. `web:v2` to `web:v1` gives v2 and v1."""
    old, new = (_words_in(value, delta.path[-1:]) for value in (delta.old, delta.new))
    return frozenset(old - new), frozenset(new - old)


def _words_in(value: object, key: tuple[str, ...]) -> set[bytes]:
    settings = [f"{' '.join(path)} {_spelt(leaf)}" for path, leaf in leaves(value, key)]
    return words(" ".join(settings).encode())


def _spelt(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else text_of(value)


def _ranked(edits: list[Edit], tree: Tree, remaining: Sequence[Delta]) -> tuple[list[Edit], list[Edit]]:
    """Splits edits into those that change a word which the fix needs changed, and the rest.

    Each list is best first: more of the right words, then fewer other words, then a smaller edit.
    """
    goals = [changed_words(delta) for delta in remaining]
    context = words(" ".join(part for d in remaining for part in (d.ref.name, *d.path[-4:])).encode())

    def relevance(edit: Edit) -> tuple[int, ...]:
        content = b"" if edit.new_mode else tree.read(edit.path)
        removed, added = words(edit.replaced_in(tree)), words(edit.text)
        hits, strays = max(
            (
                # A long word says more than a digit, which any line may hold.
                sum(map(len, (leaving & (removed - added)) | (coming & (added - removed)))),
                -len((removed ^ added) - leaving - coming),
            )
            for leaving, coming in goals
        )
        if edit.renamed_block:  # prefer correcting a misspelt key to writing its block a second time
            revived = max(sum(map(len, coming & (added | words(edit.renamed_block)))) for _, coming in goals)
            if revived:
                hits, strays = max((hits, strays), (revived, 0))
        nearby = words(content[max(edit.start - 200, 0) : edit.start])
        return hits, strays, -(edit.end - edit.start + len(edit.text)), len(context & nearby)

    scores = {edit: relevance(edit) for edit in edits}
    ranked = sorted(scores, key=scores.__getitem__, reverse=True)
    return [edit for edit in ranked if scores[edit][0]], [edit for edit in ranked if not scores[edit][0]]


def _swaps(tree: Tree, files: list[str], delta: Delta) -> list[Edit]:
    if delta.old in (None, []) or delta.new in (None, []) or isinstance(delta.old, dict) or delta.is_order:
        return []
    wrong, right = _spelt(delta.old), _spelt(delta.new)
    edits = [edit for path in files for edit in islice(swap_edits(path, tree.read(path), wrong, right), 2000)]
    context = words(" ".join((delta.ref.name, *delta.path[-4:])).encode())

    def nearness(edit: Edit) -> int:
        before = tree.read(edit.path)[max(edit.start - 1500, 0) : edit.start]
        return sum(
            len(context & words(part)) for part in (before, before[-60:], edit.path.encode(errors="replace"))
        )

    return sorted(edits, key=nearness, reverse=True)
