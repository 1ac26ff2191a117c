"""Reads Kubernetes kinds and names as people write them.

A kind may be spelled in any way that kubectl accepts, such as `deploy` or `deployments.apps`. A name is
accepted only if Kubernetes could have it, which keeps other text out of API paths and messages.
"""

import re

from warden.alerts.fields import clean_line
from warden.domain.alerts import Subject
from warden.domain.deployers import DEPLOYER_KINDS, FLUX_SOURCE_KINDS, GITOPS_KINDS
from warden.domain.errors import BadInput
from warden.domain.objects import ROUTE_KINDS, WORKLOAD_KINDS
from warden.redaction import redact_text

_SHORT_NAMES = {
    "Deployment": "deploy",
    "StatefulSet": "sts",
    "DaemonSet": "ds",
    "CronJob": "cj",
    "Job": "job",
    "Rollout": "ro",
    "ReplicaSet": "rs",
    "Pod": "po",
    "Service": "svc",
    "PersistentVolumeClaim": "pvc",
    "HorizontalPodAutoscaler": "hpa",
    "PodDisruptionBudget": "pdb",
    "ResourceQuota": "quota",
    "Ingress": "ing",
    "HTTPRoute": "httproute",
    "GRPCRoute": "grpcroute",
    "Node": "no",
    "HelmRelease": "hr",
    "Kustomization": "ks",
    "Application": "app",
    **{kind: kind for kind in FLUX_SOURCE_KINDS},
}
_KINDS = {
    spelling.lower(): kind
    for kind, short in _SHORT_NAMES.items()
    for spelling in (kind, short, kind + ("es" if kind.endswith("s") else "s"))
}
_API_GROUP = re.compile(
    r"(?:\.v\d\w*)?(?:\.(?:apps|batch|autoscaling|policy|(?:gateway\.)?networking\.k8s\.io"
    r"|argoproj\.io|\w+\.toolkit\.fluxcd\.io))?$"
)
_DNS_LABEL = r"[a-z0-9](?:[a-z0-9-]*[a-z0-9])?"
_NAME = re.compile(rf"{_DNS_LABEL}(?:\.{_DNS_LABEL})*")


def kind_named(spelling: str) -> str | None:
    return _KINDS.get(_API_GROUP.sub("", spelling[:80].strip().lower()))


def valid_name(text: str) -> str | None:
    """The name in lower case, or None if no object could have it or it looks like a secret."""
    name = text.strip().lower()
    if len(name) > 253 or not _NAME.fullmatch(name):
        return None
    return name if redact_text(text) == text else None


def valid_namespace(text: str) -> str | None:
    name = valid_name(text)
    return name if name and len(name) <= 63 and "." not in name else None


def parse_subject(text: str) -> Subject:
    """Reads NAMESPACE/KIND/NAME."""
    parts = text.split("/")
    if len(parts) != 3:
        raise BadInput(f"'{clean_line(text)}' is not NAMESPACE/KIND/NAME; write it like shop/Deployment/web")
    namespace, kind, name = valid_namespace(parts[0]), kind_named(parts[1]), valid_name(parts[2])
    if kind is None:
        raise BadInput(
            f"'{clean_line(parts[1])}' is not a kind that Warden knows; write NAMESPACE/KIND/NAME "
            f"with {', '.join(WORKLOAD_KINDS)}, Pod, Service, {', '.join((*ROUTE_KINDS, *DEPLOYER_KINDS))}"
        )
    if namespace is None or name is None:
        what, value = ("namespace", parts[0]) if namespace is None else ("name", parts[2])
        raise BadInput(f"'{clean_line(value)}' is not a Kubernetes {what}; use letters, digits and '-'")
    return Subject(namespace=None if kind == "Node" else namespace, kind=kind, name=name)


def parse_workload(text: str) -> str:
    """As `namespace/Kind/name`, however the kind was written."""
    subject = parse_subject(text)
    if subject.kind not in (*WORKLOAD_KINDS, *GITOPS_KINDS):
        raise BadInput(f"A {subject.kind} is not a workload. Name the workload that owns it.")
    return f"{subject.namespace}/{subject.kind}/{subject.name}"
