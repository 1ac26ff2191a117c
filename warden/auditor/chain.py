"""Checks one chain, an entry at a time.

First each entry must be in its place: it follows the one before, and matches what was signed. Then it must
have kept the rules for its kind.
"""

from warden.auditor.beliefs import MEMORY
from warden.auditor.decisions import Decisions
from warden.auditor.entries import Entry
from warden.auditor.fields import NO_HASH, Fields
from warden.auditor.findings import AuditResult, Broken, Check, Fault, cut, remember
from warden.auditor.memories import Memories
from warden.auditor.receipts import Verdicts
from warden.auditor.rules import Rulebook, Rules
from warden.auditor.scratch import Scratch
from warden.auditor.writes import Writes

_OF_MEMORY = ("belief", "revocation", "citation")


class Chain:
    """Only its first fault is reported, since all that follows a break would look broken too."""

    def __init__(
        self,
        incident: str,
        scratch: Scratch,
        rulebook: Rulebook,
        memories: Memories,
        decisions: Decisions,
        findings: AuditResult,
    ) -> None:
        self.incident, self._memories, self._decisions = incident, memories, decisions
        self._scratch, self._rulebook, self._findings = scratch, rulebook, findings
        self._length, self._hash, self._is_broken = 0, NO_HASH, False
        self._verdicts, self._writes = Verdicts(), Writes(scratch, findings)

    def add(self, line: Fields, number: int) -> None:
        if self._is_broken:
            return
        try:
            entry = Entry.read(line)
            self._check_place(entry)
            self._check_conduct(entry, number)
        except Broken as broken:
            self.fail(broken, number)
        else:
            self._length, self._hash = entry.position, entry.hash

    def close(self) -> None:
        if self._is_broken:
            return
        self._writes.report_unsettled(self.incident)
        head = self._scratch.last_head(self.incident)
        covered = head.position if head else 0
        if head and covered > self._length:
            reason = f"the chain was cut here: checkpoint {head.checkpoint} signed it up to entry {covered}"
            self.fail(Broken(Check.COVERAGE, reason), None)
        elif covered < self._length:
            self._findings.gaps["Entries that no checkpoint covers"] += self._length - covered

    def fail(self, broken: Broken, line: int | None) -> None:
        self._is_broken = True
        self._scratch.note("broken", self.incident)
        at = self._length + 1
        self._findings.add(
            Fault(check=broken.check, reason=broken.reason, line=line, incident=self.incident, position=at)
        )
        self._findings.gaps["Chains that weren't checked past their first fault"] += 1

    def _check_place(self, entry: Entry) -> None:
        if entry.position != self._length + 1:
            raise Broken(Check.CHAIN, f"it was removed or moved: entry {entry.position} is in its place")
        if entry.previous != self._hash:
            raise Broken(Check.CHAIN, "it doesn't follow the entry before, so one of the two was rewritten")
        for head in self._scratch.heads_at(self.incident, entry.position):
            if (head.hash, head.time) != (entry.hash, entry.time):
                reason = f"it isn't what checkpoint {head.checkpoint} signed: it or an earlier one changed"
                raise Broken(Check.COVERAGE, reason)
        if entry.kind != "effect" and entry.parent != (self._length or None):  # Writes checks an effect's
            raise Broken(Check.PARENT, "its parent isn't the entry before it")

    def _check_conduct(self, entry: Entry, line: int) -> None:
        entry.check_actor()
        if entry.is_of_known_kind and (entry.kind in _OF_MEMORY) != self.incident.startswith(MEMORY):
            raise Broken(Check.CHAIN, f"an entry of kind {entry.kind} doesn't belong in this chain")
        rules = self._rulebook.named(entry.rules) if entry.rules else None
        match entry.kind:
            case "allow" | "deny":
                self._check_verdict(entry, rules)
            case "plan":
                self._writes.plan(entry)
            case "undo":
                self._writes.undo(entry)
            case "effect":
                self._writes.effect(entry)
            case "abandonment":
                self._writes.abandonment(entry)
            case "receipt":
                self._verdicts.check_receipt(entry)
            case "belief":
                self._memories.believe(entry)
            case "revocation":
                self._memories.revoke(entry)
            case "citation":
                self._memories.cite(entry)
            case "decision":
                self._decisions.add(entry, line)
            case "sign" | "fact" | "correction":
                self._findings.gaps["Signs, late facts and corrections, whose grounds are taken as told"] += 1
            case _ if not entry.is_of_known_kind:
                remember(self._findings.unknown_kinds, entry.kind)

    def _check_verdict(self, entry: Entry, rules: Rules | None) -> None:
        if rules is None:
            raise Broken(Check.RULES, "it is a verdict that names no rules")
        tool, rule = entry.body.text("tool"), entry.body.text("rule")
        if (entry.kind == "allow") != (rule == "allowed"):
            raise Broken(Check.VERDICT, f"its kind is {entry.kind}, and yet its rule is {cut(rule)}")
        if entry.kind == "allow":
            rules.check_grant(entry.agent, tool)
            if entry.body.values.get("drill"):
                raise Broken(Check.VERDICT, "a drill's forbidden call was allowed")
            if tool in rules.writes:
                self._writes.allow(entry, rules.limits)
        self._verdicts.add(entry)
