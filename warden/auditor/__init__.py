"""`warden-audit`: an independent check of an exported ledger, written from docs/ledger.md.

It shares no code with the rest of Warden, so that a mistake there can't vouch for itself. That is why some
rules are stated again here.

Start at `audit.py`, which reads the file once. `checkpoints.py` checks the signatures, and `chain.py` each
chain, with `rules.py`, `writes.py` and `receipts.py` for what an agent did, and `memories.py` and
`decisions.py` for what it remembered. The file may be huge or hostile, so it is parsed strictly
(`fields.py`), and what must be kept goes to disk (`scratch.py`).
"""
