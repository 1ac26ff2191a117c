"""Works out how objects depend on each other: what a workload reads, what it calls, and what routes to it.

No graph is stored. The edges are computed from the objects on each call, so the same functions can be asked
about a cluster in which a change has been undone on paper.

`configuration.py` lists a container's settings, `addresses.py` finds the network addresses in them, and
`references.py` checks that what they name exists. `kinds/` holds what differs from kind to kind. Start with
`walk.py`, which follows the edges.
"""
