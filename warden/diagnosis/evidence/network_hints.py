"""Hints from changes that can make a call between workloads fail.

The change may be on the caller's side (an address, TLS or DNS settings), in the workload that it calls (a new
port or release), or in a route in between.
"""

import re
from dataclasses import replace

from warden.diagnosis.candidates import Candidate
from warden.diagnosis.coupling import number_swap
from warden.diagnosis.evidence import probes
from warden.diagnosis.evidence.facts import Evidence, Failure, Weight, citation_for, hint
from warden.diagnosis.graph.kinds import adapter_for
from warden.diagnosis.graph.references import backends_of, target_ports
from warden.diagnosis.graph.walk import services_of
from warden.diagnosis.logs.wording import (
    CREDENTIAL,
    DNS,
    ERROR_REPLY,
    NETWORK,
    NO_CONNECTION,
    TLS,
)
from warden.diagnosis.symptoms import Kind
from warden.domain.changes import text_of
from warden.domain.objects import ROUTE_KINDS, at, containers, mapping_at


def new_address(failure: Failure, candidate: Candidate) -> Evidence | None:
    gone, brought = candidate.addresses
    symptom, objects = failure.symptom, failure.workload.objects
    if candidate.workload is not failure.workload:
        return None
    for new in brought:
        old = next((each for each in gone if each.setting_name == new.setting_name), None)
        if old and old.server == new.server:
            is_about_path = not (NETWORK.search(symptom.error_text) or CREDENTIAL.search(symptom.error_text))
            if (
                new.path != old.path
                and len(new.path) > 1
                and is_about_path
                and new.path in symptom.error_text
            ):
                return hint(
                    Weight.VALUE,
                    f"the error names {new.path}",
                    citation_for(failure, re.compile(re.escape(new.path))),
                )
        elif new.appears_in(symptom.error_text, objects) and (
            NETWORK.search(symptom.error_text) or not new.resolves(objects)
        ):
            return hint(Weight.VALUE, f"the error names {new.host}", next(iter(symptom.errors), None))
        elif (
            symptom.kind is Kind.INIT
            and new.setting.container == symptom.container
            and new.service
            and not new.resolves(objects)
        ):
            return hint(Weight.NAME, f"it waits for {new}, which doesn't exist")
    is_moved = {each.server for each in gone} != {each.server for each in brought}
    if is_moved and (citation := citation_for(failure, NETWORK)):
        return hint(Weight.FIELD, "its calls fail, and this changed where they go", citation)
    return None


def encryption(failure: Failure, candidate: Candidate) -> Evidence | None:
    if not (candidate.configures and (citation := citation_for(failure, TLS))):
        return None
    gone, brought = ({each.scheme for each in side} for side in candidate.addresses)
    if gone and brought and gone != brought:
        return hint(Weight.NAME, "encryption fails, and this changed an address's scheme", citation)
    is_about_it = re.search("(?i)ssl|tls", " ".join((*candidate.names, text_of(candidate.delta.new))))
    return hint(Weight.TOPIC, "encryption fails, and this sets it up", citation) if is_about_it else None


def name_resolution(failure: Failure, candidate: Candidate) -> Evidence | None:
    citation = citation_for(failure, DNS)
    if not (citation and candidate.is_field("dnsPolicy", "dnsConfig", "hostAliases", "hostNetwork")):
        return None
    exists = any(
        each.resolves(failure.workload.objects)
        for each in failure.workload.addresses_in(failure.symptom.error_text)
    )
    return hint(
        Weight.NAME if exists else Weight.FIELD,
        "a name doesn't resolve, and this decides how names do",
        citation,
    )


def moved_server(failure: Failure, candidate: Candidate) -> Evidence | None:
    """A hint where the workload that it calls has moved to another port, and its Service hasn't."""
    callee, citation = candidate.workload, citation_for(failure, NO_CONNECTION)
    if callee is failure.workload or not (citation and candidate.configures):
        return None
    if probes.is_bound_to_loopback(candidate):
        return hint(Weight.NAME, f"{callee.ref.name} listens on loopback now", citation)
    swap = number_swap(candidate.delta)
    services = (
        obj
        for ref, obj in callee.objects.items()
        if ref.kind == "Service" and callee.obj in backends_of(obj, callee.objects)
    )
    ports = {
        name: at(port, "containerPort")
        for spec in containers(callee.obj).values()
        for name, port in mapping_at(spec, "ports").items()
    }
    expected = {
        str(ports.get(target, target) if isinstance(target, str) else target)
        for each in services
        for target in target_ports(each)
    }
    if swap and swap[0] in expected and not candidate.addresses[1]:
        return hint(Weight.NAME, f"{callee.ref.name} is still expected on port {swap[0]}", citation)
    return None


def changed_callee(failure: Failure, candidate: Candidate) -> Evidence | None:
    citation = citation_for(failure, ERROR_REPLY)
    if (
        citation
        and candidate.workload is not failure.workload
        and (candidate.configures or candidate.is_field("image"))
    ):
        return hint(
            Weight.RELEASE,
            f"a call is answered with an error, and this changed {candidate.workload.ref.name}",
            citation,
        )
    return None


def left_behind(failure: Failure, theirs: Candidate) -> Evidence | None:
    """A hint where another workload left a shared dependency, as when a worker moves to a new queue."""
    if theirs.workload is failure.workload:
        return None
    shared = {each.service for each in failure.workload.addresses} - {
        e.service for e in theirs.workload.addresses
    }
    lost = next((e.service for e in theirs.addresses[0] if e.service and e.service in shared), None)
    if lost is None:
        return None
    found = hint(Weight.TOPIC, f"{theirs.workload.ref.name} no longer uses {lost.name}")
    return replace(found, obstacle="It may have moved on purpose, and then the other should follow.")


def rerouted(failure: Failure, candidate: Candidate) -> Evidence | None:
    """A hint where the requests that fail are ones that a route used to send to another Service."""
    workload, ref, streak = failure.workload, candidate.delta.ref, failure.symptom.streak
    if ref.kind not in ROUTE_KINDS or not streak or ref not in workload.objects:
        return None
    adapter, own = adapter_for(workload.objects[ref]), set(services_of(workload.obj, workload.objects))
    for path in streak.routes:
        now, before = (
            adapter.serving(each[ref], path) if ref in each else set()
            for each in (workload.objects, candidate.undone)
        )
        if now & own and before and not before & own:
            reason = f"it sent {path} to {workload.ref.name}, and away from {min(before).name}"
            return hint(Weight.VALUE, reason, next(iter(failure.symptom.errors), None))
    return None
