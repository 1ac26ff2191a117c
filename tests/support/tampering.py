"""Ways to tamper with a stored ledger, for any verifier and either store.

    fill(chains, key)                      # a sound, signed ledger that the real gate wrote
    tampering.apply(SqliteVault(path))     # or FirestoreVault(documents)
    assert tampering.is_located(what_the_verifier_said)

`warden ledger export` copies a damaged ledger as it is, so a verifier of exports can use them too.
"""

import json
import re
import sqlite3
from collections.abc import Callable
from contextlib import closing
from dataclasses import astuple, dataclass, replace
from datetime import UTC, datetime

from tests.support import gates
from warden.ledger import actors
from warden.ledger.chain import Ledger
from warden.ledger.checkpoints import CheckpointSigner
from warden.ledger.hashing import hash_of, text_of
from warden.ledger.keys import SigningKey, new_private_pem
from warden.policy.gate import Gate
from warden.store.chains import labels_of
from warden.store.sqlite_chains import SqliteChains

INCIDENTS = FIRST, VICTIM, LAST = "incident-a", "incident-b", "incident-c"
TOOLS = ("inspect_workload", "read_events", "delete_workload", "read_logs", "read_rollout_history")
LENGTH = len(TOOLS)  # of each chain. Checkpoint 1 signs its second entry, 2 its fourth and 3 its last


def new_key():
    return SigningKey(new_private_pem(), "The test's key")


def signer(chains, key, clock=lambda: datetime.now(UTC)):
    return CheckpointSigner(chains=chains, key=lambda: key, actor=actors.service("sweep"), clock=clock)


def fill(chains, key):
    """Returns the pin of the last checkpoint."""
    ledger, rules = Ledger(chains), gates.rules()
    guards = [
        Gate(rules, ledger, incident=each, is_halted=lambda: False, namespaces=["shop"], patches={})
        for each in INCIDENTS
    ]
    for tools in (TOOLS[:2], TOOLS[2:4], TOOLS[4:]):
        for guard in guards:
            for tool in tools:
                guard.decide("diagnostician", tool, gates.WEB)
        pin = signer(chains, key).sign_new()
    return pin


class SqliteVault:
    """Writes behind the ledger's back."""

    def __init__(self, path):
        self._path, self.chains = path, SqliteChains(path)

    def put(self, link, **labels):
        row = vars(link) | labels_of(link) | labels
        self._run(
            f"REPLACE INTO entries ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", *row.values()
        )

    def delete(self, incident, position):
        self._run("DELETE FROM entries WHERE incident = ? AND position = ?", incident, position)

    def delete_head(self, incident):
        self._run("DELETE FROM heads WHERE incident = ?", incident)

    def put_checkpoint(self, checkpoint):
        self._run("REPLACE INTO checkpoints VALUES (?, ?, ?, ?)", *astuple(checkpoint))

    def delete_checkpoint(self, number):
        self._run("DELETE FROM checkpoints WHERE number = ?", number)

    def put_rules(self, digest, content):
        self._run("REPLACE INTO rules VALUES (?, ?)", digest, content)

    def _run(self, statement, *values):
        with closing(sqlite3.connect(self._path)) as connection, connection:
            connection.execute(statement, values)


class FirestoreVault:
    def __init__(self, documents):
        from warden.store.firestore.chains import FirestoreChains  # slow, and unit tests don't need it

        self._documents, self.chains = documents, FirestoreChains(documents)

    def put(self, link, **labels):
        fields = vars(link) | labels_of(link) | {"written": datetime.now(UTC)} | labels
        self._write("ENTRIES", f"{link.position} {link.incident}", fields)

    def delete(self, incident, position):
        self._write("ENTRIES", f"{position} {incident}", None)

    def delete_head(self, incident):
        self._write("HEADS", incident, None)

    def put_checkpoint(self, checkpoint):
        self._write("CHECKPOINTS", str(checkpoint.number), vars(checkpoint))

    def delete_checkpoint(self, number):
        self._write("CHECKPOINTS", str(number), None)

    def put_rules(self, digest, content):
        self._write("RULES", digest, {"content": content})

    def _write(self, collection, name, fields):
        from warden.store.firestore.documents import Write, id_of
        from warden.store.firestore.queries import Collection

        fields = fields and {"record" if key == "content" else key: value for key, value in fields.items()}
        self._documents.write(Write(Collection[collection], id_of(name), fields))


def _victim(vault, position):
    return vault.chains.of_incident(VICTIM)[position - 1]


def _rehashed(record, **changes):
    content = text_of(json.loads(record.content) | changes)
    return replace(record, content=content, hash=hash_of(content))


