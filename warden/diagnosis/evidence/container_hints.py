"""Hints from changes to what a container runs and may use: its image, files, ports and permissions.

Each rule pairs a kind of change with the error that it would cause. For example, a moved `mountPath` is
suspected when the log says that a file under the old path is missing.
"""

import re
from dataclasses import replace

from warden.diagnosis.candidates import Candidate
from warden.diagnosis.coupling import number_swap
from warden.diagnosis.evidence.facts import Evidence, Failure, Weight, citation_for, hint
from warden.diagnosis.graph.configuration import settings_of
from warden.diagnosis.graph.references import declared_ports
from warden.diagnosis.logs.wording import (
    FORBIDDEN,
    NO_FILE,
    NOT_PERMITTED,
    PORT_TAKEN,
    mentions,
    quotes,
)
from warden.domain.objects import at, list_at

RBAC_KINDS = ("Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding", "ServiceAccount")

# SIGILL, SIGBUS, SIGFPE or SIGSEGV, or a binary for another processor: no setting does that.
_BROKEN_PROGRAM = re.compile(r"exitCode=(132|135|136|139)\b|exec format error|GLIBC_[\d.]+' not found")

_MISSING_CODE = re.compile(
    r"ModuleNotFound|ImportError|Cannot find module|NoClassDefFound|NoSuchMethod|LoadError"
)


def new_program(failure: Failure, candidate: Candidate) -> Evidence | None:
    if candidate.container != failure.symptom.container or candidate.workload is not failure.workload:
        return None
    if not candidate.field:
        return hint(Weight.VALUE, "it added the container that fails")
    if candidate.is_field("image") and _BROKEN_PROGRAM.search(failure.symptom.text):
        return hint(Weight.NAME, "the program itself is broken", failure.symptom.status)
    if candidate.is_field("image") and (citation := citation_for(failure, _MISSING_CODE)):
        return hint(Weight.TOPIC, "the image lacks code that it needs", citation)
    if candidate.is_field("image", "command"):
        return hint(Weight.RELEASE, "it changed the program that runs")
    return None


def moved_files(failure: Failure, candidate: Candidate) -> Evidence | None:
    delta, symptom = candidate.delta, failure.symptom
    is_mount = candidate.is_field("volumeMounts") and candidate.container == symptom.container
    is_lost_key = (
        delta.ref.kind == "ConfigMap" and delta.new is None and delta.preceding is None and delta.path
    )
    if not (is_mount or candidate.is_field("volumes") or is_lost_key):
        return None
    paths = (
        [at(side, "mountPath") or side for side in (delta.old, delta.new)]
        if is_mount
        else [delta.old, delta.path[-1]]
    )
    is_about_files = NO_FILE.search(symptom.text) or NOT_PERMITTED.search(symptom.text)
    for path in (path.rstrip("/") for path in paths if isinstance(path, str) and len(path) > 3):
        citation = citation_for(failure, re.compile(rf"{re.escape(path)}(?![\w-])"))
        if citation and (is_about_files or (is_mount and delta.old)):
            return hint(Weight.VALUE, f"the error names {path}", citation)
    if is_mount and _is_read(paths[0], candidate) and not _is_read(paths[1], candidate):
        return hint(Weight.NAME, f"the container still looks in {paths[0]}")
    return (
        hint(Weight.FIELD, "a file is missing, and this moved one") if is_about_files and delta.old else None
    )


def _is_read(path: object, candidate: Candidate) -> bool:
    """Whether one of the container's settings still names this path."""
    settings = settings_of(candidate.workload.obj, candidate.workload.objects)
    texts = [setting.text for setting in settings if setting.container == candidate.container]
    pattern = rf"(?<![\w/]){re.escape(str(path).rstrip('/'))}(?![\w.-])"
    return isinstance(path, str) and path.startswith("/") and any(re.search(pattern, text) for text in texts)


def port_clash(failure: Failure, candidate: Candidate) -> Evidence | None:
    """A hint for "address already in use". The container that fails is often not the one that changed."""
    if not (citation := citation_for(failure, PORT_TAKEN)):
        return None
    workload, swap = candidate.workload, number_swap(candidate.delta)
    if candidate.container and not candidate.field and candidate.delta.old is None:
        return hint(Weight.NAME, "it added a container, and a port in the pod is taken", citation)
    if not (candidate.configures and swap):
        return None
    others = (
        s for s in settings_of(workload.obj, workload.objects) if s.container not in candidate.configures
    )
    is_taken = int(swap[1]) in declared_ports(workload.obj) or any(quotes(s.text, swap[1]) for s in others)
    return hint(Weight.VALUE, f"port {swap[1]} is taken within the pod", citation) if is_taken else None


def hardened(failure: Failure, candidate: Candidate) -> Evidence | None:
    """A hint where the log says "permission denied", and the change tightened what the container may do."""
    is_right = candidate.is_field("securityContext") or candidate.field[-1:] in (
        ("readOnly",),
        ("defaultMode",),
    )
    citation = citation_for(failure, NOT_PERMITTED)
    is_lifted = candidate.delta.new is None and not at(candidate.delta.old, "fsGroup")
    return (
        hint(Weight.VALUE, "it forbids what the container does", citation)
        if is_right and citation and not is_lifted
        else None
    )


def lost_access(failure: Failure, candidate: Candidate) -> Evidence | None:
    delta, citation = (
        candidate.delta,
        citation_for(failure, re.compile(f"(?i){FORBIDDEN.pattern}|serviceaccount")),
    )
    is_identity = candidate.is_field("serviceAccountName", "serviceAccount", "automountServiceAccountToken")
    if citation and (is_identity or (delta.ref.kind in RBAC_KINDS and delta.old not in (None, []))):
        return hint(Weight.NAME, "it changed what the pod may do", citation)
    if citation and candidate.workload is not failure.workload and candidate.configures:
        reason = f"{candidate.workload.ref.name} forbids its calls, and this is one of its settings"
        return replace(hint(Weight.FIELD, reason, citation), obstacle="Undoing it may let more callers in.")
    return None


def injected_variable(failure: Failure, candidate: Candidate) -> Evidence | None:
    """A new Service gives every pod in its namespace variables such as NAME_PORT=tcp://IP:PORT."""
    delta, said = candidate.delta, failure.symptom.error_text
    if delta.ref.kind != "Service" or delta.path or delta.old is not None:
        return None
    variable = f"{delta.ref.name.upper().replace('-', '_')}_PORT"
    values = [f"tcp://{ip}" for ip in list_at(failure.workload.objects.get(delta.ref), "spec", "clusterIPs")]
    if not (mentions(said, variable) or any(value in said for value in values)):
        return None
    remedy = f"Set {variable} in the container, set enableServiceLinks to false, or rename the Service."
    found = hint(Weight.VALUE, f"Kubernetes now sets {variable} in every new pod", failure.symptom.errors[0])
    return replace(found, obstacle=remedy)
