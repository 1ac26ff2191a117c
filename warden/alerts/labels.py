"""Finds what an alert is about in its labels.

Prometheus adds the scraped target's own pod, container and service to each series, so those labels often
name an exporter and not the thing that is sick.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from warden.alerts.subjects import kind_named, valid_name, valid_namespace
from warden.domain.alerts import Subject
from warden.domain.deployers import GITOPS_KINDS
from warden.domain.objects import BUILT_IN_WORKLOAD_KINDS, ROUTE_KINDS, WORKLOAD_KINDS

_EXPORTER = re.compile(r"kube-state-metrics|node-exporter|blackbox-exporter|pushgateway|cadvisor|kubelet$")
# A scrape job that measures other things than itself, or that is the control plane's.
_EXPORTERS_JOB = re.compile(
    r"exporter|blackbox|^kubernetes-|^(node|apiserver|federate|kube-(apiserver|scheduler|proxy|etcd|controller-manager))$"
)
_INGRESS_CONTROLLER = re.compile(r"ingress-nginx|nginx-ingress")
_SERVICE_HOST = re.compile(r"(?P<name>[^.]+)\.(?P<namespace>[^.]+)\.svc(\..*)?")
_URL = re.compile(r"https?://(?:[^/@]*@)?(?P<host>[^/:?#]+)")
_NO_DESTINATION = ("unknown", "passthroughcluster", "blackholecluster")
_ABOUT_A_POD = re.compile(r"Kube(?:Pod|Container)")
_ABOUT_A_NODE = re.compile(r"(?:Kube)?Node[A-Z]|Kubelet")
_ABOUT_AN_APPLICATION = re.compile(r"(?i)argo_?(cd)?_?app")
_ABOUT_A_ROLLOUT = re.compile(r"(?i)(argo)?_?rollout")
_ARGO_CD_STATUSES = ("Healthy", "Degraded", "Progressing", "Suspended", "Missing", "Synced", "OutOfSync")
_KIND = re.compile(r"[A-Z][A-Za-z0-9]{0,62}")
_SPELLING = re.compile(r"(exported)?(?:label)?(kubernetes|k8s|kube)?(.+?)(name)?")
_ALIASES = {
    "ns": "namespace",
    "appkubernetesio": "app",
    "application": "app",
    "svc": "service",
    "pvc": "persistentvolumeclaim",
    "hpa": "horizontalpodautoscaler",
}
_TARGET_LABELS = ("pod", "container", "service", "app")
# A label that holds a name, and the labels that may hold its kind.
_TYPED_NAMES = {
    "toplevelcontroller": ("toplevelcontrollertype",),
    "workload": ("workloadtype", "workloadkind", "kind"),
    "owner": ("ownerkind",),
    "createdby": ("createdbykind",),
    "name": ("kind",),
}
_OTHER_KINDS = (
    "ReplicaSet",
    "PersistentVolumeClaim",
    "HorizontalPodAutoscaler",
    "PodDisruptionBudget",
    "ResourceQuota",
    "Service",
    *ROUTE_KINDS,
)


@dataclass(frozen=True, kw_only=True)
class Target:
    """What an alert's labels point at. `subject` is the object to investigate, if they name one."""

    cluster: str | None = None
    namespace: str | None = None
    workload: str | None = None
    pod: str | None = None
    container: str | None = None
    resource: Subject | None = None
    subject: Subject | None = None
    fallback: Subject | None = None  # from a probed URL, `job` or `name`, where no other label gives one


def read_labels(raw: Mapping[str, str], alert_name: str) -> Target:
    labels = _at_destination(_without_exporter(_normalised(raw), alert_name))
    cluster = labels.get("cluster")
    namespace = valid_namespace(labels.get("namespace", ""))
    if "namespace" in labels and namespace is None:
        return Target(cluster=cluster)  # the name alone could match a workload in another namespace

    def named(label: str, kind: str | None) -> Subject | None:
        name = valid_name(labels[label]) if label in labels else None
        return (
            Subject(namespace=None if kind == "Node" else namespace, kind=kind, name=name) if name else None
        )

    node = named("node", "Node")
    if node and _ABOUT_A_NODE.match(alert_name):
        return Target(cluster=cluster, resource=node, subject=node)
    # In a series about a custom resource, the pod, service and job labels name its controller.
    custom_kind = _custom_kind(labels, alert_name)
    custom = named("name", custom_kind) if custom_kind else None
    if custom and custom.kind in GITOPS_KINDS:
        return Target(cluster=cluster, namespace=namespace, resource=custom)
    if custom and custom.kind == "Rollout":
        return Target(cluster=cluster, namespace=namespace, workload=custom.name, subject=custom)
    if custom:
        return Target(cluster=cluster, namespace=namespace, resource=custom, subject=custom)
    workloads = [named(kind.lower(), kind) for kind in WORKLOAD_KINDS]
    for label, kind_labels in _TYPED_NAMES.items():
        kinds = (kind_named(labels[kind_label]) for kind_label in kind_labels if kind_label in labels)
        workloads += [named(label, kind) for kind in kinds if kind in WORKLOAD_KINDS]
    workload = next(filter(None, workloads), None)
    pod = named("pod", "Pod")
    bare = named("workload", None) or named("controller", None)
    other = next(filter(None, (named(kind.lower(), kind) for kind in _OTHER_KINDS)), None)
    subject = workload or pod or bare or other or named("app", None) or node
    if subject and subject.kind is None:
        bare = subject
    fallback = None
    if subject is None:
        fallback = _probed(labels, namespace) or _scrape_job(labels, namespace) or named("name", None)
    owner = workload or bare
    return Target(
        cluster=cluster,
        namespace=subject.namespace if subject else namespace,
        workload=owner.name if owner else None,
        pod=pod.name if pod else None,
        container=valid_name(labels.get("container", "")),
        resource=subject if subject in (other, node) else None,
        subject=subject,
        fallback=fallback,
    )


