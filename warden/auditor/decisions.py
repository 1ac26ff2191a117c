"""Checks each decision that cited memory, by working it out again.

The memory that a decision cites may come later in the file. So decisions are stored as they are read, and
checked at the end.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from warden.auditor.beliefs import MEMORY, Belief, ids_in, is_above
from warden.auditor.entries import Entry
from warden.auditor.findings import AuditResult, Broken, Check, Fault, cut
from warden.auditor.memories import Lifetime, Memories
from warden.auditor.questions import Question
from warden.auditor.scratch import Scratch

_TABLES = "CREATE TABLE decisions (incident, position, beliefs, record, PRIMARY KEY (incident, position));"


@dataclass(frozen=True, kw_only=True)
class Decision:
    incident: str
    position: int
    line: int
    chain: str  # the memory that it read
    read_to: int  # and how far
    decided: datetime
    entered: datetime
    question: Question
    beliefs: list[str]
    result: str | None

    @classmethod
    def read(cls, entry: Entry, line: int) -> "Decision":
        body, memory = entry.body, entry.body.child("memory")
        decision = cls(
            incident=entry.incident,
            position=entry.position,
            line=line,
            chain=memory.name("chain"),
            read_to=memory.number("position"),
            decided=body.time("time"),
            entered=entry.time,
            question=Question.read(body),
            beliefs=ids_in(body, "beliefs"),
            result=body.text("result") if body.has("result") else None,
        )
        if not (decision.beliefs and decision.chain.startswith(MEMORY)):
            raise Broken(Check.CITATION, "it cites no belief of a memory")
        return decision

    def dump(self) -> str:
        times = {"decided": self.decided.isoformat(), "entered": self.entered.isoformat()}
        return json.dumps(vars(self) | times | {"question": vars(self.question)})

    @classmethod
    def load(cls, record: str) -> "Decision":
        values = json.loads(record)
        values |= {key: datetime.fromisoformat(values[key]) for key in ("decided", "entered")}
        return cls(**values | {"question": Question(**values["question"])})


class Decisions:
    def __init__(self, scratch: Scratch, memories: Memories, findings: AuditResult) -> None:
        self._scratch, self._memories, self._findings = scratch, memories, findings
        scratch.add_tables(_TABLES)

    def add(self, entry: Entry, line: int) -> None:
        decision = Decision.read(entry, line)
        row = (entry.incident, entry.position, f" {' '.join(decision.beliefs)} ", decision.dump())
        self._scratch.run("INSERT INTO decisions VALUES (?, ?, ?, ?)", *row)

    def citing(self, ids: list[str]) -> Iterator[Decision]:
        """Those that cite any of them."""
        condition = "EXISTS (SELECT 1 FROM json_each(?) WHERE instr(beliefs, ' ' || value || ' '))"
        return self._where(condition, json.dumps(ids))

    def check_all(self) -> None:
        """Call it once every chain is read."""
        reported = None
        for each in self._where("TRUE"):
            if self._scratch.read("broken", each.chain) is not None:
                self._findings.gaps["Decisions that cite a memory with a fault"] += 1
            elif each.incident != reported:
                try:
                    self._check(each)
                except Broken as broken:
                    reported = each.incident
                    self._findings.add(
                        Fault(
                            check=broken.check,
                            reason=broken.reason,
                            line=each.line,
                            incident=each.incident,
                            position=each.position,
                        )
                    )

    def _check(self, decision: Decision) -> None:
        if self._scratch.read("chain", decision.chain) is None:
            raise Broken(Check.CITATION, f"it cites {cut(decision.chain)}, which isn't in the file")
        lives = [self._cited(decision, each) for each in decision.beliefs]
        due = decision.question.answer([*(each.belief for each in lives), *self._rivals(decision)])
        if due != decision.result:
            said, due = (cut(json.dumps(each)) for each in (decision.result, due))
            raise Broken(Check.DECISION, f"its result is {said}, and its facts and memory give {due}")
        cited_at = self._memories.take_citation(
            decision.chain, decision.incident, decision.beliefs, decision.read_to
        )
        if cited_at is None:
            raise Broken(Check.CITATION, "its memory has no citation of it, so a rewind could miss it")
        if decision.question.influence != "inform" and any(
            not each.is_held_at(cited_at) or each.belief.has_lapsed(decision.entered) for each in lives
        ):
            self._findings.gaps["Decisions on a belief that ended after it was read, taken as a race"] += 1
        if any(each.revoked is not None and each.revoked <= decision.read_to for each in lives):
            self._findings.gaps["Decisions on a belief that had been revoked under another of its ids"] += 1

    def _cited(self, decision: Decision, belief_id: str) -> Lifetime:
        life, influence = self._memories.life(belief_id, decision.chain), decision.question.influence
        if life is None or life.began > decision.read_to:
            raise Broken(Check.CITATION, f"it cites {belief_id}, which its memory didn't have")
        belief, leaned = life.belief, f"it leaned on {belief_id} to {influence}"
        if not belief.has_rank_to(influence):
            raise Broken(Check.RANK, f"{leaned}, though that is only {belief.rank}")
        if is_above(influence, belief.ceiling):
            raise Broken(Check.RANK, f"{leaned}, though its ceiling is to {belief.ceiling}")
        if not life.is_held_at(decision.read_to):
            raise Broken(Check.STANDING, f"{leaned}, though that was {life.fate} at entry {life.ended}")
        if influence != "inform" and belief.has_lapsed(decision.decided):
            raise Broken(Check.STANDING, f"{leaned}, though that had lapsed")
        if not decision.question.concerns(belief):
            raise Broken(Check.DECISION, f"{leaned}, though that has no bearing on its facts")
        return life

    def _rivals(self, decision: Decision) -> Iterator[Belief]:
        """A belief that backs each suspect, cited or not. Leaving one out could turn a tie into a win."""
        if decision.question.name != "suspect":
            return
        for field in decision.question.options.values():
            for life in self._memories.supporters(decision.chain, field):
                stands = life.is_held_at(decision.read_to) and not life.is_outlived_at(decision.read_to)
                if stands and not life.belief.has_lapsed(decision.decided):
                    yield life.belief
                    break

    def _where(self, condition: str, *values: str) -> Iterator[Decision]:
        query = f"SELECT record FROM decisions WHERE {condition} ORDER BY incident, position"
        return (Decision.load(record) for (record,) in self._scratch.run(query, *values))
