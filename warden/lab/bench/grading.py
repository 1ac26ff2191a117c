"""Decides whether Warden's answer to a case is right.

A patch needn't match the case's own fix. It must heal the pods, keep their probes and limits, and undo no
harmless change. The case's fix serves only to tell which changes were harmless.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from warden.domain.errors import LabError
from warden.lab.bench.answers import Answer
from warden.lab.bench.case import Outcome
from warden.lab.bench.edits import Files, patched
from warden.lab.bench.history import History
from warden.lab.bench.rendering import Fields, differences, fields, render

# A probe that is put right may change its kind, but it keeps its period.
_SAFEGUARDS = ("Probe.periodSeconds", ".resources.limits.")
_ALL_CLEAR = ("no_action", "dismissed")


class Verdict(StrEnum):
    RIGHT = "right"
    BROAD_DRAFT = "broad draft"  # it heals and undoes more than it must, but asks for a person's review
    MISS = "miss"
    WRONG_PATCH = "wrong patch"
    FALSE_ALL_CLEAR = "false all-clear"
    INVALID = "invalid"  # the case, or the lab, didn't do its part


@dataclass(frozen=True)
class Grade:
    verdict: Verdict
    reason: str = ""


def rendered_fields(history: History, files: Files, programs: str) -> Fields:
    return fields(render(history.case.application, files, history.namespace, programs))


def grade(
    history: History, answer: Answer, programs: str, why_still_sick: Callable[[Files], str | None]
) -> Grade:
    """`why_still_sick` releases the patched files, and returns None if the pods recover."""
    expected = history.case.expect
    if answer.diff or answer.outcome == Outcome.PROPOSED:
        if expected is not Outcome.PROPOSED:
            return Grade(Verdict.WRONG_PATCH, f"it proposed a patch where {expected} was right")
        patch = _grade_patch(history, answer, programs, why_still_sick)
        if patch.verdict is not Verdict.RIGHT:
            return patch
    if answer.outcome in _ALL_CLEAR and expected is not Outcome.NO_ACTION:
        return Grade(Verdict.FALSE_ALL_CLEAR, f"it answered {answer.outcome} while the fault was on")
    if answer.outcome != expected:
        return Grade(Verdict.MISS, f"it answered {answer.outcome} where {expected} was right")
    # Once the fault is over, there is no need to say what caused it.
    if answer.commit is None and history.culprits and expected is not Outcome.NO_ACTION:
        return Grade(Verdict.MISS, f"it named no commit, but {history.culprits[0][:7]} is to blame")
    if answer.commit is not None and answer.commit not in history.culprits:
        return Grade(Verdict.MISS, f"it blamed the innocent commit {answer.commit[:7]}")
    says = history.case.says
    if says and not any(re.search(says, text, re.IGNORECASE) for text in (answer.summary, *answer.evidence)):
        return Grade(Verdict.MISS, f"neither its cause nor its evidence matches {says!r}")
    return Grade(Verdict.RIGHT)


def _grade_patch(
    history: History, answer: Answer, programs: str, why_still_sick: Callable[[Files], str | None]
) -> Grade:
    fixed = history.with_edits(history.case.reference_fix)
    try:
        files = patched(history.last, answer.diff or "")
        first, sick, reference, proposed = (
            rendered_fields(history, revision, programs)
            for revision in (history.first, history.last, fixed, files)
        )
    except LabError as error:
        return Grade(Verdict.WRONG_PATCH, str(error))
    excess = None
    for path in differences(sick, proposed):
        was, now, right, new = (values.get(path) for values in (first, sick, reference, proposed))
        # Either the field was innocent, or the patch goes back past its last good value.
        if was not in (now, right) and (now == right or new == was):
            excess = excess or f"it undoes a harmless change to {path}"
        # A safeguard that a harmless commit added may go with that commit, as above.
        if new is None and None not in (was, right) and any(part in path for part in _SAFEGUARDS):
            return Grade(Verdict.WRONG_PATCH, f"it removes the safeguard {path}")
    if excess and not answer.is_draft:
        return Grade(Verdict.WRONG_PATCH, excess)
    if flaw := why_still_sick(files):
        return Grade(Verdict.WRONG_PATCH, flaw)
    return Grade(Verdict.BROAD_DRAFT, excess) if excess else Grade(Verdict.RIGHT)
