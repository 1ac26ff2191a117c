"""Decides a rehearsal's verdict from the histories of its two sides, as a pure function.

"Healed" needs the base to fail as the incident did, and the head to stay healthy without breaking anything
else. "Not healed" needs a failure of the head that the sandbox can't have caused. Everything else is
inconclusive.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from warden.diagnosis.symptoms import Kind
from warden.domain.evidence import Citation
from warden.domain.objects import Ref
from warden.rehearsal.expected_failure import ExpectedFailure
from warden.rehearsal.history import History
from warden.rehearsal.verdicts import Finding, Gap

_IDLE = frozenset({Kind.NO_REPLICAS, Kind.SUSPENDED})


def short(ref: Ref) -> str:
    return f"{ref.kind}/{ref.name}"


def unreproducible(ref: Ref, gap: Gap) -> Finding:
    return Finding("inconclusive", gap.reason, f"{short(ref)} {gap.summary.rstrip('.')}.")


@dataclass(frozen=True)
class Judgement:
    """The verdict as things stand. A new one is made after each reading."""

    expected: ExpectedFailure
    base: History
    head: History

    def finding(self) -> Finding | None:
        """None while it is too early to say."""
        failed = [ref for ref in self._required if self.head.has_failed(ref)]
        faulty = [ref for ref in failed if not self.head.condition(ref).gap]
        if not self._reproduced:
            return self._not_reproduced() or (None if faulty else self._head_gap(failed))
        if faulty:
            return self._not_healed(faulty)
        if all(map(self._has_held, self._required)):
            return self._healed()
        return self._head_gap(failed)

    def at_deadline(self) -> Finding:
        if late := [ref for ref in self._required if not self._has_held(ref)]:
            summary = f"The head's {short(late[0])} neither stayed healthy nor clearly failed in time."
        else:
            summary = "The head is healthy, but the base didn't clearly fail in time."
        return Finding("inconclusive", "timeout", summary, self._evidence(self.head, late))

    @cached_property
    def unjudged(self) -> list[Ref]:
        """Workloads that say nothing about the change.

        They are idle on both sides, or they can run on neither and aren't the incident's own workload.
        """

        def is_excused(ref: Ref) -> bool:
            pair = (self.base.condition(ref), self.head.condition(ref))
            if all(_IDLE & each.kinds for each in pair):
                return True
            return self.expected.workload is not None and all(each.gap for each in pair)

        both = (self.base.workloads & self.head.workloads) - {self.expected.workload}
        return sorted(filter(is_excused, both))

    @cached_property
    def _focus(self) -> list[Ref]:
        """The incident's workload first, then its dependencies."""
        target = self.expected.workload
        near = self.base.workloads | self.head.workloads
        if target:
            near = self.base.condition(target).dependencies | self.head.condition(target).dependencies
        return [*([target] if target else []), *sorted(near - {target, *self.unjudged})]

    @cached_property
    def _required(self) -> list[Ref]:
        """Workloads that must be healthy in the head: the focus, any new ones, and those well in the base."""
        others = [
            ref
            for ref in sorted(self.head.workloads - {*self._focus, *self.unjudged})
            if ref not in self.base.workloads or self.base.condition(ref).state == "well"
        ]
        return [*(ref for ref in self._focus if ref in self.head.workloads), *others]

    @cached_property
    def _base_failures(self) -> list[Ref]:
        return [ref for ref in self._focus if ref in self.base.workloads and self.base.has_failed(ref)]

    @cached_property
    def _reproduced(self) -> list[Ref]:
        real = [ref for ref in self._base_failures if not self.base.condition(ref).gap]
        shown = {kind for ref in real for kind in self.base.kinds(ref)}
        return real if not self.expected.symptoms or shown & self.expected.symptoms else []

    def _has_held(self, ref: Ref) -> bool:
        if ref not in self._reproduced:
            return self.head.has_held(ref)
        # If the base ran well for a while before it failed, so might the head. Wait twice as long, and for
        # any changed probe to have had its chance to fail.
        return self.head.has_held(
            ref, 2 * self.base.longest_well(ref) + self.head.condition(ref).probe_patience
        )

    def _healed(self) -> Finding:
        cured = [ref for ref in self._reproduced if ref in self.head.workloads]
        if not cured:
            summary = f"The head removes {short(self._reproduced[0])}, so its recovery can't be seen."
            return Finding("inconclusive", "no_workload", summary)
        kinds = _names(symptom.kind for symptom in self.base.condition(cured[0]).symptoms)
        summary = f"{short(cured[0])} failed before ({kinds}) and stayed healthy after. The undo applies."
        return Finding("healed", "healed", summary, self._evidence(self.base, cured))

    def _not_healed(self, faulty: list[Ref]) -> Finding | None:
        ref, target = faulty[0], self.expected.workload
        what, evidence = self.head.condition(ref).symptoms[0].summary, self._evidence(self.head, faulty)
        if ref not in self._focus:
            if ref in self.base.workloads and not self.base.has_held(ref):
                return None  # it may yet fail in the base too
            return Finding("not_healed", "breaks_another", f"The head breaks {short(ref)}: {what}.", evidence)
        if target in self._reproduced and target and self.head.condition(target).state == "well":
            if not self._has_held(target):
                return None
            if set(faulty) <= set(self._reproduced):
                summary = f"{short(target)} recovers, but {short(ref)} fails before and after: {what}."
                return Finding("inconclusive", "another_fault", summary, evidence)
        return Finding("not_healed", "head_fails", f"{short(ref)} fails with the change: {what}.", evidence)

    def _head_gap(self, failed: list[Ref]) -> Finding | None:
        for ref in failed:
            if gap := self.head.condition(ref).gap:
                return unreproducible(ref, gap)
        return None

    def _not_reproduced(self) -> Finding | None:
        watched = [ref for ref in self._focus if ref in self.base.workloads]
        if not all(self.base.has_held(ref) or ref in self._base_failures for ref in watched):
            return None
        for ref in self._base_failures:
            if gap := self.base.condition(ref).gap:
                return unreproducible(ref, gap)
        if not self._base_failures:
            summary = "The base is healthy in the sandbox, so there is no failure to heal."
            return Finding("inconclusive", "base_healthy", summary)
        shown = _names(kind for ref in self._base_failures for kind in self.base.kinds(ref))
        summary = f"The base fails ({shown}), but not as the incident did ({_names(self.expected.symptoms)})."
        return Finding(
            "inconclusive", "other_symptom", summary, self._evidence(self.base, self._base_failures)
        )

    def _evidence(self, side: History, refs: list[Ref]) -> tuple[Citation, ...]:
        symptoms = (symptom for ref in refs for symptom in side.condition(ref).symptoms)
        return tuple(citation for symptom in symptoms for citation in symptom.citations)[:6]


def _names(kinds: Iterable[Kind]) -> str:
    return ", ".join(sorted({kind.name.lower() for kind in kinds}))
