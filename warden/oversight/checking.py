"""A check of the ledger that a person asked the service for, and the record of its result."""

from collections.abc import Collection
from datetime import timedelta

from warden.domain.errors import BadInput
from warden.fleet.fleet import Fleet
from warden.ledger.actors import person
from warden.ledger.names import VERIFICATIONS
from warden.ledger.verification import WIPED, verify_beside_store
from warden.store.leases import holding
from warden.store.marks import Verified, set_verified

LEASE = "verification"
_TERM = timedelta(seconds=60)


def check_ledger(fleet: Fleet, trusted: Collection[str], *, by: str) -> Verified:
    """Raises BadInput if it can't be checked now. A fault in the ledger is a result, and no error."""
    store = fleet.store
    with holding(store, LEASE, _TERM) as lease:
        if lease is None:
            raise BadInput("The ledger is already being verified. Wait for that result.")
        found = verify_beside_store(fleet.ledger.chains, lambda: store, trusted)
        result = Verified(
            by=by,
            time=fleet.clock(),
            entries=found.entries,
            uncovered=found.uncovered,
            fault=found.fault,
            signed=found.latest is not None,
        )
        set_verified(store, result)  # first, since a broken ledger may take no entry
        if found.fault != WIPED:  # an entry would hide that from the next check
            body = {
                "entries": result.entries,
                "uncovered": result.uncovered,
                "fault": result.fault,
                "checkpoint": str(found.latest) if found.latest else None,
            }
            fleet.ledger.append(VERIFICATIONS, actor=person(by), kind="verification", body=body)
    return result
