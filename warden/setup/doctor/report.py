"""Prints the checks' results, as text or as JSON."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from warden.setup.doctor.checks import STATUSES, Check

_ADVICE = {"failed": "Remedy", "unchecked": "To check"}


def text(checks: Sequence[Check]) -> str:
    """What failed comes first, then what is unchecked, and last what passed."""
    worst_first = sorted(checks, key=lambda check: STATUSES.index(check.status))
    lines = [line for check in worst_first for line in _lines(check)]
    return "\n".join([*lines, "", _total(checks)])


def _lines(check: Check) -> Iterator[str]:
    yield f"{check.status:<9}  {check.name}" + (f" ({check.estate})" if check.estate else "")
    for finding in check.findings:
        yield f"{'':<11}{'' if finding.status == check.status else 'Unchecked: '}{finding.what}"
        if finding.remedy:
            yield f"{'':<13}{_ADVICE[finding.status]}: {finding.remedy}"


def counts(checks: Sequence[Check]) -> dict[str, int]:
    return {status: sum(check.status == status for check in checks) for status in STATUSES}


def _total(checks: Sequence[Check]) -> str:
    return ", ".join(f"{count} {status}" for status, count in counts(checks).items()) + "."


def document(checks: Sequence[Check]) -> dict[str, Any]:
    return {"checks": [asdict(check) for check in checks], **counts(checks)}
