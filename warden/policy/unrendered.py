"""The rule for a chart or a remote base that can't be rendered: an earlier value may come back, as a draft.

With no objects to compare, all that the gate has to go by is the names of the keys that change.
"""

import re

from warden.domain.consequences import Tier
from warden.domain.objects import REMOTE_BASE_KIND, WORKLOAD_KINDS, FieldPath, mapping_at
from warden.domain.unrendered import MIGRATED_DATA
from warden.policy.revisions import Concern, Revision

# The names by which charts and patches take privilege and storage, or remove objects.
_GRAVE_KEY = re.compile(
    r"(?i)securityContext|privileged|capabilities|runAs|rbac|clusterRole|serviceAccount|networkPolicy"
    r"|host(Network|PID|IPC|Path|Port)|persistence|persistentVolume|existingClaim|storageClass"
    r"|volumeClaimTemplate|(full)?nameOverride|^\$patch$"
)

# Operators run databases and brokers, and name their disks, accounts and encryption in more ways.
_GRAVE_IN_A_SPEC = re.compile(
    r"(?i)storage|volume|claim|pvc|disk|backup|bootstrap|delet|secret|password|auth|tls|ssl|hba|acl|roles?$|users?$"
)


def unrendered(revision: Revision, *, is_restoring: bool) -> Concern:
    is_base = revision.ref.kind == REMOTE_BASE_KIND
    start = f"The {'remote base' if is_base else 'chart'} of {revision.ref.name} can't be rendered"
    if not is_restoring:
        return Concern(Tier.IRREVERSIBLE, f"{start}, so Warden can't tell what a new value does.")
    values = [path[1:] for path in revision.paths if path[0] == "values"]
    grave = [key for path in values for key in path if _GRAVE_KEY.search(key)]
    grave += [path[:2][-1] for path in values if is_base and path and not _is_about_a_workload(path)]
    grave += ["a template" for path in revision.paths if path[0] == "templates"]
    if grave:
        return Concern(Tier.IRREVERSIBLE, f"{start}, and {grave[0]} may widen privilege or remove something.")
    for part in ("dependencies", "bases"):
        if len(mapping_at(revision.old, part)) != len(mapping_at(revision.new, part)):
            return Concern(Tier.IRREVERSIBLE, f"{start}, and this adds or removes one of its {part}, whole.")
    unchecked = f"{start}, so privilege and deletions weren't checked."
    if len(values) < len(revision.paths) or any("image" in key.lower() for path in values for key in path):
        return Concern(Tier.LASTING, f"{MIGRATED_DATA} {unchecked}")
    return Concern(Tier.LASTING, unchecked)


def operated(revision: Revision, *, is_restoring: bool) -> Concern:
    """An operator's resource, which was seen to own a workload. No render shows what it makes of it."""
    start = f"Warden can't render what an operator makes of {revision}"
    if not is_restoring:
        return Concern(Tier.IRREVERSIBLE, f"{start}, so it can't tell what a new value does.")
    grave = [path[0] for path in revision.paths if path[0] != "spec"]
    grave += [
        k for path in revision.paths for k in path if _GRAVE_KEY.search(k) or _GRAVE_IN_A_SPEC.search(k)
    ]
    if grave:
        return Concern(Tier.IRREVERSIBLE, f"{start}, and {grave[0]} may widen privilege or remove something.")
    return Concern(
        Tier.LASTING,
        f"{start}, so privilege and deletions weren't checked. A downgrade may meet migrated data.",
    )


def _is_about_a_workload(path: FieldPath) -> bool:
    """A kustomization can patch any kind, and rename or relabel every object."""
    if path[0] == "patches":
        return all(target.partition("/")[0] in (*WORKLOAD_KINDS, "ConfigMap") for target in path[1:2])
    return path[0] in ("images", "replicas")
