"""Patch by search, accept by rendering.

No renderer says which line set a field. So try small edits, likeliest first, and keep each one that brings
the render closer to the wanted one without moving anything else.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from warden.common.revert_command import revert_advice
from warden.comparison.objects import compare
from warden.domain.changes import Delta, apply_all, text_of
from warden.domain.errors import Declined, RenderError
from warden.domain.incidents import Fix
from warden.domain.objects import REMOTE_BASE_KIND, Object, Ref, at, leaves
from warden.domain.patches import Effect, FileChange, Patch
from warden.gitops.git.tree import Tree
from warden.gitops.patch.blast_radius import affected_environments, effect_on
from warden.gitops.patch.candidate_edits import CandidateEdits, changed_words
from warden.gitops.patch.deleted_files import DeletedFiles
from warden.gitops.patch.desired_state import desired_objects
from warden.gitops.patch.edits import Edit, words
from warden.gitops.patch.fetched_charts import as_declared
from warden.gitops.patch.outline import repeats
from warden.gitops.patch.restarts import restarts_after
from warden.gitops.patch.reverting import command_to_revert
from warden.gitops.patch.undo import undo_of
from warden.gitops.render.rendering import Render
from warden.gitops.sources.environments import DECLARATION_KINDS, Environment
from warden.gitops.sources.managed import why_edit_would_not_last, why_field_is_owned
from warden.gitops.sources.operators.image_updater import updated_images
from warden.redaction import MASK

MAX_TRIALS = 160
_TRIALS_FOR_A_BETTER_STEP = 16
_UNKNOWN = "{} holds a secret, or a value that git doesn't have. Edit it by hand."

Difference = frozenset[tuple[Any, ...]]


def find_patch(environment: Environment, head: Tree, fix: Fix) -> Patch:
    """Raises Declined, with the reason, where no edit does it."""
    before = environment.render(head)
    declarations = [each for resolved in environment.resolved(head) for each in resolved.declarations]
    updated = updated_images(declarations, head)
    for delta in fix.deltas:
        if reason := why_field_is_owned(delta, before.objects, updated):
            raise Declined(reason)
        if not fix.earlier_revisions and _unknowns(delta.old) != _unknowns(delta.new):
            raise Declined(_UNKNOWN.format(delta.field))
    if fix.kind == "revert" and (ref := _removed_by(fix)):
        raise Declined(
            f"No revert was opened, since it would remove {ref.kind} {ref.name}, and Warden removes no "
            "object. If it should go, revert the pull request by hand."
        )
    downgrade, declared = _downgrade(environment, head, fix) or (None, None)
    found = downgrade or _Search(environment, head, before, fix).run()
    known = environment.renderer.redactor.known
    files = tuple(replace(file, secrets=known) for file in _changed_files(head, found.tree))
    secret_files = before.secret_files | found.render.secret_files
    for file in files:
        if file.path in secret_files:
            raise Declined(f"The value comes from {file.path}, which feeds a Secret. Edit it by hand.")
        if reason := why_edit_would_not_last(file):
            raise Declined(reason)
    own = effect_on(environment, head, found.tree, fix.earlier_revisions)
    others = list(affected_environments(environment, head, found.tree, fix.earlier_revisions))
    effects = (own, *(effect for _, effect in others))
    patch = Patch(
        base_commit=head.commit,
        files=files,
        deltas=tuple(compare(before.objects, found.render.objects)),
        rendered_files=before.files | found.render.files.intersection(found.tree.added),
        secret_files=secret_files,
        changes_secrets=any(effect.changes_secrets for effect in effects),
        effects=effects,
        restarts=restarts_after(before, found.render),
        is_restoring=fix.kind in ("restore", "revert") and bool(fix.earlier_revisions),
        used_images=fix.used_images,
        unrun_images=fix.unrun_images,
        declared=declared,
        operated=environment.operated,
        doubt=fix.doubt or min(before.left_out, default=None),
        revert_command=_revert_command(fix, head),
    )
    rendered = [environment, *(other for other, effect in others if not effect.gap)]
    return replace(patch, undo=undo_of(patch, head, rendered))


def _downgrade(environment: Environment, head: Tree, fix: Fix) -> "tuple[_Trial, Effect] | None":
    """The edit that takes a fetched chart back to its earlier version, if that makes the whole fix."""
    if (declared := as_declared(fix, environment, head)) is None:
        return None
    unfetched, its_fix = declared
    tree = _Search(unfetched, head, unfetched.render(head), its_fix).run().tree
    render = environment.render(tree)
    if not all(delta.holds_in(render.objects.get(delta.ref)) for delta in fix.deltas):
        return None
    return _Trial(tree, render, []), effect_on(unfetched, head, tree, ())


def _changed_files(head: Tree, edited: Tree) -> Iterator[FileChange]:
    for path, content in sorted(edited.edits.items()):
        mode = str(edited.mode(path))
        if path in edited.added:
            yield FileChange(path=path, mode=mode, before=b"", after=content, status="added")
        elif content != head.read(path):
            yield FileChange(path=path, mode=mode, before=head.read(path), after=content)


def _removed_by(fix: Fix) -> Ref | None:
    """An object that goes, with no other of its kind to take its place as a renamed Job does."""
    whole = [delta for delta in fix.deltas if not delta.path]
    arriving = {delta.ref.kind for delta in whole if delta.old is None}
    return next((d.ref for d in whole if d.new is None and d.ref.kind not in arriving), None)


def _revert_command(fix: Fix, head: Tree) -> str | None:
    return command_to_revert(fix.culprits, head) if fix.kind == "restore" else None


@dataclass(frozen=True)
class _Trial:
    """A tree with edits, its render, and the differences from the desired state that remain."""

    tree: Tree
    render: Render
    remaining: list[Delta]
    edit: Edit | None = None  # the last one made


class _Search:
    def __init__(self, environment: Environment, head: Tree, original: Render, fix: Fix) -> None:
        self._environment = environment
        self._head = head
        self._original = original
        self._fix = fix
        self._candidates = CandidateEdits(
            environment, original, fix, DeletedFiles(environment, head, fix.earlier_revisions)
        )
        self._wanted: Mapping[Ref, Object] = desired_objects(fix, environment, head)
        self._trials = 0
        self._shared_with: str | None = None

    def run(self) -> _Trial:
        state = self._judged(self._head, self._original)
        if not state.remaining:
            raise Declined("The repository already holds this fix. Check that it was applied.")
        while state.remaining:
            if (step := self._step(state)) is None:
                raise Declined(self._why_not(state.remaining[0]))
            state = step
        return state

    def _step(self, state: _Trial) -> _Trial | None:
        """Finds the next edit to keep, or None if no edit helps.

        The best edit fully corrects a field and disturbs nothing, and is taken at once. Two lesser kinds are
        kept while a few more trials look for a better one: `near`, an undo that can't be made smaller but
        does more than was asked, and `partial`, which corrects part of a value.
        """
        distance = _difference(state.remaining)
        partial: _Trial | None = None
        near: _Trial | None = None
        deadline = MAX_TRIALS
        for trial in self._trials_from(state):
            left = _difference(trial.remaining)
            is_settling = left <= distance and len(trial.remaining) < len(state.remaining)
            is_first_progress = left < distance and partial is None
            if near and not (trial.edit and trial.edit.is_undo):
                pass  # a bad change is undone where it was made, and not covered up somewhere else
            elif (is_settling or is_first_progress) and self._is_sound(trial):
                if is_settling:
                    return trial
                partial, deadline = trial, min(deadline, self._trials + _TRIALS_FOR_A_BETTER_STEP)
            elif distance - left and left - distance and self._only_undoes(state.render, trial):
                # One value drives several fields, as a YAML anchor does, so they can only go back together.
                return self._adopted(state, trial)
            if near is None and self._is_indivisible_undo(state, trial) and self._is_sound(trial):
                near, deadline = trial, min(deadline, self._trials + _TRIALS_FOR_A_BETTER_STEP)
            if self._trials >= deadline:
                break
        return self._adopted(state, near) if near else partial

    def _adopted(self, state: _Trial, trial: _Trial) -> _Trial:
        """Accepts an edit's side effects, by adding them to the desired state."""
        made = compare(state.render.objects, trial.render.objects)
        # Lines that are wanted already would be inserted a second time.
        extra = [d for d in made if d.preceding is None or not d.holds_in(self._wanted.get(d.ref))]
        self._wanted = apply_all(self._wanted, extra)
        return self._judged(trial.tree, trial.render)

    def _is_indivisible_undo(self, state: _Trial, trial: _Trial) -> bool:
        """True for a smallest possible undo that corrects a field, though not exactly or not alone.

        For example, putting back `enabled: true` brings back a whole block, with any values tuned since.
        Correcting a misspelt key brings back all that is under it. Removing a list that overrode a base's
        brings back all of the base's items.
        """
        edit = trial.edit
        if not (edit and edit.is_undo):
            return False
        made = compare(state.render.objects, trial.render.objects)
        # A block counts as back in whatever form it returns.
        goals = {(d.ref, d.path): d for d in state.remaining}
        others = [
            delta
            for delta in made
            if not (goal := goals.get((delta.ref, delta.path)))
            or not (delta == goal or (goal.old is None and isinstance(goal.new, dict)))
        ]
        if len(others) in (0, len(made)):
            return bool(made) and not others
        is_one_word = len(words(edit.text) ^ words(edit.replaced_in(state.tree))) <= 2
        is_one_list = len({_enclosing_block(delta) for delta in made}) == 1
        is_one_value = len({changed_words(delta) for delta in made}) == 1
        is_indivisible = is_one_word or (not edit.text and (is_one_list or is_one_value))
        return is_indivisible and self._were_in_earlier_revision(others)

    def _trials_from(self, state: _Trial) -> Iterator[_Trial]:
        tried = {self._fingerprint(state.tree)}
        for edit in self._candidates.edits(state.tree, state.render.objects, state.remaining, self._wanted):
            # Never write the redaction mask: once redacted, it would render just like the real secret.
            if any(MASK.encode() in each.text for each in (edit, *edit.along)):
                continue
            tree = edit.made_in(state.tree)
            if (fingerprint := self._fingerprint(tree)) in tried:
                continue
            if self._trials >= MAX_TRIALS:
                return
            tried.add(fingerprint)
            self._trials += 1
            try:
                render = self._environment.render(tree)
            except RenderError:
                continue
            if unread := tree.added.keys() - render.files:
                tree = tree.without_files(unread)
            yield replace(self._judged(tree, render), edit=edit)

    def _fingerprint(self, tree: Tree) -> int:
        return hash(tuple((file.path, file.after) for file in _changed_files(self._head, tree)))

    def _judged(self, tree: Tree, render: Render) -> _Trial:
        # What a kustomization sets for one object may apply to a remote base beside it. The gate weighs that.
        named = {delta.ref for delta in self._fix.deltas}
        deltas = compare(render.objects, self._wanted)
        return _Trial(tree, render, [d for d in deltas if d.ref.kind != REMOTE_BASE_KIND or d.ref in named])

    def _is_sound(self, trial: _Trial) -> bool:
        """False for an edit that renders well but is a bad way to get there."""
        # A duplicate key renders well, since the last one wins, but it only hides the mistake.
        edited = (file for file in _changed_files(self._head, trial.tree) if file.status == "modified")
        is_repeating = any(repeats(file.after) > repeats(file.before) for file in edited)
        if is_repeating or trial.render.repeated - self._original.repeated:
            return False
        # A release that came back beside the wanted object would deploy things that no render here shows.
        arrived = trial.render.written.keys() - self._original.written.keys()
        if any(ref.kind in DECLARATION_KINDS for ref in arrived):
            return False
        if self._fix.kind != "mitigation":
            return True
        # A mitigation sets a new value, which must not reach any other environment.
        is_direct = not any(source.is_declared for source in self._environment.sources)
        if is_direct and trial.tree.edits.keys() <= self._original.own_files:
            return True  # there is no narrower place. If others build on it, the gate says so
        for _, effect in affected_environments(self._environment, self._head, trial.tree):
            self._shared_with = effect.environment
            return False
        return True

    def _only_undoes(self, before: Render, trial: _Trial) -> bool:
        """True if the edit changes the same words in every field, and each goes back to an earlier value."""
        deltas = compare(before.objects, trial.render.objects)
        if len({changed_words(delta) for delta in deltas}) != 1 or any(d.new is None for d in deltas):
            return False
        return self._were_in_earlier_revision(deltas) and self._is_sound(trial)

    def _were_in_earlier_revision(self, deltas: list[Delta]) -> bool:
        for commit in self._fix.earlier_revisions:
            try:
                objects = self._environment.render(self._head.at(commit)).objects
            except RenderError:
                continue  # the source has moved since, so nothing shows that they changed together
            if all(_goes_back(delta, objects.get(delta.ref)) for delta in deltas):
                return True
        return False

    def _why_not(self, delta: Delta) -> str:
        if self._shared_with:
            return f"Each place that sets {delta.field} also serves {self._shared_with}. Add an override."
        command = _revert_command(self._fix, self._head)
        if not delta.path:
            verb = "brings back" if delta.old is None else "removes"
            advice = revert_advice(command) if command else "Revert the commit by hand"
            return f"No small edit {verb} {delta.ref.kind} {delta.ref.name}. {advice}."
        if _unknowns(delta.old) != _unknowns(delta.new):
            return _UNKNOWN.format(delta.field)
        advice = revert_advice(command) if command else "Edit it by hand"
        return f"No small edit sets {delta.field} and leaves the rest alone. {advice}."


