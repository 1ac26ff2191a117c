"""`warden doctor`, which asks the real services whether Warden is confined as it should be. It changes none.

`checks.py` says what a check is, `run.py` runs them all, and `report.py` prints them. `installation.py` and
`storage.py` check what all estates share. `estate.py` runs the rest, once for each estate:

- The cluster's credentials: `reader.py` for Warden's own, and `applier.py` for the pipeline's.
- The forge's rules: `github.py`, `gitea.py`, `branches.py` and `merging.py`.
- What deploys the repository: `deploying.py`, with `workflows.py` and `triggers.py` for CI, `operators.py`
  for Flux and Argo CD, and `other_systems.py`.
"""
