"""Reads helmfiles, without running helmfile: no hook, no `exec` and no fetch."""
