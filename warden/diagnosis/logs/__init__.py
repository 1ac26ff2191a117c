"""Reads a container's log: which lines are errors, when they began, and which of them may explain a failure.

Start with `events.py`, which turns raw lines into events, using `lines.py` to parse each one. For a container
that has exited or isn't ready, `likely_errors.py` picks the events worth quoting. For one that is ready but
keeps failing, `streaks.py` finds when the failures began. `wording.py` holds the patterns of common error
messages, and `quoting.py` removes visitors' data from a quote.
"""
