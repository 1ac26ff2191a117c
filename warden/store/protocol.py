"""The interface to Warden's state, which SQLite and Firestore both implement.

Several processes may share one store. So whatever must not happen twice is a single atomic method: `open` for
an incident, `reserve_pull_request` for the caps, and `claim` for a lease.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Protocol

from warden.domain.incidents import Incident
from warden.store.records import Cap, Caps, IncidentSummary, Lease, Notice, ReceivedAlert, Spending, Tick
from warden.store.search import EVERYTHING, Search


class Store(Protocol):
    """Each method is atomic, and durable when it returns. Any failure is a StorageError."""

    name: str

    def __hash__(self) -> int: ...

    # Alerts

    def receive(self, alerts: Sequence[ReceivedAlert]) -> None:
        """Stores each alert whose id is new. A failure may store some, and trying again stores the rest."""

    def unrouted(self, estate: str | None, limit: int) -> list[ReceivedAlert]:
        """The alerts that wait to be routed, oldest first. An estate of None means any."""

    def dispose(self, alert_ids: Sequence[str], disposition: str, incident_id: str | None = None) -> None:
        """Records what became of these alerts. One that already has a disposition keeps it."""

    def alerts(
        self, limit: int, before: str | None = None, search: Search = EVERYTHING
    ) -> list[ReceivedAlert]:
        """Newest first, from just past the one with that id."""

    def alerts_of(self, incident_id: str, limit: int) -> list[ReceivedAlert]:
        """Those that were routed to the incident, oldest first. Past the limit, any may be left out."""

    def alert_count(self) -> int:
        """How many deliveries held an alert, which leaves out those that were refused or empty."""

    # Incidents

    def latest(self, key: str) -> Incident | None:
        """The last incident that was opened under this key."""

    def open(self, incident: Incident, key: str, *, after: str | None) -> bool:
        """Stores a new incident under the key, due at once.

        `after` is the id of the key's latest incident as the caller saw it. If another has been opened since,
        this stores nothing and returns False.
        """

    def save(
        self, incident: Incident, lease: Lease, *, due: datetime, notices: Sequence[Notice] = ()
    ) -> None:
        """Raises LeaseLost, and writes nothing, unless the lease is the incident's and hasn't expired."""

    def hasten(self, incident_id: str, due: datetime) -> None:
        """Brings an open incident's next step forward."""

    def due(self, estate: str, now: datetime, limit: int) -> list[str]:
        """The ids of the open incidents whose next step is due, the longest waiting first."""

    def due_at(self, incident_id: str) -> datetime | None:
        """When its next step is. None unless it is open."""

    def incident(self, incident_id: str) -> Incident | None: ...

    def incidents(self, limit: int, before: str | None = None, search: Search = EVERYTHING) -> list[Incident]:
        """Newest first, from just past the one with that id."""

    def open_incidents(self) -> list[Incident]: ...

    def spending(self, since: datetime) -> Spending:
        """What models cost for the incidents that were opened since then."""

    def digests(self, since: datetime) -> list[IncidentSummary]:
        """A summary of each incident that was opened since then, newest first."""

    # Pull requests

    def reserve_pull_request(self, incident: Incident, cause: str, now: datetime, caps: Caps) -> Cap | None:
        """Reserves a pull request and returns None, or else returns the cap that is reached."""

    def incidents_of_cause(self, cause: str) -> list[Incident]:
        """Those that have reserved a pull request for it."""

    # Leases, by the store's own clock where it has one

    def claim(self, name: str, term: timedelta) -> Lease | None:
        """None while another holds it."""

    def renew(self, lease: Lease, term: timedelta) -> None:
        """Raises LeaseLost once it has expired."""

    def release(self, lease: Lease) -> None: ...

    def is_held(self, name: str) -> bool: ...

    # Notices

    def put_notice(self, notice: Notice) -> None: ...

    def notice(self, notice_id: str) -> Notice | None: ...

    def due_notices(self, now: datetime, limit: int) -> list[Notice]:
        """The longest waiting first."""

    def drop_notice(self, notice_id: str) -> None: ...

    # Marks: small texts by name, such as the kill switch

    def mark(self, name: str) -> str | None: ...

    def marks(self, prefix: str) -> dict[str, str]: ...

    def set_mark(self, name: str, text: str | None) -> None: ...

    # Retention

    def tick(self) -> Tick:
        """Reads a clock that never jumps. `warden/oversight/ages.py` says why retention needs one."""

    def prune(self, before: datetime) -> int:
        """Removes older routed alerts, closed incidents with what refers to them, and expired leases.

        Returns how many alerts and incidents went.
        """
