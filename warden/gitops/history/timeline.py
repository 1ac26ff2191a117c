"""Renders an environment before and after each commit that touches it, and lists what each one changed.

It follows first parents, since those are the states that were deployed. Going back, the environment may turn
out to have had other files or other sources, and the walk takes those up from there.
"""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from os import cpu_count

from warden.comparison.objects import compare
from warden.domain.changes import Change, Commit, Delta, History
from warden.domain.errors import RenderError
from warden.domain.objects import Object, Ref
from warden.domain.patches import FileDiff
from warden.domain.sources import Source
from warden.gitops.git.repository import Revision
from warden.gitops.git.tree import Tree, is_within, parent_of
from warden.gitops.history.authors import author_among, author_on_branch
from warden.gitops.history.commit_diffs import Side, commit_diff
from warden.gitops.history.moves import former_sources, renamed
from warden.gitops.render.hidden_values import with_changes_marked
from warden.gitops.render.rendering import Render
from warden.gitops.sources.environments import Environment, combined

_MAX_PATHS = 200
_MAX_NOTES = 3


@dataclass(frozen=True)
class _State:
    """An environment at a commit where it renders."""

    commit: str
    sources: tuple[Source, ...]
    render: Render


@dataclass(frozen=True)
class _Step:
    revisions: tuple[Revision, ...]  # newest first. More than one where the older ones didn't render
    before: _State
    after: _State
    paths: tuple[str, ...]


