"""Google Pub/Sub: publishing to a topic (`topic.py`), and pulling from a subscription (`subscription.py`).

Google's client is slow to import. So other code depends on `protocol.py`, and those two are loaded only where
Pub/Sub is configured.
"""
