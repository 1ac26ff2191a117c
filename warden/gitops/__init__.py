"""Everything that Warden does with a GitOps repository: find a workload's source, read its history, and patch
it.

Start with `gitops.py`, which the rest of Warden calls. The sub-packages, from the bottom up:

- `git/` reads the files of any commit, with no checkout.
- `render/` turns a folder into Kubernetes objects, as kustomize or Helm would.
- `sources/` finds what the repository deploys, and which source defines a live object.
- `history/` renders a source at each commit, to list what each one changed.
- `patch/` searches for the smallest edit that gives a desired render.

`deployed.py` serves alerts about a failed Flux or Argo CD sync. `source_map.py` lists where each workload is
defined.
"""
