"""Judges an estate's earlier incidents again, by facts that came later.

A late fact is an image or a change that a person marked as bad, or a belief that was revoked. If one of
Warden's pull requests brought that image in, or relied on that belief, this opens a correction: a new
incident, which the reconciler works like any other. The store takes one incident for a key, so however many
sweeps run or crash, a fact corrects a pull request once.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from functools import cached_property
from itertools import takewhile

from warden.diagnosis.graph.walk import dependents
from warden.domain.alerts import Alert
from warden.domain.corrections import Correction, LateFact, Leaning
from warden.domain.incidents import Category, Diagnosis, Incident, Stage
from warden.domain.objects import Ref
from warden.incidents.fleet import Fleet
from warden.investigation.estate import Estate
from warden.investigation.gathering import survey
from warden.investigation.marked_bad import brought_in, marked
from warden.ledger.actors import short_name
from warden.memory.history import chain_of_belief, chain_of_service
from warden.memory.memory import Revocation
from warden.memory.rewind import Replay, rewind
from warden.oversight.ordering import (
    CorrectingIncident,
    are_related,
    as_correcting,
    in_reverse_dependency_order,
)
from warden.store.marks import Judged, judged, set_judged
from warden.store.paging import every_incident

_MOST_REVOCATIONS = 1000
_MERGES_READ = 1000
# Replicas' clocks differ, and `investigate` stores an incident only at its end.
_STORED_LATE = timedelta(hours=1)


class ReEvaluation:
    """For one sweep of one estate."""

    def __init__(self, fleet: Fleet, estate: Estate) -> None:
        self._fleet, self._store, self._estate, self._now = fleet, fleet.store, estate, fleet.clock()
        self._replays: dict[str, list[Replay]] = {}

    def open_corrections(self) -> list[str]:
        """Opens every correction that is due and not yet open, and returns their ids."""
        if not (facts := self._facts()):
            return []
        ids = [each for fact in facts for each in self._ids_of(fact)]
        digest = hashlib.sha256(repr(ids).encode()).hexdigest()
        incidents = self._unjudged(digest)
        if any(each.commit for each in facts):
            self._estate.gitops.repository.head()  # fetches
        # Incidents may share a pull request. It is then corrected once, in the name of the oldest.
        due: dict[str, CorrectingIncident] = {}
        for earlier in reversed(incidents):
            if not (earlier.outcome and earlier.workload):
                continue
            for fact in facts:
                for correction in self._corrections_for(fact, earlier):
                    key = self._key(correction, correction.fact.id)
                    if key not in due and not self._was_opened(correction):
                        due[key] = self._incident(key, correction, earlier, earlier.workload)
        opened = self._open(list(due.values()), list(filter(None, map(as_correcting, incidents))))
        # An incident that is still open may yet need correcting, so the next sweep must judge it again.
        until = min([self._now, *(each.opened for each in incidents if each.stage is not Stage.CLOSED)])
        set_judged(self._store, self._estate.name, Judged(facts=digest, until=until - _STORED_LATE))
        return opened

    def _facts(self) -> list[LateFact]:
        marks = (
            f for f in marked(self._fleet.ledger) if f.about == "image" or self._estate.name in f.estates
        )
        revoked = (
            LateFact(
                id=r.belief,
                about="belief",
                subject=r.belief,
                by=short_name(r.by),
                reason=r.reason,
                time=r.time,
            )
            for r in self._revocations.values()
        )
        return [*marks, *revoked]

    @cached_property
    def _revocations(self) -> dict[str, Revocation]:
        return {each.belief: each for each in self._fleet.memory.revoked(_MOST_REVOCATIONS)}

    def _ids_of(self, fact: LateFact) -> tuple[str, ...]:
        """A belief that was confirmed has several, and an incident may know it by any of them."""
        return self._revocations[fact.id].ids if fact.about == "belief" else (fact.id,)

    def _was_opened(self, correction: Correction) -> bool:
        return any(self._store.latest(self._key(correction, each)) for each in self._ids_of(correction.fact))

    def _unjudged(self, digest: str) -> list[Incident]:
        """The incidents to judge, newest first: the recent ones, or all if the facts have changed."""
        last, incidents = judged(self._store, self._estate.name), every_incident(self._store)
        if last and last.facts == digest:
            incidents = takewhile(lambda each: each.opened >= last.until, incidents)
        return [each for each in incidents if each.estate == self._estate.name]

    def _corrections_for(self, fact: LateFact, earlier: Incident) -> Iterator[Correction]:
        own = Correction(
            fact=fact,
            incident=earlier.id,
            leaning="brought_in",
            pull_request=earlier.pull_request,
            commit=earlier.offer.commit if earlier.offer else None,
            updated_head=earlier.offer.updated_head if earlier.offer else None,
            deltas=earlier.patched,
        )
        if fact.about == "belief":
            if leaning := self._leaning_on(fact.subject, earlier):
                yield replace(own, leaning=leaning)
            return
        pull_requests = [own]
        if revert := earlier.revert:
            # A revert that nothing follows still has the head that it was opened with.
            commit = earlier.revert_commit or (revert.head if earlier.receipt else None)
            inverse = tuple(delta.inverse() for delta in earlier.patched)
            pull_requests.append(
                replace(own, pull_request=revert, updated_head=None, commit=commit, deltas=inverse)
            )
        for each in (each for each in pull_requests if each.deltas):
            if each.pull_request and each.pull_request.url == fact.subject:
                yield each
            elif bad := brought_in(fact, self._estate, earlier, each.deltas):
                yield replace(each, deltas=tuple(bad))

    def _leaning_on(self, belief: str, earlier: Incident) -> Leaning | None:
        """How the incident relied on the belief, found by replaying its decisions without it."""
        is_its_service = chain_of_belief(belief) == chain_of_service(earlier.estate, str(earlier.workload))
        if not (earlier.remembered and is_its_service):
            return None
        if belief not in self._replays:
            self._replays[belief] = rewind(self._fleet.memory, belief).decisions
        changed = {r.question for r in self._replays[belief] if r.incident == earlier.id and r.would_change}
        if "duplicate" in changed:
            return "dismissed"
        if changed and earlier.patched:
            return "decided"
        ids = self._revocations[belief].ids
        return "mentioned" if any(each.id in ids for each in earlier.remembered) else None

    def _key(self, correction: Correction, fact_id: str) -> str:
        about = correction.pull_request.url if correction.pull_request else correction.incident
        return f"{self._estate.name} correction {fact_id} {correction.leaning} {about}"

    def _incident(
        self, key: str, correction: Correction, earlier: Incident, workload: Ref
    ) -> CorrectingIncident:
        if (stored := correction.pull_request) and stored.state == "open" and self._estate.forge:
            fresh = self._estate.forge.pull_request(stored.number)
            correction = replace(correction, pull_request=fresh if fresh.branch == stored.branch else stored)
        correction = replace(
            correction,
            affected=self._affected(correction, workload),
            environments=earlier.consequence.environments if earlier.consequence else (),
        )
        fact, sources = str(correction.fact), earlier.diagnosis.sources if earlier.diagnosis else ()
        incident = Incident(
            id=f"{self._now:%Y%m%d-%H%M%S}-{hashlib.sha256(key.encode()).hexdigest()[:8]}",
            opened=self._now,
            estate=earlier.estate,
            engine="rules",
            evidence_kind=self._estate.cluster.evidence_kind,
            alert=Alert(
                key=key, status="firing", name="Correction", text=fact, subject=earlier.alert.subject
            ),
            workload=workload,
            key=key,
            stage=Stage.CORRECT,
            diagnosis=Diagnosis(category=Category.LATE_FACT, summary=fact, sources=sources),
            correction=correction,
        )
        return CorrectingIncident(incident, correction, workload)

    def _affected(self, correction: Correction, workload: Ref) -> tuple[Ref, ...]:
        if not (correction.has_leaned or correction.leaning == "dismissed"):
            return ()
        changed = {delta.ref for delta in correction.deltas} or {workload}
        reached = dependents(survey(self._estate.cluster, workload.namespace), changed)
        return tuple(dict.fromkeys((workload, *reached)))

    def _open(self, due: list[CorrectingIncident], known: list[CorrectingIncident]) -> list[str]:
        """Stores the corrections in order, so that whatever a revert waits for is stored before it."""
        reverts = sorted(
            (each for each in due if each.correction.is_to_revert), key=self._commits_since_merge
        )
        opened = []
        for incident, correction, _ in due:
            if not correction.is_to_revert and self._store.open(incident, incident.key, after=None):
                opened.append(incident.id)

        ahead = [each for each in known if each.correction.is_to_revert]
        for revert in in_reverse_dependency_order(reverts):
            after = tuple(each.incident.id for each in ahead if _must_wait_for(revert, each))
            incident = replace(revert.incident, correction=replace(revert.correction, after=after))
            if self._store.open(incident, incident.key, after=None):
                opened.append(incident.id)
            # Read it back, since another sweep may have stored its own under this key first.
            if stored := as_correcting(self._store.latest(incident.key) or incident):
                ahead.append(stored)
        return opened

    def _commits_since_merge(self, revert: CorrectingIncident) -> int:
        pull_request = revert.correction.pull_request
        merge_commit = pull_request.merge_commit if pull_request else None
        return self._commit_positions.get(merge_commit or "", _MERGES_READ)

    @cached_property
    def _commit_positions(self) -> dict[str, int]:
        repository = self._estate.gitops.repository
        return {r.commit.sha: n for n, r in enumerate(repository.log(repository.head(), (), _MERGES_READ))}


def _must_wait_for(revert: CorrectingIncident, ahead: CorrectingIncident) -> bool:
    """A revert waits for a related one, unless that has closed and was about another fact."""
    is_same_fact = ahead.correction.fact.id == revert.correction.fact.id
    return (ahead.incident.stage is not Stage.CLOSED or is_same_fact) and are_related(ahead, revert)
