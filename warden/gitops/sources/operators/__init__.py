"""Reads the objects with which Flux and Argo CD say what to deploy, which this code calls declarations.

Start with `declarations.py`, which hands each kind to `flux.py` or `argo.py`. `application_sets.py` and
`generators.py` expand an ApplicationSet into Applications, and `build_environment.py` fills in Argo CD's
variables. `repositories.py` checks that a declaration means this repository and branch, and
`image_updater.py` finds images that a patch must leave alone.
"""
