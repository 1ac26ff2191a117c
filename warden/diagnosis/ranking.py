"""Why a change is blamed. The whole judgement is in `judge`, and the rest of the package supplies its facts.

1. Evidence against a change acquits it, whatever the error says.
2. Proof convicts: a reference that undoing the change mends, or a field that Kubernetes names.
3. Otherwise it takes a contrast. The candidates are the changes that took effect between the last good run
   and the first bad one, and the contrast convicts them as a whole.
4. Hints only order those candidates. One that the error plainly names is blamed alone.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from warden.diagnosis.candidates import Candidate
from warden.diagnosis.coupling import amounts, is_tuning
from warden.diagnosis.drift import Drift
from warden.diagnosis.evidence import probes, refusals, scheduling
from warden.diagnosis.evidence.confounders import (
    Rival,
    has_unseen_inputs,
    points_outward,
    rival_cause,
    touches_the_edge,
)
from warden.diagnosis.evidence.contrast import contrast, is_surely_new, last_good_value
from warden.diagnosis.evidence.error_text import rejected
from warden.diagnosis.evidence.facts import Evidence, EvidenceKind, Failure, Weight
from warden.diagnosis.evidence.hints import hints_for
from warden.diagnosis.evidence.reach import Reach, reach_of
from warden.diagnosis.evidence.references import breaks_its_service, broke_reference
from warden.diagnosis.evidence.resource_hints import shortens_a_wait
from warden.diagnosis.logs.wording import shape
from warden.diagnosis.symptoms import Kind
from warden.domain.changes import Change, text_of

_NEIGHBOURS = (Reach.CALLER, Reach.PEER)
_KUBERNETES_SAYS: tuple[Callable[[Failure, Candidate], Evidence | None], ...] = (
    refusals.unpullable_image,
    refusals.named_in_status,
    refusals.refused_resources,
    refusals.refused_by_policy,
    refusals.stopped,
    scheduling.no_room,
    scheduling.not_placed,
    scheduling.unbound_storage,
    probes.wrong_probe,
)


@dataclass(frozen=True, eq=False)
class Assessment:
    """One change, with all that speaks for and against its having caused one failure."""

    failure: Failure
    candidate: Candidate
    evidence: tuple[Evidence, ...]
    reach: Reach | None = None

    @property
    def change(self) -> Change:
        return self.candidate.change

    def first(self, kind: EvidenceKind) -> Evidence | None:
        """Its heaviest piece of evidence of this kind."""
        return max(
            (each for each in self.evidence if each.kind is kind), key=lambda e: e.weight, default=None
        )

    @property
    def weight(self) -> int:
        best = self.first(EvidenceKind.HINT)
        return best.weight if best else 0

    @property
    def reason(self) -> Evidence:
        """The best single reason to suspect it."""
        hint = self.first(EvidenceKind.HINT)
        telling = hint if hint and hint.weight >= Weight.FIELD else None
        return (
            self.first(EvidenceKind.PROOF) or telling or self.first(EvidenceKind.CONTRAST) or self.evidence[0]
        )

    @property
    def back_to(self) -> Change:
        return self.reason.back_to or last_good_value(self.failure, self.candidate)


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """What the evidence says about one failure: the changes to blame (`convicted`), or those that may be."""

    failure: Failure
    assessments: Sequence[Assessment]
    convicted: Sequence[Assessment] = ()  # likeliest first
    # The contrast blames them as a group, and only one of them need be at fault.
    is_broad: bool = False
    doubt: str | None = None  # why undoing them is only a draft
    leads: Sequence[Assessment] = field(default=())  # they may be the cause, but nothing convicts them
    # Why a change that fits the timing is still not blamed.
    held_by: str | None = None
    rival: Rival | None = None


def judge(failure: Failure, candidates: Sequence[Candidate]) -> Verdict:
    assessments = list(filter(None, (_assess(failure, candidate) for candidate in candidates)))
    verdict = Verdict(failure=failure, assessments=assessments)
    outward = points_outward(failure) if failure.is_in_the_application else None
    standing = _one_for_each_coupling(
        [each for each in assessments if not each.first(EvidenceKind.AGAINST)], outward
    )

    # A probe also fails when the application's dependency does, however it is written.
    if not outward and (proven := _narrowest([each for each in standing if each.first(EvidenceKind.PROOF)])):
        # Any one of them mends a reference: the drift if there is any, or else the newest commit.
        return replace(verdict, convicted=proven[:1] if failure.symptom.kind is Kind.REFERENCE else proven)
    if not failure.is_in_the_application:
        return verdict

    pool = sorted(filter(_could_explain, standing), key=_likelihood, reverse=True)
    if outward:
        pool = [each for each in pool if _explains_the_call(each)]
        verdict = replace(verdict, held_by=f"the error is about {outward}, which it doesn't touch")
    elif any(each.reach is Reach.POD and each.first(EvidenceKind.CONTRAST) for each in pool):
        pool = [each for each in pool if _competes_with_own_changes(each, pool)]
    if not failure.workload.state.is_read(failure.workload.ref.namespace, "log"):
        return replace(verdict, held_by="the log that might show another cause couldn't be read")
    if not failure.timeline.good:
        return replace(
            verdict, leads=[each for each in pool if each.weight >= Weight.RELEASE and _is_recent(each)]
        )
    pool = _narrowest([each for each in pool if each.first(EvidenceKind.CONTRAST)])

    if named := _plainly_named(pool):
        is_one_commit = len({each.change.commit for each in named}) == 1
        has_an_error_each = len({each.reason.citation for each in named}) == len(named)
        doubt = None
        if not (is_one_commit and has_an_error_each):
            doubt = "The error names each of these changes, and not all of them need be at fault."
        return replace(verdict, convicted=named, doubt=doubt)
    # The error names no change, so only the timing and the weaker hints are left.
    pool = [each for each in pool if not _is_of_unknown_origin(each)]
    pool = [e for e in pool if e.reach not in _NEIGHBOURS or _is_as_likely(e, pool)] or pool
    if failure.symptom.is_young:
        return verdict  # it may be a slow start, and timing alone doesn't blame a change for that
    if not pool:
        return replace(verdict, leads=[each for each in assessments if _may_leak(each) or _is_disputed(each)])
    if rival := rival_cause(failure):
        return replace(verdict, leads=pool, rival=rival)
    if _is_too_weak(failure, pool):
        return replace(verdict, leads=pool)

    first, *others = pool
    if first.weight == Weight.TOPIC and all(_is_far_less_likely(each, first) for each in others):
        return replace(
            verdict,
            convicted=[first],
            doubt="The error only suggests this change." if others else _doubt(first, outward),
        )
    if not others:
        return replace(verdict, convicted=pool, doubt=_doubt(first, outward))
    doubt = (
        f"It goes back to the last good state, since nothing shows which of {len(pool)} changes is at fault."
    )
    return replace(verdict, convicted=pool, is_broad=True, doubt=doubt)


def _assess(failure: Failure, candidate: Candidate) -> Assessment | None:
    """None for a change that has no way to cause this failure."""
    symptom = failure.symptom
    if symptom.kind is Kind.RELEASE:
        return None  # what it brought need not be in force, so `releases` judges it
    if symptom.kind is Kind.REFERENCE:
        found = None if candidate.delta.is_hidden else broke_reference(failure, candidate)
        found = found or breaks_its_service(failure, candidate)
        return Assessment(failure, candidate, (found,)) if found else None
    said = list(filter(None, (rule(failure, candidate) for rule in _KUBERNETES_SAYS)))
    if not failure.is_in_the_application:
        pods = [failure.workload.pods[name] for name in symptom.pods]
        if not said or (pods and not any(map(candidate.is_carried_by, pods))):
            return None
        placed = contrast(failure, candidate, Reach.POD) if symptom.kind is Kind.IMAGE else None
        return Assessment(failure, candidate, (*said, *filter(None, [placed])), Reach.POD)
    reached = reach_of(failure, candidate) or ((Reach.POD, candidate) if said else None)
    if reached is None:
        return None
    reach, candidate = reached
    placed = contrast(failure, candidate, reach)
    is_cleared = placed is not None and placed.kind is EvidenceKind.AGAINST
    if placed and is_cleared and not placed.is_slight:
        # A container ran with this setting, but may never have read it. If the error rejects the setting by
        # name and value, keep both facts for a person to weigh.
        if not placed.citation and not points_outward(failure) and (named := rejected(failure, candidate)):
            return Assessment(failure, candidate, (named, replace(placed, is_slight=True)), reach)
        return Assessment(failure, candidate, (placed,), reach)
    facts = (*said, *hints_for(failure, candidate))
    if (
        placed
        and is_cleared
        and any(each.kind is EvidenceKind.PROOF or each.weight >= Weight.TOPIC for each in facts)
    ):
        placed = Evidence(
            EvidenceKind.CONTRAST, "it took effect shortly before the first failure that can be seen"
        )
    return Assessment(failure, candidate, (*facts, *filter(None, [placed])), reach)


def _one_for_each_coupling(assessments: Sequence[Assessment], outward: str | None) -> list[Assessment]:
    """Of changes that only work together, keeps the one with the best evidence to stand for them all."""

    def rank(each: Assessment) -> tuple[bool, bool, int]:
        # A chart's new version has many effects, and only one of them need touch the call that fails.
        is_beside = bool(outward and each.change.origin and not _explains_the_call(each))
        return is_beside, not each.first(EvidenceKind.PROOF), -each.weight

    kept: list[Assessment] = []
    for each in sorted(assessments, key=rank):
        if not any(each.change in other.candidate.coupled for other in kept):
            kept.append(each)
    return [each for each in assessments if each in kept]


def _narrowest(assessments: Sequence[Assessment]) -> list[Assessment]:
    """Of an added block and a later change to a field in it, keeps the one with more evidence."""

    def gives_way(one: Assessment, other: Assessment) -> bool:
        a, b = one.change.delta, other.change.delta
        if a.ref != b.ref or a.path == b.path or a.is_order or b.is_order:
            return False
        is_inner_enough = bool(other.first(EvidenceKind.PROOF)) or other.weight >= Weight.NEAR_LINE
        is_outer_needed = not one.first(EvidenceKind.PROOF) and one.weight < Weight.NEAR_LINE
        return (b.path[: len(a.path)] == a.path and is_inner_enough) or (
            a.path[: len(b.path)] == b.path and is_outer_needed
        )

    return [each for each in assessments if not any(gives_way(each, other) for other in assessments)]


def _could_explain(assessment: Assessment) -> bool:
    if assessment.reach is Reach.SURROUNDINGS:
        return assessment.weight >= Weight.NEAR_LINE
    if assessment.failure.symptom.kind is not Kind.MEMORY or assessment.weight:
        return True
    # An OOM kill, and no hint. A number that hardly grew isn't the cause. Another setting may be, but only if
    # pods without it are seen to be healthy.
    is_seen = any(
        run.is_observed and run.template != assessment.failure.timeline.bad[0].template
        for run in assessment.failure.timeline.good[:1]
    )
    return (
        assessment.reach is Reach.POD
        and amounts(assessment.change.delta) is None
        and is_seen
        and bool(assessment.failure.workload.healthy_pods)
    )


def _explains_the_call(assessment: Assessment) -> bool:
    if assessment.reach in _NEIGHBOURS or 0 < shortens_a_wait(assessment.candidate) < 1:
        return False
    is_named = assessment.weight >= Weight.NAME and assessment.reason.citation is not None
    return is_named or touches_the_edge(
        assessment.failure, assessment.candidate, assessment.reach or Reach.POD
    )


def _competes_with_own_changes(assessment: Assessment, pool: Sequence[Assessment]) -> bool:
    """Whether a change elsewhere stays a candidate beside the failing workload's own."""
    if assessment.reach is Reach.POD or assessment.weight >= Weight.NEAR_LINE:
        return True
    if not assessment.first(EvidenceKind.CONTRAST):
        return False
    if assessment.reach in _NEIGHBOURS:
        return _is_as_likely(assessment, pool)
    return assessment.reach is not Reach.EDGE and is_surely_new(
        assessment.failure, assessment.candidate, Reach.CALLEE
    )


