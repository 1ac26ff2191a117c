"""The three ways to run the reconciler, each of which implements `Dispatcher`.

`threads` is for a service that is always on, `topic` for Cloud Run with Pub/Sub, and `foreground` for one run
of `warden sweep`. They differ only in when and where the work runs.
"""
