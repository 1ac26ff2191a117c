"""Proposes a fix, and sees to it that one cause gets one pull request.

The branch is named after the cause, so a second alert, a retry or another replica finds the same pull
request. If a person has closed that, Warden doesn't propose the fix again.
"""

import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from pathlib import PurePosixPath

from warden.comparison.text_diffs import applicable_diff, readable_diff
from warden.domain.consequences import Consequence
from warden.domain.errors import Declined
from warden.domain.incidents import Incident, Offer, Outcome, Stage
from warden.domain.objects import Ref
from warden.domain.patches import FileChange, Patch
from warden.domain.pull_requests import BRANCH_PREFIX
from warden.forge.protocol import Forge
from warden.incidents.pull_requests.writer import ForgeWriter
from warden.proposals.pull_requests import Terms, fix_proposal
from warden.store.protocol import Store


@dataclass(kw_only=True)
class Proposer:
    """The remediator's way to the forge. It holds nothing that can read the cluster."""

    store: Store
    incident: Incident
    terms: Terms
    writer: ForgeWriter | None  # without one, the patch is only shown
    _unwell: tuple[Ref, ...] = field(default=(), init=False)
    _causes: dict[str, str] = field(default_factory=dict, init=False)  # by patch

    def note_unwell(self, workloads: Sequence[Ref]) -> None:
        """Keeps the failing workloads that the fix reaches, so that verification can check them too.

        The proposer can't read the cluster. `confirm_fix` can, and calls this just before the gate allows the
        write.
        """
        self._unwell = tuple(workloads)

    def propose(self, patch: Patch, consequence: Consequence) -> Incident:
        then = with_patch(self.incident, patch, consequence, self._unwell)
        if self.writer is None:
            return replace(then, stage=Stage.CLOSED)
        proposal = fix_proposal(self.incident, patch, consequence, self.terms, self.branch(patch))
        return self.writer.open("remediator", patch, proposal, then, self.cause(patch))

    def cause(self, patch: Patch) -> str:
        """A name for the fault, such as `web-1a2b3c4d5e`, from the commit at fault and the changed lines.

        No alert, workload or wording is part of it, so every incident with this fault gets the same name.
        """
        if patch.id not in self._causes:
            self._causes[patch.id] = self._cause(patch)
        return self._causes[patch.id]

    def _cause(self, patch: Patch) -> str:
        commit = self.incident.plan.diagnosis.commit
        edits = [(file.path, *_edits(file)) for file in patch.files]
        key = (self.terms.repository.branch(), commit.sha if commit else None, edits)
        path = PurePosixPath(patch.files[0].path.lower())
        name = path.parent.name if path.stem in ("kustomization", "values") else path.stem
        digest = hashlib.sha256(repr(key).encode(errors="replace")).hexdigest()[:10]
        return f"{re.sub(r'[^a-z0-9]+', '-', name).strip('-')[:40] or 'fix'}-{digest}"

    def branch(self, patch: Patch) -> str:
        """The branch for this cause, which makes opening the pull request safe to repeat.

        If a person closed the pull request, the name stays, so Warden finds it and doesn't ask again. If
        Warden withdrew it and the fault has come back, the name gets a number, and a new pull request opens.
        """
        cause = self.cause(patch)
        ends = [
            (e.pull_request.branch, e.outcome) for e in self.store.incidents_of_cause(cause) if e.pull_request
        ]
        withdrawn = {branch for branch, outcome in ends if outcome is Outcome.WITHDRAWN}
        withdrawn -= {branch for branch, outcome in ends if outcome is Outcome.REJECTED}
        return f"{BRANCH_PREFIX}{cause}-{len(withdrawn) + 1}" if withdrawn else f"{BRANCH_PREFIX}{cause}"


def with_patch(
    incident: Incident, patch: Patch, consequence: Consequence, unwell: tuple[Ref, ...] = ()
) -> Incident:
    """The incident as it will be once the patch is proposed. The writer adds the pull request."""
    if patch.undo is None:
        raise Declined("Warden proposes no patch that it can't undo.")
    return replace(
        incident,
        stage=Stage.AWAIT_MERGE,
        outcome=Outcome.PROPOSED,
        patched=patch.deltas,
        diff=applicable_diff(patch),
        readable_diff=readable_diff(patch),
        consequence=consequence,
        offer=Offer(undo=patch.undo.diff, unwell=unwell),
    )


def _edits(file: FileChange) -> Iterator[tuple[object, ...]]:
    """The file's edits, in a form that ignores comments, indentation and changes elsewhere in the file."""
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


def joined_to_an_open_fix(store: Store, forge: Forge, incident: Incident) -> Incident | None:
    """The incident, waiting on another's pull request, if that already makes all of this one's fix."""
    for other in store.open_incidents():
        if other.stage is not Stage.AWAIT_MERGE or other.estate != incident.estate:
            continue
        is_covered = all(delta in other.patched for delta in incident.plan.fix.deltas)
        if not (is_covered and other.offer and other.pull_request):
            continue
        if forge.pull_request(other.pull_request.number).state == "open":
            return _following(incident, other, other.offer)
    return None


def _following(incident: Incident, other: Incident, offer: Offer) -> Incident:
    unwell = tuple(dict.fromkeys((*offer.unwell, incident.plan.workload)))
    return replace(
        incident,
        stage=Stage.AWAIT_MERGE,
        outcome=Outcome.PROPOSED,
        patched=other.patched,
        diff=other.diff,
        readable_diff=other.readable_diff,
        consequence=other.consequence,
        offer=replace(offer, unwell=unwell, lull=None),
        pull_request=other.pull_request,
    )
