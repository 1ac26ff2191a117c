"""Everything that code can establish about an incident, before anyone chooses among the suspects.

`Findings` takes the examined workloads and the git history, and derives the rest when it is first asked: the
failures, which of them follow from others, a verdict on each, and the suspects. The rules and a model both
work from this one object, so a model can choose only among what code has found.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import Protocol

from warden.diagnosis.candidates import Candidate
from warden.diagnosis.cascades import explained_by, is_unrelated
from warden.diagnosis.drift import written_at
from warden.diagnosis.evidence.facts import Failure, Weight
from warden.diagnosis.graph.walk import services_of, targets
from warden.diagnosis.health.workloads import WorkloadState
from warden.diagnosis.in_force import InForce
from warden.diagnosis.ranking import Assessment, Verdict, judge
from warden.diagnosis.symptoms import Kind
from warden.domain.alerts import Alert
from warden.domain.changes import BrokenBuild, Change, Commit, Delta, History
from warden.domain.evidence import Citation
from warden.domain.objects import ROUTE_KINDS, Ref
from warden.domain.patches import FileDiff

_MAX_ROWS = 6


class Provenance(Protocol):
    """The questions that only the repository can answer."""

    def author_of(self, commit: Commit, delta: Delta) -> Commit: ...

    def revision_before(self, commit: Commit) -> str: ...

    def diff_of(self, commit: Commit, containing: str) -> list[FileDiff]:
        """The files that it changed in this environment, of those whose path holds this text."""

    def place_of(self, ref: Ref, words: Sequence[str]) -> str | None:
        """FILE:LINE of the line that holds these words, in the source of this object."""


@dataclass(frozen=True)
class Suspect:
    assessment: Assessment
    verdict: Verdict
    is_lead: bool  # it may be the cause, but nothing convicts it

    @property
    def change(self) -> Change:
        return self.assessment.change

    @property
    def has_rival(self) -> bool:
        """True if the evidence doesn't single it out, so another change or cause may be the real one."""
        return self.is_lead or self.verdict.is_broad

    @property
    def is_guess(self) -> bool:
        """True if neither a contrast nor the error points at it.

        Choosing it doesn't bring an ordinary fix.
        """
        return self.is_lead and self.assessment.weight < Weight.FIELD


