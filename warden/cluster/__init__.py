"""Reads a Kubernetes cluster, live or from a snapshot file.

`protocol.py` has the interface, and lists the kinds that Warden reads. `live.py` implements it over
`api_server.py`, and `snapshot.py` over a JSON file. Either way, objects pass through `sanitising.py`, so that
nothing downstream sees a secret. `deployers.py` and `owners.py` find what deploys or owns a workload.
`sandbox.py` writes, and only a rehearsal may import it.
"""
