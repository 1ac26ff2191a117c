"""The failure that the base is expected to show: which workload, and with which symptoms.

Without it, a base that fails for some other reason would make the head look like a cure. It comes from the
flags, or from the trailers that Warden writes in its commits.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from warden.diagnosis.symptoms import Kind
from warden.domain.errors import BadInput
from warden.domain.objects import WORKLOAD_KINDS, Ref
from warden.domain.pull_requests import SYMPTOM_TRAILER, WORKLOAD_TRAILER
from warden.rehearsal.commits import Commits

_WORKLOAD = re.compile(r"([a-z0-9][a-z0-9-]{0,62})/([A-Za-z]{1,20})/([a-z0-9][a-z0-9.-]{0,252})")
_KINDS = {kind.lower(): kind for kind in WORKLOAD_KINDS}
_SYMPTOMS = {kind.name.lower(): kind for kind in Kind}


@dataclass(frozen=True)
class ExpectedFailure:
    workload: Ref | None = None  # None stands for every workload of the render
    symptoms: frozenset[Kind] = frozenset()  # any one will do; none stands for any failure


def read_expected_failure(
    commits: Commits, head: str, workload: str | None, symptoms: Sequence[str]
) -> ExpectedFailure:
    """The flags take precedence, since anyone who can push to the head chooses its trailers."""
    workloads = [workload] if workload is not None else commits.trailers(head, WORKLOAD_TRAILER)
    if len(set(workloads)) > 1:
        raise BadInput(f"The head has several {WORKLOAD_TRAILER} trailers. Choose one with --workload.")
    workload_origin = "--workload" if workload is not None else f"The head's {WORKLOAD_TRAILER} trailer"
    symptom_origin = "--symptom" if symptoms else f"The head's {SYMPTOM_TRAILER} trailer"
    names = ",".join(symptoms or commits.trailers(head, SYMPTOM_TRAILER))
    return ExpectedFailure(
        _workload(workloads[0], workload_origin) if workloads else None,
        frozenset(_symptom(name.strip(), symptom_origin) for name in names.split(",") if names),
    )


def _workload(text: str, origin: str) -> Ref:
    match = _WORKLOAD.fullmatch(text)
    if not match or match[2].lower() not in _KINDS:
        raise BadInput(f"{origin} must be NAMESPACE/KIND/NAME, with a kind of {', '.join(WORKLOAD_KINDS)}.")
    return Ref(match[1], _KINDS[match[2].lower()], match[3])


def _symptom(name: str, origin: str) -> Kind:
    if name not in _SYMPTOMS:
        raise BadInput(f"{origin} names an unknown symptom. Choose from {', '.join(_SYMPTOMS)}.")
    return _SYMPTOMS[name]
