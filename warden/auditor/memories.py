"""Replays the memory chains, to learn when each belief began, and when and how it ended.

When a person confirms a belief, that is another entry, and so the belief has a second id. Release 0.1.0 let
the two stand or end separately, while later releases treat them as one, and both kinds of ledger are sound.
So an entry whose belief was revoked or confirmed under another id is marked `outlived`, which means that a
writer may count it as held, or not.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from warden.auditor.beliefs import RANKS, Belief, admitted, chain_of, ids_in
from warden.auditor.entries import Entry
from warden.auditor.fields import parse
from warden.auditor.findings import Broken, Check, cut
from warden.auditor.scratch import Scratch

# In `beliefs`, `first` is the belief's original id, which its confirmations share. `words` is a hash by which
# a copy is recognised, and `is_named` says that a revocation has named this very id.
_TABLES = """
    CREATE TABLE beliefs (
        id PRIMARY KEY, body, began, subject, rank, ended, fate, first, words, revoked, outlived, is_named);
    CREATE INDEX identities ON beliefs (first);
    CREATE INDEX copies ON beliefs (words, began);
    CREATE INDEX held ON beliefs (subject, rank) WHERE ended IS NULL;
    CREATE TABLE supports (field, id, PRIMARY KEY (field, id)) WITHOUT ROWID;
    CREATE TABLE citations (
        chain, incident, position, beliefs, is_used, PRIMARY KEY (chain, incident, position));
