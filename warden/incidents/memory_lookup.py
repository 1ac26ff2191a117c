"""An incident's only way to its service's memory. No belief enters a prompt, or reaches the gate."""

import logging
import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, timedelta

from warden.domain.beliefs import Belief, Claim, Influence, Origin
from warden.domain.errors import BadInput, DamagedMemory
from warden.domain.incidents import Diagnosis, Incident
from warden.ledger import actors
from warden.memory.decisions import Facts, Question, decide
from warden.memory.history import BeliefHistory
from warden.memory.lessons import change_of, field_of, fingerprint, lessons
from warden.memory.memory import Memory
from warden.memory.similarity import is_same_failure, signature_digests

_NOTES_SHOWN = 3
_log = logging.getLogger(__name__)


class MemoryLookup:
    def __init__(self, memory: Memory, incident: Incident, now: datetime) -> None:
        self._memory, self._incident, self._now = memory, incident, now
        self._damage: tuple[str, ...] = ()
        self._support: list[Belief] = []

    def duplicate_of(self, recovered: datetime | None) -> Belief | None:
        """What says that this very failure has been reported. The workload last recovered at that time."""
        if (failure := fingerprint(self._incident)) is None:
            return None
        known = [
            each for each in self._history.recall(Influence.SUPPRESS, self._now) if failure in each.about
        ]
        if known and not any(self._covers(each, recovered) for each in known):
            return None
        result, cited = self._decide("duplicate", {"failure": failure})
        return next((each for each in cited if self._covers(each, recovered)), None) if result else None

    def _covers(self, belief: Belief, recovered: datetime | None) -> bool:
        """A person may mute a failure that comes and goes. Warden's own report ends with a recovery."""
        if belief.origin is Origin.TOOL and recovered and recovered > belief.seen:
            return False
        errors = set(signature_digests(self._incident.signatures))
        return not (errors and belief.signatures and errors.isdisjoint(belief.signatures))

    def favourite(self, options: Mapping[str, str]) -> str | None:
        """Of rival suspects, each given with its field, the only one that people have vouched for."""
        result, cited = self._decide("suspect", {"options": options})
        self._support = cited if result else []
        return result

    def told(self, diagnosis: Diagnosis) -> Incident:
        """The incident with its diagnosis, and with what people should be reminded of."""
        if self._support and diagnosis.fix:
            backer = self._support[0]
            why = backer.headline
            if not _is_relevant(backer, diagnosis):
                why = f"#{backer.pull_request} changed the same field, though not for this failure"
            doubt = f"Memory chose this among changes that fit equally: {why}."
            diagnosis = replace(diagnosis, fix=replace(diagnosis.fix, doubt=doubt))
        shown = [each.id for each in self._worth_saying(diagnosis)] if diagnosis.symptoms else []
        _, cited = self._decide("mention", {"shown": shown})
        return replace(
            self._incident,
            diagnosis=replace(diagnosis, warnings=(*diagnosis.warnings, *self._damage)),
            remembered=tuple(sorted(cited, key=lambda each: shown.index(each.id))),
        )

    def _worth_saying(self, diagnosis: Diagnosis) -> list[Belief]:
        fields = {*map(field_of, diagnosis.fix.deltas)} if diagnosis.fix else {*diagnosis.rivals}
        held = [
            b for b in self._history.recall(Influence.INFORM, self._now) if b.incident != self._incident.id
        ]
        every = [each for each in held if _is_relevant(each, diagnosis)]

        def newest(*origins: Origin) -> list[Belief]:
            return [each for each in every if each.origin in origins]

        reviewed = [each for each in newest(Origin.REVIEW) if fields & {*each.about}]
        fixed, rejected = (
            [b for b in reviewed if b.claim is claim] for claim in (Claim.FIXED, Claim.REJECTED)
        )
        alike = [b for b in newest(Origin.TOOL) if _shape(diagnosis.summary).startswith(_shape(b.text))]
        if diagnosis.fix:  # beside a fix, it is only the same failure, still going on
            alike = []
        chosen = [
            *(each for each in self._support[:1] if _is_relevant(each, diagnosis)),
            *fixed[:1],
            *rejected[:1],
            *newest(Origin.OPERATOR)[:_NOTES_SHOWN],
            *alike[:1],
            *newest(Origin.AGENT, Origin.ALERT, Origin.LOG)[:1],
        ]
        return list(dict.fromkeys(chosen))

    def _decide(self, question: Question, facts: Facts) -> tuple[str | None, list[Belief]]:
        return decide(self._memory.ledger, self._history, self._incident.id, question, facts, self._now)

    @property
    def _history(self) -> BeliefHistory:
        """Read for each decision, since a person may revoke a belief while an agent runs."""
        if self._incident.workload is None:
            return BeliefHistory("")
        try:
            return self._memory.of_service(self._incident.estate, str(self._incident.workload))
        except DamagedMemory as error:  # the incident is handled as if it were the first
            self._damage = (str(error),)
            return BeliefHistory("")


def _is_relevant(belief: Belief, diagnosis: Diagnosis) -> bool:
    """A belief that reads as "seen before" must come from the same kind of failure."""
    if belief.origin is Origin.TOOL:
        return not belief.symptoms or is_same_failure(belief, diagnosis)
    if belief.origin is not Origin.REVIEW:
        return True
    is_same_change = diagnosis.fix is not None and belief.text == change_of(diagnosis.fix)
    if not belief.symptoms:  # an older release's, where only the change itself can show it
        return is_same_change
    # A reviewer should hear that this very change was rejected, whatever it was offered for.
    return is_same_failure(belief, diagnosis) or (is_same_change and belief.claim is Claim.REJECTED)


def _shape(summary: str) -> str:
    """Without its counts, which grow as a failure goes on. A belief's copy may be cut short."""
    return re.sub(r"[\d\s]+|s\b", "", summary)


def still_suppresses(memory: Memory, belief: Belief, now: datetime) -> bool:
    """A duplicate covers later alerts only as long as the belief that it leaned on does."""
    try:
        history = memory.of_service(belief.estate, belief.workload)
    except DamagedMemory:
        return False
    return any(each.id == belief.id for each in history.recall(Influence.SUPPRESS, now))


def learn_from(memory: Memory, incident: Incident, *, repeat: timedelta) -> None:
    for belief in lessons(incident, repeat=repeat):
        try:
            memory.remember(belief, actor=actors.FLEET)
        except (BadInput, DamagedMemory) as error:  # trying again wouldn't help, and the outcome must be told
            _log.warning("A lesson of %s was not remembered: %s", incident.id, error)
