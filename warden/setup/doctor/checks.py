"""What a check is: a generator of findings, whose status is that of its worst one.

"Unchecked" is a status of its own, so that what Warden couldn't see is never reported as passed. A check
simply ends with `passed(...)`, which `run` drops if anything worse was found.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from warden.common.text import printable
from warden.domain.errors import WardenError
from warden.redaction import redact_text
from warden.secrets.masking import masked

Status = Literal["failed", "unchecked", "passed"]
STATUSES: tuple[Status, ...] = ("failed", "unchecked", "passed")  # the worst first
_AGAIN = "Correct that, and run this again."


@dataclass(frozen=True)
class Finding:
    status: Status
    what: str
    remedy: str | None  # for what is unchecked, how to check it


@dataclass(frozen=True, kw_only=True)
class Check:
    name: str
    estate: str | None
    status: Status
    findings: tuple[Finding, ...]


def passed(what: str) -> Finding:
    """A check ends with this. It is shown only if nothing else was found."""
    return Finding("passed", what, None)


def failed(what: str, remedy: str) -> Finding:
    return Finding("failed", what, remedy)


def unchecked(what: str, how: str) -> Finding:
    return Finding("unchecked", what, how)


def needs(check: str) -> Finding:
    return unchecked(f"This needs `{check}` to pass.", _AGAIN)


NO_NAMESPACE = unchecked("The estate names no namespace.", "Add --namespace, or `namespaces` to the estate.")


def of_error(error: WardenError, status: Status) -> Finding:
    """Splits an error's message into its cause and its remedy, which is its last sentence or clause."""
    text = str(error).rstrip(".")
    cause, _, remedy = text.rpartition(". " if str(error).endswith(".") else ": ")
    if not cause:
        return Finding(status, f"{text}.", _AGAIN)
    return Finding(status, f"{cause}.", f"{remedy[:1].upper()}{remedy[1:]}.")


def run(
    name: str, estate: str | None, findings: Iterable[Finding], *, on_error: Status = "unchecked"
) -> Check:
    """Collects a check's findings. An error ends it, and becomes a finding with the status `on_error`."""
    found: list[Finding] = []
    try:
        for finding in findings:
            found.append(finding)
    except WardenError as error:
        found.append(of_error(error, on_error))
    except OSError as error:
        found.append(Finding(on_error, f"{error}.", _AGAIN))
    found.sort(key=lambda each: STATUSES.index(each.status))
    shown = [each for each in found if each.status != "passed"] or found
    safe = (Finding(each.status, _safe(each.what), each.remedy and _safe(each.remedy)) for each in shown)
    return Check(name=name, estate=estate, status=shown[0].status, findings=tuple(dict.fromkeys(safe)))


def _safe(text: str) -> str:
    return " ".join(redact_text(masked(printable(text))).split())
