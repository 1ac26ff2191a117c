"""Removes the chains of old, closed incidents, and records the removal in a signed checkpoint.

A chain's age and contents are taken only from what a trusted key signed. Otherwise someone who can edit the
store could backdate a recent incident, or one that they had altered, and have Warden delete the evidence.
"""

import logging
from collections.abc import Collection, Iterator
from datetime import datetime
from itertools import groupby, islice
from operator import itemgetter

from warden.domain.errors import CommitTooLarge
from warden.ledger.chain import has_ended
from warden.ledger.checkpoints import CheckpointSigner, Unsound, statement_of
from warden.ledger.names import is_permanent
from warden.ledger.verification import sound_entries
from warden.store.chains import Chains, Head

_MOST_CHAINS = 2000  # in one sweep
_ENTRIES_IN_A_COMMIT = 400

_log = logging.getLogger(__name__)


def remove_expired(signer: CheckpointSigner, trusted: Collection[str], *, signed_before: datetime) -> int:
    """Returns how many chains were removed. A batch that loses a race waits for the next sweep."""
    expired = list(islice(_expired(signer.chains, trusted, signed_before), _MOST_CHAINS))
    return sum(_remove(signer, batch) for batch in _batches(expired))


def _remove(signer: CheckpointSigner, heads: list[Head]) -> int:
    try:
        return len(heads) if signer.remove(heads) else 0
    except CommitTooLarge:
        if half := len(heads) // 2:
            return _remove(signer, heads[:half]) + _remove(signer, heads[half:])
        _log.warning("Retention keeps %s, which is too large to remove at once.", heads[0].incident)
        return 0


def _expired(chains: Chains, trusted: Collection[str], signed_before: datetime) -> Iterator[Head]:
    for number, closed in groupby(chains.closed_heads(), itemgetter(1)):
        try:
            if (checkpoint := chains.checkpoint(number)) is None:
                raise Unsound(f"checkpoint {number} is missing")
            statement = statement_of(checkpoint, trusted)
        except Unsound as fault:
            _warn(fault)
            continue
        if statement.time >= signed_before:
            return
        incidents = {head.incident for head, _ in closed if not is_permanent(head.incident)}
        yield from (
            head for head in statement.heads if head.incident in incidents and _is_whole(chains, head)
        )


def _is_whole(chains: Chains, head: Head) -> bool:
    try:
        links = [link for link, _ in sound_entries(chains.of_incident(head.incident))]
        if not has_ended(links) or links[-1].hash != head.hash:
            raise Unsound(f"{head.incident} doesn't end with the receipt that was signed")
    except Unsound as fault:
        _warn(fault)
        return False
    return True


def _batches(heads: list[Head]) -> Iterator[list[Head]]:
    batch: list[Head] = []
    for head in heads:
        if batch and sum(each.position for each in batch) + head.position > _ENTRIES_IN_A_COMMIT:
            yield batch
            batch = []
        batch.append(head)
    if batch:
        yield batch


def _warn(fault: Unsound) -> None:
    _log.warning("Retention keeps what it can't vouch for: %s. Run `warden ledger verify`.", fault)
