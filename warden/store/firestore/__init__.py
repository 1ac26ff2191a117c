"""The store and the ledger's chains in Firestore, which many replicas can share.

`store.py` and `chains.py` implement the two interfaces. They reach Firestore only through `documents.py`, and
ask only the queries that `queries.py` lists. The client is slow to import, so this package is imported only
when the settings choose it.
"""
