"""Checks the steps by which a pull request was opened, within one chain.

A write must come in this order: a plan, a proven undo, the gate's `allow`, and then its result. The diff must
be no bigger than the patch that the gate measured. An `allow` with no result is reported, since a pull
request may exist that the ledger doesn't show.
"""

import json

from warden.auditor.entries import Entry
from warden.auditor.findings import AuditResult, Broken, Check, Unsettled, cut
from warden.auditor.scratch import Scratch
from warden.auditor.sizes import MASK, Size, counted, declared

# GATE at T0 is a harmless change that is a draft for another reason, such as a model's guess.
_PASSING = (("ALLOW", "T0"), ("GATE", "T0"), ("GATE", "T1"), ("GATE", "T2"))


class Writes:
    def __init__(self, scratch: Scratch, findings: AuditResult) -> None:
        self._scratch, self._findings = scratch, findings

    def plan(self, entry: Entry) -> None:
        """Judged only if it is allowed: a plan that the gate denied shows the gate at work."""
        name = _name(entry, entry.body.name("patch"))
        self._scratch.note("plan", name, _dump(self._count(entry)))
        self._scratch.note("branch", name, cut(str(entry.body.values.get("key"))))

    def undo(self, entry: Entry) -> None:
        body = entry.body
        original, undone = (body.values.get(key) for key in ("original_digest", "undone_digest"))
        is_proven = body.text("diff") and isinstance(original, str) and original and original == undone
        self._scratch.note("undo", _name(entry, body.name("patch")), "proven" if is_proven else "")

    def allow(self, entry: Entry, limits: Size) -> None:
        body, patch = entry.body, entry.body.child("patch")
        ruling, tier = body.text("ruling"), body.text("tier")
        if (ruling, tier) not in _PASSING:
            raise Broken(Check.RULING, f"a write was allowed with the ruling {cut(ruling)} at {cut(tier)}")
        name, size = _name(entry, patch.name("id")), declared(patch)
        if not self._scratch.take("undo", name):
            raise Broken(Check.UNDO, "a write was allowed with no proven undo before it")
        if excess := size.excess_over(limits):
            raise Broken(Check.LIMITS, f"a patch was allowed over the limits: {excess}")
        if planned := self._scratch.read("plan", name):
            _check_diff(Size(*json.loads(planned)), size, "its plan's diff")
        self._scratch.note("allow", f"{entry.position} {name}", _dump(size))
        # A fix with no plan was only shown, since there was no forge.
        if planned or body.text("tool") != "propose_pull_request":
            awaited = json.dumps([entry.position, self._scratch.read("branch", name)])
            self._scratch.note(_awaited(entry.incident), patch.name("id"), awaited)

    def effect(self, entry: Entry) -> None:
        allowed = self._scratch.take("allow", f"{entry.parent} {_name(entry, entry.body.name('patch'))}")
        if allowed is None:
            raise Broken(Check.EFFECT, "its parent isn't an unused allow of this patch for this agent")
        _check_diff(self._count(entry), Size(*json.loads(allowed)), "its diff")
        self._scratch.take(_awaited(entry.incident), entry.body.name("patch"))

    def abandonment(self, entry: Entry) -> None:
        if self._scratch.take(_awaited(entry.incident), entry.body.name("patch")) is None:
            raise Broken(Check.EFFECT, "it abandons a write that wasn't allowed, or that has its result")

    def report_unsettled(self, incident: str) -> None:
        for awaited in self._scratch.values(_awaited(incident)):
            position, branch = json.loads(awaited)
            self._findings.add_unsettled(Unsettled(incident=incident, position=position, branch=branch))

    def _count(self, entry: Entry) -> Size:
        size = counted(diff := entry.body.text("diff"))
        if MASK.search(diff) or not size.lines:
            self._findings.gaps["Diffs that are masked or not text, so may be bigger than counted"] += 1
        return size


def _check_diff(size: Size, allowed: Size, called: str) -> None:
    """What was allowed is within the limits, so a diff that is no bigger is within them too."""
    if excess := size.excess_over(allowed):
        raise Broken(Check.LIMITS, f"{called} is bigger than the patch that the gate measured: {excess}")


def _name(entry: Entry, patch: str) -> str:
    return json.dumps([entry.incident, entry.actor, patch])


def _awaited(incident: str) -> str:
    """The topic of the chain's allowed writes that have no result yet."""
    return f"awaited {incident}"


def _dump(size: Size) -> str:
    return json.dumps([size.files, size.lines, size.bytes])
