"""Everything that code can establish about an incident, before anyone chooses among the suspects."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Protocol

from warden.diagnosis.candidates import Candidate, changes_in_force, drift
from warden.diagnosis.chart_values import seen_in_cluster
from warden.diagnosis.examination import Patient
from warden.diagnosis.links.link import Strength, points_elsewhere
from warden.diagnosis.suspects import Suspect, find_suspects, linked
from warden.diagnosis.symptoms import VAGUE, Kind, Symptom
from warden.domain.changes import Change, Commit, Delta, History
from warden.domain.evidence import Citation
from warden.domain.objects import Ref

_MAX_ROWS = 6


class Provenance(Protocol):
    """The two questions about a commit that only the repository can answer."""

    def author_of(self, commit: Commit, delta: Delta) -> Commit: ...

    def revision_before(self, commit: Commit) -> str: ...


@dataclass(frozen=True, kw_only=True)
class Findings:
    patients: Sequence[Patient]
    history: History | None  # None where the workload has no source
    no_source: str | None = None  # and why
    provenance: Provenance | None = None
    refuted: Sequence[Delta] = ()  # a fix that was rehearsed, and didn't heal

    def author_of(self, change: Change) -> Commit:
        assert self.provenance and change.commit
        return self.provenance.author_of(change.commit, change.origin or change.delta)

    def is_refuted(self, delta: Delta) -> bool:
        return any(
            (each.ref, each.path) == (delta.ref, delta.path)
            and (delta.preceding is None or each.old in (delta.old, delta.new))
            for each in self.refuted
        )

    @cached_property
    def drift(self) -> list[Change]:
        return drift(self.history, self.patients) if self.history else []

    @cached_property
    def in_force(self) -> list[Change]:
        if not self.history:
            return []
        return [
            *self.drift,
            *changes_in_force(self.history, self.patients),
            *seen_in_cluster(self.history, self.patients),
        ]

    @cached_property
    def suspects(self) -> dict[str, list[Suspect]]:
        """By id, each a change with every symptom that it explains."""
        groups: list[list[Suspect]] = []
        changes = [change for change in self.in_force if not self.is_refuted(change.origin or change.delta)]
        for suspect in find_suspects(self.patients, changes, self.history) if self.history else ():
            group = next((group for group in groups if group[0].change is suspect.change), None)
            if group is None:
                groups.append(group := [])
            group.append(suspect)
        ranked = (sorted(group, key=lambda s: (s.link.back_to is None, -s.link.strength)) for group in groups)
        return {f"s{number}": group for number, group in enumerate(ranked, start=1)}

    @cached_property
    def failures(self) -> list[tuple[Patient, Symptom]]:
        """The symptoms that are certainly wrong."""
        every = ((patient, symptom) for patient in self.patients for symptom in patient.symptoms)
        return [
            (patient, symptom) for patient, symptom in every if not symptom.is_latent and not symptom.is_young
        ]

    @property
    def may_be_older(self) -> bool:
        """Whether a commit further back could still change the answer."""
        every = (suspect for group in self.suspects.values() for suspect in group)
        explained = [suspect.symptom for suspect in every if suspect.link.strength >= Strength.FIELD]
        if not explained:
            return any(not symptom.is_young for patient in self.patients for symptom in patient.symptoms)
        # A vague failure is put down to what was found. Any other is a second fault.
        return any(s not in explained and s.kind not in {*VAGUE, Kind.CONFIG} for _, s in self.failures)

    @cached_property
    def nearby(self) -> set[Ref]:
        """The objects whose changes could matter."""
        services = {r.service for patient in self.patients for r in patient.references if r.service}
        return services | {ref for patient in self.patients for ref in (patient.ref, *patient.config_maps)}

    @cached_property
    def material_drift(self) -> list[Change]:
        """Scaling by hand or by an autoscaler is everyday, and breaks nothing by itself."""
        return [c for c in self.drift if c.delta.ref in self.nearby and c.delta.path != ("spec", "replicas")]

    def what_fails(self, symptom: Symptom) -> str:
        root = self.patients[0].ref
        dependency = f" depends on {symptom.workload.name}" * (symptom.workload != root)
        return f"{root.kind} {root.name}{dependency}: {symptom.summary}"

    def evidence(self, symptoms: Sequence[Symptom], *also: Citation) -> tuple[Citation, ...]:
        """For these symptoms and the alerting workload's own, with the application's words first."""
        own = [symptom for patient, symptom in self.failures if patient is self.patients[0]]
        found = dict.fromkeys([*also, *(c for symptom in (*symptoms, *own) for c in symptom.citations)])
        return tuple(sorted(found, key=lambda citation: not citation.source.startswith("log ")))[:_MAX_ROWS]

    def ruled_out(self) -> tuple[str, ...]:
        if not self.history or not self.failures:
            return ()
        firsts = [group[0] for group in self.suspects.values()]
        blamed = [change for s in firsts for change in (s.change, *s.link.along, *s.candidate.partners)]
        patient, symptom = self.failures[0]
        cleared = (
            f"{change.commit.short} {change.delta.ref.name}, {change.delta}: "
            + (
                "undoing it didn't heal the rehearsal"
                if self.is_refuted(change.delta)
                else _acquittal(symptom, Candidate(patient, change, self.in_force, self.history))
            )
            for change in self.in_force
            if change.commit and change.delta.ref in self.nearby and change not in blamed
            if change.delta.path[:1] not in ((), ("metadata",))
        )
        return tuple(islice(cleared, _MAX_ROWS))


def _acquittal(symptom: Symptom, candidate: Candidate) -> str:
    if symptom.kind in VAGUE and candidate.runs_well(symptom):
        return "a healthy pod runs with it"
    if any(linked(symptom, [candidate])):
        return "something else explains the failure better"
    if candidate.pod_path and symptom.kind in VAGUE and (alibi := candidate.alibi(symptom)):
        return alibi
    if points_elsewhere(candidate.patient, symptom):
        return "the error is about something else"
    return "no symptom points to it"
