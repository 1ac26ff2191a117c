"""More of kube-prometheus's alerts."""

from warden.lab.bench.alerts import POD, Page

_STATE_METRICS = {"job": "kube-state-metrics", "severity": "warning"}


def container_waiting(container: str, reason: str) -> Page:
    labels = {"alertname": "KubeContainerWaiting", "pod": POD, "container": container, "reason": reason}
    return Page({**labels, **_STATE_METRICS}, "Pod container waiting longer than 1 hour.")


def pod_not_ready() -> Page:
    labels = {"alertname": "KubePodNotReady", "pod": POD, **_STATE_METRICS}
    return Page(labels, "Pod has been in a non-ready state for more than 15 minutes.")


def replicas_mismatch(deployment: str) -> Page:
    labels = {"alertname": "KubeDeploymentReplicasMismatch", "deployment": deployment, **_STATE_METRICS}
    return Page(labels, "Deployment has not matched the expected number of replicas.")
