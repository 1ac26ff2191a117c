"""The store and the ledger of this test's WARDEN_HOME."""

from datetime import UTC, datetime, timedelta

from warden.assembly import storage
from warden.ledger.chain import Ledger
from warden.ledger.halts import halts_of
from warden.ledger.verification import verify
from warden.settings import Settings
from warden.store.leases import holding
from warden.store.records import incident_lease
from warden.store.sqlite_chains import SqliteChains


def open_store():
    return storage.open_store(Settings())


def open_ledger():
    return storage.open_ledger(Settings())


def halt_of(store):
    """The first halt that is in force."""
    halts = halts_of(store, open_ledger())
    return halts and halts.first


def ledger_at(path):
    return Ledger(SqliteChains(path))


def verified(ledger, trusted=()):
    findings = verify(ledger.chains, trusted)
    return findings.entries, findings.fault


def put(store, incident):
    with holding(store, incident_lease(incident.id), timedelta(minutes=1)) as lease:
        store.save(incident, lease, due=datetime.now(UTC))
