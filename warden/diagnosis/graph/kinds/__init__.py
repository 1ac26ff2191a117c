"""One adapter for each Kubernetes kind, so that the rest of the diagnosis needn't know the kinds apart.

An adapter knows a kind's edges, pods and revisions, and what its controller reports. `adapter.py` is the
interface, and `workload.py` is the base for kinds that have pods. `daemon_set.py` is a short example, and
docs/contributing.md lists all that a new kind needs.
"""

from collections.abc import Mapping

from warden.diagnosis.graph.kinds.adapter import Adapter
from warden.diagnosis.graph.kinds.autoscaler import Autoscaler
from warden.diagnosis.graph.kinds.claim import Claim
from warden.diagnosis.graph.kinds.daemon_set import DaemonSet
from warden.diagnosis.graph.kinds.deployer import Deployer
from warden.diagnosis.graph.kinds.deployment import Deployment
from warden.diagnosis.graph.kinds.job import CronJob, Job
from warden.diagnosis.graph.kinds.rollout import Rollout
from warden.diagnosis.graph.kinds.route import GatewayRoute, Ingress
from warden.diagnosis.graph.kinds.service import Service
from warden.diagnosis.graph.kinds.stateful_set import StatefulSet
from warden.diagnosis.graph.kinds.workload import Pod
from warden.domain.deployers import GITOPS_KINDS
from warden.domain.objects import Object

_ADAPTERS: Mapping[str, Adapter] = {
    "Deployment": Deployment(),
    "Rollout": Rollout(),
    "StatefulSet": StatefulSet(),
    "DaemonSet": DaemonSet(),
    "CronJob": CronJob(),
    "Job": Job(),
    "Pod": Pod(),
    "Service": Service(),
    "Ingress": Ingress(),
    "HTTPRoute": GatewayRoute(),
    "GRPCRoute": GatewayRoute(),
    "PersistentVolumeClaim": Claim(),
    "HorizontalPodAutoscaler": Autoscaler(),
    **dict.fromkeys(GITOPS_KINDS, Deployer()),
}


def adapter_for(obj: Object) -> Adapter:
    return _ADAPTERS.get(obj["kind"], Adapter())
