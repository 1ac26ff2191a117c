"""The alerts that page for a stack, as kube-prometheus's rules and a team's own would label them."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from warden.lab.bench.edits import NAMESPACE

# In a label, this stands for the newest pod of the case's workload when the alert fires.
POD = "@POD@"

_STATE_METRICS = {"job": "kube-state-metrics", "severity": "warning"}


@dataclass(frozen=True)
class Page:
    labels: Mapping[str, str]
    summary: str

    def body(self, namespace: str, pod: str, started: datetime) -> str:
        """What Alertmanager's webhook sends."""
        labels = {
            "namespace": NAMESPACE,
            "severity": "critical",
            "prometheus": "monitoring/k8s",
            **self.labels,
        }
        labels = {key: value.replace(NAMESPACE, namespace).replace(POD, pod) for key, value in labels.items()}
        group = {key: labels[key] for key in ("alertname", "namespace")}
        alert = {
            "status": "firing",
            "labels": labels,
            "annotations": {"summary": self.summary},
            "startsAt": f"{started:%Y-%m-%dT%H:%M:%S}Z",
            "endsAt": "0001-01-01T00:00:00Z",
            "generatorURL": "http://prometheus.lab.test/graph",
            "fingerprint": hashlib.sha256(repr(sorted(labels.items())).encode()).hexdigest()[:16],
        }
        notification = {
            "version": "4",
            "receiver": "warden",
            "status": "firing",
            "groupKey": '{{}}:{{alertname="{alertname}", namespace="{namespace}"}}'.format(**group),
            "groupLabels": group,
            "commonLabels": labels,
            "commonAnnotations": alert["annotations"],
            "externalURL": "http://alertmanager.lab.test",
            "truncatedAlerts": 0,
            "alerts": [alert],
        }
        return json.dumps(notification, indent=2)


def crash_looping(container: str, namespace: str = NAMESPACE) -> Page:
    labels = {"namespace": namespace, "pod": POD, "container": container, "reason": "CrashLoopBackOff"}
    return Page({"alertname": "KubePodCrashLooping", **labels, **_STATE_METRICS}, "Pod is crash looping.")


def rollout_stuck(deployment: str) -> Page:
    labels = {"alertname": "KubeDeploymentRolloutStuck", "deployment": deployment, **_STATE_METRICS}
    return Page(labels, "Deployment rollout is not progressing.")


def service_errors(service: str) -> Page:
    return Page({"alertname": "HighErrorRate", "service": service}, "More than 5% of requests are failing.")


def job_errors(job: str) -> Page:
    return Page({"alertname": "ErrorBudgetBurn", "job": job}, "The error budget is burning too fast.")


def ingress_errors(ingress: str) -> Page:
    return Page({"alertname": "IngressHigh5xxRate", "ingress": ingress}, "The ingress answers with 5xx.")
