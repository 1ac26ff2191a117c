from dataclasses import dataclass
from enum import IntEnum

from warden.diagnosis.examination import Patient
from warden.diagnosis.symptoms import VAGUE, Symptom
from warden.diagnosis.wording import COMPLAINT, CREDENTIAL, NETWORK
from warden.domain.changes import Change
from warden.domain.evidence import Citation


class Strength(IntEnum):
    """Only the strongest links to a symptom count."""

    RELEASE = 1  # it changed what runs, and nothing else explains the failure
    ECHO = 2  # the failure repeats something that it changed
    FIELD = 3  # its kind of field explains this kind of symptom
    DIRECT = 4  # the error names it, or undoing it mends a broken reference


@dataclass(frozen=True)
class Link:
    strength: Strength
    reason: str
    citation: Citation | None = None
    is_doubtful: bool = False  # too weak to act on, and strong enough to cast doubt on an equal link
    is_by_name: bool = False  # the error has the setting's name, and nothing that the change wrote
    back_to: Change | None = None  # the change whose old value is the last good one, if not this one
    along: tuple[Change, ...] = ()  # changes that only make sense undone together with it
    obstacle: str | None = None  # why a person must decide, where the change alone doesn't show it


def blames_dependency(patient: Patient, line: str) -> bool:
    """Whether a line is about something that this workload calls, rather than about the workload."""
    named = patient.addresses_in(line)
    if not named:
        # "Invalid timeout" is about a setting, and "bad address" is not.
        return bool(NETWORK.search(line)) and not COMPLAINT.search(NETWORK.sub(" ", line))
    return not all(map(patient.can_reach, named))


def points_elsewhere(patient: Patient, symptom: Symptom) -> bool:
    """Whether the application itself says that the trouble is a dependency or a credential."""
    lines = [error.quote for error in symptom.errors] or list(symptom.background[-1:])
    return symptom.kind in VAGUE and any(
        NETWORK.search(line) or CREDENTIAL.search(line) or patient.addresses_in(line) for line in lines
    )
