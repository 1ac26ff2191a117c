"""A receiver and a route that copy alerts to Warden, and change nothing about who is paged.

A route's own receiver fires only when no child matches. So a child for Warden, even with `continue`, would
silence the default receiver, and a catch-all at the end would page for what another `continue` had settled.
Moving the existing routes under one child that matches everything leaves each decision as it was.
"""

import json
from collections.abc import Sequence

IN_CLUSTER_URL = "http://warden.warden.svc:8080"


def alertmanager(namespaces: Sequence[str], url: str) -> str:
    either, address = "|".join(namespaces), json.dumps(f"{url.rstrip('/')}/alerts")
    return f"""\
# Merge this into alertmanager.yml. The top route keeps its own receiver and settings.
route:
  routes:
    - receiver: warden
      matchers: ['namespace =~ "{either}"']
      group_by: [namespace]
      group_wait: 10s
      group_interval: 1m
      continue: true
    # Move all of your routes, unchanged, into this list. Keep it even if you have none:
    # without it, your default receiver would no longer get the alerts that Warden gets.
    - routes: []
receivers:
  - name: warden
    webhook_configs:
      - url: {address}
        send_resolved: true
        http_config:  # the file holds auth.sender_token
          authorization: {{credentials_file: /etc/alertmanager/secrets/warden/sender-token}}
"""
