"""Shows what Warden would have decided without one belief.

When a belief proves wrong, this finds the incidents that it affected. Each decision that cited it is worked
out again, from the facts that the ledger kept with that decision.
"""

from dataclasses import dataclass

from warden.memory.decisions import Question, answer
from warden.memory.memory import Memory


@dataclass(frozen=True, kw_only=True)
class Replay:
    incident: str
    entry: int  # the decision's position in the incident's chain
    question: Question
    was: str | None
    would_be: str | None
    would_change: bool

    @property
    def sentence(self) -> str:
        if self.question == "mention":
            return "It was only shown to people."
        if self.question == "duplicate":
            without = "would have been investigated" if self.would_change else "is still a duplicate"
            return f"Dismissed as a duplicate. Without it, the alert {without}."
        was, would_be = (f"suspect {each}" if each else "no suspect" for each in (self.was, self.would_be))
        return f"Memory chose {was}. Without it, memory chooses {would_be}."


@dataclass(frozen=True, kw_only=True)
class Rewind:
    belief: str
    decisions: list[Replay]
    gone: list[str]  # incidents that cited it, and whose entries retention has removed


def rewind(memory: Memory, belief_id: str) -> Rewind:
    """Reads only the ledger, and writes nothing. Other revoked beliefs are left out of the replay too."""
    history = memory.of_belief(belief_id)
    ids, decisions, gone = set(history.ids_of(belief_id)), [], []
    for incident in sorted(history.cited_by(belief_id)):
        if not (entries := memory.ledger.of_incident(incident)):
            gone.append(incident)
        for entry in entries:
            body = entry.body
            if entry.kind != "decision" or ids.isdisjoint(body["beliefs"]):
                continue
            others = (history.beliefs[each] for each in body["beliefs"] if each not in ids)
            would_be = answer(body["question"], body["facts"], [b for b in others if b.standing != "revoked"])
            decisions.append(
                Replay(
                    incident=incident,
                    entry=entry.position,
                    question=body["question"],
                    was=body["result"],
                    would_be=would_be,
                    would_change=would_be != body["result"],
                )
            )
    return Rewind(belief=belief_id, decisions=decisions, gone=gone)
