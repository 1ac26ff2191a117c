"""Names the two things that don't match, for a failure that has been there since the first commit.

With no good state in history there is nothing to restore. But Warden can still say "the probe asks port 8081,
and the pod declares 8080", and give the file and the line.
"""

from typing import NamedTuple

from warden.common.text import some
from warden.diagnosis.evidence.facts import Failure
from warden.diagnosis.evidence.probes import NOT_LISTENING
from warden.diagnosis.findings import Findings
from warden.diagnosis.graph.configuration import settings_of
from warden.diagnosis.graph.kinds.workload import claims_of
from warden.diagnosis.graph.references import declared_ports
from warden.diagnosis.logs.wording import quotes
from warden.diagnosis.symptoms import Kind
from warden.domain.objects import Ref, at, containers, mapping_at


class Mismatch(NamedTuple):
    sentence: str  # empty where the symptom's own summary has both sides
    ref: Ref
    words: tuple[str, ...]  # what the line that is wrong holds


def mismatch_in(findings: Findings, failure: Failure) -> str | None:
    """Both sides, with the file and line of the one that git holds."""
    found = _reference(failure) or _probe_port(failure) or _storage_class(failure)
    if found is None:
        return None
    place = findings.provenance.place_of(found.ref, found.words) if findings.provenance else None
    return " ".join(filter(None, (found.sentence, place and f"That is set in {place}."))) or None


def _reference(failure: Failure) -> Mismatch | None:
    if failure.symptom.kind is not Kind.REFERENCE:
        return None
    reference = failure.workload.reference(failure.symptom)
    if reference.address:
        return Mismatch("", reference.address.setting.ref, (reference.address.host,))
    if written := reference.written:
        return Mismatch("", written.ref, (written.path[-1], str(written.old), *written.path[-2:-1]))
    if reference.kind == "targetPort" and reference.service:
        return Mismatch("", reference.service, ("targetPort", reference.citation.quote))
    return Mismatch("", failure.workload.ref, (reference.citation.quote.rpartition(":")[2],))


def _probe_port(failure: Failure) -> Mismatch | None:
    workload, symptom = failure.workload, failure.symptom
    if symptom.kind is not Kind.PROBE or not NOT_LISTENING.search(symptom.status.quote):
        return None
    probe = mapping_at(containers(workload.obj), symptom.container or "", symptom.detail)
    port = next(
        filter(None, (at(probe, handler, "port") for handler in ("httpGet", "tcpSocket", "grpc"))), None
    )
    declared = declared_ports(workload.obj)
    if (
        not port
        or port in declared
        or any(quotes(s.text, str(port)) for s in settings_of(workload.obj, workload.objects))
    ):
        return None
    ports = some(sorted(map(str, declared))) or "no port"
    return Mismatch(
        f"The probe asks port {port}, and the pod declares {ports}.",
        workload.ref,
        ("port", str(port), symptom.detail),
    )


def _storage_class(failure: Failure) -> Mismatch | None:
    workload, symptom = failure.workload, failure.symptom
    if symptom.kind is not Kind.UNSCHEDULABLE or "unbound" not in symptom.status.quote or not symptom.detail:
        return None
    claim = next(iter(claims_of(workload.obj)), workload.ref)
    return Mismatch("", claim, ("storageClassName", symptom.detail))
