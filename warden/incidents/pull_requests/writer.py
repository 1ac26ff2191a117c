"""Every write to a forge goes through here, so that each is in the ledger and none is made while halted.

| Write        | Entered before | Entered after             |
| Open         | `allow`        | `effect` or `abandonment` |
| Comment      | `comment`      |                           |
| Close        | `comment`      | `withdrawal`              |

Each may be repeated after a crash, and then adds neither a second write nor a second entry.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from warden.comparison.text_diffs import readable_diff
from warden.domain.errors import BranchTaken, Halted
from warden.domain.incidents import Incident
from warden.domain.patches import Patch
from warden.domain.pull_requests import Proposal, PullRequest
from warden.forge.protocol import Forge
from warden.incidents.pull_requests.openings import OPENINGS, Opening, abandon, unsettled
from warden.ledger import actors
from warden.ledger.chain import EntryKind, Ledger
from warden.ledger.halts import halts_of
from warden.store.protocol import Store

# A crash can leave a branch with no pull request. If the base has moved since, the proposal no longer matches
# that branch, and Warden never overwrites one. It then takes the next of these names.
_BRANCH_SUFFIXES = ("", "-retry", "-retry-2", "-retry-3")


@dataclass(frozen=True, kw_only=True)
class ForgeWriter:
    """For one incident, whose lease the caller holds. An agent may have it, since it reaches no cluster."""

    forge: Forge
    store: Store
    ledger: Ledger
    incident_id: str
    clock: Callable[[], datetime]

    def open(
        self, agent: str, patch: Patch, proposal: Proposal, then: Incident, cause: str | None = None
    ) -> Incident:
        """Opens the pull request, and returns `then` with it.

        If the branch already has one, that is used instead, even if it is closed or merged.
        """
        opening = Opening(
            incident=then,
            agent=agent,
            patch=patch.id,
            diff=readable_diff(patch),
            cause=cause,
            branch=proposal.branch,
            base_branch=proposal.base_branch,
            base_commit=proposal.base_commit,
            reviewer=proposal.reviewer,
            time=self.clock(),
        )
        branches = [proposal.branch + suffix for suffix in _BRANCH_SUFFIXES]
        found = (self.forge.pull_request_from(branch, proposal.base_branch) for branch in branches)
        if earlier := next(filter(None, found), None):
            if earlier.state != "open":
                reason = f"{earlier.url} had offered it, and was {earlier.state}."
                abandon(self.ledger, self.incident_id, patch.id, reason)
                return opening.completed(self.store, earlier, earlier.head, self.clock())
            branches = [earlier.branch]
        for branch in branches[:-1]:
            try:
                return self._open(replace(opening, branch=branch), proposal)
            except BranchTaken:
                continue
        return self._open(replace(opening, branch=branches[-1]), proposal)

    def settle(self, opening: Opening) -> Incident | None:
        """Finishes an opening that a crash cut short. None if no pull request had been made."""
        pull_request = self.forge.pull_request_from(opening.branch, opening.base_branch)
        if pull_request is None:
            reason = f"The write was cut short, and {opening.branch} has none. The branch may be left."
            abandon(self.ledger, self.incident_id, opening.patch, reason)
            OPENINGS.remove(self.store, self.incident_id)
            return None
        self._enter_effect(opening, pull_request)
        if opening.reviewer and pull_request.state == "open":
            self._refuse_if_halted()
            self.forge.request_review(pull_request.number, opening.reviewer)
        head = pull_request.head  # a person may have pushed meanwhile
        is_own = head and self.forge.parents_of(head) == (opening.base_commit,)
        return opening.completed(self.store, pull_request, head if is_own else None, self.clock())

    def comment(self, pull_request: PullRequest, text: str) -> None:
        self._refuse_if_halted()
        self._enter("comment", {"pull_request": pull_request.url, "text": text, "closes": False})
        self.forge.comment(pull_request.number, text)

    def close(self, pull_request: PullRequest, note: str) -> PullRequest:
        """Closes the pull request and returns it. Its state is `merged` if a person got there first."""
        if pull_request.state == "open":
            self._refuse_if_halted()
            self._enter("comment", {"pull_request": pull_request.url, "text": note, "closes": True})
            pull_request = self.forge.close(pull_request.number, note)
        self.was_withdrawn(pull_request)
        return pull_request

    def was_withdrawn(self, pull_request: PullRequest) -> bool:
        """Whether this incident closed it. If a crash kept that out of the ledger, it is entered now."""
        if pull_request.state != "closed":
            return False
        comments = (each for each in self._bodies("comment") if each["pull_request"] == pull_request.url)
        notes = [each["text"] for each in comments if each["closes"]]
        if notes:
            self._enter("withdrawal", {"pull_request": pull_request.url, "note": notes[-1]})
        return bool(notes)

    def _open(self, opening: Opening, proposal: Proposal) -> Incident:
        self._refuse_if_halted()  # the gate asked before its last check of the cluster, which takes a while
        OPENINGS.set(self.store, self.incident_id, opening)
        pull_request = self.forge.propose(replace(proposal, branch=opening.branch))
        self._enter_effect(opening, pull_request)
        return opening.completed(self.store, pull_request, pull_request.head, self.clock())

    def _enter_effect(self, opening: Opening, pull_request: PullRequest) -> None:
        if permit := unsettled(self.ledger.of_incident(self.incident_id)).get(opening.patch):
            body = {"pull_request": pull_request.url, "patch": opening.patch, "diff": opening.diff}
            actor = actors.agent(opening.agent)
            self.ledger.append(
                self.incident_id, actor=actor, kind="effect", body=body, parent=permit.position
            )

    def _enter(self, kind: EntryKind, body: Mapping[str, Any]) -> None:
        if body not in self._bodies(kind):
            self.ledger.append(self.incident_id, actor=actors.FLEET, kind=kind, body=body)

    def _bodies(self, kind: EntryKind) -> list[Mapping[str, Any]]:
        return [each.body for each in self.ledger.of_incident(self.incident_id) if each.kind == kind]

    def _refuse_if_halted(self) -> None:
        if halts_of(self.store, self.ledger):
            raise Halted("Warden is halted. Run `warden resume` to go on.")
