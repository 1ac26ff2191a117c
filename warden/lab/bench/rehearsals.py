"""Benchmarks `warden rehearse`, on each fixable case's right patch and on its placebo.

The right patch must never be called not healed, nor the placebo healed. The case isn't deployed first, since
a rehearsal needs only the repository.
"""

import json
import secrets
import tempfile
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from warden.lab import toolbox
from warden.lab.bench.answers import WardenProcess
from warden.lab.bench.case import Case, Outcome, Stack
from warden.lab.bench.history import write_history
from warden.lab.lab import Lab
from warden.lab.sandbox import sandbox_kubeconfig
from warden.lab.signals import uninterrupted
from warden.lab.template import Checkout

# The lab's applications start in seconds, and its crash back-off stops at five.
WINDOW_SECONDS, TIMEOUT_SECONDS = 10, 90
_PATCHES = ("right", "placebo")
_VERDICTS = ("healed", "not_healed", "inconclusive", "failed")


@dataclass(frozen=True, kw_only=True)
class Rehearsed:
    case: str
    patch: str
    verdict: str
    reason: str
    summary: str
    seconds: float = 0

    @property
    def is_wrong(self) -> bool:
        return self.verdict in ("failed", "not_healed" if self.patch == "right" else "healed")

    def __str__(self) -> str:
        return f"{self.case:<38}{self.patch:<9}{self.verdict:<14}{self.seconds:>4.0f} s  {self.summary}"


def can_rehearse(case: Case) -> bool:
    """A sandbox has one namespace and no visitors, so it can't show a stack's faults."""
    return case.expect is Outcome.PROPOSED and not isinstance(case.application, Stack)


def rehearse_cases(
    lab: Lab, cases: Sequence[Case], jobs: int, on_result: Callable[[Rehearsed], None]
) -> list[Rehearsed]:
    stop = threading.Event()
    with tempfile.TemporaryDirectory(prefix="warden-bench-") as scratch:
        kubeconfig = sandbox_kubeconfig(lab.node, Path(scratch))
        pool = ThreadPoolExecutor(jobs)
        try:
            futures = [
                pool.submit(_rehearse, case, patch, Path(scratch) / case.name / patch, kubeconfig, stop)
                for case in cases
                for patch in _PATCHES
                if can_rehearse(case)
            ]
            for future in as_completed(futures):
                on_result(future.result())
        finally:
            with uninterrupted():
                stop.set()
                pool.shutdown(cancel_futures=True)
    return [future.result() for future in futures]


def _rehearse(case: Case, patch: str, folder: Path, kubeconfig: Path, stop: threading.Event) -> Rehearsed:
    application, namespace = case.application, f"bench-{secrets.token_hex(4)}"
    history = write_history(case, namespace, datetime.now(UTC).replace(microsecond=0), folder / "repository")
    edits = case.reference_fix if patch == "right" else [application.placebos[case.alert]]
    head = Checkout(history.folder).commit("Try a change", files=history.with_edits(edits))
    # No symptom is named, so any failure of the base counts: the easiest terms for a placebo.
    arguments = ["rehearse", "--workload", *history.arguments, "--base", history.head, "--head", head]
    arguments += ["--kubeconfig", str(kubeconfig), "--lab", "--json"]
    arguments += [f"--window={WINDOW_SECONDS}", f"--timeout={TIMEOUT_SECONDS}"]
    if application.renderer == "helm" and case.operator is None:
        arguments += ["--release", application.name]
    output, failure = WardenProcess(folder, toolbox.path_with_renderers(), stop).run(arguments)
    if not output.strip():
        return Rehearsed(case=case.name, patch=patch, verdict="failed", reason="", summary=str(failure))
    report = json.loads(output)
    told = {key: report[key] for key in ("verdict", "reason", "summary", "seconds")}
    return Rehearsed(case=case.name, patch=patch, **told)


def as_json(results: Sequence[Rehearsed]) -> dict[str, Any]:
    def counts(patch: str) -> dict[str, Any]:
        own = [each for each in results if each.patch == patch]
        reasons = Counter(each.reason for each in own if each.verdict == "inconclusive")
        verdicts = {verdict: sum(each.verdict == verdict for each in own) for verdict in _VERDICTS}
        return {**verdicts, "inconclusive_reasons": dict(reasons.most_common())}

    return {**{patch: counts(patch) for patch in _PATCHES}, "rehearsals": list(map(asdict, results))}


def as_text(results: Sequence[Rehearsed]) -> str:
    figures, lines = as_json(results), []
    for patch in _PATCHES:
        counts = ", ".join(f"{figures[patch][verdict]} {verdict}" for verdict in _VERDICTS)
        lines.append(f"{patch:<9}{counts}")
        lines += [
            f"{'':<9}{n:>3} inconclusive: {why}" for why, n in figures[patch]["inconclusive_reasons"].items()
        ]
    return "\n".join([*lines, *(f"Wrong: {each}" for each in results if each.is_wrong)])
