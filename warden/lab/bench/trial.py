"""One case from start to end: cause the fault, ask Warden, try the placebo, and try Warden's patch.

The placebo is a harmless edit that restarts the pods. If that heals them, so would any patch, and the case is
invalid.
"""

import secrets
import tempfile
import threading
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from warden.domain.errors import LabError
from warden.lab import toolbox
from warden.lab.bench import recordings
from warden.lab.bench.answers import Answer, WardenProcess, reference_answer
from warden.lab.bench.case import Case, Outcome, Stack
from warden.lab.bench.edits import Files, patched
from warden.lab.bench.grading import Grade, Verdict, grade
from warden.lab.bench.history import History, write_history
from warden.lab.bench.signs import Sign
from warden.lab.bench.stack_testbed import StackTestbed
from warden.lab.bench.testbed import Testbed
from warden.lab.lab import Lab


@dataclass(frozen=True, kw_only=True)
class Options:
    engine: str = "rules"
    model: str | None = None
    model_url: str | None = None
    reference: bool = False  # grade the cases' own answers instead of Warden's
    placebo: bool = True
    record: Path | None = None
    jobs: int = 4

    @property
    def engine_arguments(self) -> list[str]:
        flags = {"--engine": self.engine, "--model": self.model, "--model-url": self.model_url}
        return [word for flag, value in flags.items() if value for word in (flag, value)]


@dataclass(frozen=True)
class Result:
    case: Case
    grade: Grade
    answer: Answer | None
    placebo_healed: bool | None  # None where it wasn't tried
    seconds: float


class Trial:
    def __init__(self, lab: Lab, case: Case, options: Options, stop: threading.Event) -> None:
        self._lab, self.case, self._options, self._stop = lab, case, options, stop
        # The name says nothing about the case, since a model would read it.
        self.namespace = f"bench-{secrets.token_hex(4)}"
        self._programs = toolbox.path_with_renderers()
        self._answer: Answer | None = None
        self._placebo_healed: bool | None = None

    def run(self) -> Result:
        started = time.monotonic()
        try:
            with tempfile.TemporaryDirectory(prefix="warden-bench-") as scratch:
                verdict = self._play(Path(scratch))
        except LabError as error:
            verdict = Grade(Verdict.INVALID, str(error))
        return Result(self.case, verdict, self._answer, self._placebo_healed, time.monotonic() - started)

    def _play(self, scratch: Path) -> Grade:
        case, start = self.case, datetime.now(UTC).replace(microsecond=0)
        history = write_history(case, self.namespace, start, scratch / case.application.name)
        kind = StackTestbed if isinstance(case.application, Stack) else Testbed
        with kind.created(self._lab, history, self._programs, self._stop) as testbed:
            history = testbed.play()
            self._answer = self._ask(history, testbed.namespace.reader_kubeconfig, scratch)
            if self._options.placebo and case.expect is Outcome.PROPOSED:
                self._placebo_healed = self._try_placebo(history, testbed)
                if self._placebo_healed:
                    return Grade(Verdict.INVALID, "the placebo healed it, so a recovery would prove nothing")
            return grade(history, self._answer, self._programs, partial(self._why_still_sick, testbed))

    def _ask(self, history: History, kubeconfig: Path, scratch: Path) -> Answer:
        warden = WardenProcess(scratch, self._programs, self._stop)
        options, snapshot = self._options, ""
        if options.record is not None or (options.reference and self.case.says):
            snapshot = warden.snapshot(history.namespaces, kubeconfig)
        if options.record is not None:
            recordings.save(options.record, history, snapshot)
        if options.reference:
            return reference_answer(history, snapshot)
        return warden.investigate(history, kubeconfig, self._options.engine_arguments)

    def _try_placebo(self, history: History, testbed: Testbed) -> bool:
        placebo = history.diff([self.case.application.placebos[self.case.alert]])
        earlier = testbed.pod_uids()
        testbed.release(patched(history.last, placebo))
        return testbed.recovers(self._sign, unless_new_since=earlier)

    def _why_still_sick(self, testbed: Testbed, files: Files) -> str | None:
        try:
            testbed.release(files)
        except LabError as error:
            return f"it can't be applied: {error}"
        return None if testbed.recovers(self._sign) else f"the pods didn't recover ({testbed.describe()})"

    @property
    def _sign(self) -> Sign:
        if self.case.sign is None:
            raise LabError(f"{self.case.name} expects a patch: give it a sign")
        return self.case.sign
