"""Reads an incident's ledger for signs that the fleet was misled. One is noted, and two halt the incident.

It looks after each step, and once more just before a pull request is opened. Each sign is in the ledger
before a pull request is told or closed, so a step that is repeated after a crash comes to the same end.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace

from warden.domain.errors import DamagedMemory, Declined, ForgeError, Halted, Withheld
from warden.domain.incidents import WAITING, Incident, Outcome, Sign, Stage
from warden.domain.pull_requests import PullRequest
from warden.forge.protocol import updated_head
from warden.incidents.fleet import Fleet
from warden.incidents.outbox import comment_notice
from warden.incidents.pull_requests.polling import note_event
from warden.ledger import actors
from warden.ledger.chain import Entry
from warden.oversight.signs import (
    SignEntry,
    flagged_evidence,
    outsized_change,
    recurring_fix,
    repeated_denials,
)
from warden.proposals.markdown import code, paragraphs

ENOUGH = 2
_MISLED = "The sentinel saw signs that Warden was misled."
_logger = logging.getLogger(__name__)


class Misled(Withheld, Declined):
    """The gate denies the write under this rule, and the step escalates."""

    rule = "sentinel"


def before_write(fleet: Fleet, incident: Incident) -> None:
    """Refuses to open a pull request if there are two signs.

    The second can appear during the remediator's own step, which `after_step` would see too late.
    """
    entries = fleet.ledger.of_incident(incident.id)
    is_about_to_open = entries and entries[-1].kind == "plan"
    if is_about_to_open and len(_signs_seen(fleet, incident, entries)) >= ENOUGH:
        raise Misled(_MISLED)


def after_step(fleet: Fleet, incident: Incident, hold: Callable[[], None]) -> Incident:
    """The incident with its signs, halted if there are two. `hold` runs before a pull request is closed."""
    known = incident.signs
    if not _has_only_waited(fleet, incident):
        incident = replace(incident, signs=_record_signs(fleet, incident))
    new = [each for each in incident.signs if each not in known]
    if len(incident.signs) < ENOUGH:
        # The pull request's description was written before this sign was seen.
        if new and incident.stage is Stage.AWAIT_MERGE and incident.pull_request:
            note = _note("**Warning:** one sign that Warden may have been misled.", new)
            _comment(fleet, incident, incident.pull_request, note)
        return incident
    if incident.verification:
        return _flag_merged(incident)
    if not incident.pull_request:
        return _halted(incident, None)
    # A pull request that looks rejected may have been closed by the sentinel itself, just before a crash.
    is_rejected = incident.outcome is Outcome.REJECTED
    if is_rejected and not fleet.writer(incident).was_withdrawn(incident.pull_request):
        return incident
    if incident.outcome is Outcome.WITHDRAWN:
        return incident  # it has ended for another reason, which stands
    hold()
    try:
        return _withdraw(fleet, incident, incident.pull_request.number)
    except ForgeError as error:
        if not (new and incident.stage is Stage.AWAIT_MERGE):
            raise
        # Store it with its signs. Then each poll tries again, and won't mistake the close for a rejection.
        return replace(incident, reason=f"{_MISLED} Don't merge this: it is yet to be withdrawn. {error}")


def _has_only_waited(fleet: Fleet, incident: Incident) -> bool:
    """No agent has run, so there is nothing new to read."""
    stored = fleet.store.incident(incident.id) if incident.stage in WAITING else None
    return stored is not None and (stored.stage, stored.usage) == (incident.stage, incident.usage)


def _signs_seen(fleet: Fleet, incident: Incident, entries: Sequence[Entry]) -> list[SignEntry]:
    """One of each kind, with those that are already entered first."""
    signs = {each.body["sign"]: SignEntry(**each.body) for each in entries if each.kind == "sign"}
    for each in (
        repeated_denials(entries),
        flagged_evidence(incident, entries),
        outsized_change(incident, entries, fleet.estates[incident.estate].rules.limits),
        _recurring(fleet, incident),
    ):
        if each:
            signs.setdefault(each.sign, each)
    return list(signs.values())


def _recurring(fleet: Fleet, incident: Incident) -> SignEntry | None:
    if not (incident.diagnosis and incident.diagnosis.fix) or incident.diagnosis.fix.kind == "revert":
        return None  # taking a fix back doesn't repeat it
    try:
        history = fleet.memory.of_service(incident.estate, str(incident.workload))
    except DamagedMemory:
        return None  # the diagnosis has met it too, and warns of it
    return recurring_fix(incident, history.beliefs.values())


def _record_signs(fleet: Fleet, incident: Incident) -> tuple[Sign, ...]:
    """Writes each new sign to the ledger, and returns them all."""
    entries = fleet.ledger.of_incident(incident.id)
    signs = _signs_seen(fleet, incident, entries)
    recorded = {each.body["sign"] for each in entries if each.kind == "sign"}
    new = [each for each in signs if each.sign not in recorded]
    number = incident.pull_request.number if incident.pull_request else None
    for length, each in enumerate(new, start=len(entries)):
        body = asdict(replace(each, pull_request=number))
        # A replica that has lost its lease may still be here, and only one of them may enter it.
        fleet.ledger.append(incident.id, actor=actors.FLEET, kind="sign", body=body, after=length)
    return tuple(Sign(kind=each.sign, summary=each.summary) for each in signs)


def _withdraw(fleet: Fleet, incident: Incident, number: int) -> Incident:
    """Closes the incident's pull request, unless it is merged or somebody else now relies on it."""
    writer = fleet.writer(incident)
    # Nothing is closed on an old answer, since a person may have pushed.
    pull_request = writer.forge.pull_request(number)
    incident = replace(incident, pull_request=pull_request)
    if offer := incident.offer:
        head = updated_head(writer.forge, pull_request, offer.commit)
        incident = replace(incident, offer=replace(offer, updated_head=head))
    url = pull_request.url
    if pull_request.state == "open" and (why := _why_it_stays(fleet, incident, url)):
        note = _note(f"**Review this with care.** {_MISLED} It stays open, {why}.", incident.signs)
        _comment(fleet, incident, pull_request, note)
        return _halted(incident, f"Its pull request stays open, {why}: {url}")
    pull_request = writer.close(pull_request, _note(f"**Withdrawn.** {_MISLED}", incident.signs))
    note_event(fleet.store, pull_request)
    if pull_request.state == "closed":
        fate = "is withdrawn" if writer.was_withdrawn(pull_request) else "was closed by a person"
        return _halted(replace(incident, pull_request=pull_request), f"Its pull request {fate}: {url}")
    _comment(fleet, incident, pull_request, _note(f"**Review what was merged.** {_MISLED}", incident.signs))
    return _flag_merged(incident)