class Timeline:
    def __init__(self, environment: Environment, head: Tree) -> None:
        self._environment = environment
        self._head = head
        self._now = self._state = _State(head.commit, environment.sources, environment.render(head))
        self._paths = _covering(self._now.render, ())
        self._next: str | None = head.commit  # where the walk goes on
        self._unrendered: list[Revision] = []  # commits whose parent doesn't render
        self._steps: dict[str, _Step] = {}
        self._commits: list[Commit] = []
        self._changes: list[Change] = []
        self._notes: list[str] = []

    def history(self, depth: int) -> History:
        """The changes of the last `depth` commits. A later call for more continues the same walk."""
        while self._next and len(self._commits) < depth:
            self._walk(self._next, depth - len(self._commits))
        notes = self._notes[:_MAX_NOTES]
        if not self._next and self._state.sources and self._head.repository.is_shallow():
            notes.append("The clone is shallow, so older commits weren't read. Run `git fetch --unshallow`.")
        return History(
            head=self._head.commit,
            objects=self._now.render.objects,
            changes=tuple(self._changes),
            commits=tuple(self._commits),
            is_whole=not self._next,
            notes=tuple(notes),
            operated=self._environment.operated,
        )

    def revision_before(self, commit: Commit) -> str:
        return self._steps[commit.sha].before.commit

    def author_of(self, commit: Commit, delta: Delta) -> Commit:
        """The commit that wrote a change: on a merge's branch, or among those that didn't render."""
        step = self._steps[commit.sha]
        revision = author_among(step.revisions, delta, self._head, step.after.render.files)
        sources = tuple(dict.fromkeys((*step.after.sources, *step.before.sources)))

        def holds_at(sha: str) -> bool | None:
            state = self._state_at(sha, sources)
            if state is None:
                return None
            return delta.holds_in(_earlier_objects(state.render, step.after.render).get(delta.ref))

        return author_on_branch(revision, holds_at, self._head.repository, step.paths)

    def diff_of(self, commit: Commit, containing: str) -> list[FileDiff]:
        """Commits that didn't render are read along with the next one that did."""
        for step in self._steps.values():
            if any(revision.commit == commit for revision in step.revisions):
                before, after = (
                    Side(self._head.at(each.commit), replace(self._environment, sources=each.sources))
                    for each in (step.before, step.after)
                )
                return commit_diff(before, after, containing)
        return []

    def place_of(self, ref: Ref, words: Sequence[str]) -> str | None:
        """The `file:line` that most likely sets a field, where `words` describe the field.

        The line must hold the first two words. It ranks higher if the other words are just above it, if it
        comes after the object's name, and if its file is the environment's own.
        """
        render = self._now.render
        origin = render.origins.get(ref, "")
        paths = [origin] if origin in render.files else sorted(render.files - render.secret_files)
        ranks: dict[str, tuple[int, bool, bool]] = {}
        for path in paths:
            rows = self._head.searchable(path).splitlines()
            is_below_name = False
            for number, row in enumerate(rows, start=1):
                if re.search(rf"name: *\W?{re.escape(ref.name)}\b", row):
                    is_below_name = True
                if all(word in row for word in words[:2]):
                    above = "\n".join(rows[max(number - 6, 0) : number])
                    words_nearby = sum(word in above for word in words)
                    ranks[f"{path}:{number}"] = (words_nearby, is_below_name, path in render.own_files)
        return max(ranks, key=lambda place: ranks[place], default=None)

    def _walk(self, tip: str, limit: int) -> None:
        paths, sources = self._paths, self._state.sources
        log = self._head.repository.log(tip, paths, limit)
        with ThreadPoolExecutor(min(cpu_count() or 1, 8)) as pool:
            states = [pool.submit(self._state_before, revision, sources) for revision in log]
            for revision, state in zip(log, states, strict=True):
                self._step_back(revision, state.result())
                if (self._paths, self._state.sources) != (paths, sources):
                    pool.shutdown(cancel_futures=True)
                    return
        if len(log) < limit:
            self._next = None

    def _step_back(self, revision: Revision, before: _State | None) -> None:
        """Records what one commit changed. `before` is its parent's state, or None if that won't render."""
        if self._unrendered:
            self._notes.append(f"{revision.commit.short} doesn't render, so it was read along with the next.")
        self._commits.append(revision.commit)
        self._unrendered.append(revision)
        self._next = next(iter(revision.parents), None)
        if before is None:
            return
        after, before = self._state, self._with_moves(revision, before)
        commit = self._unrendered[0].commit
        self._steps[commit.sha] = _Step(tuple(self._unrendered), before, after, self._paths)
        # If the workload moved out of a source, that source's other objects must not look deleted.
        others = self._state_at(after.commit, [s for s in before.sources if s not in after.sources])
        objects = {**(others.render.objects if others else {}), **after.render.objects}
        deltas = compare(_earlier_objects(before.render, after.render), objects)
        self._changes += [Change(delta=delta, commit=commit) for delta in deltas]
        self._state, self._unrendered = before, []
        self._paths = _covering(before.render, self._paths)
        if not before.sources:
            self._next = None

    def _with_moves(self, revision: Revision, before: _State) -> _State:
        """The state before a commit, with the sources that the commit renamed or moved objects out of."""
        after = self._state
        tree, parent = self._head.at(revision.commit.sha), self._head.at(before.commit)
        if gone := [source for source in after.sources if source not in before.sources]:
            changes = tree.repository.changes(parent.commit, tree.commit)
            sources = [renamed(source, changes) if source in gone else source for source in after.sources]
            moved = self._state_at(parent.commit, sources)
            # Files that became a base of the new folder were renamed too. So a rename counts only if the old
            # name renders objects that would otherwise look new.
            missing = after.render.objects.keys() - before.render.objects.keys()
            if moved and missing & moved.render.objects.keys():
                before = moved
        arrived = {ref: obj for ref, obj in after.render.objects.items() if ref not in before.render.objects}
        environment = replace(self._environment, sources=after.sources)
        former = former_sources(environment, arrived, after.render, tree, parent)
        if not former:
            return before
        return self._state_at(parent.commit, [*before.sources, *former]) or before

    def _state_before(self, revision: Revision, sources: Sequence[Source]) -> _State | None:
        return self._state_at(revision.parents[0], sources) if revision.parents else None

    def _state_at(self, commit: str, sources: Sequence[Source]) -> _State | None:
        """None where it doesn't render. Sources that don't exist yet are left out."""
        tree = self._head.at(commit)
        try:
            renders = {source: self._environment.render_source(source, tree) for source in sources}
        except RenderError:
            return None
        present = {source: render for source, render in renders.items() if render}
        return _State(commit, tuple(present), combined(list(present.values())))


def _earlier_objects(earlier: Render, later: Render) -> dict[Ref, Object]:
    """The earlier objects, marked wherever a redacted value has changed since, so that a diff shows it."""
    objects = dict(earlier.objects)
    for ref in earlier.hidden.keys() & later.hidden.keys() & objects.keys() & later.objects.keys():
        objects[ref] = with_changes_marked(objects[ref], earlier.hidden[ref], later.hidden[ref])
    return objects


def _covering(render: Render, known: tuple[str, ...]) -> tuple[str, ...]:
    """A short list of paths for `git log` that covers the known paths and all that this render reads."""
    new = {path for path in render.files | render.watched if not any(is_within(path, top) for top in known)}
    if not new:
        return known
    paths = new.union(known)
    paths -= {path for top in render.watched for path in paths if path != top and is_within(path, top)}
    while len(paths) > _MAX_PATHS:
        paths = set(map(parent_of, paths))
    return tuple(sorted(paths))
