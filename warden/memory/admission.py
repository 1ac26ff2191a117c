"""The rules that a belief must pass to be stored, which guard against a poisoned memory.

Where a belief came from sets its rank, and its rank limits its influence. For example, "this alert is
harmless" in a log may be shown to people, but can never suppress an alert.
"""

from collections.abc import Iterable

from warden.domain.beliefs import MOST_OF_CLAIM, MOST_OF_RANK, RANK_OF, Belief, Claim, Influence, Origin
from warden.ledger import actors

LONGEST_TEXT = 500
MOST_FIELDS = 50
_OPPOSITE = {Claim.FIXED: Claim.REJECTED, Claim.REJECTED: Claim.FIXED}


def objection(belief: Belief, actor: str) -> str | None:
    """Why this actor may not store this belief, or None if it may."""
    rank = RANK_OF[belief.origin]
    if belief.rank is not rank:
        return f"A belief whose origin is `{belief.origin}` is {rank}, and can't be {belief.rank}."
    if belief.ceiling.exceeds(most := MOST_OF_RANK[rank]):
        return f"A belief that is only {rank} may {most}, and can't {belief.ceiling}."
    if belief.ceiling.exceeds(most := MOST_OF_CLAIM[belief.claim]):
        return f"A `{belief.claim}` belief may {most}, and can't {belief.ceiling}."
    if (belief.origin is Origin.OPERATOR) != actors.is_person(actor):
        return "An operator's belief must come from a person, and no other kind may."
    if belief.origin in (Origin.TOOL, Origin.REVIEW) and actor != actors.FLEET:
        return "Only Warden's own code may say what a tool or a review showed."
    if belief.origin is Origin.REVIEW and not (belief.pull_request and belief.incident):
        return "A belief from a review must name its incident and pull request."
    if belief.ceiling is not Influence.INFORM and not belief.about:
        return f"A belief that may {belief.ceiling} must say which failure or fields it is about."
    if belief.ceiling is Influence.SUPPRESS and belief.until is None:
        return "A belief that may suppress must say until when."
    if not belief.text.strip():
        return "A belief needs some text."
    if len(belief.about) > MOST_FIELDS or max(map(len, (belief.text, *belief.about))) > LONGEST_TEXT:
        return f"A belief holds at most {MOST_FIELDS} fields, and {LONGEST_TEXT} characters in each text."
    return None


def settlement(belief: Belief, held: Iterable[Belief]) -> tuple[list[str], str | None]:
    """Settles a contradiction, such as "this fixed it" against "this fix was rejected".

    Returns the ids that the new belief replaces, and the id of a belief that overrules it. The higher rank
    wins, and between equals the newer.
    """
    opposed = [
        each
        for each in held
        if each.claim is _OPPOSITE.get(belief.claim) and {*each.about} == {*belief.about}
    ]
    if higher := next((each for each in opposed if each.rank.outranks(belief.rank)), None):
        return [], higher.id
    return [each.id for each in opposed], None
