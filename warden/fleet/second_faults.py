"""A workload that fails after its fix may have been broken again, and then the fix is not to blame."""

from warden.domain.changes import apply_all
from warden.domain.errors import Declined
from warden.domain.incidents import Incident
from warden.fleet.estate import Estate
from warden.fleet.inquiry import Inquiry
from warden.gitops.environments import Environment


def refuse_revert_after_second_fault(estate: Estate, incident: Incident, environment: Environment) -> None:
    """Raises Declined where the failure is linked to a change that came after the diagnosis."""
    diagnosis, workload = incident.diagnosis, incident.workload
    assert diagnosis and diagnosis.head and workload
    fixed = apply_all(environment.render(estate.gitops.at(diagnosis.head)).objects, incident.patched)
    findings = Inquiry(estate.cluster, estate.gitops, workload, refuted=(), scene=None).findings
    for suspect, *_ in findings.suspects.values():
        change = suspect.change
        if not (delta := change.origin or change.delta).holds_in(fixed.get(delta.ref)):
            author = findings.author_of(change).short if change.commit else "an edit by hand"
            raise Declined(
                f"No revert was opened, since the failure points to a later change: {author} "
                f"({delta.ref.name}, {delta}). The next alert or sweep investigates it."
            )
