"""Evidence from a failed probe, about a change to that probe or to the port that it asks.

The kubelet's message says how the probe failed. "Connection refused" fits a changed port, a 404 fits a
changed path, and a timeout fits a shorter `timeoutSeconds`. A change is blamed only if it fits.
"""

import re
from typing import Any

from warden.diagnosis.candidates import Candidate
from warden.diagnosis.coupling import PROBE_TIMING, number_swap
from warden.diagnosis.evidence.facts import Evidence, Failure, Weight, hint, proof
from warden.diagnosis.graph.configuration import settings_of
from warden.diagnosis.graph.references import declared_ports
from warden.diagnosis.logs.wording import TIMEOUT, mentions, quotes
from warden.diagnosis.symptoms import Kind
from warden.domain.changes import apply_all, text_of
from warden.domain.objects import Object, at, containers, mapping_at

_WRONG_REQUEST = re.compile(
    r"(?i)statuscode: 40[0-5]|HTTPS? (response|client|request)|tls:|not found|no such"
)
NOT_LISTENING = re.compile(r"refused|failed to connect|strconv|port .* not found")
_LOOPBACK = re.compile(r"\b127\.0\.0\.1\b|\blocalhost\b|::1\b")


def wrong_probe(failure: Failure, candidate: Candidate) -> Evidence | None:
    """The probe that fails is the one that changed, and it fails in the way that the change explains."""
    symptom, delta = failure.symptom, candidate.delta
    if symptom.kind is not Kind.PROBE or candidate.container != symptom.container:
        return None
    message = symptom.status.quote
    is_unanswered = bool(NOT_LISTENING.search(message) or TIMEOUT.search(message))
    if candidate.is_field("ports") and delta.path[-1] == "containerPort" and f":{delta.new}" in message:
        is_stray = _has_left_the_listener(candidate) or not symptom.is_young
        return proof(f"nothing listens on port {delta.new}") if is_unanswered and is_stray else None
    if not candidate.is_field(symptom.detail) or candidate.field[-1] in PROBE_TIMING or delta.new is None:
        return None
    if is_unanswered and (port := _port(delta.path[-1], delta.new)):
        is_known = port in declared_ports(failure.workload.obj) or is_configured(candidate, port)
        if _has_left_the_listener(candidate) or not is_known:
            return proof(f"nothing listens on port {port}")
    if NOT_LISTENING.search(message) and len(candidate.field) > 1:
        return None  # the request never arrived, so what it asks for doesn't matter
    if _WRONG_REQUEST.search(message) or "exec" in candidate.field or at(delta.new, "exec"):
        return proof("the container doesn't answer the probe as it is now written")
    return hint(Weight.FIELD, "it changed the probe that fails")


def too_little_time(failure: Failure, candidate: Candidate) -> Evidence | None:
    """A hint where the change shortened a probe's timeout, or the time that the container has to start."""
    symptom, delta = failure.symptom, candidate.delta
    if symptom.kind is not Kind.PROBE or candidate.container != symptom.container:
        return None
    if candidate.field == (symptom.detail, "timeoutSeconds"):
        is_shorter = int(delta.new or 1) < int(delta.old or 1) and TIMEOUT.search(symptom.status.quote)
        return hint(Weight.NAME, "it left the probe too little time for an answer") if is_shorter else None
    is_timing = candidate.field[-1:] and (candidate.field[-1] in PROBE_TIMING or delta.new is None)
    if symptom.detail == "readinessProbe" or not (
        candidate.is_field(symptom.detail, "startupProbe") and is_timing
    ):
        return None
    # One commit may shorten several of a probe's times, each by a little.
    together = apply_all(
        failure.workload.objects, [c.delta.inverse() for c in (candidate.change, *candidate.siblings)]
    )
    now, without, before = (
        _allowance(containers(objects[delta.ref])[str(candidate.container)])
        for objects in (failure.workload.objects, candidate.undone, together)
    )
    if now >= without:
        return None
    # A probe that gets a wrong answer would fail however long it waited.
    is_steep = now <= 0.7 * before and "statuscode: 4" not in symptom.status.quote
    return hint(Weight.NAME if is_steep else Weight.SETTING, "it left the container less time to start")


def moved_listener(failure: Failure, candidate: Candidate) -> Evidence | None:
    """A hint where a setting moved the program to another port or to loopback, and the probe wasn't moved."""
    symptom, delta = failure.symptom, candidate.delta
    message = symptom.status.quote
    if symptom.kind is not Kind.PROBE or symptom.container not in candidate.configures:
        return None
    if not (NOT_LISTENING.search(message) or TIMEOUT.search(message)):
        return None
    if is_bound_to_loopback(candidate):
        return hint(Weight.VALUE, "it listens on loopback now, which the kubelet can't reach", symptom.status)
    swap = number_swap(delta)
    calls_out = any(not each.is_local for side in candidate.addresses for each in side)
    if swap and mentions(message, swap[0]) and not calls_out:
        return hint(Weight.VALUE, f"the probe still expects it on port {swap[0]}", symptom.status)
    return None


def is_bound_to_loopback(candidate: Candidate) -> bool:
    old, new = text_of(candidate.delta.old), text_of(candidate.delta.new)
    was_callers = any(not each.is_local for each in candidate.addresses[0])
    return bool(_LOOPBACK.search(new)) and not _LOOPBACK.search(old) and "://" not in new and not was_callers


def _allowance(container: Object) -> int:
    """About how long a container may take to start before it is killed."""
    probe = PROBE_TIMING | (mapping_at(container, "startupProbe") or mapping_at(container, "livenessProbe"))
    return int(probe["initialDelaySeconds"]) + int(probe["periodSeconds"]) * int(probe["failureThreshold"])


def _port(field: str, value: Any) -> Any:
    handlers = (value, *(at(value, handler) for handler in ("httpGet", "tcpSocket", "grpc")))
    return value if field == "port" else next(filter(None, (at(each, "port") for each in handlers)), None)


def _has_left_the_listener(candidate: Candidate) -> bool:
    """True if the container declares or is configured with the old port, and not with the new one."""
    old, new = candidate.delta.old, candidate.delta.new
    declared = declared_ports(candidate.workload.obj)
    if isinstance(old, int | str) and old in declared and isinstance(new, int | str) and new not in declared:
        return True
    return is_configured(candidate, old) and not is_configured(candidate, new)


def is_configured(candidate: Candidate, port: object) -> bool:
    settings = settings_of(candidate.workload.obj, candidate.workload.objects)
    return isinstance(port, int) and any(quotes(setting.text, str(port)) for setting in settings)
