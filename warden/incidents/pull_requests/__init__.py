"""Opens an incident's pull requests, follows them on the forge, and notices when one is no longer needed.

`proposer` names the branch, and `writer` makes every write, with `openings` to recover from a crash. While
one waits, `polling` asks the forge about it and `auto_close` watches the workload. `earlier_changes` and
`overtaking` deal with changes that cross each other.
"""
