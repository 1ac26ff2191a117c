"""Signed checkpoints, which stop someone with access to the store from rewriting a whole chain.

A checkpoint signs the head (the last entry) of every chain that has grown since the checkpoint before.
Checkpoints are numbered and form a hash chain of their own. Replicas need no lock: the store accepts each
number once, and a replica that loses the race reads again.
"""

import json
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

from warden.domain.errors import BadInput, StorageError
from warden.ledger.hashing import GENESIS, VERSION, hash_of, matches, text_of
from warden.ledger.keys import SigningKey, is_signed
from warden.store.chains import Chains, Checkpoint, Head

FORMAT = "warden-checkpoint"
_MOST_HEADS = 400
_MOST_RACES = 50


@dataclass(frozen=True)
class Pin:
    """A checkpoint's number and hash. Kept outside the store, it shows if the ledger is rolled back."""

    number: int
    hash: str

    @classmethod
    def of(cls, checkpoint: Checkpoint) -> Self:
        return cls(checkpoint.number, checkpoint.hash)

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (found := re.fullmatch(r"([1-9][0-9]{0,17}):([0-9a-f]{64})", text.strip())):
            raise BadInput("Give the checkpoint as NUMBER:HASH, as `warden ledger checkpoint` prints it.")
        return cls(int(found[1]), found[2])

    def __str__(self) -> str:
        return f"{self.number}:{self.hash}"


@dataclass(frozen=True, kw_only=True)
class Statement:
    """What a checkpoint says."""

    previous: str
    time: datetime
    heads: list[Head]
    removed: list[Head]


class Unsound(Exception):
    """Its message is the fault, and names the entry or the checkpoint."""


@dataclass(frozen=True, kw_only=True)
class CheckpointSigner:
    """Writes signed checkpoints: of the chains that grew, and of those that retention removes."""

    chains: Chains
    key: Callable[[], SigningKey]  # asked each time, since it may be rotated
    actor: str
    clock: Callable[[], datetime] = lambda: datetime.now(UTC)

    def sign_new(self) -> Pin | None:
        """Signs the chains that grew. Returns the latest checkpoint, whoever took it."""
        races = 0
        while races < _MOST_RACES:
            # Read the last checkpoint before the heads, so that the new one can't name an older head than it
            # did.
            last = self.chains.last_checkpoint()
            if not (heads := self.chains.unsigned_heads(_MOST_HEADS)):
                latest = self.chains.last_checkpoint()
                return Pin.of(latest) if latest else None
            added = self._add(last, heads, ())
            if added and len(heads) < _MOST_HEADS:
                return Pin.of(added)
            races = 0 if added else races + 1
        raise StorageError("No checkpoint was taken, since other writers kept coming first. Try again.")

    def remove(self, heads: Sequence[Head]) -> bool:
        """Deletes these chains under a signed record. False if another writer came first."""
        return self._add(self.chains.last_checkpoint(), (), heads) is not None

    def _add(
        self, last: Checkpoint | None, heads: Sequence[Head], removed: Sequence[Head]
    ) -> Checkpoint | None:
        key, number = self.key(), last.number + 1 if last else 1
        fields = {
            "format": FORMAT,
            "version": VERSION,
            "number": number,
            "previous": last.hash if last else GENESIS,
            "time": self.clock().isoformat(),
            "actor": self.actor,
            "key": key.public,
            "heads": list(map(_named, heads)),
            "removed": list(map(_named, removed)),
        }
        try:
            content = text_of(fields)
        except TypeError as error:
            raise StorageError("The ledger holds a damaged record. Run `warden ledger verify`.") from error
        checkpoint = Checkpoint(number, content, hash_of(content), key.sign(content))
        return checkpoint if self.chains.add_checkpoint(checkpoint, heads, removed) else None


def statement_of(checkpoint: Checkpoint, trusted: Collection[str]) -> Statement:
    """Raises Unsound unless a trusted key signed it."""
    where = f"checkpoint {checkpoint.number}"
    if not matches(checkpoint.content, checkpoint.hash):
        raise Unsound(f"{where} doesn't match its hash")
    try:
        fields = json.loads(checkpoint.content)
        if not is_signed(checkpoint.content, checkpoint.signature, fields["key"]):
            raise Unsound(f"{where} doesn't match its signature")
        if fields["key"] not in trusted:
            raise Unsound(
                f"{where} was signed by a key that isn't trusted (if it was yours, see `ledger.retired_keys`)"
            )
        if (fields["format"], fields["number"]) != (FORMAT, checkpoint.number):
            raise Unsound(f"{where} was moved or relabelled")
        return Statement(
            previous=fields["previous"],
            time=datetime.fromisoformat(fields["time"]),
            heads=[Head(**each) for each in fields["heads"]],
            removed=[Head(**each) for each in fields["removed"]],
        )
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise Unsound(f"{where} is malformed") from error


def has_removed_since(chains: Chains, number: int) -> bool:
    """Whether retention ran after that checkpoint, and so perhaps while the ledger was being read."""
    return any('"removed":[{' in str(each.content) for each in chains.checkpoints(after=number))


def _named(head: Head) -> dict[str, object]:
    return {"incident": head.incident, "position": head.position, "hash": head.hash, "time": head.time}
