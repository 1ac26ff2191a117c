"""Authentication: works out who is calling, from headers and tokens.

Senders of alerts are checked in `senders.py`, and Pub/Sub and Cloud Scheduler in `google.py`. People
(`people.py`) sign in with a token (`token_login.py`) or come through Google's Identity-Aware Proxy
(`iap.py`). Which check guards which route is decided in `warden.web`.
"""
