"""What `warden alerts parse` prints about a body: as JSON, or as a few lines for a person."""

from typing import Any

from warden.alerts.reader import Refusal
from warden.domain.alerts import Alert, Delivery, Hint


def delivery_as_json(delivery: Delivery) -> dict[str, Any]:
    return {
        "source": delivery.source,
        "action": delivery.action,
        "alerts": [_alert(alert) for alert in delivery.alerts],
        "envelope": delivery.envelope,
        "refused": False,
        "note": delivery.note,
    }


def refusal_as_json(refusal: Refusal) -> dict[str, Any]:
    return {
        "source": refusal.source,
        "action": "refuse",
        "alerts": [],
        "envelope": refusal.envelope,
        "refused": True,
        "note": str(refusal),
    }


def summary(delivery: Delivery) -> str:
    envelope = " through Pub/Sub" if delivery.envelope else ""
    lines = [f"{delivery.source}{envelope}: {delivery.action}"]
    lines += [f"  {alert.status}  {alert.name or '(no name)'}  {_about(alert)}" for alert in delivery.alerts]
    if delivery.note:
        lines.append(f"  {delivery.note}")
    return "\n".join(lines)


def _about(alert: Alert) -> str:
    if alert.ignore_reason:
        return f"ignored: {alert.ignore_reason}"
    if alert.subject is None:
        return "names no workload"
    path = "/".join(filter(None, (alert.subject.namespace, alert.subject.kind, alert.subject.name)))
    return f"{path} (from prose, to be confirmed)" if alert.hinted else path


def _alert(alert: Alert) -> dict[str, Any]:
    optional = {
        "container": alert.container,
        "cluster": alert.cluster,
        "object": alert.resource and f"{alert.resource.kind}/{alert.resource.name}",
        "hint": alert.hint and _hint(alert.hint),
    }
    return {
        "status": alert.status,
        "name": alert.name,
        "namespace": alert.namespace,
        "workload": alert.workload,
        "pod": alert.pod,
        **{key: value for key, value in optional.items() if value},
    }


def _hint(hint: Hint) -> dict[str, str]:
    role = hint.kind.lower() if hint.kind in ("Pod", "Service", "Node") else "workload"
    return {key: value for key, value in (("namespace", hint.namespace), (role, hint.name)) if value}
