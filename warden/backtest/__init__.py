"""`warden backtest`: which of a repository's own past rollbacks Warden could have proposed.

`rollbacks.py` finds the rollbacks in the log. `replay.py`, the place to start, runs the patch search and the
gate on each culprit. There is no cluster, so `changed_sources.py` works out which workloads it affected.
"""
