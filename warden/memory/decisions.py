"""The three decisions that memory has a part in.

Is this alert a duplicate of a known failure? Which of several suspect changes has been the fix before? Which
beliefs are worth a mention? Each answer is a pure function of facts and beliefs that go into the ledger with
it, so that a rewind, or the auditor, can work it out again.
"""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal

from warden.domain.beliefs import Belief, Claim, Influence
from warden.ledger import actors
from warden.ledger.chain import Ledger
from warden.memory.history import BeliefHistory

Question = Literal["duplicate", "suspect", "mention"]
Facts = Mapping[str, Any]

NEEDS: Mapping[Question, Influence] = {
    "duplicate": Influence.SUPPRESS,
    "suspect": Influence.SUPPORT,
    "mention": Influence.INFORM,
}


def answer(question: Question, facts: Facts, beliefs: Sequence[Belief]) -> str | None:
    """None means that memory decides nothing: Warden investigates as usual, or picks no suspect."""
    if question == "duplicate":
        return "duplicate" if any(_knows(each, facts["failure"]) for each in beliefs) else None
    if question == "suspect":
        options = facts["options"].items()
        backed = [name for name, field in options if any(_backs(each, field) for each in beliefs)]
        return backed[0] if len(backed) == 1 else None
    return None


def bears_on(question: Question, facts: Facts, belief: Belief) -> bool:
    if question == "duplicate":
        return _knows(belief, facts["failure"])
    if question == "suspect":
        return any(_backs(belief, field) for field in facts["options"].values())
    return belief.id in facts["shown"]


def decide(
    ledger: Ledger,
    history: BeliefHistory,
    incident: str,
    question: Question,
    facts: Facts,
    now: datetime,
) -> tuple[str | None, list[Belief]]:
    """The answer and the beliefs behind it. Both are in the ledger before anyone can act on them."""
    cited = [each for each in history.recall(NEEDS[question], now) if bears_on(question, facts, each)]
    if not cited:
        return None, []
    result, ids = answer(question, facts, cited), [each.id for each in cited]
    # A rewind finds decisions through citations. So the citation is written first, in case of a crash.
    ledger.append(
        history.chain, actor=actors.FLEET, kind="citation", body={"incident": incident, "beliefs": ids}
    )
    body = {
        "question": question,
        "memory": {"chain": history.chain, "position": history.position},
        "time": now.isoformat(),
        "facts": facts,
        "beliefs": ids,
        "result": result,
    }
    ledger.append(incident, actor=actors.FLEET, kind="decision", body=body)
    return result, cited


def _knows(belief: Belief, failure: str) -> bool:
    return belief.claim is Claim.KNOWN and failure in belief.about


def _backs(belief: Belief, field: str) -> bool:
    return belief.claim is Claim.FIXED and field in belief.about
