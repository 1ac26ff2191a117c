"""The interface through which Warden reads a cluster, and the kinds that it reads.

A live cluster and a snapshot both implement it, so an investigation runs the same code on either.
"""

from collections.abc import Mapping
from datetime import datetime
from typing import Literal, Protocol

from warden.domain.deployers import GITOPS_KINDS
from warden.domain.errors import ReadDenied
from warden.domain.evidence import Log
from warden.domain.objects import Object, Ref
from warden.domain.owners import Owner

# What Warden reads by kind: the API's prefix and the resource. Secrets are not among them.
RESOURCES = {
    "Pod": ("api/v1", "pods"),
    "Event": ("api/v1", "events"),
    "Service": ("api/v1", "services"),
    "ConfigMap": ("api/v1", "configmaps"),
    "PersistentVolumeClaim": ("api/v1", "persistentvolumeclaims"),
    "LimitRange": ("api/v1", "limitranges"),
    "ResourceQuota": ("api/v1", "resourcequotas"),
    "Node": ("api/v1", "nodes"),
    "Deployment": ("apis/apps/v1", "deployments"),
    "ReplicaSet": ("apis/apps/v1", "replicasets"),
    "StatefulSet": ("apis/apps/v1", "statefulsets"),
    "DaemonSet": ("apis/apps/v1", "daemonsets"),
    "ControllerRevision": ("apis/apps/v1", "controllerrevisions"),
    "Job": ("apis/batch/v1", "jobs"),
    "CronJob": ("apis/batch/v1", "cronjobs"),
    "EndpointSlice": ("apis/discovery.k8s.io/v1", "endpointslices"),
    "HorizontalPodAutoscaler": ("apis/autoscaling/v2", "horizontalpodautoscalers"),
    "NetworkPolicy": ("apis/networking.k8s.io/v1", "networkpolicies"),
    "Ingress": ("apis/networking.k8s.io/v1", "ingresses"),
    "HTTPRoute": ("apis/gateway.networking.k8s.io/v1", "httproutes"),
    "GRPCRoute": ("apis/gateway.networking.k8s.io/v1", "grpcroutes"),
    "Rollout": ("apis/argoproj.io/v1alpha1", "rollouts"),
    "Application": ("apis/argoproj.io/v1alpha1", "applications"),
    "Kustomization": ("apis/kustomize.toolkit.fluxcd.io/v1", "kustomizations"),
    "HelmRelease": ("apis/helm.toolkit.fluxcd.io/v2", "helmreleases"),
    "GitRepository": ("apis/source.toolkit.fluxcd.io/v1", "gitrepositories"),
    "OCIRepository": ("apis/source.toolkit.fluxcd.io/v1", "ocirepositories"),
    "HelmRepository": ("apis/source.toolkit.fluxcd.io/v1", "helmrepositories"),
    "HelmChart": ("apis/source.toolkit.fluxcd.io/v1", "helmcharts"),
}
# Only the kinds that an add-on defines can be absent from a real API server.
ADD_ON_KINDS = ("HTTPRoute", "GRPCRoute", "Rollout", *GITOPS_KINDS)


class LogUnavailable(ReadDenied):
    """One pod's node won't hand over its log. As with a denial, the rest of the evidence still counts."""


class Cluster(Protocol):
    """Objects come back redacted, with named lists such as `containers` as mappings by name.

    A read raises ReadDenied if the credential lacks the right, and ClusterError for any other failure.
    """

    @property
    def evidence_kind(self) -> Literal["live", "recorded"]: ...

    @property
    def gitops_namespaces(self) -> tuple[str, ...]:
        """Where to look for Flux's and Argo CD's objects, besides the estate's own namespaces."""

    def now(self) -> datetime:
        """The cluster's clock, which its timestamps are compared with."""

    def get(self, ref: Ref) -> Object | None: ...

    def objects(self, namespace: str, kind: str, labels: Mapping[str, str] | None = None) -> list[Object]: ...

    def owner(self, owner: Owner) -> Object | None:
        """An operator's resource, of whatever kind. The reader's own role grants none of them."""

    def log(self, namespace: str, pod: str, container: str, *, previous: bool) -> Log | None:
        """The end of a container's log, or None where it has none."""

    def excess_rights(self, namespace: str, *, briefly: bool = False) -> list[str]:
        """What this credential may do that a reader must not.

        Each right is one question to the cluster, and there are over a hundred. `briefly` is for a warning:
        it asks none of them if the cluster lists all of the credential's rules, and none grants such a right.
        """


class ClusterWriter(Protocol):
    """Changes a cluster. Only the two tools that no agent holds use it."""

    def delete(self, ref: Ref) -> None: ...

    def scale(self, ref: Ref, replicas: int) -> None: ...