@dataclass(frozen=True, kw_only=True)
class Findings:
    workloads: Sequence[WorkloadState]  # the subject first
    history: History | None  # None where the subject has no source
    alert: Alert | None = None
    # Why it has no source.
    no_source: str | None = None
    provenance: Provenance | None = None
    refuted: Sequence[Delta] = ()  # a fix that was rehearsed, and didn't heal
    # The commit that stopped the source from building, if that is why its deployer has failed.
    broken_build: BrokenBuild | None = None
    # For each commit that a failing deployer names, those that came after it.
    commits_after: Mapping[str, frozenset[str]] = field(default_factory=dict)
    since: datetime | None = None  # a person asked for every change from then on

    @property
    def subject(self) -> WorkloadState:
        return self.workloads[0]

    def author_of(self, change: Change) -> Commit:
        if change.commit is None:
            raise ValueError(f"No commit made this change to {change.delta.ref}.")
        if self.provenance is None:
            return change.commit
        return self.provenance.author_of(change.commit, change.origin or change.delta)

    def revisions_before(self, commits: Iterable[Commit]) -> tuple[str, ...]:
        return tuple(map(self.provenance.revision_before, commits)) if self.provenance else ()

    def is_refuted(self, delta: Delta) -> bool:
        return any(
            (each.ref, each.path) == (delta.ref, delta.path)
            and (delta.preceding is None or each.old in (delta.old, delta.new))
            for each in self.refuted
        )

    @cached_property
    def in_force(self) -> InForce | None:
        return InForce(self.history, self.around) if self.history else None

    @property
    def changes(self) -> list[Change]:
        return self.in_force.changes if self.in_force else []

    @cached_property
    def around(self) -> list[WorkloadState]:
        return around(self.workloads)

    @cached_property
    def nearby(self) -> set[Ref]:
        return set(objects_around(self.workloads))

    @cached_property
    def symptoms(self) -> list[Failure]:
        """Every symptom, including those that may be harmless or part of a normal start."""
        alerted = self.alert.started if self.alert else None
        return [Failure(each, symptom, alerted) for each in self.workloads for symptom in each.symptoms]

    @cached_property
    def failures(self) -> list[Failure]:
        """The symptoms that are certainly failures."""
        return [each for each in self.symptoms if each.symptom.is_certain]

    @cached_property
    def causes(self) -> dict[Failure, Failure]:
        """For each failure that only follows from another, that other."""
        found = {each: explained_by(each, self.symptoms) for each in self.symptoms}
        # Two workloads that call each other can't both be only consequences.
        return {each: cause for each, cause in found.items() if cause and found[cause] is not each}

    @property
    def deepest(self) -> list[Failure]:
        """The failures that follow from no other. The last is the furthest from the alert."""
        explaining = set(self.causes.values())
        found = [each for each in self.symptoms if each not in self.causes]
        return [each for each in found if each.symptom.is_certain or each in explaining] or self.failures

    @cached_property
    def verdicts(self) -> dict[Failure, Verdict]:
        changes = [change for change in self.changes if not self.is_refuted(change.origin or change.delta)]
        found: dict[Failure, Verdict] = {}
        for workload in self.workloads:
            candidates = [Candidate(workload, change, self.in_force) for change in changes if self.in_force]
            found |= {each: judge(each, candidates) for each in self.symptoms if each.workload is workload}
        return {failure: self._in_context(verdict, found) for failure, verdict in found.items()}

    def _in_context(self, verdict: Verdict, others: dict[Failure, Verdict]) -> Verdict:
        """Adjusts the verdict on one failure, given the verdicts on the others."""
        failure = verdict.failure
        if cause := self.causes.get(failure):
            if cause.symptom.is_latent and not others[cause].convicted:
                return verdict  # a name that never resolved may be harmless, so it clears nothing
            # A failure that follows from another blames no change, unless its own error names one.
            named = [each for each in verdict.convicted if each.weight >= Weight.NAME and not verdict.held_by]
            held_by = f"{failure.workload.ref.name} fails only because {cause.workload.ref.name} does"
            if cause.workload is failure.workload:
                held_by = f"that only follows from another failure: {cause.symptom.summary}"
            return replace(verdict, convicted=named, is_broad=False, leads=(), held_by=held_by)
        is_idle = failure.symptom.is_latent and failure not in self.causes.values()
        if is_idle and verdict.convicted and is_unrelated(verdict.convicted[0], self.failures):
            return replace(verdict, convicted=())
        return verdict

    @cached_property
    def suspects(self) -> dict[str, Suspect]:
        """By id. A change that explains several failures is there once, with its strongest evidence."""
        verdicts = sorted(
            self.verdicts.values(),
            key=lambda each: (
                each.is_broad,
                each.failure.symptom.is_latent and each.failure not in self.causes.values(),
            ),
        )
        firm = [a.change for verdict in verdicts if not verdict.is_broad for a in verdict.convicted]
        found: list[Suspect] = []
        for verdict in verdicts:
            # A change that explains one failure outright has no rival for another.
            if verdict.is_broad and any(each.change in firm for each in verdict.convicted):
                continue
            found += [Suspect(each, verdict, is_lead=False) for each in verdict.convicted]
        if not found:
            found = [Suspect(each, verdict, is_lead=True) for verdict in verdicts for each in verdict.leads]
        distinct: list[Suspect] = []
        for suspect in found:
            if not any(
                suspect.change in (each.change, *each.assessment.candidate.coupled) for each in distinct
            ):
                distinct.append(suspect)
        return {f"s{number}": suspect for number, suspect in enumerate(distinct, start=1)}

    def is_explained(self, failure: Failure) -> bool:
        """Whether some change is blamed for this failure, or for one that it follows from."""
        for _ in self.symptoms:  # the chain of causes can be no longer than this, unless it is a circle
            if self.verdicts[failure].convicted:
                return True
            failure = self.causes.get(failure, failure)
        return False

    @property
    def may_be_older(self) -> bool:
        """Whether a commit further back could still change the answer."""
        if not (self.history and self.history.commits):
            return False
        oldest = self.history.commits[-1].time
        for failure in self.symptoms:
            verdict = self.verdicts[failure]
            if failure.symptom.is_young or failure.symptom.kind is Kind.RELEASE or failure in self.causes:
                continue
            if not failure.is_in_the_application:
                if not verdict.convicted and (failure.symptom.is_certain or not self.suspects):
                    return True
            elif not any(each.weight >= Weight.NEAR_LINE or not each.reach for each in verdict.convicted):
                earliest = _earliest_effect(verdict)
                if earliest is None or oldest > earliest - timedelta(days=1):
                    return True
        return False

    def what_fails(self, failure: Failure) -> str:
        """One sentence that names the failing object and its symptom, and quotes the error."""
        root, own, symptom = self.subject.ref, failure.workload.ref, failure.symptom
        name = own.name if own.namespace == root.namespace else f"{own.name} in {own.namespace}"
        relation = "depends on"
        if any(each.ref == own for each in self.subject.callers):
            relation = "is called by"
        elif all(each.ref != own for each in self.subject.dependencies):
            relation = "shares a dependency with"
        where = f"{root.kind} {root.name}" + (f" {relation} {name}" if own != root else "")
        words = next(iter(symptom.errors), symptom.status if symptom.kind is Kind.PROBE else None)
        quote = f": {_brief(words.quote)}" if words and words.quote not in symptom.summary else ""
        return f"{where}: {symptom.summary}{quote}"

    def evidence(self, failures: Sequence[Failure], *also: Citation) -> tuple[Citation, ...]:
        """The citations of these failures and of the subject's own, with log lines first."""
        own = [each for each in self.failures if each.workload is self.subject]
        found = dict.fromkeys([*also, *(c for each in (*failures, *own) for c in each.symptom.citations)])
        return tuple(sorted(found, key=lambda citation: not citation.source.startswith("log ")))[:_MAX_ROWS]


