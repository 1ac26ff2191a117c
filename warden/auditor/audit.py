"""Reads an export once, from its header through its checkpoints and chains to its trailer.

A fault in one chain is reported and the audit goes on. A fault in the file's own structure ends it, since
nothing after that can be trusted.
"""

from collections import Counter
from contextlib import closing
from pathlib import Path

from warden.auditor.chain import Chain
from warden.auditor.checkpoints import Checkpoints, Pin
from warden.auditor.decisions import Decisions
from warden.auditor.fields import Fields
from warden.auditor.findings import AuditResult, Broken, Check, Fault, cut, remember
from warden.auditor.keys import Trust
from warden.auditor.lines import Lines, decoded
from warden.auditor.memories import Memories
from warden.auditor.rewind import rewind
from warden.auditor.rules import Rulebook
from warden.auditor.scratch import Scratch
from warden.auditor.selection import Selection

_NEVER_CHECKED = (
    "Anything that Warden did and never entered, and whether the forge holds what the entries say.",
    "What needs the cluster or the repository: a patch's tier and content, and its undo's digests.",
    "A call's arguments, the budgets, and the kill switch's timing.",
    "Whether a belief came from where it says, and whether a decision's facts were true.",
)


def audit(path: Path, trust: Trust, pin: Pin | None = None, belief: str | None = None) -> AuditResult:
    """With a belief's id, it also rewinds that belief, if the file is sound and has it."""
    with path.open("rb") as file, decoded(file) as text, closing(Scratch()) as scratch:
        return _Audit(Lines(text), scratch, trust, pin).run(belief)


class _Audit:
    def __init__(self, lines: Lines, scratch: Scratch, trust: Trust, pin: Pin | None) -> None:
        self._lines, self._scratch, self._trust, self._pin = lines, scratch, trust, pin
        self._findings = AuditResult()
        self._checkpoints = Checkpoints(scratch, self._findings, trust, pin)
        self._rulebook = Rulebook(scratch, self._findings)
        self._memories = Memories(scratch)
        self._decisions = Decisions(scratch, self._memories, self._findings)
        self._counts: Counter[str] = Counter()
        self._chain: Chain | None = None

    def run(self, belief: str | None) -> AuditResult:
        try:
            selection = self._header(self._lines.next())
            while (line := self._lines.next()).text("type") != "trailer":
                self._record(line)
            if self._chain:
                self._chain.close()
            self._find_missing_chains(selection)
            self._decisions.check_all()
            self._checkpoints.expect_pin()
            self._trailer(line)
            self._lines.expect_end()
        except Broken as broken:
            self._findings.add(Fault(check=broken.check, reason=broken.reason, line=self._lines.number))
        else:
            self._findings.is_finished = True
            self._add_caveats(selection)
            if belief and self._findings.is_sound:
                self._findings.rewind = rewind(
                    belief,
                    self._memories,
                    self._decisions,
                    self._scratch,
                    is_partial=bool(selection.describe()),
                )
        return self._findings

    def _header(self, line: Fields) -> Selection:
        if line.values.get("type") != "header":
            raise Broken(Check.FORMAT, "it isn't the header of a Warden ledger export")
        line.expect_format("warden-ledger")
        return Selection.read(line.child("selection"))

    def _record(self, line: Fields) -> None:
        match kind := line.text("type"):
            case "checkpoint" if not self._chain:
                self._checkpoints.add(line)
            case "rules":
                self._rulebook.add(line, self._lines.number)
            case "entry":
                self._chain_of(line.name("incident")).add(line, self._lines.number)
                self._findings.entries += 1
            case _:
                raise Broken(Check.FORMAT, f"a line of type `{cut(kind)}` doesn't belong here")
        self._counts[kind] += 1

    def _chain_of(self, incident: str) -> Chain:
        if self._chain:
            if self._chain.incident == incident:
                return self._chain
            self._chain.close()
        self._chain = Chain(
            incident, self._scratch, self._rulebook, self._memories, self._decisions, self._findings
        )
        if self._scratch.read("chain", incident) is None:
            self._scratch.note("chain", incident)
            self._findings.chains += 1
        else:
            self._chain.fail(Broken(Check.CHAIN, "its chain is in the file twice"), self._lines.number)
        return self._chain

    def _find_missing_chains(self, selection: Selection) -> None:
        reported = None
        for head in self._scratch.all_heads():
            incident = head.incident
            is_due = incident != reported and selection.takes(head)
            if is_due and self._scratch.read("chain", incident) is None:
                reason = f"the whole chain is missing, though checkpoint {head.checkpoint} signed it"
                self._findings.add(Fault(check=Check.COVERAGE, reason=reason, incident=incident, position=1))
                reported = incident

    def _trailer(self, line: Fields) -> None:
        signed = line.unsealed()
        signed.expect_format("warden-trailer")
        if line.has("signature") or signed.has("key"):
            remember(self._findings.signers, self._trust.signer(line, signed))
        elif self._trust.keys is not None:  # or anyone could drop chains and relabel it a partial export
            raise Broken(Check.SIGNATURE, "the trailer isn't signed")
        else:
            self._findings.caveats.append("The trailer isn't signed, so anyone could have written it.")
        counts = [signed.number(key) for key in ("checkpoints", "rules", "entries")]
        if counts != [self._counts[kind] for kind in ("checkpoint", "rules", "entry")]:
            raise Broken(Check.TRAILER, "the file doesn't have the number of lines that its trailer gives")
        if signed.text("sha256") != self._lines.earlier_digest():
            raise Broken(Check.TRAILER, "the file was changed after it was exported")

    def _add_caveats(self, selection: Selection) -> None:
        caveats = self._findings.caveats
        if selected := selection.describe():
            caveats.append(f"The chains that this partial export leaves out. It selects: {selected}.")
        if self._pin:
            caveats.append(f"Whether checkpoints later than {self._pin.number} were deleted.")
        else:
            caveats.append("Whether the newest checkpoints were deleted. Pin one with --checkpoint.")
        caveats.extend(_NEVER_CHECKED)
