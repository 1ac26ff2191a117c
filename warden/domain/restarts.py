"""What it takes for a workload's pods to run with a merged patch.

A merge doesn't always replace the pods. A changed ConfigMap starts no rollout, and a paused Deployment holds
one back. Warden can't restart anything itself, so it gives a person the command.
"""

import shlex
from dataclasses import dataclass
from typing import Literal

from warden.domain.objects import Ref

Hold = Literal["paused", "on_delete", "partition", "ordered"]


@dataclass(frozen=True, kw_only=True)
class Restart:
    workload: Ref
    # False where only a ConfigMap that it reads changes, which starts no rollout.
    is_triggered: bool
    # What keeps a rollout from replacing pods. An `ordered` StatefulSet waits for any pod that isn't ready.
    held_by: Hold | None = None
    pods: str = ""  # for `kubectl delete pod`, where a rollout may be held: a name, or a selector


def rollout_command(workload: Ref, verb: Literal["restart", "resume", "status"]) -> str:
    """Quoted, since a person will paste it. Argo's Rollouts take a plugin, whose flags must come last."""
    if workload.kind == "Rollout":
        action = "promote" if verb == "resume" else verb
        return shlex.join(["kubectl", "argo", "rollouts", action, workload.name, "-n", workload.namespace])
    target = f"{workload.kind.lower()}/{workload.name}"
    return shlex.join(["kubectl", "-n", workload.namespace, "rollout", verb, target])
