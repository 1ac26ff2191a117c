"""Go's text/template, as helmfile and ApplicationSets use it.

helmfile itself would run a repository's hooks and `exec`, and fetch its remote values. This reads the same
templates with functions that only compute, and anything else yields a value that is marked as unknown.

`parsing.py` makes a tree of a template, `evaluation.py` runs it, and `functions.py` holds what it may call.
"""
