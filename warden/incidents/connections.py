"""Checks whether each estate's cluster, repository and forge can be reached.

A failed step doesn't prove an outage, so each system gets a probe of its own: a cheap request that succeeds
whenever the system is up. The results are kept in the store, where every replica's dashboard finds them.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from warden.domain.errors import ClusterError, ForgeError, ReadDenied, RepositoryError, WardenError
from warden.domain.objects import Ref
from warden.incidents.fleet import Fleet
from warden.investigation.estate import Estate
from warden.store.marks import Marks
from warden.store.protocol import Store

System = Literal["cluster", "repository", "forge"]

TICK_SECONDS = 5
# A fetch costs more than a read of the cluster, and a forge limits requests.
_WHILE_UP: dict[System, timedelta] = {
    "cluster": timedelta(seconds=30),
    "repository": timedelta(minutes=5),
    "forge": timedelta(minutes=5),
}
_WHILE_DOWN = timedelta(seconds=15)
_ERRORS: dict[System, type[WardenError]] = {
    "cluster": ClusterError,
    "repository": RepositoryError,
    "forge": ForgeError,
}


@dataclass(frozen=True, kw_only=True)
class Connection:
    estate: str
    system: System
    checked: datetime | None = None
    answered: datetime | None = None
    down_since: datetime | None = None
    error: str | None = None  # why the last check failed


_CONNECTIONS = Marks("connection", Connection)


def connections(fleet: Fleet) -> list[Connection]:
    """The latest result for each system of each configured estate, including those not yet checked."""
    stored = _CONNECTIONS.all(fleet.store)
    return [
        stored.get(f"{estate.name} {system}") or Connection(estate=estate.name, system=system)
        for estate in fleet.estates.values()
        for system in _probes(estate)
    ]


def check_due(fleet: Fleet, estate: Estate) -> None:
    for system in _probes(estate):
        last = _last(fleet.store, estate, system)
        if _is_older(last, _WHILE_DOWN if last.error else _WHILE_UP[system], fleet.clock()):
            _check(fleet, estate, last)


def check_after(fleet: Fleet, estate: Estate, error: WardenError) -> None:
    """Work has failed, so check the system that the error points to, unless it is known to be down."""
    for system in _probes(estate):
        if isinstance(error, _ERRORS[system]) and not (last := _last(fleet.store, estate, system)).error:
            _check(fleet, estate, last)


def _check(fleet: Fleet, estate: Estate, last: Connection) -> None:
    system, failure = last.system, None
    try:
        with suppress(ReadDenied):  # a cluster that denies a read is up
            _probes(estate)[system]()
    except WardenError as error:
        failure = str(error)
    now = fleet.clock()
    checked = Connection(
        estate=estate.name,
        system=system,
        checked=now,
        answered=last.answered if failure else now,
        down_since=(last.down_since or now) if failure else None,
        error=failure,
    )
    _CONNECTIONS.set(fleet.store, f"{estate.name} {system}", checked)


def _probes(estate: Estate) -> dict[System, Callable[[], object]]:
    """One request for each system. "No such Service" or "no such commit" still shows that it is up."""
    service = Ref(next(iter(estate.namespaces), "default"), "Service", "warden-connection-check")
    probes: dict[System, Callable[[], object]] = {
        "cluster": lambda: estate.cluster.get(service),
        "repository": estate.gitops.repository.head,
    }
    if forge := estate.forge:
        probes["forge"] = lambda: forge.parents_of("f" * 40)
    return probes


def _last(store: Store, estate: Estate, system: System) -> Connection:
    stored = _CONNECTIONS.get(store, f"{estate.name} {system}")
    return stored or Connection(estate=estate.name, system=system)


def _is_older(last: Connection, age: timedelta, now: datetime) -> bool:
    """A check that seems to lie well in the future was made before the clock was put back."""
    return last.checked is None or abs(now - last.checked) >= age
