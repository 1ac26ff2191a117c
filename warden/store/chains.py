"""The interface to where the ledger's entries, rules and checkpoints are kept.

Each incident has a chain of entries. A store keeps them as text, and neither computes nor checks a hash: that
is the job of `warden/ledger`.
"""

import json
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from warden.store.calls import CallFilter, verdict_sort_key


@dataclass(frozen=True)
class ChainLink:
    incident: str
    position: int
    kind: str
    content: str
    hash: str


def labels_of(link: "ChainLink") -> dict[str, str | None]:
    """The labels to search this entry by. Only a verdict of the gate has any."""
    if link.kind not in ("allow", "deny"):
        return {}
    try:
        entry = json.loads(link.content)
        return {
            "turn": verdict_sort_key(entry["time"], link.incident, link.position),
            "agent": entry["actor"].rpartition("/")[2],
            **{name: entry["body"].get(name) for name in ("tool", "rule", "estate")},
        }
    except (ValueError, KeyError, TypeError):  # whether an entry is well formed is for the verifiers to say
        return {}


Labels = Mapping[str, object]  # what a store keeps beside a link, to search by


@dataclass(frozen=True)
class Head:
    """A chain's last link. Kept apart, so that a checkpoint finds what grew without reading the rest."""

    incident: str
    position: int
    hash: str
    time: str
    is_closed: bool = False


@dataclass(frozen=True)
class Checkpoint:
    number: int
    content: str
    hash: str
    signature: str


class Chains(Protocol):
    """Any failure is a StorageError."""

    def append(self, incident: str, following: Callable[[ChainLink | None], tuple[ChainLink, Head]]) -> None:
        """Durably adds the link and head that `following` makes from the chain's last link.

        If another writer comes first, `following` is called again with the new last link.
        """

    def of_incident(self, incident: str, start: int = 0) -> list[ChainLink]:
        """With `start`, from that position on."""

    def last(self, incident: str) -> ChainLink | None: ...

    def newest(self, kinds: Collection[str], limit: int) -> list[ChainLink]: ...

    def calls(self, matching: CallFilter, limit: int) -> list[ChainLink]:
        """The gate's verdicts, newest first."""

    def heads(self, prefix: str) -> list[Head]:
        """The heads of the chains whose names start with `prefix`, in order of name."""

    def links(self) -> Iterator[ChainLink]:
        """All, by incident and then position, in bounded memory."""

    def labelled_links(self) -> Iterator[tuple[ChainLink, Labels]]:
        """The same, each with those of its labels that are set."""

    def keep_rules(self, digest: str, content: str) -> None:
        """Stores the gate's rules under their digest, unless that digest is already there."""

    def rules(self, digest: str) -> str | None: ...

    def unsigned_heads(self, limit: int) -> list[Head]: ...

    def closed_heads(self) -> Iterator[tuple[Head, int]]:
        """The signed heads of closed chains, each with its checkpoint's number, oldest first."""

    def add_checkpoint(self, checkpoint: Checkpoint, heads: Sequence[Head], removed: Sequence[Head]) -> bool:
        """Deletes the `removed` chains in the same commit, and marks `heads` as signed.

        False, with nothing changed, if the number is taken or a chain to remove has grown.
        """

    def checkpoint(self, number: int) -> Checkpoint | None: ...

    def last_checkpoint(self) -> Checkpoint | None: ...

    def checkpoints(self, after: int = 0) -> Iterator[Checkpoint]:
        """By number, in bounded memory."""
