"""`warden rehearse`: runs a pull request's base and head side by side in a sandbox, to see if it heals.

This writes to a cluster, so it is a CI job's work, and no agent can import it.

Start at `rehearsal.py`. It renders both commits (`sources.py`), strips what a sandbox mustn't run
(`confinement.py`), and deploys each (`side.py`) to a scratch namespace (`scratch.py`). It then reads both
every few seconds (`conditions.py`, `history.py`) until `judgement.py` has a verdict. `gaps.py` recognises the
failures that only the sandbox causes.
"""
