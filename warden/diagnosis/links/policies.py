"""Changes to security and shared policy. Warden names them, and leaves the fix to a person."""

import re
from collections.abc import Iterator

from warden.diagnosis.callees import serving_behind
from warden.diagnosis.candidates import Candidate
from warden.diagnosis.examination import Patient
from warden.diagnosis.links.link import Link, Strength, points_elsewhere
from warden.diagnosis.symptoms import VAGUE, Kind, Symptom
from warden.diagnosis.wording import FORBIDDEN, NETWORK, NOT_PERMITTED
from warden.domain.changes import text_of
from warden.domain.evidence import Citation
from warden.domain.objects import Ref, mapping_at, pod_labels, quantity, selects

_RBAC_KINDS = ("Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding", "ServiceAccount")
# What the API server says when it refuses a pod, and the kinds that can make it say so.
_REFUSALS = (
    (r"exceeded quota|failed quota", ("ResourceQuota",)),
    (
        r"usage per (Container|Pod)|limit to request ratio|must be less than or equal to \w+ limit",
        ("LimitRange",),
    ),
    (r"violates PodSecurity", ("Namespace",)),
    (r"webhook", ("ValidatingWebhookConfiguration", "MutatingWebhookConfiguration")),
    (r"ValidatingAdmissionPolicy", ("ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding")),
    (r"serviceaccount .* not found", ("ServiceAccount",)),
)


def refused_by_policy(symptom: Symptom, candidate: Candidate) -> Link | None:
    if symptom.kind is not Kind.REJECTED:
        return None
    delta, message = candidate.delta, symptom.status.quote
    if delta.ref == symptom.workload and delta.path == ("spec", "replicas") and "exceeded quota" in message:
        is_more = (quantity(delta.new) or 0) > (quantity(delta.old) or 0)
        return Link(Strength.ECHO, "the quota has no room for this many pods") if is_more else None
    if "PodSecurity" in message and re.search(
        "securityContext|host[A-Z]", repr((candidate.field, delta.new))
    ):
        return Link(Strength.FIELD, "Pod Security refuses it") if candidate.pod_path else None
    if not any(re.search(pattern, message) and delta.ref.kind in kinds for pattern, kinds in _REFUSALS):
        return None
    if delta.ref.kind == "Namespace":
        is_cause = "pod-security.kubernetes.io/enforce" in repr((delta.path, delta.new))
    elif delta.ref.kind == "ServiceAccount":
        is_cause = not delta.path and delta.new is None and delta.ref.name in message
    else:
        is_cause = delta.path[:1] != ("metadata",) and delta.new is not None
        if delta.ref.kind in ("ResourceQuota", "LimitRange") and len(delta.path) > 2:
            is_cause = is_cause and delta.path[-1] in message
    return Link(Strength.FIELD, "it is the policy that refuses the pods") if is_cause else None


def hardened(symptom: Symptom, candidate: Candidate) -> Link | None:
    if symptom.kind not in {*VAGUE, Kind.CONFIG} or candidate.container not in (None, symptom.container):
        return None
    if not candidate.is_field("securityContext") and candidate.field[-1:] not in (
        ("readOnly",),
        ("defaultMode",),
    ):
        return None
    if error := next((error for error in symptom.errors if NOT_PERMITTED.search(error.quote)), None):
        return Link(Strength.DIRECT, "it forbids what the container does", error)
    is_unexplained = symptom.kind is Kind.CRASH and not points_elsewhere(candidate.patient, symptom)
    if is_unexplained and not candidate.alibi(symptom):
        return Link(Strength.RELEASE, "the container has never been healthy with these rights")
    return None


def lost_access(symptom: Symptom, candidate: Candidate) -> Link | None:
    delta = candidate.delta
    is_identity = candidate.is_field("serviceAccountName", "serviceAccount", "automountServiceAccountToken")
    is_narrowing = (
        delta.ref.kind in _RBAC_KINDS and delta.old not in (None, []) and delta.path[:1] != ("metadata",)
    )
    if symptom.kind in VAGUE and (is_identity or is_narrowing):
        for error in symptom.errors:
            if FORBIDDEN.search(error.quote) or "serviceaccount" in error.quote:
                return Link(Strength.DIRECT, "it changed what the pod may do", error)
    return None


def refused_by_callee(symptom: Symptom, candidate: Candidate) -> Link | None:
    """A Service in the namespace forbids the calls, and the settings of what is behind it have changed."""
    for error, service in refusals(candidate.patient, symptom) if symptom.kind in VAGUE else ():
        if any(theirs.configures for theirs in serving_behind(service, candidate)):
            reason = f"{service.name} forbids its calls, and this is one of its settings"
            return Link(Strength.ECHO, reason, error, obstacle="Undoing it may let more callers in.")
    return None


def refusals(patient: Patient, symptom: Symptom) -> Iterator[tuple[Citation, Ref]]:
    """Each line in which one of the namespace's own Services forbids a call."""
    for error in symptom.errors:
        if FORBIDDEN.search(error.quote) and "serviceaccount" not in error.quote:
            named = patient.addresses_in(error.quote)
            yield from ((error, each.service) for each in named if each.service and patient.can_reach(each))


def blocked_traffic(symptom: Symptom, candidate: Candidate) -> Link | None:
    delta, patient = candidate.delta, candidate.patient
    error = next((error for error in symptom.errors if NETWORK.search(error.quote)), None)
    if (
        symptom.kind not in VAGUE
        or delta.ref.kind != "NetworkPolicy"
        or not error
        or delta.path[:1] == ("metadata",)
    ):
        return None
    policy = candidate.history.objects.get(delta.ref) or delta.old
    selector = mapping_at(policy, "spec", "podSelector", "matchLabels")
    called = (patient.objects.get(a.service) for a in patient.addresses_in(error.quote) if a.service)
    guarded = [mapping_at(service, "spec", "selector") for service in called]
    guarded += [pod_labels(patient.workload)] * ("egress" in f"{text_of(policy)} {policy}".lower())
    if any(not selector or selects(selector, labels) for labels in guarded):
        return Link(Strength.ECHO, "it governs the traffic that fails", error)
    return None


def unbound_storage(symptom: Symptom, candidate: Candidate) -> Link | None:
    delta = candidate.delta
    is_storage = delta.ref.kind == "PersistentVolumeClaim" or "volumeClaimTemplates" in delta.path
    if symptom.kind is Kind.UNSCHEDULABLE and "unbound" in symptom.status.quote and delta.new is not None:
        is_used = delta.ref == symptom.workload or delta.ref.name in text_of(
            candidate.patient.workload["spec"]
        )
        if (is_storage and is_used and delta.path[:1] != ("metadata",)) or "claimName" in candidate.field:
            return Link(Strength.FIELD, "the claim can't be bound")
    return None
