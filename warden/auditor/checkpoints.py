"""Checks that the checkpoints are signed and form an unbroken series.

They come first in an export. The heads that they sign are kept, and each chain is compared with them later.
"""

from dataclasses import dataclass, replace

from warden.auditor.beliefs import MEMORY
from warden.auditor.fields import NO_HASH, Fields
from warden.auditor.findings import AuditResult, Broken, Check, cut, remember
from warden.auditor.keys import Trust
from warden.auditor.scratch import Head, Scratch


@dataclass(frozen=True)
class Pin:
    """A checkpoint that the reader noted outside the store."""

    number: int
    hash: str


class Checkpoints:
    def __init__(self, scratch: Scratch, findings: AuditResult, trust: Trust, pin: Pin | None) -> None:
        self._scratch, self._findings, self._trust, self._pin = scratch, findings, trust, pin
        self._number, self._hash = 0, NO_HASH

    def add(self, line: Fields) -> None:
        try:
            self._add(line, self._number + 1)
        except Broken as broken:
            raise Broken(broken.check, f"checkpoint {self._number + 1}: {broken.reason}") from None

    def expect_pin(self) -> None:
        if self._pin and self._pin.number > self._number:
            reason = f"the pinned checkpoint {self._pin.number} is missing, so the ledger was rolled back"
            raise Broken(Check.CHECKPOINT, reason)

    def _add(self, line: Fields, number: int) -> None:
        signed, digest = line.unsealed(), line.text("hash")
        signed.expect_format("warden-checkpoint")
        remember(self._findings.signers, self._trust.signer(line, signed))
        if {line.number("number"), signed.number("number")} != {number}:
            raise Broken(Check.CHECKPOINT, "it is missing, or out of place")
        if signed.text("previous") != self._hash:
            raise Broken(Check.CHECKPOINT, "it doesn't follow the checkpoint before")
        if self._pin and self._pin.number == number and self._pin.hash != digest:
            raise Broken(Check.CHECKPOINT, "it isn't the one that was pinned")
        for item in signed.children("removed"):
            self._remove(_head(item, number))
        for item in signed.children("heads"):
            self._scratch.add_head(_head(item, number))
        self._number, self._hash = number, digest
        self._findings.latest_checkpoint = f"{number}:{digest}"

    def _remove(self, removed: Head) -> None:
        incident = removed.incident
        of_people = ("kill-switch", "silences", "facts", "verifications", "acknowledgements")
        if incident in of_people or incident.startswith(("drill-", MEMORY)):
            raise Broken(Check.CHECKPOINT, f"it removes {cut(incident)}, which retention keeps")
        last = self._scratch.last_head(incident)
        if last is None or replace(last, checkpoint=removed.checkpoint) != removed:
            raise Broken(Check.CHECKPOINT, f"it removes {cut(incident)} at a head that wasn't its latest")
        self._scratch.drop_heads(incident)
        self._scratch.note("removed", incident)
        self._findings.gaps["Chains that retention removed"] += 1


def _head(item: Fields, checkpoint: int) -> Head:
    if not (position := item.number("position")):
        raise Broken(Check.FORMAT, "it has a head at position 0")
    return Head(item.name("incident"), position, item.name("hash"), item.time("time"), checkpoint)
