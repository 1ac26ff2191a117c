"""Reads one ledger entry, and checks that its actor may write that kind of entry."""

import re
from dataclasses import dataclass
from datetime import datetime

from warden.auditor.fields import Fields
from warden.auditor.findings import Broken, Check, cut

_AGENTS = "spiffe://warden/agent/"
_AGENT = re.compile(f"{_AGENTS}.+")
_FLEET = re.compile("spiffe://warden/service/fleet")
_ASSISTANT, _ASSISTANTS_CHAIN = f"{_AGENTS}assistant", "assistant-"
_PERSON = re.compile("person:.+")
_ANYONE = re.compile("(spiffe://warden/(agent|service)/|person:).+")
_WRITERS = {
    **dict.fromkeys(("allow", "deny", "failure", "undo", "effect", "model"), _AGENT),
    "plan": re.compile(f"{_AGENTS}remediator"),
    **dict.fromkeys(("flag", "fallback", "rehearsal", "withdrawal", "outcome", "receipt"), _FLEET),
    **dict.fromkeys(("citation", "decision", "sign", "correction", "comment", "abandonment"), _FLEET),
    **dict.fromkeys(("switch", "silence", "revocation", "fact", "verification"), _PERSON),
    "acknowledgement": _PERSON,
    "belief": _ANYONE,  # it depends on the origin
}


@dataclass(frozen=True, kw_only=True)
class Entry:
    incident: str
    position: int
    kind: str
    hash: str
    previous: str
    time: datetime
    actor: str
    parent: int | None
    rules: str | None
    body: Fields

    @classmethod
    def read(cls, line: Fields) -> "Entry":
        text = line.unsealed()
        text.expect_version()
        entry = cls(
            incident=text.name("incident"),
            position=text.number("position"),
            kind=text.name("kind"),
            hash=line.text("hash"),
            previous=text.text("previous"),
            time=text.time("time"),
            actor=text.name("actor"),
            parent=text.number("parent") if text.has("parent") else None,
            rules=text.name("rules") if text.has("rules") else None,
            body=text.child("body"),
        )
        labels = (line.text("incident"), line.number("position"), line.text("kind"))
        if labels != (entry.incident, entry.position, entry.kind):
            told = f"{cut(entry.kind)} {entry.position} of {cut(entry.incident)}"
            raise Broken(Check.CHAIN, f"its text says that it is {told}, so it was moved or relabelled")
        return entry

    @property
    def agent(self) -> str:
        return self.actor.removeprefix(_AGENTS)

    @property
    def is_by_agent(self) -> bool:
        return bool(_AGENT.fullmatch(self.actor))

    @property
    def is_by_person(self) -> bool:
        return bool(_PERSON.fullmatch(self.actor))

    @property
    def is_of_known_kind(self) -> bool:
        return self.kind in _WRITERS

    def check_actor(self) -> None:
        if not _WRITERS.get(self.kind, _ANYONE).fullmatch(self.actor):
            raise Broken(Check.ACTOR, f"{cut(self.actor)} can't write an entry of kind {cut(self.kind)}")
        # The assistant only reads. Its chains hold its calls, and the flags on what it was sent.
        is_in_its_chain = self.incident.startswith(_ASSISTANTS_CHAIN)
        if self.actor == _ASSISTANT:
            if not (is_in_its_chain and self.kind in ("allow", "deny", "failure")):
                raise Broken(Check.ACTOR, "the assistant has only calls, and only in chains of its own")
        elif is_in_its_chain and self.is_of_known_kind and self.kind != "flag":
            raise Broken(Check.ACTOR, f"{cut(self.actor)} can't write in a chain of the assistant's")
