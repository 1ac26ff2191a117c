"""Collects the hints that one change may have caused one failure.

A hint is a sign that falls short of proof, such as a lowered memory limit beside an OOM kill. Each rule looks
at one kind of field, and returns a hint with a weight, or None. `ranking.py` uses the heaviest hint of each
change to put the suspects in order. To add a rule, write it in the module for its topic and list it in
`_HINTS`.
"""

from collections.abc import Callable

from warden.diagnosis.candidates import Candidate
from warden.diagnosis.evidence import container_hints, network_hints, probes, resource_hints
from warden.diagnosis.evidence.error_text import named_by_error
from warden.diagnosis.evidence.facts import Evidence, Failure, Weight, hint
from warden.diagnosis.logs.wording import (
    NO_CONNECTION,
)
from warden.domain.unrendered import is_version

_HINTS: tuple[Callable[[Failure, Candidate], Evidence | None], ...] = (
    container_hints.new_program,
    resource_hints.less_memory,
    resource_hints.larger_setting,
    resource_hints.shorter_wait,
    resource_hints.less_cpu,
    container_hints.moved_files,
    container_hints.port_clash,
    container_hints.hardened,
    container_hints.lost_access,
    network_hints.new_address,
    network_hints.encryption,
    network_hints.name_resolution,
    network_hints.moved_server,
    network_hints.changed_callee,
    network_hints.rerouted,
    network_hints.left_behind,
    container_hints.injected_variable,
    probes.too_little_time,
    probes.moved_listener,
)


def hints_for(failure: Failure, candidate: Candidate) -> list[Evidence]:
    if candidate.opaque and is_version(candidate.delta):
        return [hint(Weight.RELEASE, "another version of a chart or a base can change anything in it")]
    found = list(filter(None, (rule(failure, candidate) for rule in _HINTS)))
    gone, brought = candidate.addresses
    # An address is judged by where it leads, and not by its words, which every network error repeats.
    is_about_address = bool(gone or brought) and NO_CONNECTION.search(failure.symptom.error_text)
    if not is_about_address and (named := named_by_error(failure, candidate)):
        found.append(named)
    return found
