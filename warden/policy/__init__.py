"""The gate, which allows or denies every tool call, and the rules that it goes by.

Start at `gate`. `tools` and `manifests` say who may call what. For a write, `diffs` limits what a patch may
touch, and `consequences` judges what merging it would do. No model takes part in anything here.
"""
