"""What Warden reports about itself: its log, Prometheus metrics and OpenTelemetry spans.

Other code calls a function in `events.py` when something happens, which updates all three.
"""