def _enclosing_block(delta: Delta) -> tuple[object, ...]:
    """Identifies the `env` list that a field is in, or else the field's parent."""
    if "env" in delta.path:
        return delta.ref, delta.path[: delta.path.index("env")]
    return delta.path[:-1]


def _goes_back(delta: Delta, earlier: Object | None) -> bool:
    """True if a delta restores the earlier value, or part of it, such as an image's name but not its tag."""
    if delta.holds_in(earlier):
        return True
    value = at(earlier, *delta.path)
    if not all(isinstance(each, str) for each in (value, delta.old, delta.new)):
        return False
    leaving, coming = changed_words(delta)
    return coming <= words(value.encode()) and not leaving & words(value.encode())


def _unknowns(value: Any) -> list[str]:
    """The masks in a value, and the variables that only the cluster can fill in."""
    return re.findall(rf"{re.escape(MASK)}|\$\{{\w+", text_of(value))


def _difference(deltas: list[Delta]) -> Difference:
    """The distance from the desired state, word by word, so that correcting half a value is progress."""
    found: set[tuple[Any, ...]] = set()
    for delta in deltas:
        if delta.is_order:  # a variable drops out of the delta once its references are in order
            found |= {(delta.ref, delta.path, name) for name in delta.new}
            continue
        is_run = delta.preceding is not None
        old, new = (
            {delta.path: text_of(side)} if is_run else dict(leaves(side, delta.path))
            for side in (delta.old, delta.new)
        )
        for path in old.keys() | new.keys():
            was, now = (set(re.findall(r"\w+", str(side.get(path, "")))) for side in (old, new))
            found.add((delta.ref, path))
            found |= {(delta.ref, path, word in now, word) for word in was ^ now}
    return frozenset(found)
