"""Tells people how an incident came out, in Slack or through a webhook.

A channel (`protocol.py`) turns a message into a body, and sends it with `posting.py`. Queueing and retries
are the caller's job.
"""
