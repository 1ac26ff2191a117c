"""How an incident uses what Warden remembers about its workload.

Memory may do three things: dismiss a duplicate alert, break a tie between suspects, and add reminders to what
people are told. Each is entered in the ledger with the beliefs behind it, so that revoking a belief can find
the incidents that relied on it. No belief enters a prompt, or reaches the gate.
"""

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
        """The belief that this failure is already known, if any. `recovered` is the last recovery's time."""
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
        """Whether the belief applies to this occurrence of the failure.

        One that Warden formed itself lapses when the workload recovers. A person's doesn't, since they may
        mean to mute a failure that comes and goes.
        """
        if belief.origin is Origin.TOOL and recovered and recovered > belief.seen:
            return False
        errors = set(signature_digests(self._incident.signatures))
        return not (errors and belief.signatures and errors.isdisjoint(belief.signatures))

    def break_tie(self, options: Mapping[str, str]) -> str | None:
        """The id of the only tied suspect that people have vouched for. `options` maps ids to fields."""
        result, cited = self._decide("suspect", {"options": options})
        self._support = cited if result else []
        return result

    def with_diagnosis(self, diagnosis: Diagnosis) -> Incident:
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
        """The few beliefs to remind people of, the most useful first."""
        fields = {*map(field_of, diagnosis.fix.deltas)} if diagnosis.fix else {*diagnosis.rivals}
        held = [
            b for b in self._history.recall(Influence.INFORM, self._now) if b.incident != self._incident.id
        ]
        every = [each for each in held if _is_relevant(each, diagnosis)]

        def newest(*origins: Origin) -> list[Belief]:
            return [each for each in every if each.origin in origins]

        reviewed = [each for each in newest(Origin.REVIEW) if fields & {*each.about}]
        fixed = [each for each in reviewed if each.claim is Claim.FIXED]
        rejected = [each for each in reviewed if each.claim is Claim.REJECTED]
        alike = [
            b
            for b in newest(Origin.TOOL)
            if _without_counts(diagnosis.summary).startswith(_without_counts(b.text))
        ]
        # Where there is a fix, "seen before" would only point at this same failure, which is still going on.
        if diagnosis.fix:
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
    # An older release stored no symptoms, so only the change itself can be compared.
    if not belief.symptoms:
        return is_same_change
    # A reviewer should hear that this very change was rejected, whatever it was offered for.
    return is_same_failure(belief, diagnosis) or (is_same_change and belief.claim is Claim.REJECTED)


def _without_counts(summary: str) -> str:
    """Drops numbers, spaces and plurals, so that "1 restart" and "12 restarts" compare equal."""
    return re.sub(r"[\d\s]+|s\b", "", summary)


def still_suppresses(memory: Memory, belief: Belief, now: datetime) -> bool:
    """Whether the belief that dismissed a duplicate still holds, and so covers later alerts too."""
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
