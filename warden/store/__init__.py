"""What Warden keeps across restarts, in SQLite or in Firestore.

There are two interfaces. `protocol.py` has `Store`, for state that changes: alerts, incidents, leases,
messages to send, and marks. `chains.py` has `Chains`, for the ledger's entries, which are only appended.

The `sqlite*.py` files implement both for one machine, and `firestore/` for many replicas. What the two must
do alike is written once, in `caps.py`, `calls.py` and `search.py`. `leases.py`, `marks.py`
and `paging.py` are built on `Store`, and so work with either.
"""
