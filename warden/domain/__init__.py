"""The types that every layer shares, and the small functions that belong with them.

Start with `objects.py` (a Kubernetes object, as Warden holds it), `changes.py` (a field that a commit
changed) and `incidents.py` (all that is known of one incident). Most of these types are frozen and are stored
as they are, so renaming a field changes the stored format.
"""
