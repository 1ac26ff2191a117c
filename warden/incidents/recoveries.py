"""Remembers which workloads are failing, and when each last recovered.

A workload that fails on Monday, recovers, and fails in the same way on Friday has two incidents. The two
failures look alike, so only the recovery between them tells grouping that the second isn't a repeat.
"""

from datetime import datetime

from warden.domain.incidents import Incident
from warden.domain.objects import Ref
from warden.store.marks import Marks
from warden.store.protocol import Store

_FAILING, _RECOVERED = Marks("failing", Ref), Marks("recovered", datetime)  # by the incident key


def note_failure(store: Store, key: str, workload: Ref) -> None:
    _FAILING.set(store, key, workload)


def note_health(store: Store, key: str, now: datetime) -> None:
    """Records a recovery, but only if the workload was last seen failing."""
    if _FAILING.get(store, key):
        note_recovery(store, key, now)


def note_recovery(store: Store, key: str, now: datetime) -> None:
    _RECOVERED.set(store, key, now)
    forget_failure(store, key)


def forget_failure(store: Store, key: str) -> None:
    _FAILING.remove(store, key)


def last_seen_failing(store: Store) -> dict[str, Ref]:
    return _FAILING.all(store)


def recovered_at(store: Store, key: str) -> datetime | None:
    return _RECOVERED.get(store, key)


def recoveries(store: Store) -> dict[str, datetime]:
    return _RECOVERED.all(store)


def has_recovered_since(store: Store, incident: Incident) -> bool:
    recovered = recovered_at(store, incident.key)
    return recovered is not None and recovered > incident.opened


def prune_recoveries(store: Store, before: datetime) -> None:
    _RECOVERED.prune(store, lambda time: time < before)
