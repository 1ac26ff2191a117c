"""What to tell a person when no change in git explains the failure, and what they should run next."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from warden.diagnosis.configuration import uses_secrets
from warden.diagnosis.examination import Patient
from warden.diagnosis.links.policies import refusals
from warden.diagnosis.symptoms import VAGUE, Kind, Symptom
from warden.diagnosis.wording import CREDENTIAL, FORBIDDEN, NETWORK, NOT_PERMITTED
from warden.domain.changes import Commit, Delta, covers
from warden.domain.incidents import Category
from warden.domain.objects import WORKLOAD_KINDS, Ref, at, containers, pod_spec

MAX_OPTIONS = 4


class Explanation(NamedTuple):
    category: Category
    sentence: str
    command: str


def kubectl(ref: Ref, words: str) -> str:
    return f"kubectl -n {ref.namespace} {words}"


def target(ref: Ref) -> str:
    return f"{ref.kind.lower()}/{ref.name}"


def explain(patient: Patient, symptom: Symptom) -> Explanation:
    known = (explanation for rule in _RULES if (explanation := rule(patient, symptom)))
    return next(known, Explanation(Category.UNKNOWN, "No change in git explains it.", look_closer(symptom)))


def unsettled(symptom: Symptom, authored: Sequence[tuple[Commit, Delta]]) -> str:
    options = []
    for commit, delta in authored[:MAX_OPTIONS]:
        is_elsewhere = delta.ref.kind in WORKLOAD_KINDS and delta.ref != symptom.workload
        options.append(f"{commit.short} ({f'{delta.ref.name}, ' * is_elsewhere}{delta})")
    return f"The evidence doesn't settle the cause. It may be {'; '.join(options)}."


def look_closer(symptom: Symptom) -> str:
    if not symptom.pods:
        return kubectl(symptom.workload, f"describe {target(symptom.workload)}")
    if symptom.container and symptom.kind in {*VAGUE, Kind.MEMORY}:
        previous = " --previous" * (
            "restarts=0" not in symptom.status.quote and symptom.kind in (Kind.CRASH, Kind.MEMORY)
        )
        return kubectl(symptom.workload, f"logs {symptom.pods[0]} -c {symptom.container}{previous}")
    return kubectl(symptom.workload, f"describe pod/{symptom.pods[0]}")


def _node(patient: Patient, symptom: Symptom) -> Explanation | None:
    message = symptom.status.quote
    if symptom.kind is Kind.NODE:
        return Explanation(Category.NODE, "No patch helps a node.", f"kubectl describe node/{symptom.detail}")
    if symptom.kind is Kind.UNSCHEDULABLE and "were unschedulable" in message:
        return Explanation(Category.NODE, "A node is cordoned, and no patch helps that.", "kubectl get nodes")
    is_placement = symptom.kind is Kind.UNSCHEDULABLE and not re.search(r"(?i)volumeclaim", message)
    if is_placement or (symptom.kind is Kind.EVICTED and "node" in message):
        return Explanation(
            Category.NODE, "No change in git explains it, so look at the nodes.", "kubectl describe nodes"
        )
    return None


def _stuck(patient: Patient, symptom: Symptom) -> Explanation | None:
    ref = symptom.workload
    if symptom.kind is Kind.STUCK:
        subject = f"pod/{symptom.pods[0]}" if symptom.pods else target(ref)
        return Explanation(
            Category.STUCK,
            "Whatever owns its finalizer hasn't let go.",
            kubectl(ref, f"get {subject} -o yaml"),
        )
    wanted = containers(patient.workload)
    pods = [patient.pods[name] for name in symptom.pods]
    is_outdated = not any(covers(containers(pod), wanted) for pod in pods) and pod_spec(patient.workload)
    if ref.kind == "StatefulSet" and pods and is_outdated:
        sentence = "The pod has an older template, and a StatefulSet doesn't replace a pod that isn't ready."
        return Explanation(Category.STUCK, sentence, kubectl(ref, f"delete pod {symptom.pods[0]}"))
    return None


def _secret(patient: Patient, symptom: Symptom) -> Explanation | None:
    command = kubectl(symptom.workload, "get secrets")
    if symptom.kind is Kind.CONFIG and re.search(r"(?i)\bsecret\b", symptom.status.quote):
        return Explanation(Category.SECRET, "A Secret that it needs is missing or incomplete.", command)
    if (
        symptom.kind in VAGUE
        and uses_secrets(patient.workload)
        and any(CREDENTIAL.search(e.quote) for e in symptom.errors)
    ):
        return Explanation(
            Category.SECRET, "A credential is refused, so a Secret may have been rotated.", command
        )
    return None


def _policy(patient: Patient, symptom: Symptom) -> Explanation | None:
    ref, message = symptom.workload, symptom.status.quote
    if symptom.kind is Kind.REJECTED:
        command = kubectl(ref, "describe resourcequota,limitrange,serviceaccount")
        if "webhook" in message:
            command = "kubectl get validatingwebhookconfigurations,mutatingwebhookconfigurations"
        elif "PodSecurity" in message:
            command = f"kubectl get namespace {ref.namespace} --show-labels"
        return Explanation(
            Category.NEEDS_PERSON, "A policy that Warden won't loosen stands in the way.", command
        )
    if symptom.kind is Kind.UNSCHEDULABLE:
        return Explanation(
            Category.NEEDS_PERSON, "Its storage isn't available.", kubectl(ref, "describe pvc")
        )
    if symptom.kind in VAGUE and (service := next((each for _, each in refusals(patient, symptom)), None)):
        sentence = f"Service {service.name} forbids its calls."
        return Explanation(Category.NEEDS_PERSON, sentence, kubectl(ref, f"logs {target(service)}"))
    if symptom.kind in VAGUE and any(FORBIDDEN.search(error.quote) for error in symptom.errors):
        name = pod_spec(patient.workload).get("serviceAccountName", "default")
        account = f"system:serviceaccount:{ref.namespace}:{name}"
        return Explanation(
            Category.NEEDS_PERSON, "It is denied access.", kubectl(ref, f"auth can-i --list --as={account}")
        )
    if symptom.kind in VAGUE and any(NOT_PERMITTED.search(error.quote) for error in symptom.errors):
        return Explanation(
            Category.NEEDS_PERSON, "It lacks a permission inside its pod.", look_closer(symptom)
        )
    return None


def _dependency(patient: Patient, symptom: Symptom) -> Explanation | None:
    ref, lines = symptom.workload, "\n".join(error.quote for error in symptom.errors)
    if symptom.kind is Kind.IMAGE:
        sentence = (
            "No live change to the image explains it, so look at the registry and the pull credentials."
        )
        return Explanation(Category.OUTSIDE, sentence, look_closer(symptom))
    if symptom.kind not in VAGUE:
        return None
    for address in patient.addresses_in(lines):
        if address.is_outside:
            sentence = f"It can't use {address}, which is outside this namespace. No commit changed that."
            return Explanation(Category.OUTSIDE, sentence, look_closer(symptom))
        if address.service and not patient.can_reach(address):
            state = (
                "has nothing ready behind it"
                if at(patient.objects.get(address.service), "spec")
                else "doesn't exist"
            )
            sentence = f"It needs Service {address.service.name}, which {state}. No commit explains that."
            return Explanation(
                Category.OUTSIDE, sentence, kubectl(ref, f"describe {target(address.service)}")
            )
    if NETWORK.search(lines):
        return Explanation(
            Category.OUTSIDE,
            "Something that it calls is failing. No commit explains that.",
            look_closer(symptom),
        )
    return None


_RULES: tuple[Callable[[Patient, Symptom], Explanation | None], ...] = (
    _node,
    _stuck,
    _secret,
    _policy,
    _dependency,
)
