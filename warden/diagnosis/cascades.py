"""Finds the failures that only follow from another one.

If the API returns 500s because its database is in a crash loop, the API's last commit is not the cause. Each
failure is linked to the one that explains it, and the cause is looked for at the end of that chain.
"""

from collections.abc import Sequence

from warden.diagnosis.evidence.contrast import contrast
from warden.diagnosis.evidence.facts import EvidenceKind, Failure
from warden.diagnosis.evidence.reach import Reach
from warden.diagnosis.graph.kinds.service import endpoints_changed
from warden.diagnosis.graph.walk import callees
from warden.diagnosis.health.examination import failed_alongside, fails_requests
from warden.diagnosis.logs.wording import ERROR_REPLY, NETWORK, mentions
from warden.diagnosis.ranking import Assessment
from warden.diagnosis.symptoms import VAGUE, Kind
from warden.domain.objects import Ref, ref_of


def explained_by(failure: Failure, others: Sequence[Failure]) -> Failure | None:
    """The other failure that this one follows from, if any."""
    workload, symptom = failure.workload, failure.symptom
    own = [each for each in others if each.workload is workload and each is not failure]
    is_mere_result = symptom.kind in (Kind.PENDING, Kind.JOB) and symptom.detail != "DeadlineExceeded"
    specific = [each for each in own if each.symptom.is_certain and each.symptom.kind is not symptom.kind]
    if is_mere_result and specific:
        return specific[0]
    references = [each for each in others if each.symptom.kind is Kind.REFERENCE and each is not failure]
    if cause := next((each for each in references if _runs_into(failure, each)), None):
        return cause
    if symptom.kind not in VAGUE:
        return None
    for service, callee in callees(workload.obj, workload.objects):
        for other in others:
            if other.workload.ref == ref_of(callee) and _reaches_caller(failure, other, service):
                return other
    # If the same template worked before, the cause is elsewhere. Look for a peer that failed at that time.
    timeline, peers = failure.timeline, {each.ref for each in workload.peers} if symptom.streak else set()
    if peers and timeline.good and timeline.good[0].template == timeline.bad[0].template:
        alongside = (e for e in others if e.workload.ref in peers and failed_alongside(e.workload, workload))
        return next((each for each in alongside if each.symptom.is_certain), None)
    return None


def _runs_into(failure: Failure, broken: Failure) -> bool:
    """Whether a failure is what one would expect of this broken reference."""
    workload, symptom = failure.workload, failure.symptom
    reference = broken.workload.reference(broken.symptom)
    is_own = broken.workload is workload
    if reference.kind == "Node":
        return is_own and symptom.kind is Kind.UNSCHEDULABLE
    if reference.kind in ("ConfigMap", "PersistentVolumeClaim"):
        return is_own and symptom.kind is not Kind.REFERENCE and reference.citation.quote in symptom.text
    if symptom.kind not in VAGUE or reference.kind == "backend":
        return False
    if reference.kind == "variable":
        return is_own
    if not any(each.service == reference.service for each in workload.addresses):
        return False
    if reference.address and is_own and reference.address.appears_in(symptom.error_text, workload.objects):
        return True
    if reference.kind == "overreach" and ERROR_REPLY.search(symptom.error_text):
        # The Service also selects another application's pods, which don't know the request.
        return True
    return reference.service is not None and _may_be_about(failure, reference.service)


def _may_be_about(failure: Failure, service: Ref) -> bool:
    """True if the error names this Service, or names none and could be that of a failed call."""
    symptom = failure.symptom
    if named := [each for each in failure.workload.addresses_in(symptom.error_text) if not each.is_local]:
        return any(each.service == service for each in named)
    is_wordless = (
        all(event.status or not event.is_failure for event in symptom.events)
        and symptom.kind is not Kind.CRASH
    )
    return (
        is_wordless
        or not symptom.errors
        or bool(NETWORK.search(symptom.error_text))
        or mentions(symptom.error_text, service.name)
    )


def _reaches_caller(failure: Failure, theirs: Failure, service: Ref) -> bool:
    """Whether a dependency's failure is one that its caller would notice."""
    workload = failure.workload
    if theirs.symptom.kind is Kind.REFERENCE or not fails_requests(theirs.symptom):
        return False
    if workload.is_serving(service):
        # While old pods still serve, callers don't notice that the new ones fail.
        is_hidden = theirs.symptom.kind is not Kind.ERRORS and bool(theirs.workload.healthy_pods)
        return not theirs.symptom.is_young and not is_hidden and _may_be_about(failure, service)
    if _may_be_about(failure, service):
        return True
    # The Service has no ready endpoint, and a client can report that in any words. So it is the cause, unless
    # it was already down when the caller last worked.
    down_since, good = endpoints_changed(workload.state, service), failure.timeline.good
    return not (down_since and good and down_since < good[0].started)


def is_unrelated(latent: Assessment, failures: Sequence[Failure]) -> bool:
    """Whether a broken reference that no error mentions has nothing to do with the workload's failures."""
    for failure in failures:
        if failure.workload is not latent.failure.workload or not failure.symptom.pods:
            continue
        candidate = latent.candidate
        is_own = bool(candidate.template_path or candidate.configures)
        placed = contrast(failure, candidate, Reach.POD if is_own else Reach.EDGE)
        # A second fault can hide behind the first only in the pod's own settings, and only if no good run had
        # it.
        if not is_own or (placed and placed.kind is EvidenceKind.AGAINST):
            return True
    return False
