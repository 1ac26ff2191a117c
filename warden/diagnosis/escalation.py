"""What to tell a person when no change in git explains the failure, and which command to run next.

Each rule recognises one cause outside git, such as a full node or a missing Secret, and the first that fits
wins. A rule needs positive evidence. Without any, the answer is that Warden can't see why.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from warden.diagnosis.evidence.facts import Failure
from warden.diagnosis.evidence.refusals import REGISTRY_REFUSAL
from warden.diagnosis.graph.configuration import uses_secrets
from warden.diagnosis.logs.wording import (
    CREDENTIAL,
    ERROR_REPLY,
    EXHAUSTED,
    FORBIDDEN,
    NETWORK,
    NOT_PERMITTED,
)
from warden.diagnosis.pod_status import running_since
from warden.diagnosis.symptoms import VAGUE, Kind
from warden.domain.incidents import Category
from warden.domain.objects import Ref, pod_spec


class Explanation(NamedTuple):
    category: Category
    sentence: str
    command: str


def kubectl(ref: Ref, words: str) -> str:
    return f"kubectl -n {ref.namespace} {words}"


def target(ref: Ref) -> str:
    return f"{ref.kind.lower()}/{ref.name}"


def explain(failure: Failure) -> Explanation:
    for rule in _RULES:
        if explanation := rule(failure):
            return explanation
    unknown = "Warden can't see why: no change in git is tied to it."
    return Explanation(Category.UNKNOWN, unknown, look_closer(failure))


def look_closer(failure: Failure) -> str:
    """The log has been read and quoted already, so the next step is a look from inside the pod."""
    symptom, ref = failure.symptom, failure.workload.ref
    if not symptom.pods:
        return kubectl(ref, f"describe {target(ref)}")
    pod = symptom.pods[0]
    if not (symptom.container and failure.is_in_the_application):
        return kubectl(ref, f"describe pod/{pod}")
    if symptom.kind not in (Kind.CRASH, Kind.MEMORY) and running_since(
        failure.workload.pods[pod], symptom.container
    ):
        return kubectl(ref, f"exec -it {pod} -c {symptom.container} -- sh")
    return kubectl(ref, f"debug -it {pod} --copy-to={pod[:57]}-debug --container={symptom.container} -- sh")


def _node(failure: Failure) -> Explanation | None:
    symptom = failure.symptom
    message = symptom.status.quote
    if symptom.kind is Kind.NODE:
        return Explanation(Category.NODE, "No patch helps a node.", f"kubectl describe node/{symptom.detail}")
    if symptom.kind is Kind.UNSCHEDULABLE and "were unschedulable" in message:
        return Explanation(Category.NODE, "A node is cordoned, and no patch helps that.", "kubectl get nodes")
    is_full = symptom.kind is Kind.UNSCHEDULABLE and re.search(
        "Insufficient|Too many pods|taint|OutOf", message
    )
    if is_full or (symptom.kind is Kind.EVICTED and "node" in message):
        sentence = "The nodes are full or tainted, and no change in git is tied to that."
        return Explanation(Category.NODE, sentence, "kubectl describe nodes")
    return None


def _stuck(failure: Failure) -> Explanation | None:
    workload, symptom = failure.workload, failure.symptom
    ref = workload.ref
    if symptom.detail == "paused":
        return Explanation(
            Category.STUCK, "Someone paused it.", kubectl(ref, f"rollout resume {target(ref)}")
        )
    if symptom.kind is Kind.STUCK:
        subject = f"pod/{symptom.pods[0]}" if symptom.pods else target(ref)
        return Explanation(
            Category.STUCK,
            "Whatever owns its finalizer hasn't let go.",
            kubectl(ref, f"get {subject} -o yaml"),
        )
    revisions = [workload.revision_of(workload.pods[name]) for name in symptom.pods]
    if ref.kind == "StatefulSet" and revisions and all(revisions) and workload.revisions[0] not in revisions:
        sentence = "The pod has an older template, and a StatefulSet doesn't replace a pod that isn't ready."
        return Explanation(Category.STUCK, sentence, kubectl(ref, f"delete pod {symptom.pods[0]}"))
    return None


def _secret(failure: Failure) -> Explanation | None:
    symptom, command = failure.symptom, kubectl(failure.workload.ref, "get secrets")
    if symptom.kind is Kind.CONFIG and re.search(r"(?i)\bsecret\b", symptom.status.quote):
        return Explanation(Category.SECRET, "A Secret that it needs is missing or incomplete.", command)
    if symptom.kind in VAGUE and uses_secrets(failure.workload.obj) and CREDENTIAL.search(symptom.error_text):
        return Explanation(
            Category.SECRET,
            "A credential is refused, so a password or a token may have been rotated.",
            command,
        )
    return None


def _policy(failure: Failure) -> Explanation | None:
    workload, symptom = failure.workload, failure.symptom
    ref, message = workload.ref, symptom.status.quote
    if symptom.kind is Kind.REJECTED:
        command = kubectl(ref, "describe resourcequota,limitrange,serviceaccount")
        if "webhook" in message:
            command = "kubectl get validatingwebhookconfigurations,mutatingwebhookconfigurations"
        elif "PodSecurity" in message:
            command = f"kubectl get namespace {ref.namespace} --show-labels"
        return Explanation(
            Category.NEEDS_PERSON, "A policy that Warden won't loosen stands in the way.", command
        )
    if symptom.kind is Kind.UNSCHEDULABLE and re.search("(?i)volume", message):
        command = "kubectl get storageclasses" if symptom.detail else kubectl(ref, "describe pvc")
        return Explanation(Category.NEEDS_PERSON, "Its storage isn't available.", command)
    if symptom.kind in VAGUE and FORBIDDEN.search(symptom.error_text):
        named = [
            each.service
            for each in workload.addresses_in(symptom.error_text)
            if each.service and workload.can_reach(each)
        ]
        if named and "serviceaccount" not in symptom.error_text:
            return Explanation(
                Category.NEEDS_PERSON,
                f"Service {named[0].name} forbids its calls.",
                kubectl(named[0], f"logs {target(named[0])}"),
            )
        name = pod_spec(workload.obj).get("serviceAccountName", "default")
        account = f"system:serviceaccount:{ref.namespace}:{name}"
        return Explanation(
            Category.NEEDS_PERSON, "It is denied access.", kubectl(ref, f"auth can-i --list --as={account}")
        )
    if symptom.kind in VAGUE and NOT_PERMITTED.search(symptom.error_text):
        return Explanation(Category.NEEDS_PERSON, "It lacks a permission.", look_closer(failure))
    return None


def _dependency(failure: Failure) -> Explanation | None:
    workload, symptom = failure.workload, failure.symptom
    if symptom.kind is Kind.IMAGE and (
        REGISTRY_REFUSAL.search(symptom.text)
        or (
            failure.timeline.good[:1]
            and failure.timeline.good[0].template == failure.timeline.bad[0].template
        )
    ):
        sentence = (
            "No live change to the image explains it, so look at the registry and the pull credentials."
        )
        return Explanation(Category.OUTSIDE, sentence, look_closer(failure))
    if symptom.kind not in VAGUE:
        return None
    is_failed_call = symptom.kind is Kind.INIT or any(
        each.search(symptom.error_text) for each in (NETWORK, ERROR_REPLY, EXHAUSTED)
    )
    if not is_failed_call:
        return None
    for address in workload.addresses_in(symptom.error_text):
        if address.unread_namespace:
            sentence = (
                f"It can't use {address}, in namespace {address.unread_namespace}, which Warden didn't read."
            )
            return Explanation(
                Category.OUTSIDE, sentence, f"kubectl -n {address.unread_namespace} get pods,endpointslices"
            )
        if address.is_outside:
            return Explanation(
                Category.OUTSIDE,
                f"It can't use {address}, which is outside the cluster.",
                look_closer(failure),
            )
        if (service := address.service) and not workload.can_reach(address):
            state = "has nothing ready behind it" if address.resolves(workload.objects) else "doesn't exist"
            if service in workload.objects and not address.resolves(workload.objects):
                return None  # the address is wrong, which the broken reference says better
            return Explanation(
                Category.OUTSIDE,
                f"It needs Service {service.name}, which {state}.",
                kubectl(service, f"describe {target(service)}"),
            )
        if service:
            sentence = (
                f"Service {service.name} has ready pods, and Warden can't see why its calls to it fail."
            )
            return Explanation(Category.UNKNOWN, sentence, kubectl(service, f"logs {target(service)}"))
    return None


_RULES: tuple[Callable[[Failure], Explanation | None], ...] = (_node, _stuck, _secret, _policy, _dependency)
