"""Proof from Kubernetes itself: it refuses to pull, create or admit something, and says why.

Each rule matches that message with the field that a change set. "exceeded quota", for example, proves a
raised request to be the cause, but only if the old request would have fitted.
"""

import re
from decimal import Decimal

from warden.diagnosis.candidates import Candidate
from warden.diagnosis.evidence.error_text import new_tokens
from warden.diagnosis.evidence.facts import Evidence, Failure, proof
from warden.diagnosis.images import repository_of
from warden.diagnosis.symptoms import Kind
from warden.domain.changes import Delta
from warden.domain.objects import leaves, quantity

REGISTRY_REFUSAL = re.compile(r"(?i)\b(401|403|429|50[0-4])\b|unauthorized|toomanyrequests|no basic auth")
# What the API server says when it refuses a pod, and the kinds that can make it say so.
_POLICIES = (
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


def growth(delta: Delta) -> Decimal | None:
    """The new quantity divided by the old: 0.5 for 512Mi to 256Mi. None unless both are quantities."""
    old, new = quantity(delta.old), quantity(delta.new)
    return new / old if old and new is not None else None


def keys_set_by(delta: Delta) -> set[str]:
    """Every key in the changed field's path, and every key inside its new value."""
    return {*delta.path, *(step for path, _ in leaves(delta.new) for step in path)}


def unpullable_image(failure: Failure, candidate: Candidate) -> Evidence | None:
    symptom = failure.symptom
    if symptom.kind is not Kind.IMAGE:
        return None
    is_refused = bool(REGISTRY_REFUSAL.search(symptom.status.quote))
    if candidate.is_field("imagePullSecrets"):
        return proof("the registry refuses the pod's credentials") if is_refused else None
    if candidate.container != symptom.container:
        return None
    if candidate.is_field("image"):
        old, new = repository_of(candidate.delta.old), repository_of(candidate.delta.new)
        return None if is_refused and old == new else proof("that image can't be pulled")
    is_policy = candidate.is_field("imagePullPolicy") and not any(
        other.delta.path == (*candidate.delta.path[:-1], "image") for other in candidate.siblings
    )
    return (
        proof("it makes the node pull an image that it can't") if is_policy or not candidate.field else None
    )


def named_in_status(failure: Failure, candidate: Candidate) -> Evidence | None:
    symptom = failure.symptom
    if symptom.kind not in (Kind.CONFIG, Kind.REJECTED, Kind.UNSCHEDULABLE):
        return None
    if not candidate.field or candidate.is_field("resources"):
        return None
    if candidate.is_field("securityContext") and re.search("runAsNonRoot|runAsUser", symptom.status.quote):
        return proof("it forbids the user that the image runs as", symptom.status)
    # Such a message quotes a name, or says where it looked for it. Its other words are ordinary ones.
    for value in new_tokens(candidate):
        if re.search(rf'("|key |/|Class |with name ){re.escape(value)}("|\s|:|$)', symptom.status.quote):
            return proof(f"the message names {value}", symptom.status)
    return None


def refused_resources(failure: Failure, candidate: Candidate) -> Evidence | None:
    if (
        failure.symptom.kind is not Kind.REJECTED
        or not candidate.is_field("resources")
        or len(candidate.field) != 3
    ):
        return None
    message, factor = failure.symptom.status.quote, growth(candidate.delta)
    _, bound, resource = candidate.field
    if "exceeded quota" in message:
        is_cause = (factor or 2) > 1 and _exceeds_alone(candidate, message)
    elif "must specify" in message:
        is_cause = candidate.delta.new is None and f"{bound}.{resource}" in message
    elif f"maximum {resource}" in message:
        is_cause = (factor or 2) > 1 and f"{bound.removesuffix('s')} is" in message
    elif f"minimum {resource}" in message:
        is_cause = (factor or 0) < 1 and f"{bound.removesuffix('s')} is" in message
    else:
        is_cause = bool(re.search(f"{re.escape(resource)} (max limit to request ratio|limit)", message))
    return proof("the namespace's limits refuse it") if is_cause else None


def _exceeds_alone(candidate: Candidate, message: str) -> bool:
    """Whether the old value would have fitted. If not, the quota is simply used up."""
    _, bound, resource = candidate.field
    name = f"limits.{resource}" if bound == "limits" else f"(?:requests.)?{resource}"
    found = [
        re.search(rf"{part}: (?:\S*,)?{name}=([\w.]+)", message) for part in ("requested", "used", "limited")
    ]
    asked, used, most = (quantity(match[1]) if match else None for match in found)
    if asked is None or used is None or most is None:
        return False
    saved = (quantity(candidate.delta.new) or 0) - (quantity(candidate.delta.old) or 0)
    pods = sum(map(candidate.is_carried_by, candidate.workload.pods.values()))
    return asked + used - saved * (pods + 1) <= most or bool(
        candidate.workload.healthy_pods and saved * 2 >= asked
    )


def refused_by_policy(failure: Failure, candidate: Candidate) -> Evidence | None:
    if failure.symptom.kind is not Kind.REJECTED:
        return None
    delta, message = candidate.delta, failure.symptom.status.quote
    if (
        delta.ref == failure.workload.ref
        and delta.path == ("spec", "replicas")
        and "exceeded quota" in message
    ):
        return proof("the quota has no room for this many pods") if (growth(delta) or 0) > 1 else None
    if "PodSecurity" in message and candidate.pod_path:
        is_privilege = any(re.match("securityContext|host[A-Z]", key) for key in keys_set_by(delta))
        return proof("Pod Security refuses it") if is_privilege else None
    if not any(re.search(pattern, message) and delta.ref.kind in kinds for pattern, kinds in _POLICIES):
        return None
    if delta.ref.kind == "Namespace":
        is_cause = "pod-security.kubernetes.io/enforce" in keys_set_by(delta)
    elif delta.ref.kind == "ServiceAccount":
        is_cause = not delta.path and delta.new is None and delta.ref.name in message
    else:
        is_cause = delta.path[:1] != ("metadata",) and delta.new is not None
        if delta.ref.kind in ("ResourceQuota", "LimitRange") and len(delta.path) > 2:
            is_cause = is_cause and delta.path[-1] in message
    is_here = delta.ref.namespace in ("", failure.workload.ref.namespace)
    return proof("it is the policy that refuses the pods") if is_cause and is_here else None


def stopped(failure: Failure, candidate: Candidate) -> Evidence | None:
    """Proof where the change itself stops the pods: no replicas, a suspension, or a lower deadline or disk
    limit.
    """
    symptom, delta = failure.symptom, candidate.delta
    if delta.ref != symptom.workload or not delta.path:
        return None
    if symptom.kind is Kind.NO_REPLICAS and delta.path == ("spec", "replicas"):
        return proof("it leaves no pods")
    if symptom.kind is Kind.SUSPENDED and delta.path[-1] == "suspend":
        return proof("it stops every run")
    is_shorter = delta.new is not None and (growth(delta) or 0) < 1
    if symptom.detail == "DeadlineExceeded" and delta.path[-1] == "activeDeadlineSeconds" and is_shorter:
        return proof("a run needs longer than this")
    if symptom.kind is Kind.EVICTED and delta.path[-1] in ("sizeLimit", "ephemeral-storage") and is_shorter:
        return proof("the pod writes more than this allows")
    return None