def _earliest_effect(verdict: Verdict) -> datetime | None:
    """The earliest that a change to the failing workload can have reached the cluster, and be a candidate."""
    timeline, workload = verdict.failure.timeline, verdict.failure.workload
    if not timeline.good:
        return None
    good = timeline.good[0]
    is_declared = verdict.convicted and all(each.change.origin for each in verdict.convicted)
    if not (is_declared and good.is_observed):
        return good.started
    # A release's earlier commits matter only through a later rollout, or a ConfigMap written since.
    later = [each.since for each in timeline.rollouts if each.since > good.started]
    written = [written_at(workload.objects.get(ref)) or good.started for ref in workload.config_maps]
    return min([*later, *(time for time in written if time >= good.started)], default=good.started)


def around(workloads: Sequence[WorkloadState]) -> list[WorkloadState]:
    """The examined workloads, and those whose changes could reach them."""
    found = {each.ref: each for each in workloads}
    for other in (
        *workloads[0].dependencies,
        *workloads[0].callers,
        *(p for e in workloads for p in e.peers),
    ):
        found.setdefault(other.ref, other)
    return list(found.values())


def objects_around(workloads: Sequence[WorkloadState]) -> list[Ref]:
    """All objects on the graph whose changes could matter, nearest first."""
    objects, refs = workloads[0].objects, []
    for each in around(workloads):
        refs += [
            each.ref,
            *targets(each.obj, objects, "reads", "calls", "routes to"),
            *services_of(each.obj, objects),
        ]
        refs += [reference.service for reference in each.references if reference.service]
    routes = [ref for ref in objects if ref.kind in ROUTE_KINDS]
    refs += [
        ref
        for ref in routes
        if any(t in refs or t not in objects for t in targets(objects[ref], objects, "routes to"))
    ]
    return list(dict.fromkeys(refs))


def _brief(quote: str) -> str:
    text = " ".join(quote.split()).rstrip(".")
    return text if len(text) <= 240 else f"{text[:239]}…"
