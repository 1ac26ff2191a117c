"""Where the ledger's entries, rules and checkpoints are kept. What they mean is the ledger's business."""

import json
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from warden.store.calls import CallFilter, turn_of


@dataclass(frozen=True)
class ChainLink:
    incident: str
    position: int
    kind: str
    content: str
    hash: str


def labels_of(link: "ChainLink") -> dict[str, str | None]:
    """Empty unless it is a verdict."""
    if link.kind not in ("allow", "deny"):
        return {}
    try:
        entry = json.loads(link.content)
        return {
            "turn": turn_of(entry["time"], link.incident, link.position),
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
        """Adds what follows the chain's last link, durably. After a race, `following` is called again."""

    def of_incident(self, incident: str, start: int = 0) -> list[ChainLink]:
        """With `start`, from that position on."""

    def last(self, incident: str) -> ChainLink | None: ...

    def newest(self, kinds: Collection[str], limit: int) -> list[ChainLink]: ...

    def calls(self, matching: CallFilter, limit: int) -> list[ChainLink]:
        """The gate's verdicts, newest first."""

    def heads(self, prefix: str) -> list[Head]:
        """Of the chains whose names start so, by name."""

    def links(self) -> Iterator[ChainLink]:
        """All, by incident and then position, in bounded memory."""

    def labelled_links(self) -> Iterator[tuple[ChainLink, Labels]]:
        """The same, each with those of its labels that are set."""

    def keep_rules(self, digest: str, content: str) -> None:
        """Those that are already kept stay as they are."""

    def rules(self, digest: str) -> str | None: ...

    def unsigned_heads(self, limit: int) -> list[Head]: ...

    def closed_heads(self) -> Iterator[tuple[Head, int]]:
        """Those that are signed, each with its checkpoint's number, oldest first."""

    def add_checkpoint(self, checkpoint: Checkpoint, heads: Sequence[Head], removed: Sequence[Head]) -> bool:
        """Deletes the `removed` chains in the same commit, and marks `heads` as signed.

        False, with nothing changed, if the number is taken or a chain to remove has grown.
        """

    def checkpoint(self, number: int) -> Checkpoint | None: ...

    def last_checkpoint(self) -> Checkpoint | None: ...

    def checkpoints(self, after: int = 0) -> Iterator[Checkpoint]:
        """By number, in bounded memory."""
