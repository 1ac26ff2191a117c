"""Checks that the stored ledger is what was written and signed. This is `warden ledger verify`.

It reads the checkpoints once and then the entries once, and stops at the first fault. In between, the signed
heads wait in a temporary SQLite database, so that memory doesn't grow with the ledger.
"""

import sqlite3
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby, tee

from warden.domain.errors import BadInput, StorageError
from warden.ledger.chain import Entry, entry_of
from warden.ledger.checkpoints import Pin, Statement, Unsound, has_removed_since, statement_of
from warden.ledger.hashing import GENESIS, matches
from warden.ledger.names import is_memory, is_permanent
from warden.store.chains import ChainLink, Chains, Labels, labels_of
from warden.store.protocol import Store

WIPED = "the ledger is empty, though the store holds incidents"
_SCRATCH = """CREATE TABLE signed (
    incident TEXT, position INTEGER, hash TEXT, checkpoint INTEGER,
    PRIMARY KEY (incident, position, hash)) WITHOUT ROWID"""


@dataclass
class VerificationResult:
    """The result of a verification. If there is a fault, the counts are of what came before it."""

    entries: int = 0
    uncovered: int = 0  # entries that no checkpoint covers yet
    removed: int = 0  # chains, by retention
    latest: Pin | None = None
    fault: str | None = None


def verify_beside_store(
    chains: Chains, store: Callable[[], Store], trusted: Collection[str], pin: Pin | None = None
) -> VerificationResult:
    """Verifies, and also covers two cases that the chains alone can't show.

    With no key to check with, it raises BadInput and doesn't blame the ledger. An empty ledger beside a store
    that holds incidents is a fault, since it must have been wiped.
    """
    if not trusted and chains.last_checkpoint():
        raise BadInput(
            "The ledger is signed, and there is no key to check it with. "
            "Give --key FILE to `warden ledger verify`, or set `ledger.signing_key`."
        )
    findings = verify(chains, trusted, pin)
    if not (findings.fault or findings.entries or findings.latest) and store().incidents(1):
        findings.fault = WIPED
    return findings


def verify(chains: Chains, trusted: Collection[str], pin: Pin | None = None) -> VerificationResult:
    while True:
        findings = VerificationResult()
        try:
            with closing(sqlite3.connect("")) as scratch:
                _Pass(chains, scratch, findings).run(trusted, pin)
        except Unsound as fault:
            findings.fault = str(fault)
        except _RetentionRan:
            continue
        except sqlite3.Error as error:
            raise StorageError(f"Can't use a scratch file: {error}. Check TMPDIR and its disk.") from error
        return findings


def sound_entries(links: Iterable[ChainLink]) -> Iterator[tuple[ChainLink, Entry]]:
    """Yields one chain's entries from its start, and raises Unsound at the first that fails a check."""
    previous = GENESIS
    for position, link in enumerate(links, 1):
        where = f"entry {link.position} of {link.incident}"
        if not matches(link.content, link.hash):
            raise Unsound(f"{where} doesn't match its hash")
        if (entry := entry_of(link)) is None:
            raise Unsound(f"{where} is malformed")
        if (entry.incident, entry.position, entry.kind) != (link.incident, link.position, link.kind):
            raise Unsound(f"{where} was moved or relabelled")
        if entry.position != position:
            raise Unsound(f"entry {position} of {link.incident} is missing")
        if entry.previous != previous:
            raise Unsound(f"{where} doesn't follow the entry before it")
        if entry.parent not in (range(1, position) if position > 1 else (None,)):
            raise Unsound(f"{where} names no earlier entry as its parent")
        previous = link.hash
        yield link, entry


class _RetentionRan(Exception):
    """Retention removed chains after the checkpoints were read, so the fault may be false. Start again."""