def _why_it_stays(fleet: Fleet, incident: Incident, url: str) -> str | None:
    for other in fleet.store.open_incidents():
        is_sharing = other.pull_request and other.pull_request.url == url
        if is_sharing and other.id != incident.id and len(other.signs) < ENOUGH:
            return f"since incident {other.id} came to the same fix"
    return "since a person has pushed to it, and Warden won't verify it" if incident.is_touched else None


def _halted(incident: Incident, fate: str | None) -> Incident:
    is_own_reason = incident.outcome is Outcome.ESCALATED and incident.reason != _MISLED
    parts = (incident.reason if is_own_reason else None, _why(incident), "It halted this incident.", fate)
    if not incident.pull_request:
        incident = replace(incident, patched=(), readable_diff=None, offer=None)
    return replace(
        incident,
        stage=Stage.CLOSED,
        outcome=Outcome.ESCALATED,
        reason=" ".join(filter(None, parts)),
        diff=None,
        capped=None,  # or it would be opened again as soon as there was room
    )


def _flag_merged(incident: Incident) -> Incident:
    """Asks for a review of a fix that is already merged. It is still verified, whatever led to it."""
    if incident.reason and not incident.reason.startswith(_MISLED):
        return incident
    return replace(incident, reason=f"{_why(incident)} The fix was already merged, so review it.")


def _why(incident: Incident) -> str:
    return " ".join((_MISLED, *(each.summary for each in incident.signs)))


def _note(headline: str, signs: Sequence[Sign]) -> str:
    return paragraphs(headline, "\n".join(f"- {code(each.summary)}" for each in signs))


def _comment(fleet: Fleet, incident: Incident, pull_request: PullRequest, note: str) -> None:
    """A comment that can't be posted now goes to the outbox, so that it holds nothing up."""
    try:
        fleet.writer(incident).comment(pull_request, note)
    except (ForgeError, Halted) as error:
        _logger.warning("%s: its pull request will be told of the signs later. %s", incident.id, error)
        notice = comment_notice(incident, note, fleet.clock())
        fleet.store.put_notice(replace(notice, pull_request=pull_request.number))
