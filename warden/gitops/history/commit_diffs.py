"""What one commit did to the files of one environment, masked as a patch is.

That a renderer is handed a file doesn't show that it reads it: Helm gets a chart's whole folder, with the
values of every other environment. So a file is shown only if its change alone makes a difference to the
render.
"""

from dataclasses import replace
from typing import NamedTuple

from warden.comparison.text_diffs import readable_file_diff
from warden.domain.errors import OverLimit, RenderError
from warden.domain.patches import FileChange, FileDiff
from warden.gitops.git.tree import Tree
from warden.gitops.render.rendering import Render
from warden.gitops.sources.environments import Environment

MAX_FILES = 10  # each costs a render


class Side(NamedTuple):
    """An environment just before a commit, or just after it."""

    tree: Tree
    environment: Environment

    def render(self) -> Render:
        return self.environment.render(self.tree)

    def content(self, path: str) -> bytes:
        """A file counts as empty where the render didn't read it."""
        return self.tree.read(path) if path in self.render().files else b""


def commit_diff(before: Side, after: Side, containing: str) -> list[FileDiff]:
    """Only paths that have `containing` in them count."""
    old, new = before.render(), after.render()
    changed = after.tree.repository.changes(before.tree.commit, after.tree.commit, renames=False)
    handed = old.files | new.files
    paths = sorted(
        {path for pair in changed for path in pair if path and path in handed and containing in path}
    )
    shown, withheld, unchecked = [], [], len(paths[MAX_FILES:])
    for path in paths[:MAX_FILES]:
        if path in old.secret_files | new.secret_files:
            withheld.append(FileDiff(path, withheld="it is the source of a Secret"))
            continue
        try:
            file = FileChange(
                path=path, mode="100644", before=before.content(path), after=after.content(path)
            )
            side, other = (after, file.before) if path in new.files else (before, file.after)
            trial = _render_with(side, path, other)
        except OverLimit:
            unchecked += 1
            continue
        actual = side.render()  # again, since the trial may have shown another secret
        # A short or plain value can be a secret in the render, and have nothing to mark it in its file.
        changes_secrets = trial.masked != actual.masked if trial else old.masked != new.masked
        if changes_secrets:
            withheld.append(FileDiff(path, withheld="it changes a Secret or a credential"))
        elif trial and trial.objects == actual.objects:
            continue
        elif b"\0" in file.before + file.after:
            withheld.append(FileDiff(path, withheld="it is binary"))
        else:
            shown.append(file)
    if unchecked:
        withheld.append(FileDiff(f"{unchecked} more", withheld="over the limits. Ask for one by its path"))
    known = after.environment.renderer.redactor.known
    return [
        FileDiff(file.path, readable_file_diff(replace(file, secrets=known))) for file in shown
    ] + withheld


def _render_with(side: Side, path: str, content: bytes) -> Render | None:
    """None where that breaks the render, which also shows that the file is read."""
    try:
        return side.environment.render(side.tree.edited({path: content}))
    except OverLimit:
        raise
    except RenderError:
        return None
