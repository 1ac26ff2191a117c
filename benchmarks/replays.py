"""The recorded cases, and how an answer to one is graded where there are no pods to watch."""

import os
from pathlib import Path

from warden.domain.objects import quantity
from warden.lab import toolbox
from warden.lab.bench import recordings
from warden.lab.bench.answers import Answer
from warden.lab.bench.edits import Files
from warden.lab.bench.grading import Grade, Verdict, grade, rendered_fields
from warden.lab.bench.history import History
from warden.lab.bench.rendering import differences

RECORDED = Path(__file__).parents[1] / "tests" / "recorded"


def unpack(name: str, folder: Path) -> recordings.Replay:
    return recordings.unpack(RECORDED / f"{name}{recordings.SUFFIX}", folder)


def path_with_renderers() -> str:
    """Where the pinned kustomize and helm can't be installed, the user's own serve."""
    if toolbox.why_not_installable(toolbox.RENDERERS):
        return os.environ["PATH"]
    return f"{toolbox.install(toolbox.RENDERERS)}{os.pathsep}{os.environ['PATH']}"


def grade_replay(history: History, answer: Answer, programs: str) -> Grade:
    """A patch heals if it renders as the case's own fix does, or if it is a draft of a good state."""
    exact = grade(history, answer, programs, lambda files: _unlike_the_reference(history, files, programs))
    if exact.verdict is not Verdict.WRONG_PATCH or not answer.is_draft or history.case.is_mitigation:
        return exact
    loose = grade(history, answer, programs, lambda files: _unlike_a_good_state(history, files, programs))
    return Grade(Verdict.BROAD_DRAFT, exact.reason) if loose.verdict is Verdict.RIGHT else loose


def _unlike_a_good_state(history: History, files: Files, programs: str) -> str | None:
    """A faulty field must be as it last worked. Any other may be as it was at any time before the fault."""
    sick, reference, proposed, *good = (
        rendered_fields(history, revision, programs)
        for revision in (
            history.last,
            history.with_edits(history.case.reference_fix),
            files,
            *history.before_the_fault,
        )
    )
    faulty = differences(sick, reference)
    for path in differences(reference, proposed):
        states = good[-1:] if path in faulty else good
        if all(proposed.get(path) != state.get(path) for state in states):
            return f"it gives {path} a value that isn't known to work"
    return None


def _unlike_the_reference(history: History, files: Files, programs: str) -> str | None:
    sick, reference, proposed = (
        rendered_fields(history, revision, programs)
        for revision in (history.last, history.with_edits(history.case.reference_fix), files)
    )
    if not history.case.is_mitigation:
        return next((f"it differs from the fix at {path}" for path in differences(reference, proposed)), None)
    [limit] = differences(sick, reference)
    before, after = quantity(sick[limit]), quantity(proposed.get(limit))
    if differences(sick, proposed) == [limit] and before and after and after > before:
        return None
    return f"it does something other than raise {limit}"
