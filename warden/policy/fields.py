"""The fields whose effect Warden understands. A patch that changes any other is refused.

A revert undoes a change to a listed field, unless another rule says more. The tables are nested as the
objects are. In them, `*` stands for any name, and None means that everything below is understood too.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from warden.domain.consequences import Tier
from warden.domain.objects import WORKLOAD_KINDS, FieldPath, at, template_path
from warden.policy.revisions import Concern, Revision


def _known(names: str, **deeper: Any) -> dict[str, Any]:
    return dict.fromkeys(names.split()) | deeper


_METADATA = _known("name generateName namespace labels annotations")
_CONTAINER = _known(
    """name image imagePullPolicy command args workingDir env envFrom ports resources resizePolicy
    livenessProbe readinessProbe startupProbe lifecycle volumeMounts restartPolicy securityContext
    terminationMessagePath terminationMessagePolicy stdin stdinOnce tty"""
)
_VOLUME = _known("name configMap secret projected downwardAPI emptyDir hostPath persistentVolumeClaim")
_POD = _known(
    """affinity nodeSelector nodeName tolerations topologySpreadConstraints schedulerName schedulingGates
    priorityClassName preemptionPolicy dnsPolicy dnsConfig hostAliases hostname subdomain setHostnameAsFQDN
    enableServiceLinks restartPolicy terminationGracePeriodSeconds activeDeadlineSeconds readinessGates
    imagePullSecrets resources os securityContext serviceAccount serviceAccountName
    automountServiceAccountToken hostNetwork hostPID hostIPC hostUsers shareProcessNamespace""",
    containers={"*": _CONTAINER},
    initContainers={"*": _CONTAINER},
    volumes={"*": _VOLUME},
)
_TEMPLATE = {"metadata": _METADATA, "spec": _POD}
_ROLLOUT = "selector minReadySeconds revisionHistoryLimit"
_JOB = _known(
    """backoffLimit backoffLimitPerIndex maxFailedIndexes activeDeadlineSeconds ttlSecondsAfterFinished
    suspend completions completionMode parallelism podFailurePolicy podReplacementPolicy successPolicy""",
    template=_TEMPLATE,
)
# A route's parents, its filters and a backend's namespace can each widen access, so they aren't listed.
_BACKEND = _known("name port weight")
_ROUTE = _known("hostnames", rules={"*": _known("name matches timeouts", backendRefs={"*": _BACKEND})})
_SPECS: Mapping[str, Any] = {
    "Deployment": _known(f"{_ROLLOUT} replicas strategy progressDeadlineSeconds paused", template=_TEMPLATE),
    # Its strategy's other fields name the Services and routes that its controller rewrites.
    "Rollout": _known(
        f"{_ROLLOUT} replicas progressDeadlineSeconds progressDeadlineAbort paused",
        template=_TEMPLATE,
        strategy={"canary": _known("maxSurge maxUnavailable", steps={"*": _known("setWeight pause")})},
    ),
    "StatefulSet": _known(
        f"{_ROLLOUT} replicas updateStrategy serviceName podManagementPolicy volumeClaimTemplates",
        template=_TEMPLATE,
    ),
    "DaemonSet": _known(f"{_ROLLOUT} updateStrategy", template=_TEMPLATE),
    "CronJob": _known(
        """schedule timeZone suspend concurrencyPolicy startingDeadlineSeconds successfulJobsHistoryLimit
        failedJobsHistoryLimit""",
        jobTemplate={"metadata": _METADATA, "spec": _JOB},
    ),
    "Job": _JOB,
    "Pod": _POD,
    "Service": _known(
        """selector ports type clusterIP clusterIPs externalName externalIPs sessionAffinity
        sessionAffinityConfig publishNotReadyAddresses internalTrafficPolicy externalTrafficPolicy
        trafficDistribution"""
    ),
    "Ingress": _known("rules defaultBackend"),
    **dict.fromkeys(("HTTPRoute", "GRPCRoute"), _ROUTE),
    "HorizontalPodAutoscaler": _known(
        "minReplicas maxReplicas metrics behavior targetCPUUtilizationPercentage"
    ),
    "PodDisruptionBudget": _known("minAvailable maxUnavailable selector unhealthyPodEvictionPolicy"),
    "PersistentVolumeClaim": None,
}
# On other kinds a label or an annotation can be policy, so only those that name a release are understood.
_RELEASE = {"labels": _known("app.kubernetes.io/version helm.sh/chart chart version")}
_PLAIN_KINDS = (*WORKLOAD_KINDS, "Pod", "Service", "ConfigMap")
_BODIES: Mapping[str, dict[str, Any]] = {
    **{kind: {"spec": spec} for kind, spec in _SPECS.items()},
    "ConfigMap": _known("data binaryData"),
    **{kind: _known("rules") for kind in ("Role", "ClusterRole")},
    **{kind: _known("subjects roleRef") for kind in ("RoleBinding", "ClusterRoleBinding")},
}
# These instruct a cloud, a mesh or an applier, whose answer no render shows.
_INSTRUCTION = re.compile(
    r"(?i)security|apparmor|seccomp|\biam\b|identity|vault|istio\.io|linkerd\.io|cni\.|load-?balancer"
    r"|cloud\.google\.com|gke\.io|external-dns|resource-policy|prune|sync-options"
)


def unknown_fields(revision: Revision) -> Iterator[Concern]:
    kind = revision.ref.kind
    known = {"metadata": _METADATA if kind in _PLAIN_KINDS else _RELEASE, **_BODIES.get(kind, {})}
    if not revision.old:
        known |= _known("apiVersion kind immutable")
    for path in revision.paths:
        if _is_in_removed_container(revision, path):
            continue
        is_empty = all(value is None or isinstance(value, dict) for value in revision.values(*path))
        if unknown := _first_unknown(path, known, is_empty=is_empty):
            field = ".".join(unknown[-2:])
            yield Concern(Tier.IRREVERSIBLE, f"Warden can't tell what changing {field} does to {revision}.")


def _first_unknown(path: FieldPath, known: Any, *, is_empty: bool) -> FieldPath | None:
    """The path up to its first step that isn't in the `known` table, or None if all of it is understood."""
    if path[-3:-1] in (("metadata", "annotations"), ("metadata", "labels")) and _INSTRUCTION.search(path[-1]):
        return path
    for depth, step in enumerate(path, start=1):
        if step not in known and "*" not in known:
            return path[:depth]
        if (known := known.get(step, known.get("*"))) is None:
            return None
    return None if is_empty else path  # a single value stands where a block belongs


def _is_in_removed_container(revision: Revision, path: FieldPath) -> bool:
    container = path[: len(template_path(revision.ref.kind)) + 3]
    is_container = container[-2:-1] in (("containers",), ("initContainers",))
    return is_container and at(revision.new, *container) is None
