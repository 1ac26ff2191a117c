"""Every decision that cited a belief, answered again without it and without any other that was revoked."""

from warden.auditor.beliefs import chain_of
from warden.auditor.decisions import Decisions
from warden.auditor.findings import Replay, Rewind
from warden.auditor.memories import Memories
from warden.auditor.notebook import Notebook


def rewind(
    belief_id: str, memories: Memories, decisions: Decisions, notebook: Notebook, *, is_partial: bool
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
        if notebook.read("chain", incident) is None:
            is_left_out = is_partial and notebook.read("removed", incident) is None
            (found.left_out if is_left_out else found.gone).append(incident)
    return found
