"""The ways to set the reconciler to work: on threads, through Pub/Sub, or in the foreground."""
