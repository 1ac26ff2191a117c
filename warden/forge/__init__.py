"""Opens and reads pull requests on a forge: GitHub, Gitea, or a bare repository on disk.

`protocol.py` is the interface that the rest of Warden uses. `proposing.py` implements it once, in terms of
small steps that `github.py`, `gitea.py` (both through `rest.py`) and `local.py` supply. Nothing here can
merge, or write to a base branch. The `*_rules.py` files read branch protection for `warden doctor`.

docs/contributing.md lists all that a new forge needs.
"""
