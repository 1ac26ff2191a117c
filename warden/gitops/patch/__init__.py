"""Finds the smallest edit to the repository that gives a desired render. Start with `search.py`.

- The goal: `desired_state.py` turns a fix into objects, and `fetched_charts.py` handles chart versions.
- What to try: `candidate_edits.py` puts the edits in order. They come from `edits.py` (undoing lines),
  `text_edits.py`, `reordering.py`, `deleted_files.py` and `overrides.py` (setting a field by its path, with
  `yaml_edits.py` and `outline.py`).
- What the result does: `blast_radius.py` finds the other environments that it changes, `restarts.py` the
  workloads that roll, and `undo.py` proves that it can be taken back. `reverting.py` gives the `git revert`
  to run instead.
"""
