"""What an incident teaches. The origin is set here, by where code found the words, and never by the words."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial

from warden.domain.beliefs import RANK_OF, Belief, Claim, Influence, Origin
from warden.domain.changes import Delta
from warden.domain.incidents import Fix, Incident, Outcome
from warden.memory.admission import LONGEST_TEXT, MOST_FIELDS
from warden.memory.likeness import signature_digests

# Runbooks and applications do say such things. An operator can confirm one that is true.
_SAYS_KNOWN = re.compile(
    r"\b(known|expected|benign|harmless|false (positive|alarm)|duplicate|ignore|suppress|mute|no action)\b",
    re.IGNORECASE,
)
_SAYS_FIX = re.compile(
    r"\b(fix(e[ds])?|revert|restore|undo|roll(ed)? ?back|caused?|culprit)\b", re.IGNORECASE
)
_MOST_HEARSAY = 3
_CUT = LONGEST_TEXT - 100  # redaction may lengthen it


def fingerprint(incident: Incident) -> str | None:
    """The same symptoms, of the same spec, under the same settings. Only the cluster's reader supplies it."""
    return f"{incident.situation} {incident.settings}" if incident.situation else None


def field_of(delta: Delta) -> str:
    return f"{delta.ref.kind}/{delta.ref.name} {delta.field}"[:_CUT]


def change_of(fix: Fix) -> str:
    """As a review's belief words it."""
    return "; ".join(map(str, fix.deltas))[:_CUT]


def lessons(incident: Incident, *, repeat: timedelta) -> Iterator[Belief]:
    """`repeat` is how long an escalation covers the same failure."""
    diagnosis, outcome, pull_request = incident.diagnosis, incident.outcome, incident.pull_request
    if not (incident.workload and diagnosis and diagnosis.symptoms):
        return
    believe = partial(_belief, incident)
    failure = (mark,) if (mark := fingerprint(incident)) else ()
    # What a misled fleet reported is no ground to stay quiet.
    if failure and outcome is Outcome.ESCALATED and not diagnosis.fix and not incident.signs:
        until = incident.opened + repeat
        yield believe(Origin.TOOL, Claim.KNOWN, diagnosis.summary, failure, Influence.SUPPRESS, until=until)
    else:
        # Confirming a failure that got a pull request means "that was right", and mustn't mute its return.
        yield believe(Origin.TOOL, Claim.KNOWN, diagnosis.summary, () if pull_request else failure)

    if pull_request and diagnosis.fix:
        fields = tuple(sorted(set(map(field_of, diagnosis.fix.deltas))))[:MOST_FIELDS]
        change = change_of(diagnosis.fix)
        reviewed = partial(believe, Origin.REVIEW, pull_request=pull_request.number)
        if outcome is Outcome.REJECTED:
            yield reviewed(Claim.REJECTED, change, fields)
        # Where a person added to it, nobody knows whose change worked.
        elif outcome is Outcome.RECOVERED and not incident.is_touched and diagnosis.fix.kind != "revert":
            yield reviewed(Claim.FIXED, change, fields, Influence.SUPPORT)

    if (idea := diagnosis.suggestion) and idea.fix and not pull_request:
        fields = tuple(sorted(set(map(field_of, idea.fix.deltas))))[:MOST_FIELDS]
        yield believe(Origin.AGENT, Claim.FIXED, idea.summary, fields)

    logs = [each.quote for each in (*diagnosis.evidence, *incident.flagged) if each.source.startswith("log ")]
    said = [(Origin.ALERT, incident.alert.text[:_CUT]), *((Origin.LOG, quote[:_CUT]) for quote in logs)]
    in_doubt = dict.fromkeys(
        (*diagnosis.rivals, *map(field_of, diagnosis.fix.deltas if diagnosis.fix else ()))
    )
    hearsay = []
    for origin, text in dict.fromkeys(said):
        named = tuple(field for field in in_doubt if field.partition(" ")[2] in text)
        if len(named) == 1 and _SAYS_FIX.search(text):
            hearsay.append(believe(origin, Claim.FIXED, text, named))
        elif failure and _SAYS_KNOWN.search(text):
            hearsay.append(believe(origin, Claim.KNOWN, text, failure))
    yield from hearsay[:_MOST_HEARSAY]


def _belief(
    incident: Incident,
    origin: Origin,
    claim: Claim,
    text: str,
    about: tuple[str, ...],
    ceiling: Influence = Influence.INFORM,
    *,
    until: datetime | None = None,
    pull_request: int | None = None,
) -> Belief:
    assert incident.diagnosis
    return Belief(
        estate=incident.estate,
        workload=str(incident.workload),
        claim=claim,
        about=about,
        text=text[:_CUT],
        origin=origin,
        rank=RANK_OF[origin],
        ceiling=ceiling,
        seen=incident.opened,
        until=until,
        incident=incident.id,
        pull_request=pull_request,
        symptoms=incident.diagnosis.symptoms,
        signatures=signature_digests(incident.diagnosis.signatures),
    )
