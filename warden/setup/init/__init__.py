"""`warden init`, which works out the settings from a kubeconfig and a checkout.

`steps.py` is the command. `origin.py` finds the repository's address and branch. `coverage.py` finds the
namespaces that it deploys, with `matching.py`, `sources.py` and `chart_values.py`. `settings_file.py` writes
the result as warden.yaml. `reader.py`, `alertmanager.py` and `github_app.py` make what `--print` prints,
which a person applies.
"""
