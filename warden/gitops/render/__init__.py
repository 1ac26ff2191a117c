"""Turns a folder of the repository into redacted Kubernetes objects.

Start with `rendering.py`, which picks a renderer and caches its results. Each renderer has a `plan` function
that returns a `Plan` (`plans.py`).

- Renderers: `plain.py`, `kustomize.py`, `helm.py`, and `values.py` for a chart that can't be had.
  `programs.py` runs the two binaries.
- Parts of kustomize: `references.py`, `remote_bases.py` and `generator_plugins.py`.
- Reading the output: `documents.py` parses YAML, `manifests.py` makes objects of it, and `hidden_values.py`
  notices changes to what was redacted.
"""
