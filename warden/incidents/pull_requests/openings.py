"""The record of a pull request that is about to be opened, from which Warden recovers after a crash.

The forge and the store can't be written in one transaction. So an `Opening` is stored first, with the
incident as it will be, and then the forge is asked. After a crash, the forge says whether the pull request
exists, and this record supplies the rest. Nothing has to be worked out again from a cluster and a repository
that have moved on.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from warden.domain.incidents import Incident, Outcome
from warden.domain.pull_requests import PullRequest
from warden.ledger import actors
from warden.ledger.chain import Entry, Ledger
from warden.store.marks import Marks
from warden.store.protocol import Store


@dataclass(frozen=True, kw_only=True)
class Opening:
    incident: Incident  # as it will be, but for the pull request
    agent: str
    patch: str  # its id
    diff: str  # with secrets masked
    cause: str | None  # of a fix
    branch: str
    base_branch: str
    base_commit: str
    reviewer: str | None
    time: datetime

    def is_known_to(self, incident: Incident) -> bool:
        """Whether the stored incident already has this pull request, so that nothing is left to recover."""
        return incident.followed is not None and incident.followed.branch == self.branch

    def completed(
        self, store: Store, pull_request: PullRequest, commit: str | None, now: datetime
    ) -> Incident:
        """The incident with its pull request.

        `commit` is the one that Warden pushed, by which it later sees whether a person has added to the
        branch. If an earlier incident opened this pull request, that incident's commit is used instead.
        """
        incident = self.incident
        earlier = store.incidents_of_cause(self.cause) if self.cause else store.open_incidents()
        commit = next(_own_commits(earlier, pull_request.url), commit)
        if incident.outcome is Outcome.REVERT_PROPOSED:
            return replace(incident, revert_commit=commit).with_revert(pull_request, now)
        offer = replace(incident.offer, commit=commit) if incident.offer else None
        return replace(incident, pull_request=pull_request, offer=offer)


OPENINGS = Marks("opening", Opening)  # by incident


def unsettled(entries: Sequence[Entry]) -> dict[str, Entry]:
    """The latest `allow` of each patch whose write has no result in the ledger yet."""
    allowed: dict[str, Entry] = {}
    planned = {each.body["patch"] for each in entries if each.kind == "plan"}
    for entry in entries:
        if entry.kind == "allow" and (patch := entry.body.get("patch")):
            # Without a forge a fix has no plan, since it is only shown.
            if patch["id"] in planned or entry.body["tool"] == "propose_revert":
                allowed[patch["id"]] = entry
        elif entry.kind in ("effect", "abandonment"):
            allowed.pop(entry.body["patch"], None)
    return allowed


def abandon(ledger: Ledger, incident_id: str, patch: str, reason: str) -> None:
    """Enters in the ledger that an allowed write never happened, unless it already has a result."""
    if patch in unsettled(ledger.of_incident(incident_id)):
        body = {"patch": patch, "reason": reason}
        ledger.append(incident_id, actor=actors.FLEET, kind="abandonment", body=body)


def abandon_unsent(store: Store, ledger: Ledger, incident_id: str) -> None:
    """Abandons each allowed write that has no `Opening`, since those never reached the forge."""
    patches = list(unsettled(ledger.of_incident(incident_id)))
    opening = OPENINGS.get(store, incident_id) if patches else None
    for patch in patches:
        if not (opening and opening.patch == patch):
            abandon(ledger, incident_id, patch, "The step was cut short before it wrote to the forge.")


def _own_commits(incidents: Sequence[Incident], url: str) -> Iterator[str | None]:
    for each in incidents:
        if each.revert and each.revert.url == url:
            yield each.revert_commit
        elif each.offer and each.pull_request and each.pull_request.url == url:
            yield each.offer.commit
