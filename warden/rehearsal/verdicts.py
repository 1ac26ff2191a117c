"""A rehearsal's result, and the gaps between the sandbox and the real cluster that can
make it inconclusive.
"""

from dataclasses import dataclass

from warden.domain.evidence import Citation
from warden.domain.pull_requests import RehearsalVerdict


@dataclass(frozen=True)
class Finding:
    verdict: RehearsalVerdict
    reason: str  # a fixed word, for programs
    summary: str
    evidence: tuple[Citation, ...] = ()


class Concluded(Exception):
    """Ends a rehearsal whose verdict is known before any pod has been watched."""

    def __init__(self, verdict: RehearsalVerdict, reason: str, summary: str) -> None:
        super().__init__(summary)
        self.finding = Finding(verdict, reason, summary)


@dataclass(frozen=True)
class Gap:
    """Something that the estate may have and the sandbox lacks, so that a failure proves nothing."""

    reason: str
    summary: str  # completes a sentence that starts with the workload's name
