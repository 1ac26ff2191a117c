"""One incident, from top to bottom. Each step takes the stored incident and returns it one stage on."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import timedelta

from warden.diagnosis.health.workloads import WorkloadState
from warden.domain.errors import (
    BudgetExhausted,
    CapReached,
    Declined,
    ModelError,
    ModelUnavailable,
    ReadDenied,
    RenderError,
    Stale,
)
from warden.domain.incidents import Category, Diagnosis, Incident, Outcome, Stage
from warden.fleet.agents.diagnostician import Diagnostician
from warden.fleet.agents.remediator import Remediator
from warden.fleet.agents.triage import Triage
from warden.fleet.agents.verifier import Verifier
from warden.fleet.confirmation import AlreadyHealthy, Confirmation
from warden.fleet.correcting import Correcting
from warden.fleet.earlier_changes import left_to_an_earlier_incident
from warden.fleet.facts import refuse_marked
from warden.fleet.merging import await_fix, await_revert
from warden.fleet.offers import Offering, following, offer_that_covers
from warden.fleet.openings import OPENINGS
from warden.fleet.overtaking import look_for_overtaking
from warden.fleet.own_faults import as_diagnosed
from warden.fleet.owners import find_workload
from warden.fleet.proposals import revert_proposal, terms_of
from warden.fleet.recollection import Recollection
from warden.fleet.recoveries import recovered_at
from warden.fleet.shift import Shift
from warden.fleet.unnamed import diagnose_unnamed
from warden.fleet.unowned import diagnose_without_workload
from warden.fleet.watching import is_still_waiting, look
from warden.store.marks import taken_back

WAITING = (Stage.CORRECT, Stage.REVERT, Stage.AWAIT_MERGE, Stage.VERIFY)
_VERIFICATION_ENDS = timedelta(days=7)


def may_look_early(incident: Incident) -> bool:
    """It waits only for its next poll. One that has been set back must wait out its pause."""
    return incident.stage in WAITING and not incident.setback


class Steps(Shift):
    def take(self) -> Incident:
        steps: dict[Stage, Callable[[], Incident]] = {
            Stage.TRIAGE: self.triage,
            Stage.DIAGNOSE: self.diagnose,
            Stage.REMEDIATE: self.remediate,
            Stage.AWAIT_MERGE: lambda: await_fix(self),
            Stage.VERIFY: self.verify,
            # A correction starts with these two instead, and its revert then awaits a merge like any fix.
            Stage.CORRECT: lambda: Correcting(self).correct(),
            Stage.REVERT: lambda: Correcting(self).revert(),
        }
        return self._interrupted_opening() or steps[self.incident.stage]()

    def triage(self) -> Incident:
        """Dismisses a duplicate, or an alert that names neither an object nor a covered namespace."""
        recollection = Recollection(self.fleet.memory, self.incident, self.fleet.clock())
        if known := recollection.duplicate_of(recovered_at(self.fleet.store, self.incident.key)):
            reason = f"A duplicate: this failure is already known ({known.headline}, belief {known.id})."
            return replace(self.incident, remembered=(known,)).closed(Outcome.DISMISSED, reason)
        triage = Triage(self.incident.alert)
        self.run("triage", triage.task(), self.estate.namespaces or None)
        if triage.is_dismissed:
            if diagnosis := diagnose_unnamed(self.incident.alert, self.estate.namespaces):
                return replace(self.incident, diagnosis=diagnosis).closed(Outcome.ESCALATED)
            return self.incident.closed(
                Outcome.DISMISSED, "The alert names no Kubernetes object to investigate."
            )
        return replace(
            self.incident, alert=replace(self.incident.alert, subject=triage.accepted), stage=Stage.DIAGNOSE
        )

    def diagnose(self) -> Incident:
        """Finds the change that is to blame. Without a fix, the incident ends here."""
        incident, estate, fleet = self.incident, self.estate, self.fleet
        recollection = Recollection(fleet.memory, incident, fleet.clock())
        examined: Sequence[WorkloadState] = ()
        try:
            if workload := incident.workload or find_workload(estate, incident.alert):
                # Memory is kept by workload, so until now there was none to read.
                recollection = Recollection(fleet.memory, replace(incident, workload=workload), fleet.clock())
                diagnostician = Diagnostician(
                    estate.readers,
                    workload,
                    incident.alert,
                    incident.refuted.deltas if incident.refuted else (),
                    recollection.favourite,
                    fleet.first_looks.take(incident.id, fleet.clock()),
                )
                self.run("diagnostician", diagnostician.task(), estate.namespaces or [workload.namespace])
                assert diagnostician.diagnosis
                diagnosis, examined = diagnostician.diagnosis, diagnostician.examined
            else:
                diagnosis = diagnose_without_workload(estate, incident.alert)
        except ReadDenied as error:
            summary = f"Warden can't tell what is wrong. {error}"
            diagnosis = Diagnosis(
                category=Category.PERMISSIONS, summary=summary, next_command="kubectl auth can-i --list"
            )
        incident = recollection.told(diagnosis)
        if examined:
            incident = as_diagnosed(fleet.store, estate, incident, examined)
        if diagnosis.fix:
            return replace(incident, stage=Stage.REMEDIATE)
        is_well = diagnosis.category in (Category.HEALTHY, Category.ROLLING_OUT)
        first = incident.refuted
        tried = f"The fix in {first.pull_request.url} failed its rehearsal." if first else None
        return incident.closed(Outcome.NO_ACTION if is_well else Outcome.ESCALATED, tried)

    def remediate(self) -> Incident:
        """Turns the fix into a patch and a pull request, if the cluster and git still agree with it."""
        incident, estate, fleet = self.incident, self.estate, self.fleet
        if estate.forge and (other := offer_that_covers(fleet.store, estate.forge, incident)):
            return following(incident, other)
        if estate.forge and (ended := left_to_an_earlier_incident(fleet.store, estate.forge, incident)):
            return ended
        writer = self.writer if estate.forge else None
        offering = Offering(store=fleet.store, incident=incident, terms=terms_of(estate), writer=writer)
        confirmation = Confirmation(estate=estate, offering=offering, ledger=fleet.ledger, now=fleet.clock())
        judged = self.rulings.consequence
        remediator = Remediator(estate.gitops, incident, lambda patch: offering.propose(patch, judged(patch)))
        try:
            self.run("remediator", remediator.task(), (), remediator.patches, confirmation)
        except AlreadyHealthy as healthy:
            return incident.closed(Outcome.NO_ACTION, str(healthy))
        except Stale as moved:
            if not incident.replanned:
                return replace(incident, stage=Stage.DIAGNOSE, replanned=str(moved))
            reason = (
                f"Warden stopped, since things keep moving: first {incident.replanned}, and then {moved}."
            )
            return incident.closed(Outcome.ESCALATED, reason)
        except (CapReached, Declined) as refusal:
            consequence = next(map(judged, remediator.patches.values()), None)
            capped = refusal.cap if isinstance(refusal, CapReached) else None
            return replace(incident, consequence=consequence, capped=capped).closed(
                Outcome.ESCALATED, str(refusal)
            )
        assert remediator.proposed
        pull_request = remediator.proposed.pull_request
        is_an_earlier_one = OPENINGS.get(fleet.store, incident.id) is None
        if pull_request and pull_request.state != "open" and is_an_earlier_one:
            reason = f"Pull request {pull_request.url} offered this fix, and was {pull_request.state}."
            return incident.closed(Outcome.ESCALATED, reason)
        return remediator.proposed

    def verify(self) -> Incident:
        """One look at the cluster. A reading that has held is reported, and may bring a revert."""
        incident, estate, store, now = self.incident, self.estate, self.fleet.store, self.fleet.clock()
        if incident.revert and incident.revert.state == "open":
            return await_revert(self)
        merged = incident.revert if incident.is_reverted else incident.pull_request
        assert merged
        if late := taken_back(store, "reverted", merged.url):
            return incident.closed(Outcome.EXPIRED, late.reason)
        # Waiting is plain code, and costs no tokens. The verifier runs when there is something to report.
        seen, due = look(estate, incident, now)
        incident = replace(incident, verification=seen)
        if seen.in_effect is None:
            incident, how = look_for_overtaking(estate, store, incident, now)
            if how:
                seen = replace(seen, summary=how, next_command=None)
                return replace(incident, verification=seen).closed(Outcome.OVERTAKEN)
        if due not in (None, incident.outcome):
            return self._report(incident)
        if now - seen.merge_seen > _VERIFICATION_ENDS:
            return incident.closed(Outcome.ESCALATED, "Warden stops watching after a week.")
        return incident if is_still_waiting(incident) else replace(incident, outcome=Outcome.PROPOSED)

    def _report(self, incident: Incident) -> Incident:
        estate, terms, judged = self.estate, terms_of(self.estate), self.rulings.consequence
        verifier = Verifier(
            lambda: look(estate, incident, self.fleet.clock()),
            estate,
            self.writer,
            incident,
            lambda seen, patch: revert_proposal(incident, seen, patch, judged(patch), terms),
        )
        assert incident.workload
        try:
            self.run(
                "verifier",
                verifier.task(),
                [incident.workload.namespace],
                verifier.patches,
                lambda patch: refuse_marked(self.fleet.ledger, estate, incident, patch.deltas),
            )
        except ModelError as error:
            if self.may_fall_back or isinstance(error, ModelUnavailable):
                raise
            return replace(incident, failure=error.failure).closed(Outcome.FAILED, str(error))
        except (BudgetExhausted, Declined, RenderError) as error:
            return incident.closed(Outcome.ESCALATED, str(error))
        if verifier.with_revert:
            return verifier.with_revert
        incident, outcome = replace(incident, verification=verifier.verification), verifier.outcome
        if outcome is None or outcome in (Outcome.NOT_APPLIED, Outcome.AWAITING_RESTART):
            return replace(incident, outcome=outcome or incident.outcome)
        if outcome is Outcome.RECOVERED and incident.is_reverted:
            outcome = Outcome.REVERTED
        return replace(incident, outcome=outcome, stage=Stage.CLOSED)

    def _interrupted_opening(self) -> Incident | None:
        """The result of a step that opened a pull request, and was cut short before it was stored."""
        opening = OPENINGS.get(self.fleet.store, self.incident.id)
        if opening is None:
            return None
        if opening.is_known_to(self.incident):
            OPENINGS.remove(self.fleet.store, self.incident.id)
            return None
        return self.writer.settle(opening)
