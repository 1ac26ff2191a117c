"""Says whether an object is failing, well or unknown, and in what way it fails.

Start with `workloads.py`: a `WorkloadState` gathers one object's symptoms from its pods (`pods.py`), their
nodes (`nodes.py`) and its references. `examination.py` follows the calls from an alert's subject to the other
workloads that may be at fault, and adds what Flux, Argo CD or an operator reports (`controllers.py`).
`verdict.py` turns all of that into one answer, given what the alert is about (`alert_conditions.py`). After a
fix is merged, `syncing.py` says whether it has been applied, and `recovery.py` whether it worked.
"""