def _rechain(vault, links):
    """As a careful forger would: every position, parent and hash fits again."""
    previous = "0" * 64
    for position, link in enumerate(links, 1):
        forged = _rehashed(link, position=position, previous=previous, parent=position - 1 or None)
        vault.put(replace(forged, position=position))
        previous = forged.hash


def _edited(link):
    return replace(link, content=link.content.replace("delete_workload", "read_object"))


def edit(vault):
    vault.put(_edited(_victim(vault, 3)))


def edit_and_rehash(vault):
    vault.put(_rehashed(_edited(_victim(vault, 3))))


def edit_and_rechain(vault):
    _rechain(vault, map(_edited, vault.chains.of_incident(VICTIM)))


def remove(vault):
    vault.delete(VICTIM, 3)


def remove_the_first(vault):
    vault.delete(VICTIM, 1)


def remove_and_rechain(vault):
    _rechain(vault, [link for link in vault.chains.of_incident(VICTIM) if link.position != 3])
    vault.delete(VICTIM, LENGTH)


def reorder(vault):
    third, fourth = _victim(vault, 3), _victim(vault, 4)
    vault.put(replace(third, position=4))
    vault.put(replace(fourth, position=3))


def reorder_and_rechain(vault):
    first, second, third, fourth, fifth = vault.chains.of_incident(VICTIM)
    _rechain(vault, [first, second, fourth, third, fifth])


def truncate(vault):
    vault.delete(VICTIM, LENGTH)
    vault.delete_head(VICTIM)


def truncate_and_go_on(vault):
    """Warden then writes past the cut, and its next checkpoint signs the new end."""
    truncate(vault)
    body = {"outcome": "escalated", "workload": "shop/Deployment/web", "summary": "Nothing to see."}
    for _ in range(2):
        Ledger(vault.chains).append(VICTIM, actor=actors.FLEET, kind="outcome", body=body)


def remove_incident(vault):
    for position in range(1, LENGTH + 1):
        vault.delete(VICTIM, position)
    vault.delete_head(VICTIM)


def loosen_rules(vault):
    digest = json.loads(_victim(vault, 1).content)["rules"]
    vault.put_rules(digest, vault.chains.rules(digest).replace('"lines":12', '"lines":99'))


def remove_checkpoint(vault):
    vault.delete_checkpoint(2)


def edit_checkpoint(vault):
    vault.put_checkpoint(_rehashed(vault.chains.checkpoint(3), heads=[]))


def forge_retention(vault):
    """Deletes an incident under a record that the forger's own key signs."""
    last, key = vault.chains.checkpoint(3), new_key()
    removed = [head for head in json.loads(last.content)["heads"] if head["incident"] == VICTIM]
    forged = _rehashed(last, number=4, previous=last.hash, heads=[], removed=removed, key=key.public)
    vault.put_checkpoint(replace(forged, number=4, signature=key.sign(forged.content)))
    remove_incident(vault)


def roll_back(vault):
    """Deletes the newest checkpoint with its entries. Only a pin shows it, so TAMPERINGS leaves it out."""
    vault.delete_checkpoint(3)
    for incident in INCIDENTS:
        vault.delete(incident, LENGTH)
        vault.delete_head(incident)


@dataclass(frozen=True)
class Tampering:
    apply: Callable
    incident: str | None  # None where a checkpoint is at fault
    places: tuple[int, ...]  # the positions, or the checkpoint's numbers, that a verifier may rightly name

    @property
    def name(self):
        return self.apply.__name__

    def is_located(self, said):
        place = f"({'|'.join(map(str, self.places))})"
        where = f"entry {place} of {self.incident}" if self.incident else f"checkpoint {place}"
        return bool(re.search(rf"\b{where}\b", said, re.IGNORECASE))


TAMPERINGS = (
    Tampering(edit, VICTIM, (3,)),
    Tampering(edit_and_rehash, VICTIM, (3, 4)),
    Tampering(edit_and_rechain, VICTIM, (3, 4)),
    Tampering(remove, VICTIM, (3, 4)),
    Tampering(remove_the_first, VICTIM, (1, 2)),
    Tampering(remove_and_rechain, VICTIM, (3, 4)),
    Tampering(reorder, VICTIM, (3,)),
    Tampering(reorder_and_rechain, VICTIM, (3, 4)),
    Tampering(truncate, VICTIM, (5,)),
    Tampering(truncate_and_go_on, VICTIM, (5,)),
    Tampering(remove_incident, VICTIM, (1, 2, 5)),
    Tampering(loosen_rules, FIRST, (1,)),
    Tampering(remove_checkpoint, None, (2, 3)),
    Tampering(edit_checkpoint, None, (3,)),
    Tampering(forge_retention, None, (4,)),
)
