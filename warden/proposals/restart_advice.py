"""What a person must do after the merge, for each workload that won't restart by itself.

The remediator can't see the cluster. The render says how each workload rolls, and the diagnosis says whether
one of its pods is stuck.
"""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from warden.domain.incidents import Incident
from warden.domain.objects import Ref
from warden.domain.restarts import Restart, rollout_command

_READY_PODS = re.compile(r"(\d+) of (\d+) pods ready")
_SYMPTOMS_OF_READY_PODS = {"errors", "reference"}


@dataclass(frozen=True)
class ManualRestart:
    workload: Ref
    reason: str  # completes a sentence that starts with the workload's name
    command: str


def manual_restarts(incident: Incident, restarts: Sequence[Restart]) -> list[ManualRestart]:
    return [manual for restart in restarts if (manual := _manual(restart, incident))]


def restart_command(incident: Incident, restarts: Sequence[Restart]) -> str | None:
    return " && ".join(each.command for each in manual_restarts(incident, restarts)) or None


def _manual(restart: Restart, incident: Incident) -> ManualRestart | None:
    ref = restart.workload
    rollout = [] if restart.is_triggered else [rollout_command(ref, "restart")]
    delete = _kubectl(ref, "delete", "pod", next(iter(_cited_pods(ref, incident)), restart.pods))
    if restart.held_by == "paused":
        reason, commands = "is paused", [rollout_command(ref, "resume"), *rollout]
    elif restart.held_by == "on_delete":
        reason, commands = "replaces each pod only when it is deleted", [delete]
    elif restart.held_by == "partition":
        # No command lowers it, since that would roll out whatever else the partition holds back.
        reason = "updates no pod below its partition, so lower that in git if one of those needs the change"
        stuck = [delete] if _has_unready_pod(ref, incident) else []
        commands = [*rollout, *stuck, rollout_command(ref, "status")]
    elif restart.held_by == "ordered" and _has_unready_pod(ref, incident):
        reason, commands = "won't replace a pod that isn't ready, so delete it", [*rollout, delete]
    elif rollout:
        reason, commands = "reads the changed ConfigMap, which restarts nothing", rollout
    else:
        return None
    return ManualRestart(ref, reason, " && ".join(commands))


def _has_unready_pod(ref: Ref, incident: Incident) -> bool:
    diagnosis = incident.diagnosis
    if diagnosis is None:
        return False
    # The count of ready pods is for the incident's own workload. For a dependency, go by the cited pods.
    if ref == incident.workload and (count := _READY_PODS.search(diagnosis.failing or "")):
        return int(count[1]) < int(count[2])
    is_failing = ref == incident.workload or bool(_cited_pods(ref, incident))
    return is_failing and not _SYMPTOMS_OF_READY_PODS.issuperset(diagnosis.symptoms)


def _cited_pods(ref: Ref, incident: Incident) -> list[str]:
    """A StatefulSet's pods that the evidence came from."""
    if ref.kind != "StatefulSet" or incident.diagnosis is None:
        return []
    pod = re.compile(rf"(?<![\w.-]){re.escape(ref.namespace)}/(?:Pod/)?({re.escape(ref.name)}-\d+)(?![\w.-])")
    return [name for citation in incident.diagnosis.evidence for name in pod.findall(citation.source)]


def _kubectl(ref: Ref, *words: str) -> str:
    """Quoted, since a person will paste it and the names come from the repository."""
    return shlex.join(["kubectl", "-n", ref.namespace, *words])
