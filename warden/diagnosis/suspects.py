"""Links symptoms to the changes in force, and works out what undoing each would take."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from warden.diagnosis.candidates import Candidate
from warden.diagnosis.examination import Patient
from warden.diagnosis.links import capacity, naming, network, pod_layout, policies, probes, releases
from warden.diagnosis.links.link import Link, Strength, points_elsewhere
from warden.diagnosis.symptoms import VAGUE, Kind, Symptom
from warden.domain.changes import Change, History

LINKS: tuple[Callable[[Symptom, Candidate], Link | None], ...] = (
    network.broken_reference,
    network.wrong_address,
    network.misrouted_service,
    network.moved_listener,
    network.name_resolution,
    network.lost_address,
    naming.named_by_kubernetes,
    naming.named_in_log,
    releases.unpullable_image,
    releases.new_release,
    pod_layout.misplaced_volume,
    pod_layout.port_clash,
    probes.wrong_probe_port,
    probes.wrong_probe,
    probes.too_little_time,
    capacity.starved_of_memory,
    capacity.starved_of_cpu,
    capacity.no_such_node,
    capacity.no_room,
    capacity.not_placed,
    capacity.refused_resources,
    capacity.stopped,
    policies.refused_by_policy,
    policies.hardened,
    policies.lost_access,
    policies.refused_by_callee,
    policies.blocked_traffic,
    policies.unbound_storage,
)


@dataclass(frozen=True, kw_only=True)
class Suspect:
    candidate: Candidate
    symptom: Symptom
    link: Link
    has_rival: bool = False  # another change explains the same symptom as well, and only one need be at fault

    @property
    def change(self) -> Change:
        return self.candidate.change


def find_suspects(patients: Sequence[Patient], in_force: Sequence[Change], history: History) -> list[Suspect]:
    found = [
        suspect
        for patient in patients
        for candidates in [[Candidate(patient, change, in_force, history) for change in in_force]]
        for symptom in patient.symptoms
        for suspect in _strongest(list(linked(symptom, candidates)))
    ]
    kept = [suspect for suspect in found if not _is_outranked(suspect, found, patients)]
    # A change that explains one symptom outright has no rival for another.
    certain = [suspect.change for suspect in kept if not suspect.has_rival]
    settled = [suspect.symptom for suspect in kept if suspect.has_rival and suspect.change in certain]
    return [s for s in kept if not (s.has_rival and s.symptom in settled)]


def linked(symptom: Symptom, candidates: Sequence[Candidate]) -> Iterator[Suspect]:
    # Where healthy pods lack one change, another that they have is not the fault, whatever the error names.
    is_controlled = symptom.kind in VAGUE - {Kind.ERRORS} and any(each.has_contrast for each in candidates)
    for candidate in candidates:
        if candidate.reached(symptom) and not (is_controlled and candidate.runs_well(symptom)):
            links = filter(None, (link(symptom, candidate) for link in LINKS))
            link = max(links, key=lambda link: link.strength, default=None)
            # A pod that may still be starting is convicted only on direct evidence.
            if link and (link.strength is Strength.DIRECT or not symptom.is_young):
                yield Suspect(candidate=candidate, symptom=symptom, link=link)


def _strongest(suspects: list[Suspect]) -> list[Suspect]:
    suspects = _best(suspects, lambda s: s.link.strength)
    if not suspects:
        return []
    if suspects[0].symptom.kind is Kind.REFERENCE:
        return suspects[:1]  # any one of them mends it: drift if there is any, or else the newest
    suspects = _narrowest(suspects)
    if suspects[0].link.strength is Strength.DIRECT:
        # Each is a fault of its own, but one fault can make good settings and earlier fixes look wrong.
        firm = [s.change.commit for s in suspects if not (s.link.is_by_name or s.candidate.is_mend)]
        return [suspect for suspect in suspects if not firm or suspect.change.commit in firm]
    suspects = _best(suspects, lambda s: s.change.commit is None)
    # A ConfigMap's change doesn't show in a pod, so healthy pods can't speak for or against it.
    if any(suspect.candidate.has_contrast for suspect in suspects):
        suspects = [s for s in suspects if s.candidate.has_contrast or not s.candidate.pod_path]
    has_rival = not _are_one_setting(suspects) or any(suspect.link.is_doubtful for suspect in suspects)
    return [replace(suspect, has_rival=has_rival) for suspect in suspects]


def _best(suspects: list[Suspect], rank: Callable[[Suspect], int]) -> list[Suspect]:
    return [suspect for suspect in suspects if rank(suspect) == max(map(rank, suspects))]


def _are_one_setting(suspects: list[Suspect]) -> bool:
    """A probe's times, the parts of one command, or the halves of a rename."""
    first = suspects[0].candidate
    if all(suspect.change in first.partners for suspect in suspects[1:]):
        return True
    places = {(s.change.delta.ref, s.candidate.container, s.candidate.field[:1]) for s in suspects}
    # Things that were only added stand alone, so any one of them may be the harmless one.
    is_one_commit = len({s.change.commit for s in suspects}) == 1 and any(
        s.change.delta.old for s in suspects
    )
    is_whole = bool(first.field) and not first.is_field("env")
    return len(places) == 1 and is_whole and (is_one_commit or suspects[0].link.strength is Strength.FIELD)


def _narrowest(suspects: list[Suspect]) -> list[Suspect]:
    """Where a block was added and a field in it changed later, the field is the smaller cause."""

    def contains(outer: Change, inner: Change) -> bool:
        path = outer.delta.path
        return (
            outer.delta.ref == inner.delta.ref and inner.delta.path[: len(path)] == path != inner.delta.path
        )

    return [s for s in suspects if not any(contains(s.change, other.change) for other in suspects)]


def _is_outranked(suspect: Suspect, found: Sequence[Suspect], patients: Sequence[Patient]) -> bool:
    """A vague failure is put down to a broken reference or a sick dependency before any guess."""
    symptom, patient = suspect.symptom, suspect.candidate.patient
    if symptom.kind not in VAGUE or suspect.link.strength is Strength.DIRECT:
        return False
    later = patients[patients.index(patient) + 1 :]
    if suspect.link.strength is Strength.FIELD and not points_elsewhere(patient, symptom):
        return False
    return any(other.is_sick for other in later) or any(
        other.link.strength >= Strength.FIELD
        and other.change is not suspect.change
        and (other.symptom.kind is Kind.REFERENCE or other.link.strength is Strength.DIRECT)
        for other in found
    )
