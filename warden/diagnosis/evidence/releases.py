"""A Service that no longer fits its own release's pods, since the chart's version changed."""

from datetime import timedelta

from warden.diagnosis.candidates import Candidate
from warden.diagnosis.drift import written_at
from warden.diagnosis.evidence.facts import Evidence, Failure, proof
from warden.domain.objects import at, list_at
from warden.domain.unrendered import is_version

_LATELY = timedelta(days=1)


def breaks_its_service(failure: Failure, candidate: Candidate) -> Evidence | None:
    """No earlier Service is kept to compare with. But one chart wrote both ends, and nobody else did."""
    workload, change = failure.workload, candidate.opaque
    if not (change and change.commit and is_version(change.delta) and candidate.is_in(workload)):
        return None
    broken = workload.reference(failure.symptom)
    if broken.kind not in ("selector", "targetPort") or not broken.is_certain or not broken.service:
        return None
    service = workload.objects.get(broken.service)
    ours, its = (at(each, "metadata", "labels", "helm.sh/chart") for each in (workload.obj, service))
    is_by_hand = any(at(manager, "fields") for manager in list_at(service, "metadata", "managedFields"))
    written = written_at(service) or workload.state.now
    if not ours or ours != its or is_by_hand or not timedelta() <= written - change.commit.time < _LATELY:
        return None
    return proof(f"this version wrote both, and {failure.symptom.summary}", failure.symptom.status)
