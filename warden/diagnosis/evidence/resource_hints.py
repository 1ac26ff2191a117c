"""Hints from changes that leave a container too little memory, CPU or time.

The weight grows with the size of the change. A memory limit that was halved is a strong hint for an OOM kill,
and one that was trimmed by a tenth is a weak one.
"""

from decimal import Decimal

from warden.diagnosis.candidates import Candidate
from warden.diagnosis.coupling import amounts
from warden.diagnosis.evidence.facts import Evidence, Failure, Weight, citation_for, hint, is_out_of_memory
from warden.diagnosis.evidence.refusals import growth, keys_set_by
from warden.diagnosis.logs.wording import (
    TIMEOUT,
    as_words,
)
from warden.diagnosis.symptoms import Kind
from warden.domain.objects import at, containers, quantity

_LITTLE_CPU = Decimal("0.1")


def less_memory(failure: Failure, candidate: Candidate) -> Evidence | None:
    delta, container = candidate.delta, failure.symptom.container
    if not is_out_of_memory(failure):
        return None
    if delta.ref.kind == "LimitRange":
        has_own = at(containers(failure.workload.obj).get(container or ""), "resources", "limits", "memory")
        is_default = {"default", "memory"} <= keys_set_by(delta) and (growth(delta) or 0) < 1
        return (
            hint(Weight.NAME, "it sets the limit that the container gets")
            if is_default and not has_own
            else None
        )
    if candidate.field != ("resources", "limits", "memory") or container not in (None, candidate.container):
        return None
    if delta.new is None:
        return hint(Weight.NAME, "without it a LimitRange's default applies")
    is_steep = (growth(delta) or 0) <= Decimal("0.5")
    return hint(Weight.VALUE if is_steep else Weight.FIELD, "the container needs more than this limit")


def larger_setting(failure: Failure, candidate: Candidate) -> Evidence | None:
    """A hint where a number in the settings, such as a cache's size, grew enough to use up memory or start-up
    time.
    """
    symptom, pair = failure.symptom, amounts(candidate.delta)
    is_slow = symptom.kind is Kind.PROBE and symptom.detail != "readinessProbe" and not symptom.errors
    if not (pair and symptom.container in candidate.configures and (is_out_of_memory(failure) or is_slow)):
        return None
    old, new = pair
    if is_out_of_memory(failure) and symptom.kind is not Kind.MEMORY and 4 * new <= old:
        return hint(Weight.TOPIC, "it gives the program far less memory")
    factor = new / max(old, Decimal(1))
    limit = quantity(
        at(containers(failure.workload.obj)[str(symptom.container)], "resources", "limits", "memory")
    )
    if limit and not is_slow and old < limit <= new:
        return hint(Weight.NAME, "it asks for more memory than the container's limit")
    reason = "it makes the start outlast the probe" if is_slow else "it makes the container use more memory"
    if factor >= 4:
        return hint(Weight.TOPIC if factor >= 8 else Weight.FIELD, reason)
    return hint(Weight.SETTING, reason) if factor >= 2 else None


def shortens_a_wait(candidate: Candidate) -> Decimal:
    """The factor by which a timeout setting fell: 10 for 30s to 3s. It is 0 for any other change."""
    pair = amounts(candidate.delta)
    is_wait = {"timeout", "deadline"} & set(as_words(" ".join(candidate.names)).split())
    return pair[0] / pair[1] if is_wait and pair and pair[1] else Decimal(0)


def shorter_wait(failure: Failure, candidate: Candidate) -> Evidence | None:
    citation, factor = citation_for(failure, TIMEOUT), shortens_a_wait(candidate)
    if not citation or factor < 2 or candidate.workload is not failure.workload:
        return None
    return hint(
        Weight.TOPIC if factor >= 10 else Weight.FIELD,
        "calls time out, and this shortened a timeout",
        citation,
    )


def less_cpu(failure: Failure, candidate: Candidate) -> Evidence | None:
    symptom, delta = failure.symptom, candidate.delta
    if symptom.kind is not Kind.PROBE or candidate.field != ("resources", "limits", "cpu"):
        return None
    if candidate.container != symptom.container or "statuscode: 4" in symptom.status.quote:
        return None
    is_steep = (growth(delta) or 0) <= Decimal("0.25") and (quantity(delta.new) or 1) <= _LITTLE_CPU
    return hint(
        Weight.NAME if is_steep else Weight.SETTING, "with so little CPU it is too slow for the probe"
    )
