"""Draws beliefs from a finished incident.

A belief's origin, and so its rank, depends on where the code found the words: in a tool's result, a review,
an alert or a log. What the words say of themselves never counts.
"""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial

from warden.domain.beliefs import RANK_OF, Belief, Claim, Influence, Origin
from warden.domain.changes import Delta
from warden.domain.incidents import Diagnosis, Fix, Incident, Outcome
from warden.memory.admission import LONGEST_TEXT, MOST_FIELDS
from warden.memory.similarity import signature_digests

# Alerts and logs do say such things, and may lie. They are kept as hearsay, which an operator can confirm.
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
    """Identifies a failure: the same symptoms, of the same spec, under the same settings.

    It is made only of what was read from the cluster, so an alert's text can't imitate another failure.
    """
    return f"{incident.situation} {incident.settings}" if incident.situation else None


def field_of(delta: Delta) -> str:
    return f"{delta.ref.kind}/{delta.ref.name} {delta.field}"[:_CUT]


def change_of(fix: Fix) -> str:
    """The fix in the words that a belief from a review uses, so that the two can be compared."""
    return "; ".join(map(str, fix.deltas))[:_CUT]


def lessons(incident: Incident, *, repeat: timedelta) -> Iterator[Belief]:
    """`repeat` is how long an escalation covers the same failure."""
    diagnosis, outcome, pull_request = incident.diagnosis, incident.outcome, incident.pull_request
    if not (incident.workload and diagnosis and diagnosis.symptoms):
        return
    believe = partial(_belief, incident, diagnosis)
    mark = fingerprint(incident)
    failure = (mark,) if mark else ()
    # If there are signs that Warden was misled, its escalation must not suppress later alerts.
    if failure and outcome is Outcome.ESCALATED and not diagnosis.fix and not incident.signs:
        until = incident.opened + repeat
        yield believe(Origin.TOOL, Claim.KNOWN, diagnosis.summary, failure, Influence.SUPPRESS, until=until)
    else:
        # If the failure got a pull request, the belief gets no fingerprint. A person who confirms it means
        # "that was right", and not "stay quiet when it comes back".
        yield believe(Origin.TOOL, Claim.KNOWN, diagnosis.summary, () if pull_request else failure)

    if pull_request and diagnosis.fix:
        fields = tuple(sorted(set(map(field_of, diagnosis.fix.deltas))))[:MOST_FIELDS]
        change = change_of(diagnosis.fix)
        reviewed = partial(believe, Origin.REVIEW, pull_request=pull_request.number)
        if outcome is Outcome.REJECTED:
            yield reviewed(Claim.REJECTED, change, fields)
        # If a person added commits to the pull request, nobody knows whose change worked.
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
    diagnosis: Diagnosis,
    origin: Origin,
    claim: Claim,
    text: str,
    about: tuple[str, ...],
    ceiling: Influence = Influence.INFORM,
    *,
    until: datetime | None = None,
    pull_request: int | None = None,
) -> Belief:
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
        symptoms=diagnosis.symptoms,
        signatures=signature_digests(diagnosis.signatures),
    )
