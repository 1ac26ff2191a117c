"""Reads an estate's cluster and repository, and puts what it finds to `diagnosis`.

The diagnosis is a pure function of evidence, so all the reading happens here: `gathering` from the cluster,
`locating` in git, and `investigation` brings the two together. `verification` reads the same way after a
merge. Nothing here writes to a cluster or a forge.
"""
