"""What happens to the demo's shop: three commits land, and an alert follows."""

import base64
import json
from datetime import datetime, timedelta

from warden.lab.demo.service import Json
from warden.lab.template import URL_TYPO, Checkout, Edit

# The typo is not in the newest commit, and not alone in its own, so undoing a whole commit would be wrong.
_COMMITS = {
    "Let a basket hold 50 items": [Edit("base/basket.yaml", 'value: "20"', 'value: "50"')],
    "Scale web for the sale": [Edit("overlays/prod/web.yaml", "replicas: 2", "replicas: 3"), URL_TYPO],
    "Announce the sale": [Edit("base/web.yaml", "Welcome to the shop", "The sale is on")],
}
SHOP_AGE = timedelta(days=1)


def land_commits(checkout: Checkout, now: datetime) -> None:
    for index, (subject, edits) in enumerate(_COMMITS.items()):
        checkout.commit(subject, *edits, date=now - timedelta(minutes=5 * (len(_COMMITS) - index)))


def commit_lines(checkout: Checkout) -> list[str]:
    return checkout.git("log", "--reverse", f"--max-count={len(_COMMITS)}", "--format=%h %s").splitlines()


def push_envelope(namespace: str, pod: str) -> Json:
    """Cloud Monitoring's notification of a restarting container, as Pub/Sub pushes it."""
    labels = {"namespace_name": namespace, "pod_name": pod, "container_name": "web"}
    incident = {
        "incident_id": f"0.{pod}",
        "state": "open",
        "policy_name": "Container restarts",
        "summary": f"Container web in pod {pod} keeps restarting.",
        "resource": {"type": "k8s_container", "labels": labels},
        "metric": {"type": "kubernetes.io/container/restart_count"},
    }
    data = base64.b64encode(json.dumps({"version": "1.2", "incident": incident}).encode()).decode()
    return {"message": {"data": data, "messageId": "1"}, "subscription": "projects/lab/subscriptions/warden"}
