"""What a model's review does to the answer that the rules give.

A review only chooses among what code has found, so code still supplies every value. Where it departs from the
rules, the result is a draft or an escalation that says so, and the rules' own answer stays beside it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

from warden.diagnosis.blame import blamed
from warden.diagnosis.conclusion import conclude
from warden.diagnosis.escalation import kubectl, target
from warden.diagnosis.evidence.facts import EvidenceKind, Weight, hint
from warden.diagnosis.findings import Findings, Suspect
from warden.diagnosis.hypotheses import Hypothesis, hypotheses
from warden.diagnosis.what_changed import what_changed
from warden.domain.errors import Rejected
from warden.domain.evidence import Citation
from warden.domain.incidents import Category, Diagnosis, Standing, Suggestion

MAX_SUSPECTS = 20  # a reviewer is shown no more
OUTSIDE_CAUSES: Mapping[str, str] = {
    "dependency": "a dependency that fails by itself",
    "credential": "a credential",
    "node": "a node",
    "data": "the data that it works on",
    "traffic": "the requests or the load that it gets",
    "edit": "an edit by hand",
}
_ALL_CLEAR = (Category.HEALTHY, Category.ROLLING_OUT)
# The rules reach these for want of a better explanation.
_OPEN = (Category.UNKNOWN, Category.AMBIGUOUS, Category.OUTGROWN, Category.LEAK, Category.OUTSIDE)
_OBSERVATIONS = ("log ", "event ", "status ", "metric ")
_UNLINKED = "A model suspects this change, and no rule links it."


@dataclass(frozen=True, kw_only=True)
class Review:
    suspects: Sequence[str] = ()  # ids, likeliest first
    hypothesis: str | None = None
    is_veto: bool = False
    outside: str | None = None  # a key of OUTSIDE_CAUSES, which is a veto with a reason
    cited: Sequence[Citation] = ()


class Reviewable:
    """The rules' answer to one incident, and the answers that a review can turn it into."""

    def __init__(self, findings: Findings) -> None:
        self.findings = findings
        self.suspects = dict(islice(findings.suspects.items(), MAX_SUSPECTS))

    @cached_property
    def hypotheses(self) -> dict[str, Hypothesis]:
        return hypotheses(self.findings)

    @cached_property
    def convicted(self) -> list[str]:
        """The suspects that the rules' answer rests on, likeliest first."""
        return [key for key, each in self.suspects.items() if not each.is_lead]

    @cached_property
    def answer(self) -> Diagnosis:
        return conclude(self.findings, [] if self._has_rivals else self.convicted)

    @property
    def _has_rivals(self) -> bool:
        return any(each.has_rival for each in self.suspects.values())

    def reviewed(self, review: Review) -> Diagnosis:
        """Raises Rejected, with what to do instead, for a review that the evidence doesn't allow."""
        self._check_ids(review)
        chosen = list(dict.fromkeys(review.suspects))
        if review.is_veto or review.outside:
            _check_citations(review, "A veto or a cause outside git")
            return self._vetoed(review.outside)
        if review.hypothesis:
            _check_citations(review, "A hypothesis")
            return self._with_hypothesis(self.hypotheses[review.hypothesis])
        if guesses := [key for key in chosen if self.suspects[key].is_guess]:
            if len(chosen) > 1:
                raise Rejected(f"Nothing but its timing speaks for {guesses[0]}. Name it alone, or drop it.")
            _check_citations(review, "A suspect that nothing convicts")
            return self._with_guess(self.suspects[guesses[0]])
        if self._confirms(chosen):
            return self.answer
        return self._with_choice(chosen) if chosen else self._vetoed(None)

    def _confirms(self, chosen: Sequence[str]) -> bool:
        if self._has_rivals:
            return not chosen or chosen == self.convicted
        return set(chosen) == set(self.convicted)

    def _check_ids(self, review: Review) -> None:
        if unknown := [key for key in review.suspects if key not in self.suspects]:
            known = f"The suspects are {', '.join(self.suspects)}." if self.suspects else "Name none."
            raise Rejected(f"There is no suspect {unknown[0]}. {known}")
        if review.hypothesis and review.hypothesis not in self.hypotheses:
            known = f"Their ids end at c{len(self.hypotheses)}." if self.hypotheses else "Name none."
            raise Rejected(f"There is no live change {review.hypothesis}. {known}")
        if review.hypothesis and review.suspects:
            raise Rejected("Name suspects or a hypothesis, and not both.")
        if (review.is_veto or review.outside) and (review.suspects or review.hypothesis):
            raise Rejected("A veto or a cause outside git blames no change. Name no suspect or hypothesis.")

    def _with_choice(self, chosen: Sequence[str]) -> Diagnosis:
        """Fewer suspects than the rules hold responsible, the same in another order, or a lead."""
        if self.answer.category in _ALL_CLEAR:
            return self.answer
        diagnosis = conclude(self.findings, chosen)
        if diagnosis.category in _ALL_CLEAR:
            return self.answer
        is_reordered = set(chosen) == set(self.convicted)
        if is_reordered:
            said = "A model put these changes in order."
        elif any(self.suspects[key].has_rival for key in chosen):
            said = "A model chose this among changes that fit the evidence equally."
        else:
            said = "A model left out another change that the evidence convicts."
        if diagnosis.fix is None:
            return self._departing(replace(diagnosis, summary=f"{diagnosis.summary} {said}"))
        if is_reordered and self.answer.fix and self.answer.fix.doubt:
            said = f"{self.answer.fix.doubt} {said}"
        diagnosis = replace(diagnosis, fix=replace(diagnosis.fix, doubt=said))
        return diagnosis if is_reordered else self._departing(diagnosis)

    def _vetoed(self, outside: str | None) -> Diagnosis:
        """Turns the answer into an escalation.

        It gets no specific category, since that would take evidence.
        """
        answer, ref = self.answer, self.findings.subject.ref
        cause = f"A model puts the cause outside git, in {OUTSIDE_CAUSES[outside]}." if outside else None
        if answer.category in _ALL_CLEAR:
            said = f"A model disputes that {ref.name} is well, so a person decides."
        elif answer.fix:
            what = "mitigation" if answer.fix.kind == "mitigation" else "patch"
            said = f"A model vetoed the {what}, so a person decides."
        else:
            return replace(answer, summary=f"{answer.summary} {cause}") if cause else answer
        describe = kubectl(ref, f"describe {target(ref)}")
        return replace(
            answer,
            category=Category.AMBIGUOUS if answer.commit else Category.UNKNOWN,
            summary=" ".join(filter(None, (said, cause, f"The rules found: {answer.summary}"))),
            commit=None,
            grounds=(),
            fix=None,
            next_command=f"git show {answer.commit.short}" if answer.commit else describe,
        )

    def _with_hypothesis(self, hypothesis: Hypothesis) -> Diagnosis:
        if against := hypothesis.ruled_out_by:
            raise Rejected(f"That change is ruled out: {against.reason}. Name another, or none.")
        suspect = Suspect(hypothesis.assessment, hypothesis.verdict, is_lead=True)
        return self._with_guess(suspect, may_be_tried=self._is_worth_a_try(hypothesis))

    def _is_worth_a_try(self, hypothesis: Hypothesis) -> bool:
        """False if anything speaks against it, such as errors that point elsewhere.

        It is then only suggested.
        """
        points_elsewhere = hypothesis.verdict.held_by or self.answer.category is Category.OUTSIDE
        return not (points_elsewhere or hypothesis.against)

    def _with_guess(self, suspect: Suspect, *, may_be_tried: bool = True) -> Diagnosis:
        findings, change = self.findings, suspect.change
        self._check_for_room()
        if change.commit is None:
            raise Rejected('No commit made that change, so no patch can undo it. Report outside: "edit".')
        # An obstacle is code's own reason to leave a change to a person, and a model's word doesn't lift it.
        obstacle = next((each.obstacle for each in suspect.assessment.evidence if each.obstacle), None)
        word = hint(Weight.FIELD, "a model suspects it, and no rule links it")
        guess = replace(suspect.assessment, evidence=(replace(word, obstacle=obstacle),))
        tried = blamed(findings, [Suspect(guess, replace(suspect.verdict, is_broad=False), is_lead=False)])
        fix = replace(tried.fix, doubt=_UNLINKED) if tried.fix and may_be_tried else None
        suggestion = Suggestion(
            commit=findings.author_of(change),
            change=f"{change.delta.ref}: {change.delta}",
            summary=tried.summary,
            fix=fix,
        )
        if fix is None or all(map(findings.is_refuted, fix.deltas)):
            return replace(self._vetoed(None), suggestion=replace(suggestion, fix=None))
        rows = what_changed(findings, [change, *guess.candidate.coupled], self.answer.onset)
        for index, row in enumerate(rows):
            if row.kind == "commit" and row.standing is Standing.SUSPECTED:
                rows[index] = replace(row, reason="a model suspects it")
        diagnosis = replace(
            self.answer,
            category=Category.HYPOTHESIS,
            summary=tried.summary,
            commit=suggestion.commit,
            evidence=tried.evidence,
            grounds=tried.grounds,
            suggestion=suggestion,
            fix=fix,
            next_command=None,
            what_changed=tuple(rows),
        )
        return self._departing(diagnosis)

    def _check_for_room(self) -> None:
        """Raises Rejected unless the rules' answer is open to a guess. A guess never displaces a proof."""
        category = self.answer.category
        for key in self.convicted:
            if proof := self.suspects[key].assessment.first(EvidenceKind.PROOF):
                raise Rejected(f"Suspect {key} is proven: {proof.reason}. Choose it, or veto.")
        rests_on_suspects = bool(self.convicted) and category not in (Category.NODE, *_ALL_CLEAR)
        if not (category in _OPEN or rests_on_suspects):
            raise Rejected(
                "Code has explained this, so there is no room for a hypothesis. Name none, or veto."
            )

    def _departing(self, diagnosis: Diagnosis) -> Diagnosis:
        """Adds what the rules would have done, so that a wrong review hides nothing from a person."""
        fix = self.answer.fix
        if fix is None:
            instead = "escalated"
        else:
            shown = "; ".join(f"{delta.ref.name}, {delta}" for delta in fix.deltas[:3])
            more = f", and {len(fix.deltas) - 3} more" if len(fix.deltas) > 3 else ""
            instead = f"proposed this: {shown}{more}"
        warning = f"Without the model's review, Warden would have {instead}."
        return replace(diagnosis, warnings=(*diagnosis.warnings, warning))


def _check_citations(review: Review, what: str) -> None:
    if not any(each.source.startswith(_OBSERVATIONS) for each in review.cited):
        raise Rejected(f"{what} must cite a log line, an event, a status or a metric.")
