"""Warden's manners: one pull request for a cause, and closed means no."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from pathlib import PurePosixPath

from warden.domain.consequences import Consequence
from warden.domain.diffs import applicable_diff, readable_diff
from warden.domain.incidents import Incident, Offer, Outcome, Stage
from warden.domain.objects import Ref
from warden.domain.patches import FileChange, Patch
from warden.domain.pull_requests import BRANCH_PREFIX
from warden.fleet.forge_writer import ForgeWriter
from warden.fleet.proposals import Terms, fix_proposal
from warden.forge.protocol import Forge
from warden.store.protocol import Store


@dataclass(frozen=True, kw_only=True)
class Offering:
    store: Store
    incident: Incident
    terms: Terms
    writer: ForgeWriter | None  # without one, the patch is only shown
    # The failing workloads that the fix reaches. The last look before the write finds them.
    unwell: list[Ref] = field(default_factory=list, init=False)
    _causes: dict[str, str] = field(default_factory=dict, init=False)  # by patch

    def propose(self, patch: Patch, consequence: Consequence) -> Incident:
        assert patch.undo
        offer = Offer(undo=patch.undo.diff, unwell=tuple(self.unwell))
        then = with_patch(self.incident, patch, consequence, offer)
        if self.writer is None:
            return replace(then, stage=Stage.CLOSED)
        proposal = fix_proposal(self.incident, patch, consequence, self.terms, self.branch(patch))
        return self.writer.open("remediator", patch, proposal, then, self.cause(patch))

    def cause(self, patch: Patch) -> str:
        """The commit at fault and the lines that change. No alert, workload or wording is part of it."""
        if patch.id not in self._causes:
            self._causes[patch.id] = self._cause(patch)
        return self._causes[patch.id]

    def _cause(self, patch: Patch) -> str:
        assert self.incident.diagnosis
        commit = self.incident.diagnosis.commit
        edits = [(file.path, *_edits(file)) for file in patch.files]
        key = (self.terms.repository.branch(), commit.sha if commit else None, edits)
        path = PurePosixPath(patch.files[0].path.lower())
        name = path.parent.name if path.stem in ("kustomization", "values") else path.stem
        digest = hashlib.sha256(repr(key).encode(errors="replace")).hexdigest()[:10]
        return f"{re.sub(r'[^a-z0-9]+', '-', name).strip('-')[:40] or 'fix'}-{digest}"

    def branch(self, patch: Patch) -> str:
        """The write's idempotency key. Closed means no, unless it was Warden that had no more need of it."""
        cause = self.cause(patch)
        ends = [
            (e.pull_request.branch, e.outcome) for e in self.store.incidents_of_cause(cause) if e.pull_request
        ]
        withdrawn = {branch for branch, outcome in ends if outcome is Outcome.WITHDRAWN}
        withdrawn -= {branch for branch, outcome in ends if outcome is Outcome.REJECTED}
        return f"{BRANCH_PREFIX}{cause}" + f"-{len(withdrawn) + 1}" * bool(withdrawn)


def with_patch(incident: Incident, patch: Patch, consequence: Consequence, offer: Offer) -> Incident:
    """The incident as it is once the patch is proposed, but for the pull request itself."""
    return replace(
        incident,
        stage=Stage.AWAIT_MERGE,
        outcome=Outcome.PROPOSED,
        patched=patch.deltas,
        diff=applicable_diff(patch),
        readable_diff=readable_diff(patch),
        consequence=consequence,
        offer=offer,
    )


def _edits(file: FileChange) -> Iterator[tuple[object, ...]]:
    """In a form that survives a new comment, other indentation, and edits elsewhere in the file."""
    old, new = (
        [b"".join(re.sub(rb"(^|\s)#.*", b"", line).split()) for line in content.splitlines()]
        for content in (file.before, file.after)
    )
    for operation, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if operation != "equal":
            # Two workloads in one file may have the same line, so say which of them it is.
            anchor = start if end > start else start - 1
            place = (old[anchor], old[:anchor].count(old[anchor])) if anchor >= 0 else None
            yield place, old[start:end], new[new_start:new_end]


def offer_that_covers(store: Store, forge: Forge, incident: Incident) -> Incident | None:
    """Another incident whose open pull request already makes all of this one's fix."""
    assert incident.diagnosis and incident.diagnosis.fix
    deltas = incident.diagnosis.fix.deltas
    waiting = (each for each in store.open_incidents() if each.stage is Stage.AWAIT_MERGE)
    covering = (
        each
        for each in waiting
        if each.estate == incident.estate and each.offer and all(delta in each.patched for delta in deltas)
        if each.pull_request and forge.pull_request(each.pull_request.number).state == "open"
    )
    return next(covering, None)


def following(incident: Incident, other: Incident) -> Incident:
    """The incident, waiting on the other's pull request."""
    assert other.offer and incident.workload
    unwell = tuple(dict.fromkeys((*other.offer.unwell, incident.workload)))
    return replace(
        incident,
        stage=Stage.AWAIT_MERGE,
        outcome=Outcome.PROPOSED,
        patched=other.patched,
        diff=other.diff,
        readable_diff=other.readable_diff,
        consequence=other.consequence,
        offer=replace(other.offer, unwell=unwell, lull=None),
        pull_request=other.pull_request,
    )
