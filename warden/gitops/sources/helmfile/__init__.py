"""Reads helmfiles without running helmfile, which would run the repository's hooks and fetch remote files.

Start with `sources.py`, which gives the catalog one source for each release of each environment. `states.py`
loads a helmfile, `releases.py` works out a release's values, and `charts.py` finds its chart. All of them
read files and fill in templates through `inputs.py`.
"""
