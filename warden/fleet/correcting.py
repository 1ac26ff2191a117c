"""A correction's own two steps. Either may be repeated after a crash, and comes to the same end."""

from dataclasses import replace

from warden.domain.corrections import Correction
from warden.domain.errors import Declined
from warden.domain.incidents import Incident, Offer, Outcome, Stage
from warden.fleet.comments import correction_note
from warden.fleet.disclosure import disclosure_of
from warden.fleet.facts import marked, refuse_marked
from warden.fleet.offers import with_patch
from warden.fleet.polling import note_event
from warden.fleet.proposals import correction_proposal, terms_of
from warden.fleet.retreat import Retreat
from warden.fleet.shift import Shift
from warden.forge.protocol import updated_head
from warden.gitops.search import find_patch
from warden.ledger import actors
from warden.ledger.chain import Entry, EntryKind
from warden.store.marks import Fate, TakenBack, set_taken_back, taken_back


class Correcting:
    def __init__(self, shift: Shift) -> None:
        assert shift.incident.correction
        self._shift, self._fleet, self._estate = shift, shift.fleet, shift.estate
        self._incident, self._correction = shift.incident, shift.incident.correction

    def correct(self) -> Incident:
        """Withdraws the earlier pull request if it can, and says what is done and what can't be."""
        correction = self._withdrawn(self._refreshed(self._correction))
        is_withdrawn = bool(self._entry("withdrawal"))
        correction = self._entered(correction, is_withdrawn)
        assert self._incident.diagnosis
        diagnosis = replace(self._incident.diagnosis, summary=" ".join(correction.disclosure))
        incident = replace(self._incident, correction=correction, diagnosis=diagnosis)
        if correction.is_to_revert:
            return replace(incident, stage=Stage.REVERT)
        is_at_large = correction.pull_request and correction.pull_request.state != "closed"
        outcome = Outcome.ESCALATED if is_at_large and correction.has_leaned else Outcome.NO_ACTION
        return incident.closed(Outcome.WITHDRAWN if is_withdrawn else outcome)

    def revert(self) -> Incident:
        """Waits its turn, and then proposes. Raises Declined where a person must decide."""
        incident, correction, estate, fleet = self._incident, self._correction, self._estate, self._fleet
        assert incident.diagnosis and incident.workload and correction.pull_request
        if all(each.subject != correction.fact.subject for each in marked(fleet.ledger)):
            return incident.closed(Outcome.NO_ACTION, "The mark has been lifted.")
        ahead = [each for name in correction.after if (each := fleet.store.incident(name))]
        if any(each.stage is not Stage.CLOSED for each in ahead):
            return incident

        head = estate.gitops.head()
        environment = estate.gitops.environment(incident.diagnosis.sources, incident.workload.namespace)
        objects = environment.render(head).objects
        deltas = [delta for delta in correction.deltas if delta.holds_in(objects.get(delta.ref))]
        if not deltas:
            return incident.closed(Outcome.NO_ACTION, "Git no longer has what it brought in.")
        if stuck := next((e for e in ahead if e.outcome not in (Outcome.RECOVERED, Outcome.NO_ACTION)), None):
            raise Declined(
                f"No revert was opened: {stuck.id} had to be taken back first, and ended as {stuck.outcome}. "
                "Settle that one, and then take this back by hand."
            )
        if (earlier := fleet.store.incident(correction.incident)) is None:
            raise Declined("No revert was opened, since retention has removed the earlier incident.")
        way = Retreat(
            estate=estate, store=fleet.store, ledger=fleet.ledger, earlier=earlier, deltas=deltas, head=head
        ).way()
        patch = find_patch(environment, head, way.fix)
        if fleet.store.reserve_pull_request(incident, incident.id, fleet.clock(), estate.caps):
            return incident  # until there is room

        shift = self._shift
        shift.permit(
            "verifier",
            "propose_revert",
            patch,
            lambda p: refuse_marked(fleet.ledger, estate, incident, p.deltas),
        )
        consequence = shift.rulings.consequence(patch)
        proposal = correction_proposal(incident, way.grounds, patch, consequence, terms_of(estate))
        summary = f"{correction.fact} {way.grounds}"
        diagnosis = replace(incident.diagnosis, summary=summary, fix=way.fix, head=head.commit)
        assert patch.undo
        then = with_patch(
            replace(incident, diagnosis=diagnosis), patch, consequence, Offer(undo=patch.undo.diff)
        )
        return shift.writer.open("verifier", patch, proposal, then)

    def tell_of_revert(self) -> None:
        """Incidents that still verify the earlier pull request stop, since this one takes it back."""
        correction, revert = self._correction, self._incident.pull_request
        assert correction.pull_request and revert
        if not taken_back(self._fleet.store, "reverted", correction.pull_request.url):
            self._tell_followers("reverted", f"{correction.fact} {revert.url} takes this back.")

    def _refreshed(self, correction: Correction) -> Correction:
        if correction.pull_request is None:
            return correction
        pull_request = self._estate.required_forge().pull_request(correction.pull_request.number)
        if pull_request.branch != correction.pull_request.branch:
            raise Declined("The earlier pull request is not in this estate's repository. Review it by hand.")
        updated = updated_head(self._estate.required_forge(), pull_request, correction.commit)
        return replace(correction, pull_request=pull_request, updated_head=updated)

    def _withdrawn(self, correction: Correction) -> Correction:
        pull_request = correction.pull_request
        if not (pull_request and correction.has_leaned) or correction.is_touched or self._entry("withdrawal"):
            return correction
        if pull_request.state != "open":
            self._shift.writer.was_withdrawn(pull_request)
            return correction
        self._shift.hold()
        # Stored first, so that no incident takes the close for a person's rejection.
        self._tell_followers("withdrawn", str(correction.fact))
        note = correction_note(self._incident.id, disclosure_of(correction, is_withdrawn=True))
        pull_request = self._shift.writer.close(pull_request, note)  # a person may have merged it first
        note_event(self._fleet.store, pull_request)
        return replace(correction, pull_request=pull_request)

    def _entered(self, correction: Correction, is_withdrawn: bool) -> Correction:
        disclosure = disclosure_of(correction, is_withdrawn=is_withdrawn)
        entries = self._fleet.ledger.of_incident(self._incident.id)
        if all(each.kind != "correction" for each in entries):
            self._shift.hold()
            body = {
                "corrects": correction.incident,
                "fact": correction.fact.id,
                "leaning": correction.leaning,
                "pull_request": correction.pull_request.url if correction.pull_request else None,
                "affected": list(map(str, correction.affected)),
                "disclosure": disclosure,
            }
            self._fleet.ledger.append(
                self._incident.id, actor=actors.FLEET, kind="correction", body=body, after=len(entries)
            )
        return replace(correction, disclosure=disclosure)

    def _tell_followers(self, fate: Fate, reason: str) -> None:
        assert self._correction.pull_request
        record = TakenBack(correction=self._incident.id, reason=reason, time=self._fleet.clock())
        set_taken_back(self._fleet.store, fate, self._correction.pull_request.url, record)

    def _entry(self, kind: EntryKind) -> Entry | None:
        return next((e for e in self._fleet.ledger.of_incident(self._incident.id) if e.kind == kind), None)
