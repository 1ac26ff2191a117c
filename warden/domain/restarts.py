"""What it takes for a workload's pods to run with a merged patch."""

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
