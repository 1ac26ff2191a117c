"""The one place that builds Warden's objects from its settings.

Everything below this package is handed what it needs, so a test can hand it something else. `estates.py`
builds one estate, `fleet.py` all of them with the engine and the store, and `service.py` what runs them in
the background. The other files each build one kind of part. A client that is slow to import is imported
inside the function that chooses it.
"""
