"""One incident, from top to bottom. Each step takes the stored incident and returns it one stage on."""

from collections.abc import Callable
from dataclasses import asdict, replace
from datetime import timedelta

from warden.diagnosis.hypotheses import for_rehearsal
from warden.domain.diffs import applicable_diff, readable_diff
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
from warden.domain.incidents import Category, Diagnosis, Incident, Outcome, Refuted, Stage, Verification
from warden.domain.pull_requests import RehearsalCheck
from warden.fleet.agents.diagnostician import Diagnostician
from warden.fleet.agents.remediator import Remediator
from warden.fleet.agents.triage import Triage
from warden.fleet.agents.verifier import Verifier
from warden.fleet.comments import refutation_note, withdrawal_note
from warden.fleet.confirmation import AlreadyHealthy, Confirmation
from warden.fleet.correcting import Correcting
from warden.fleet.facts import refuse_marked
from warden.fleet.lapsing import is_needless, lull_of
from warden.fleet.offers import Offering, following, offer_that_covers
from warden.fleet.owners import find_workload
from warden.fleet.proposals import rehearsal_comment, revert_proposal, terms_of
from warden.fleet.recollection import Recollection
from warden.fleet.shift import Shift
from warden.fleet.unnamed import diagnose_unnamed
from warden.fleet.unowned import diagnose_without_workload
from warden.fleet.watching import as_merged, look
from warden.fleet.withdrawal import withdraw
from warden.forge.protocol import updated_head
from warden.ledger import actors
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
            Stage.AWAIT_MERGE: self.await_merge,
            Stage.VERIFY: self.verify,
            # A correction starts with these two instead, and its revert then awaits a merge like any fix.
            Stage.CORRECT: lambda: Correcting(self).correct(),
            Stage.REVERT: lambda: Correcting(self).revert(),
        }
        return steps[self.incident.stage]()

    def triage(self) -> Incident:
        """Dismisses a duplicate, or an alert that names neither an object nor a covered namespace."""
        if known := Recollection(self.fleet.memory, self.incident, self.fleet.clock()).duplicate_of():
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
                diagnosis = diagnostician.diagnosis
            else:
                diagnosis = diagnose_without_workload(estate, incident.alert)
        except ReadDenied as error:
            summary = f"Warden can't tell what is wrong. {error}"
            diagnosis = Diagnosis(
                category=Category.PERMISSIONS, summary=summary, next_command="kubectl auth can-i --list"
            )
        if estate.rehearses and estate.forge:
            diagnosis = for_rehearsal(diagnosis)
        incident = recollection.told(diagnosis)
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
        offering = Offering(store=fleet.store, incident=incident, terms=terms_of(estate))
        confirmation = Confirmation(estate=estate, offering=offering, ledger=fleet.ledger, now=fleet.clock())
        judged = self.rulings.consequence
        remediator = Remediator(
            estate.gitops,
            estate.forge,
            incident,
            lambda patch: offering.proposal(patch, judged(patch)),
        )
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
        patch, pull_request = remediator.proposed, remediator.pull_request
        assert patch
        if pull_request and pull_request.state != "open":
            reason = f"Pull request {pull_request.url} offered this fix, and was {pull_request.state}."
            return incident.closed(Outcome.ESCALATED, reason)
        if pull_request:
            self.record_effect("remediator", pull_request.url, patch)
        return replace(
            incident,
            stage=Stage.AWAIT_MERGE if pull_request else Stage.CLOSED,
            outcome=Outcome.PROPOSED,
            patched=patch.deltas,
            diff=applicable_diff(patch),
            readable_diff=readable_diff(patch),
            consequence=judged(patch),
            offer=offering.offer(patch, pull_request, confirmation.unwell),
            pull_request=pull_request,
        )

    def await_merge(self) -> Incident:
        """One look at the pull request. Warden withdraws one that is refuted or no longer needed."""
        incident, forge = self.incident, self.estate.required_forge()
        assert incident.pull_request and incident.offer
        offer, pull_request = incident.offer, forge.pull_request(incident.pull_request.number)
        if pull_request.branch != incident.pull_request.branch:
            reason = "Its pull request is not in this estate's repository, so Warden can't follow it."
            return replace(incident, pull_request=None).closed(Outcome.ESCALATED, reason)
        offer = replace(offer, updated_head=updated_head(forge, pull_request, offer.commit))
        incident = replace(incident, pull_request=pull_request, offer=offer)
        if pull_request.state == "merged":
            incident = as_merged(self.estate, incident)
            seen = Verification(merge_seen=self.fleet.clock())
            return replace(incident, stage=Stage.VERIFY, verification=seen)

        if pull_request.state == "closed" and (
            late := taken_back(self.fleet.store, "withdrawn", pull_request.url)
        ):
            return incident.closed(Outcome.WITHDRAWN, late.reason)
        if incident.correction and pull_request.state == "open":
            return incident  # it mends no failure, so neither health nor a rehearsal makes it needless

        # Each reason to close it is stored first, so that after a crash the close isn't taken for a person's.
        is_wardens = not incident.is_touched
        if is_wardens and offer.rehearsal and offer.rehearsal.verdict == "not_healed":
            withdrawn = self._withdrawn(incident, refutation_note(offer.rehearsal))
            return _on_to_the_next_suspect(withdrawn, offer.rehearsal) if withdrawn else incident
        if is_wardens and offer.lull and offer.lull.ending and is_needless(self.fleet.store, incident):
            withdrawn = self._withdrawn(incident, withdrawal_note(offer.lull.ending))
            return withdrawn.closed(Outcome.WITHDRAWN, offer.lull.ending) if withdrawn else incident
        if pull_request.state == "closed":
            return incident.closed(Outcome.REJECTED, "The pull request was closed without a merge.")

        check = forge.rehearsal(pull_request.head) if self.estate.rehearses and pull_request.head else None
        if check and check != offer.rehearsal and is_wardens:
            forge.comment(pull_request.number, rehearsal_comment(check, str(pull_request.head)))
            body = {"pull_request": pull_request.url, "commit": pull_request.head, **asdict(check)}
            self.fleet.ledger.append(incident.id, actor=actors.FLEET, kind="rehearsal", body=body)
            return replace(incident, offer=replace(offer, rehearsal=check))
        return replace(
            incident,
            offer=replace(offer, lull=lull_of(self.estate, self.fleet.store, incident, self.fleet.clock())),
        )

    def verify(self) -> Incident:
        """One look at the cluster. A reading that has held is reported, and may bring a revert."""
        assert self.incident.pull_request
        if late := taken_back(self.fleet.store, "reverted", self.incident.pull_request.url):
            return self.incident.closed(Outcome.EXPIRED, late.reason)
        # Waiting is plain code, and costs no tokens. The verifier runs when there is something to report.
        seen, due = look(self.estate, self.incident, self.fleet.clock())
        incident = replace(self.incident, verification=seen)
        if due in (None, incident.outcome):
            if self.fleet.clock() - seen.merge_seen > _VERIFICATION_ENDS:
                return incident.closed(Outcome.ESCALATED, "Warden stops watching after a week.")
            return incident
        estate, terms, judged = self.estate, terms_of(self.estate), self.rulings.consequence
        verifier = Verifier(
            lambda: look(estate, incident, self.fleet.clock()),
            estate,
            estate.required_forge(),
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
        incident = replace(incident, verification=verifier.verification, revert=verifier.revert)
        if verifier.outcome in (None, incident.outcome):
            return incident
        if verifier.revert:
            self.record_effect("verifier", verifier.revert.url, *verifier.patches.values())
        is_final = verifier.outcome not in (Outcome.NOT_APPLIED, Outcome.AWAITING_RESTART)
        return replace(incident, outcome=verifier.outcome, stage=Stage.CLOSED if is_final else Stage.VERIFY)

    def _withdrawn(self, incident: Incident, note: str) -> Incident | None:
        self.hold()
        return withdraw(self.fleet, incident, note)


def _on_to_the_next_suspect(incident: Incident, check: RehearsalCheck) -> Incident:
    assert incident.pull_request and incident.diagnosis and incident.diagnosis.fix
    closed = incident.pull_request
    if incident.refuted:
        reason = f"Two fixes failed their rehearsals: {incident.refuted.pull_request.url} and {closed.url}."
        return incident.closed(Outcome.ESCALATED, reason)
    return replace(
        incident,
        stage=Stage.DIAGNOSE,
        outcome=None,
        refuted=Refuted(deltas=incident.diagnosis.fix.deltas, pull_request=closed, summary=check.summary),
        patched=(),
        diff=None,
        readable_diff=None,
        consequence=None,
        offer=None,
        pull_request=None,
    )
