"""`--rewind`: answers each decision that cited a belief again, without it or any other that was revoked."""

from warden.auditor.beliefs import chain_of
from warden.auditor.decisions import Decisions
from warden.auditor.findings import Replay, Rewind
from warden.auditor.memories import Memories
from warden.auditor.scratch import Scratch


def rewind(
    belief_id: str, memories: Memories, decisions: Decisions, scratch: Scratch, *, is_partial: bool
) -> Rewind | None:
    """None if the file has no such belief."""
    if memories.life(belief_id, chain := chain_of(belief_id)) is None:
        return None
    found, ids = Rewind(belief_id), memories.ids_of(belief_id)
    for each in decisions.citing(ids):
        others = (memories.life(other, chain) for other in each.beliefs if other not in ids)
        would_be = each.question.answer([life.belief for life in others if life and not life.revoked])
        found.decisions.append(
            Replay(
                incident=each.incident,
                entry=each.position,
                question=each.question.name,
                was=each.result,
                would_be=would_be,
                would_change=would_be != each.result,
            )
        )
    for incident in sorted({citer for each in ids for citer in memories.citers(each)}):
        if scratch.read("chain", incident) is None:
            if is_partial and scratch.read("removed", incident) is None:
                found.left_out.append(incident)
            else:
                found.gone.append(incident)
    return found
