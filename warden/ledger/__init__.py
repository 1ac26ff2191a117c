"""The audit log: every verdict of the gate, and everything that Warden did, in a tamper-evident record.

`chain.py` appends entries, in one hash chain for each incident. `checkpoints.py` signs the ends of those
chains, `verification.py` checks both, and `retention.py` removes old chains. `export.py` and `report.py`
write the ledger out, for the auditor and for people. The rows are kept by `warden.store`.
"""