def _custom_kind(labels: Mapping[str, str], alert_name: str) -> str | None:
    """The kind of the custom resource in the `name` label, as controllers and exporters write it."""
    if _KIND.fullmatch(given := labels.get("customresourcekind", "")):  # from kube-state-metrics
        return kind_named(given) or given
    if (kind := kind_named(labels.get("kind", ""))) in GITOPS_KINDS:  # Flux's own metrics and events
        return kind
    if any(kind.lower() in labels for kind in BUILT_IN_WORKLOAD_KINDS):
        return None  # a label such as `deployment` is stronger than the guesses below
    has_status = any(labels.get(key) in _ARGO_CD_STATUSES for key in ("healthstatus", "syncstatus"))
    if has_status or "destserver" in labels or _ABOUT_AN_APPLICATION.match(alert_name):
        return "Application"
    if labels.get("strategy") in ("canary", "blueGreen") or _ABOUT_A_ROLLOUT.match(alert_name):
        return "Rollout"
    return next((kind for kind in ("HelmRelease", "Kustomization") if kind in alert_name), None)


def _probed(labels: Mapping[str, str], namespace: str | None) -> Subject | None:
    """The subject of a blackbox probe, which knows only its URL. The host names a route or a Service."""
    urls = (_URL.match(labels.get(key, "")) for key in ("instance", "target", "url"))
    host = next((valid_name(url["host"]) for url in urls if url), None)
    if host is None or host.rpartition(".")[2].isdigit():
        return None
    if service := _SERVICE_HOST.fullmatch(host):
        return Subject(namespace=service["namespace"], kind="Service", name=service["name"])
    return Subject(namespace=namespace, kind=None, name=host)


def _scrape_job(labels: Mapping[str, str], namespace: str | None) -> Subject | None:
    """The subject that Prometheus's `job` label suggests.

    A scrape job is usually named after its Service. One made by a PodMonitor is `namespace/name`.
    """
    place, _, job = labels.get("scrapejob", "").rpartition("/")
    name = valid_name(job)
    if name is None or _EXPORTER.search(name) or _EXPORTERS_JOB.search(name):
        return None
    return Subject(namespace=namespace or valid_namespace(place), kind=None, name=name)


def _normalised(raw: Mapping[str, str]) -> dict[str, str]:
    """Gives each label one spelling, so that `namespace_name` and `k8s.namespace.name` are `namespace`.

    Where two labels become the same, the one with the shorter name wins.
    """
    labels: dict[str, str] = {}
    for key in sorted(raw, key=lambda key: (len(key), key)):
        spelling = _SPELLING.fullmatch(re.sub(r"[^a-z0-9]", "", key[:100].lower()))
        if spelling is None or not raw[key].strip():
            continue
        exported, prefix, word, suffix = spelling.groups(default="")
        if word == "job" and not (prefix or suffix):
            word = "scrapejob"  # `job_name` is the Kubernetes Job
        labels.setdefault(exported + _ALIASES.get(word, word), raw[key].strip())
    return labels


def _without_exporter(labels: dict[str, str], alert_name: str) -> dict[str, str]:
    """Drops the labels that name the exporter, and lets `exported_pod` and its like take their place."""
    exported = {key.removeprefix("exported"): labels[key] for key in labels if key.startswith("exported")}
    if "pod" in exported or exported.get("namespace") not in (None, labels.get("namespace")):
        dropped = set(_TARGET_LABELS)
    elif _ABOUT_A_POD.match(alert_name):
        dropped = {"service"}  # an exporter's own pod can crash too
    elif "ingress" in labels:  # the controller reports on every Ingress
        dropped = {key for key in _TARGET_LABELS if _is_reporter(labels.get(key, ""))}
        if "pod" in dropped:
            dropped.add("container")
    else:
        dropped = {key for key in _TARGET_LABELS if key in labels and _EXPORTER.search(labels[key])}
        if "pod" in dropped:
            dropped.add("container")
            if _ABOUT_A_NODE.match(alert_name):
                dropped.add("namespace")
    return {key: value for key, value in labels.items() if key not in dropped} | exported


def _is_reporter(name: str) -> bool:
    return bool(_EXPORTER.search(name) or _INGRESS_CONTROLLER.search(name))


def _at_destination(labels: dict[str, str]) -> dict[str, str]:
    """Istio's series may come from the caller's sidecar. What fails is the destination, if Istio knows it."""
    for role in ("workload", "service"):
        # A Service may be given as its host, such as web.shop.svc.cluster.local.
        host = _SERVICE_HOST.fullmatch(labels.get(f"destination{role}", ""))
        name = host["name"] if host else labels.get(f"destination{role}")
        if name is None or name.lower() in _NO_DESTINATION:
            continue
        places = (
            labels.get(f"destination{role}namespace"),
            host["namespace"] if host else None,
            labels.get("namespace"),
        )
        namespace = next((each for each in places if each and each != "unknown"), None)
        found = {role: name, "namespace": namespace, "cluster": labels.get("cluster")}
        return {key: value for key, value in found.items() if value}
    return labels
