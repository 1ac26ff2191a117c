"""Reads an estate's Prometheus, for evidence of when a failure began and whether it has ended.

`prometheus.py` is the client, and the only file that makes a request. The others build its queries and judge
the answers: `alert_history.py` for the alert itself, and `request_counters.py` with `error_share.py` for
failing requests. Warden's own metrics are in `warden.telemetry`.
"""
