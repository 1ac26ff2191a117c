"""The types that all rules of evidence share: a `Failure`, and a piece of `Evidence` about one change.

Evidence carries its reason as a phrase and, where it can, the line that it rests on. Both are shown to people
as they are, in the pull request and on the incident's page.
"""

import re
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, IntEnum, auto
from functools import cached_property

from warden.diagnosis.health.workloads import WorkloadState
from warden.diagnosis.logs.wording import OUT_OF_MEMORY
from warden.diagnosis.symptoms import VAGUE, Kind, Symptom
from warden.diagnosis.timeline import Timeline
from warden.domain.changes import Change
from warden.domain.evidence import Citation


@dataclass(frozen=True, eq=False)
class Failure:
    """One symptom of one workload. It is compared by identity, so that it can be a key."""

    workload: WorkloadState
    symptom: Symptom
    alerted: datetime | None = None

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline(self.workload, self.symptom, self.alerted)

    @property
    def is_in_the_application(self) -> bool:
        """True if Kubernetes started the container and the program then failed, so no status says why."""
        return self.symptom.kind in VAGUE or self.symptom.kind is Kind.MEMORY


def is_out_of_memory(failure: Failure) -> bool:
    symptom = failure.symptom
    return symptom.kind is Kind.MEMORY or any(
        e.is_kill or OUT_OF_MEMORY.search(e.message) for e in symptom.events
    )


def citation_for(failure: Failure, pattern: re.Pattern[str]) -> Citation | None:
    """The first of the failure's errors that matches the pattern."""
    return next(
        (citation for words, citation in failure.symptom.error_messages if pattern.search(words)), None
    )


class EvidenceKind(Enum):
    PROOF = auto()  # Kubernetes names the changed field, or undoing the change repairs a broken reference
    CONTRAST = auto()  # a container without the change worked, and those with it fail
    AGAINST = auto()  # for example, a container with the change worked
    HINT = auto()  # the change fits the error


class Weight(IntEnum):
    """How strong a hint is. It only orders the candidates that a contrast has left."""

    SETTING = 1  # any setting may matter
    RELEASE = 2  # a new program is likelier than a setting
    FIELD = 3  # this kind of field explains this kind of symptom
    TOPIC = 4  # the error complains of a word in the setting's name
    # From here on, the error points plainly at one change.
    NEAR_LINE = 5  # a parser stopped just after the changed line
    LINE = 6  # a parser stopped at the changed line
    NAME = 7  # the error names the setting, or something as telling
    VALUE = 8  # the error quotes the new value, or something as telling


@dataclass(frozen=True)
class Evidence:
    kind: EvidenceKind
    reason: str
    citation: Citation | None = None
    weight: Weight = Weight.SETTING
    back_to: Change | None = None  # the change whose old value is the last good one, if not this one
    is_slight: bool = False  # it rests on a run that was too brief to show the failure
    obstacle: str | None = None  # why a person must decide, where the change alone doesn't show it


def proof(reason: str, citation: Citation | None = None) -> Evidence:
    return Evidence(EvidenceKind.PROOF, reason, citation)


def hint(weight: Weight, reason: str, citation: Citation | None = None) -> Evidence:
    return Evidence(EvidenceKind.HINT, reason, citation, weight)