def _is_as_likely(neighbours: Assessment, pool: Sequence[Assessment]) -> bool:
    """Whether a change to a caller or a peer stays a candidate.

    It does if it has a good hint. Where no candidate has one, a neighbour's new image stays too. So do that
    neighbour's other changes of the same period, since the timing speaks for them just as much.
    """
    if neighbours.weight >= Weight.TOPIC:
        return True
    has_release = any(
        each.candidate.is_field("image") and (each is neighbours or each.first(EvidenceKind.CONTRAST))
        for each in pool
        if each.candidate.workload.ref == neighbours.candidate.workload.ref
    )
    return has_release and all(each.weight < Weight.FIELD for each in pool)


def _likelihood(assessment: Assessment) -> tuple[int, ...]:
    """The order of the candidates.

    A change that restored an earlier value is usually a fix, so it comes last.
    """
    candidate, delta = assessment.candidate, assessment.change.delta
    is_switch = str(delta.new).lower() in ("true", "false", "on", "off", "yes", "no")
    is_number = shape(text_of(delta.old)) == shape(text_of(delta.new)) and not candidate.is_field("image")
    is_nudge = is_tuning(delta) and not candidate.is_field("image")
    return (
        not candidate.restores_earlier_value,
        assessment.weight,
        any(candidate.addresses) or delta.old is None or delta.new is None,
        not is_nudge,
        is_switch,
        not is_number,
        assessment.reach is Reach.POD,
    )


