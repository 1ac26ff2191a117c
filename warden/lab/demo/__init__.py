"""`warden demo`: one incident, from a typo in a commit to the recovery.

`walkthrough.py` is the demo from top to bottom, and `scenario.py` has its commits and its alert. It runs on a
backend (`backend.py`): the lab (`live.py`), or a recording of it (`recorded.py`) where the lab can't run.
Warden itself is real in both, as a separate process (`installation.py`).
"""
