"""Finds what a repository deploys, and which of those sources defines a live object.

Start with `environments.py`, which says what a source is. `catalog.py` lists them all, and `discovery.py`
picks the one for a live object.

- For the catalog: `roots.py` finds the top folders, `operators/` follows Flux and Argo CD objects, and
  `helmfile/` reads helmfiles (the last two use `go_templates/`). `referenced_objects.py`,
  `undeclared_values.py` and `live_applications.py` fill gaps, and `narrowing.py` keeps large repositories
  quick.
- For discovery: `ownership.py` reads a live object's labels, and `similarity.py` breaks ties.
- `managed.py` says which files and fields must not be patched.
"""