class _Pass:
    """One pass over the ledger, which counts into `findings` until it raises Unsound."""

    def __init__(self, chains: Chains, scratch: sqlite3.Connection, findings: VerificationResult) -> None:
        self._chains, self._scratch, self._findings = chains, scratch, findings
        self._sound_rules: set[str] = set()
        scratch.execute(_SCRATCH)

    def run(self, trusted: Collection[str], pin: Pin | None) -> None:
        number = self._check_checkpoints(trusted, pin)
        try:
            for incident, rows in groupby(self._chains.labelled_links(), lambda row: row[0].incident):
                self._check_chain(incident, rows)
            for incident, checkpoint in self._scratch.execute("SELECT incident, checkpoint FROM signed"):
                raise Unsound(
                    f"entry 1 of {incident} is missing, with its whole chain (see checkpoint {checkpoint})"
                )
        except Unsound:
            if has_removed_since(self._chains, number):
                raise _RetentionRan from None
            raise

    def _check_checkpoints(self, trusted: Collection[str], pin: Pin | None) -> int:
        last = Pin(0, GENESIS)
        for checkpoint in self._chains.checkpoints():
            statement = statement_of(checkpoint, trusted)
            if checkpoint.number != last.number + 1:
                raise Unsound(f"checkpoint {last.number + 1} is missing")
            if statement.previous != last.hash:
                raise Unsound(f"checkpoint {checkpoint.number} doesn't follow the checkpoint before it")
            self._findings.latest = last = Pin.of(checkpoint)
            if pin and pin.number == last.number and pin != last:
                raise Unsound(f"checkpoint {pin.number} isn't the one that was pinned")
            self._record_heads(statement, checkpoint.number)
        if pin and pin.number > last.number:
            raise Unsound(f"checkpoint {last.number + 1} is missing, and {pin.number} was pinned")
        return last.number

    def _record_heads(self, statement: Statement, number: int) -> None:
        for head in statement.removed:
            if is_permanent(head.incident):
                raise Unsound(f"checkpoint {number} removed {head.incident}, which retention keeps")
            signed = self._take_signed(head.incident)
            if not signed or signed[-1][:2] != (head.position, head.hash):
                raise Unsound(f"checkpoint {number} removed another chain of {head.incident} than was signed")
            self._findings.removed += 1
        rows = ((head.incident, head.position, head.hash, number) for head in statement.heads)
        self._scratch.executemany("INSERT OR IGNORE INTO signed VALUES (?, ?, ?, ?)", rows)

    def _check_chain(self, incident: str, rows: Iterable[tuple[ChainLink, Labels]]) -> None:
        signed_ahead = self._take_signed(incident)[::-1]
        position = 0
        rows, again = tee(rows)
        for (link, entry), (_, labels) in zip(sound_entries(link for link, _ in rows), again, strict=True):
            position, is_covered = link.position, bool(signed_ahead)
            while signed_ahead and signed_ahead[-1][0] == position:
                _, digest, checkpoint = signed_ahead.pop()
                if digest != link.hash:
                    raise Unsound(
                        f"entry {position} of {incident}, or one before it, "
                        f"isn't what checkpoint {checkpoint} signed"
                    )
            # No hash covers the labels, and a wrong one would hide the entry from a search.
            if labels != {name: value for name, value in labels_of(link).items() if value is not None}:
                raise Unsound(f"entry {position} of {incident} was relabelled, which hides it from searches")
            if entry.rules and entry.rules not in self._sound_rules:
                if not matches(self._chains.rules(entry.rules), entry.rules):
                    raise Unsound(f"entry {position} of {incident} names rules that were changed or removed")
                self._sound_rules.add(entry.rules)
            self._findings.entries += 1
            if not is_covered:
                self._findings.uncovered += 1
        if signed_ahead:
            end, _, checkpoint = signed_ahead[0]
            raise Unsound(
                f"entry {position + 1} of {incident} is missing: checkpoint {checkpoint} signed up to {end}"
            )
        if is_memory(incident) and not self._chains.heads(incident):
            raise Unsound(
                f"entry {position} of {incident} lost its head, which hides that memory from the lists"
            )

    def _take_signed(self, incident: str) -> list[tuple[int, str, int]]:
        """The position, hash and checkpoint of each signed head of a chain, which are then forgotten."""
        query = "SELECT position, hash, checkpoint FROM signed WHERE incident = ? ORDER BY position"
        signed = self._scratch.execute(query, (incident,)).fetchall()
        self._scratch.execute("DELETE FROM signed WHERE incident = ?", (incident,))
        return signed
