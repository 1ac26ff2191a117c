"""Takes an alert in, and its incident through every step to the end.

`intake` stores an alert, and `grouping` opens an incident for it or joins it to one. A dispatcher has the
`reconciler` take that incident's `steps`, and the `outbox` tells people of each outcome. All state is in the
store, so any replica can do any of this, and can be killed at any moment.
"""
