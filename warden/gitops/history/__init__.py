"""What each commit changed in an environment, found by rendering it before and after.

Start with `timeline.py`, which walks back through the commits. `moves.py` follows a workload across renames
and reorganisations, `authors.py` finds the commit that really wrote a change, and `commit_diffs.py` shows one
commit's text with its secrets masked.
"""
