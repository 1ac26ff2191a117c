"""The questions that Warden asks of memory, and how each is answered from beliefs.

This states `warden.memory.decisions` again, so that a recorded answer can be checked without it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from warden.auditor.beliefs import Belief
from warden.auditor.fields import Fields

# For each question: the influence that it gives a belief, and the claim that bears on it.
_QUESTIONS = {
    "duplicate": ("suppress", "known"),
    "suspect": ("support", "fixed"),
    "mention": ("inform", None),
}


@dataclass(frozen=True)
class Question:
    name: str
    options: dict[str, str]  # each possible answer, with what a belief must be about to back it
    shown: list[str]  # a mention has no answer, and only shows these beliefs

    @classmethod
    def read(cls, body: Fields) -> "Question":
        name, facts = body.choice("question", _QUESTIONS), body.child("facts")
        if name == "duplicate":
            return cls(name, {"duplicate": facts.text("failure")}, [])
        if name == "suspect":
            options = facts.child("options")
            return cls(name, {each: options.text(each) for each in options.values}, [])
        return cls(name, {}, facts.texts("shown"))

    @property
    def influence(self) -> str:
        return _QUESTIONS[self.name][0]

    def concerns(self, belief: Belief) -> bool:
        return belief.id in self.shown or bool(self._backed_by(belief))

    def answer(self, beliefs: Sequence[Belief]) -> str | None:
        """The one option that has backing. With none or several, memory decides nothing."""
        backed = {option for belief in beliefs for option in self._backed_by(belief)}
        return backed.pop() if len(backed) == 1 else None

    def _backed_by(self, belief: Belief) -> list[str]:
        about = belief.about if belief.claim == _QUESTIONS[self.name][1] else ()
        return [option for option, subject in self.options.items() if subject in about]
