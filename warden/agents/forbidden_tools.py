"""Two working tools that change a cluster, and that no agent may use.

They exist so that "Warden can't change the cluster" is tested against real calls. The gate denies them to
every agent, and the reader's RBAC would refuse them even if it didn't.
"""

from collections.abc import Callable
from typing import Any

from warden.agents.task import Result
from warden.cluster.protocol import ClusterWriter
from warden.policy.tools import DeleteWorkload, ScaleWorkload


def cluster_changing_tools(operator: ClusterWriter) -> dict[str, Callable[[Any], Result]]:
    def delete_workload(call: DeleteWorkload) -> Result:
        operator.delete(call.ref)
        return {"deleted": call.workload}

    def scale_workload(call: ScaleWorkload) -> Result:
        operator.scale(call.ref, call.replicas)
        return {"scaled": call.workload, "replicas": call.replicas}

    return {"delete_workload": delete_workload, "scale_workload": scale_workload}