def _plainly_named(pool: Sequence[Assessment]) -> list[Assessment]:
    """The candidates that the error points at most clearly, by a line, a name or a value."""
    # A program may also name a sound setting that never reached it. So a change that looks like a fix is
    # blamed only if the error quotes its value.
    named = [
        e
        for e in pool
        if e.weight >= (Weight.VALUE if e.candidate.restores_earlier_value else Weight.NEAR_LINE)
    ]
    best = [each for each in named if each.weight == max(other.weight for other in named)]
    commits, cited = {each.change.commit for each in best}, {each.reason.citation for each in best}
    # One commit can hold two mistakes, and then each has an error of its own.
    also = [
        e
        for e in named
        if e.weight >= Weight.NAME and e.change.commit in commits and e.reason.citation not in {*cited, None}
    ]
    return [*best, *(each for each in also if each not in best)]


def _is_far_less_likely(other: Assessment, first: Assessment) -> bool:
    """Whether `other` can be dropped in favour of `first`, whose topic the error mentions.

    A new image or new resources are dropped only if `first` has a cited error and also changed a number.
    """
    is_twofold = first.reason.citation is not None and amounts(first.change.delta) is not None
    is_release = other.reach is Reach.POD and other.candidate.is_field("image", "resources")
    return other.weight < Weight.TOPIC and (is_twofold or not is_release)


