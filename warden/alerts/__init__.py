"""Turns the body of a webhook, from any sender, into Warden's own alerts.

`reader.py` is the way in. It decodes the body (`documents.py`), unwraps a Pub/Sub envelope (`pubsub.py`), and
hands it to the module in `senders/` that recognises its shape. That module finds the workload in the labels
(`labels.py`) and calls `building.py`, which cleans the text and looks for a name in it (`prose.py`) where the
labels give none. Nothing here calls the cluster, so a subject is only what the alert claims.
"""
