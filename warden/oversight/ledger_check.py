"""Verifies the ledger when a person asks on the dashboard, and stores the result for the dashboard to show.

A verification reads the whole ledger, so a lease lets only one run at a time.
"""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from warden.domain.errors import BadInput
from warden.ledger.actors import person
from warden.ledger.names import VERIFICATIONS
from warden.ledger.verification import WIPED, VerificationResult, verify_beside_store
from warden.store.leases import holding
from warden.store.marks import Verified, set_verified
from warden.store.protocol import Store

if TYPE_CHECKING:
    from warden.incidents.fleet import Fleet

LEASE = "verification"
_TERM = timedelta(seconds=60)


def check_ledger(fleet: "Fleet", trusted: Collection[str], *, by: str) -> Verified:
    """Raises BadInput if it can't be checked now. A fault in the ledger is a result, and no error."""
    store = fleet.store
    with holding(store, LEASE, _TERM) as lease:
        if lease is None:
            raise BadInput("The ledger is already being verified. Wait for that result.")
        found = verify_beside_store(fleet.ledger.chains, lambda: store, trusted)
        # The store is written first, since a broken ledger may refuse the entry below.
        result = record_check(store, found, by=by, now=fleet.clock())
        if found.fault != WIPED:  # an entry would hide that from the next check
            body = {
                "entries": result.entries,
                "uncovered": result.uncovered,
                "fault": result.fault,
                "checkpoint": str(found.latest) if found.latest else None,
            }
            fleet.ledger.append(VERIFICATIONS, actor=person(by), kind="verification", body=body)
    return result


def record_check(store: Store, found: VerificationResult, *, by: str, now: datetime) -> Verified:
    """The dashboard shows the latest, wherever it was made."""
    result = Verified(
        by=by,
        time=now,
        entries=found.entries,
        uncovered=found.uncovered,
        fault=found.fault,
        signed=found.latest is not None,
    )
    set_verified(store, result)
    return result