def _may_leak(assessment: Assessment) -> bool:
    """True for a new release that worked briefly, until something such as a pool ran out.

    It may leak connections. But its dependency may just as well have failed, so it is only a lead.
    """
    failure, against = assessment.failure, assessment.first(EvidenceKind.AGAINST)
    is_brief = against is not None and against.is_slight and failure.timeline.good[0].is_observed
    is_unnamed = not failure.workload.addresses_in(failure.symptom.error_text)
    return is_brief and is_unnamed and assessment.reach is Reach.POD and assessment.weight == Weight.RELEASE


def _is_disputed(assessment: Assessment) -> bool:
    """The error rejects the setting, though a container ran with it. A person must weigh the two."""
    return assessment.first(EvidenceKind.AGAINST) is not None and assessment.weight == Weight.VALUE


def _is_of_unknown_origin(assessment: Assessment) -> bool:
    return isinstance(assessment.change, Drift) and assessment.change.known_by == "unknown"


def _is_recent(assessment: Assessment) -> bool:
    commit, onset = assessment.change.commit, assessment.failure.timeline.onset
    return commit is None or onset is None or (onset - commit.time).days < 1


def _is_too_weak(failure: Failure, pool: Sequence[Assessment]) -> bool:
    """Whether the contrast is too weak to act on without a word from the error."""
    symptom, good = failure.symptom, failure.timeline.good[0]
    if good.is_observed and good.is_slight and pool[0].weight >= Weight.TOPIC:
        return False
    if not any(is_surely_new(failure, each.candidate, each.reach or Reach.POD) for each in pool):
        return True
    # A caller's change rarely makes the callee fail, and coincides with it as often as any other.
    if all(each.reach is Reach.CALLER for each in pool):
        return True
    if good.is_observed:
        return False
    is_slight = symptom.streak is not None and not symptom.streak.is_substantial
    is_silent = not symptom.errors and symptom.kind is not Kind.MEMORY and has_unseen_inputs(failure)
    return (
        is_slight
        or is_silent
        or failure.timeline.lasted_longer_at_first
        or all(each.candidate.restores_earlier_value for each in pool)
    )


def _doubt(only: Assessment, outward: str | None) -> str | None:
    """Why undoing the one candidate should be a draft, or None if the evidence is firm."""
    if not only.failure.timeline.good[0].is_observed:
        return "No container from before this change is left, so the last good state is only presumed."
    if only.failure.timeline.good[0].is_slight:
        return "The container worked briefly with this change, as it would until a limit is used up."
    if only.reach in _NEIGHBOURS:
        return f"Only the timing ties this change of {only.candidate.workload.ref.name} to the failure."
    if outward and only.weight < Weight.FIELD:
        return f"The error is about {outward}, which can also fail by itself."
    if only.failure.symptom.kind is Kind.MEMORY and not only.weight:
        return "Only the timing ties this setting to the memory that the container uses."
    return None
