"""When each estate's cluster, repository and forge last answered.

A step can fail for many reasons that are no outage, so each system is asked a question of its own that
can't be wrong. The answers are kept in the store, where every replica's dashboard finds them.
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
from warden.store.mark_kinds import Marks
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
    """Of the estates that are in the settings, whether or not they have been checked yet."""
    stored = _CONNECTIONS.all(fleet.store)
    return [
        stored.get(f"{estate.name} {system}") or Connection(estate=estate.name, system=system)
        for estate in fleet.estates.values()
        for system in _questions(estate)
    ]


def check_due(fleet: Fleet, estate: Estate) -> None:
    for system in _questions(estate):
        last = _last(fleet.store, estate, system)
        if _is_older(last, _WHILE_DOWN if last.error else _WHILE_UP[system], fleet.clock()):
            _check(fleet, estate, last)


def check_after(fleet: Fleet, estate: Estate, error: WardenError) -> None:
    """Work has failed, so check the system that the error points to, unless it is known to be down."""
    for system in _questions(estate):
        if isinstance(error, _ERRORS[system]) and not (last := _last(fleet.store, estate, system)).error:
            _check(fleet, estate, last)


def _check(fleet: Fleet, estate: Estate, last: Connection) -> None:
    system, failure = last.system, None
    try:
        with suppress(ReadDenied):  # which is an answer
            _questions(estate)[system]()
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


def _questions(estate: Estate) -> dict[System, Callable[[], object]]:
    """To hear that there is no such Service or commit is an answer too."""
    service = Ref(next(iter(estate.namespaces), "default"), "Service", "warden-connection-check")
    questions: dict[System, Callable[[], object]] = {
        "cluster": lambda: estate.cluster.get(service),
        "repository": estate.gitops.repository.head,
    }
    if forge := estate.forge:
        questions["forge"] = lambda: forge.parents_of("f" * 40)
    return questions


def _last(store: Store, estate: Estate, system: System) -> Connection:
    stored = _CONNECTIONS.get(store, f"{estate.name} {system}")
    return stored or Connection(estate=estate.name, system=system)


def _is_older(last: Connection, age: timedelta, now: datetime) -> bool:
    """A check that seems to lie well in the future was made before the clock was put back."""
    return last.checked is None or abs(now - last.checked) >= age