"""
_CONTRARY = {"fixed": "rejected", "rejected": "fixed"}
_KEPT = ("claim", "about", "origin", "rank", "ceiling", "until")
_LIFE = "SELECT id, body, began, ended, fate, revoked, outlived FROM beliefs"


@dataclass(frozen=True)
class Lifetime:
    """One belief entry, with the positions in its chain at which it began and ended."""

    belief: Belief
    began: int  # positions in its chain
    ended: int | None
    fate: str | None  # what ended it: replaced, overruled or revoked
    revoked: int | None  # under any of its ids, which may come after another end
    outlived: int | None

    def is_outlived_at(self, position: int) -> bool:
        return self.outlived is not None and self.outlived <= position

    def is_held_at(self, position: int) -> bool:
        return self.began <= position and (self.ended is None or position < self.ended)


class Memories:
    def __init__(self, scratch: Scratch) -> None:
        self._run = scratch.run
        scratch.add_tables(_TABLES)

    def believe(self, entry: Entry) -> None:
        belief, chain = admitted(entry), entry.incident
        replaced = ids_in(entry.body, "replaces")
        winner = entry.body.name("overruled_by") if entry.body.has("overruled_by") else None
        self._check_settlement(belief, set(replaced), winner)
        first, revoked = self._confirmed_by(entry, belief, replaced) or (belief.id, None)
        self._outlive(first, entry.position)
        for each in replaced:
            self._run("UPDATE beliefs SET ended = ?, fate = 'replaced' WHERE id = ?", entry.position, each)
        row = {
            "id": belief.id,
            "body": json.dumps({key: entry.body.values.get(key) for key in _KEPT}),
            "began": entry.position,
            "subject": _subject(chain, belief.claim, belief.about),
            "rank": RANKS.index(belief.rank),
            "ended": entry.position if winner else None,
            "fate": "overruled" if winner else None,
            "first": first,
            "words": _words(entry, belief),
            "revoked": revoked,
            "outlived": revoked,
            "is_named": False,
        }
        marks = ", ".join("?" for _ in row)
        self._run(f"INSERT INTO beliefs ({', '.join(row)}) VALUES ({marks})", *row.values())
        if belief.ceiling == "support":
            for field in belief.about:
                self._run("INSERT INTO supports VALUES (?, ?)", json.dumps([chain, field]), belief.id)

    def revoke(self, entry: Entry) -> None:
        named = entry.body.name("belief")
        query = "SELECT first FROM beliefs WHERE id = ? AND NOT is_named"
        life, unnamed = self.life(named, entry.incident), self._run(query, named).fetchone()
        if not (life and unnamed):
            raise Broken(Check.SETTLEMENT, f"it revokes {cut(named)}, which is absent or already revoked")
        end = (life.ended, life.fate) if life.ended else (entry.position, "revoked")
        self._run("UPDATE beliefs SET ended = ?, fate = ?, is_named = TRUE WHERE id = ?", *end, named)
        self._run(
            "UPDATE beliefs SET revoked = ? WHERE first = ? AND revoked IS NULL", entry.position, *unnamed
        )
        self._outlive(unnamed[0], entry.position)

    def ids_of(self, belief_id: str) -> list[str]:
        query = "SELECT id FROM beliefs WHERE first = (SELECT first FROM beliefs WHERE id = ?)"
        return [row[0] for row in self._run(query, belief_id)]

    def cite(self, entry: Entry) -> None:
        ids = ids_in(entry.body, "beliefs")
        if absent := next((each for each in ids if not self.life(each, entry.incident)), None):
            raise Broken(Check.CITATION, f"it cites {absent}, which this memory didn't have")
        row = (entry.incident, entry.body.name("incident"), entry.position, " ".join(sorted(ids)))
        self._run("INSERT INTO citations VALUES (?, ?, ?, ?, FALSE)", *row)

    def life(self, belief_id: str, chain: str) -> Lifetime | None:
        if chain_of(belief_id) != chain:
            return None
        return next(self._lives(f"{_LIFE} WHERE id = ?", belief_id), None)

    def supporters(self, chain: str, field: str) -> Iterator[Lifetime]:
        """Every belief that ever claimed to support a change of this field."""
        return self._lives(f"{_LIFE} JOIN supports USING (id) WHERE field = ?", json.dumps([chain, field]))

    def take_citation(self, chain: str, incident: str, ids: Iterable[str], after: int) -> int | None:
        """The position of the next citation of just these beliefs. Each serves one decision."""
        place = "chain = ? AND incident = ? AND position"
        query = f"SELECT min(position) FROM citations WHERE {place} > ? AND beliefs = ? AND NOT is_used"
        position: int | None = self._run(query, chain, incident, after, " ".join(sorted(ids))).fetchone()[0]
        self._run(f"UPDATE citations SET is_used = TRUE WHERE {place} = ?", chain, incident, position)
        return position

    def citers(self, belief_id: str) -> Iterator[str]:
        query = "SELECT DISTINCT incident FROM citations WHERE chain = ? AND instr(' ' || beliefs || ' ', ?)"
        return (row[0] for row in self._run(f"{query} ORDER BY 1", chain_of(belief_id), f" {belief_id} "))

    def _outlive(self, first: str, position: int) -> None:
        self._run("UPDATE beliefs SET outlived = ? WHERE first = ? AND outlived IS NULL", position, first)

    def _confirmed_by(
        self, entry: Entry, belief: Belief, replaced: list[str]
    ) -> tuple[str, int | None] | None:
        """The first id of the belief that this entry confirms, and where that was revoked."""
        body, own = entry.body, _subject(entry.incident, belief.claim, belief.about)
        select = "SELECT first, revoked FROM beliefs WHERE"
        if body.has("confirms"):
            query = f"{select} id = ? AND subject = ? AND revoked IS NULL"
            found = self._run(query, named := body.name("confirms"), own).fetchone()
            if not found or belief.origin != "operator":
                raise Broken(Check.SETTLEMENT, f"it confirms {cut(named)}, which it isn't free to confirm")
            return found[0], None
        if belief.origin != "operator" or "confirms" in body.values:
            return None
        # Without that key, a confirmation is known by what it replaces, or else by being a copy.
        for each in replaced:
            if found := self._run(f"{select} id = ? AND subject = ?", each, own).fetchone():
                return found[0], found[1]
        found = self._run(f"{select} words = ? ORDER BY began DESC", _words(entry, belief)).fetchone()
        if not found or (found[1] and not body.has("incident")):  # a revoked note may be added anew
            return None
        return found[0], found[1]

    def _check_settlement(self, belief: Belief, replaced: set[str], winner: str | None) -> None:
        """Of two contrary beliefs the higher rank stands, and of equals the newer."""
        chain, rank = chain_of(belief.id), RANKS.index(belief.rank)
        held = "SELECT id FROM beliefs WHERE subject = ? AND ended IS NULL"
        contrary = _subject(chain, _CONTRARY.get(belief.claim), belief.about)
        if self._run(f"{held} AND rank > ? AND id = ?", contrary, rank, winner).fetchone() and not replaced:
            return
        if higher := self._run(f"{held} AND rank > ? AND outlived IS NULL", contrary, rank).fetchone():
            raise Broken(Check.SETTLEMENT, f"it didn't give way to {higher[0]}, which outranks it")
        if winner:
            reason = f"it gave way to {cut(winner)}, which isn't a held, contrary belief of a higher rank"
            raise Broken(Check.SETTLEMENT, reason)
        for (loser,) in self._run(f"{held} AND outlived IS NULL", contrary):
            if loser not in replaced:
                raise Broken(Check.SETTLEMENT, f"it contradicts {loser}, and left it standing")
        replaced -= {loser for (loser,) in self._run(held, contrary)}
        own = _subject(chain, belief.claim, belief.about)
        # Besides those, a person's entry may replace one belief: the one that it confirms.
        for index, each in enumerate(sorted(replaced)):
            may_confirm = index == 0 and belief.origin == "operator"
            if not (may_confirm and self._run(f"{held} AND id = ?", own, each).fetchone()):
                raise Broken(
                    Check.SETTLEMENT, f"it replaces {each}, which it neither contradicts nor confirms"
                )

    def _lives(self, query: str, value: str) -> Iterator[Lifetime]:
        for belief_id, body, *rest in self._run(query, value):
            yield Lifetime(Belief.read(belief_id, parse(body)), *rest)


def _words(entry: Entry, belief: Belief) -> str:
    said = [
        _subject(entry.incident, belief.claim, belief.about),
        *map(entry.body.values.get, ("text", "incident")),
    ]
    return hashlib.sha256(json.dumps(said).encode()).hexdigest()


def _subject(chain: str, claim: str | None, about: frozenset[str]) -> str:
    return json.dumps([chain, claim, sorted(about)])
