"""The store in one SQLite file, which is the default.

Each record is kept whole as JSON, with a few columns beside it for queries. So a new field on an incident
needs no migration.
"""

import secrets
import socket
import sqlite3
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from pydantic import TypeAdapter

from warden.domain.errors import LeaseLost
from warden.domain.incidents import Incident, Stage
from warden.store.caps import DAY, cap_reached, reservation_of
from warden.store.records import (
    Cap,
    Caps,
    IncidentSummary,
    Lease,
    Notice,
    ReceivedAlert,
    Spending,
    Tick,
    incident_lease,
    summary_of,
)
from warden.store.search import EVERYTHING, Search, SearchLabels, alert_labels, incident_labels
from warden.store.sqlite_file import Database
from warden.store.sqlite_search import alerts_clause, incidents_clause

VERSION = 2
# Times are seconds since the epoch. Each record is JSON, and its columns are what queries need of it.
_SCHEMA = (
    """CREATE TABLE alerts (
        number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, time REAL NOT NULL, estate TEXT,
        holds_alert INTEGER NOT NULL, disposition TEXT, incident TEXT, record TEXT NOT NULL)""",
    "CREATE INDEX unrouted_alerts ON alerts (estate, number) WHERE disposition IS NULL",
    """CREATE TABLE incidents (
        id TEXT PRIMARY KEY, key TEXT NOT NULL, opened REAL NOT NULL, outcome TEXT,
        seconds_to_pull_request REAL, denials INTEGER NOT NULL, tokens INTEGER NOT NULL, usd REAL NOT NULL,
        unpriced_calls INTEGER NOT NULL, estate TEXT NOT NULL, stage TEXT NOT NULL, due REAL,
        record TEXT NOT NULL)""",
    # It holds a whole IncidentSummary, so that a chart reads no record.
    """CREATE INDEX incidents_by_time ON incidents (
        opened, id, key, outcome, seconds_to_pull_request, denials, tokens, usd, unpriced_calls)""",
    "CREATE INDEX due_incidents ON incidents (estate, due) WHERE due IS NOT NULL",
    "CREATE TABLE latest (key TEXT PRIMARY KEY, incident TEXT NOT NULL)",
    """CREATE TABLE offers (
        cause TEXT NOT NULL, incident TEXT NOT NULL, estate TEXT NOT NULL, time REAL NOT NULL,
        PRIMARY KEY (cause, incident))""",
    "CREATE TABLE leases (name TEXT PRIMARY KEY, token TEXT NOT NULL, expires REAL NOT NULL)",
    "CREATE TABLE notices (id TEXT PRIMARY KEY, due REAL NOT NULL, record TEXT NOT NULL)",
    "CREATE TABLE marks (name TEXT PRIMARY KEY, text TEXT NOT NULL)",
)
_ALERT, _INCIDENT, _NOTICE = TypeAdapter(ReceivedAlert), TypeAdapter(Incident), TypeAdapter(Notice)
_IS_HELD = "name = ? AND token = ? AND expires > ?"


class SqliteStore:
    name = "sqlite"

    def __init__(self, path: Path) -> None:
        self._database = Database(path, version=VERSION, schema=_SCHEMA, migrations=[_add_labels])

    def receive(self, alerts: Sequence[ReceivedAlert]) -> None:
        rows = [
            (
                a.id,
                a.time.timestamp(),
                a.estate,
                bool(a.alert),
                a.disposition,
                a.incident,
                _json(a),
                *alert_labels(a),
            )
            for a in alerts
        ]
        with self._database.transaction() as connection:
            connection.executemany(
                "INSERT OR IGNORE INTO alerts VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows
            )

    def unrouted(self, estate: str | None, limit: int) -> list[ReceivedAlert]:
        if estate is None:
            return self._alerts("INDEXED BY unrouted_alerts WHERE disposition IS NULL ORDER BY number", limit)
        return self._alerts("WHERE disposition IS NULL AND estate = ? ORDER BY number", estate, limit)

    def dispose(self, alert_ids: Sequence[str], disposition: str, incident_id: str | None = None) -> None:
        with self._database.transaction() as connection:
            connection.executemany(
                "UPDATE alerts SET disposition = ?, incident = ? WHERE id = ? AND disposition IS NULL",
                [(disposition, incident_id, each) for each in alert_ids],
            )

    def alerts(
        self, limit: int, before: str | None = None, search: Search = EVERYTHING
    ) -> list[ReceivedAlert]:
        clause, values = alerts_clause(search, before)
        return self._alerts(clause, *values, limit)

    def alerts_of(self, incident_id: str, limit: int) -> list[ReceivedAlert]:
        return self._alerts("WHERE incident = ? ORDER BY number DESC", incident_id, limit)[::-1]

    def alert_count(self) -> int:
        return int(self._database.rows("SELECT count(*) FROM alerts WHERE holds_alert")[0][0])

    def latest(self, key: str) -> Incident | None:
        return next(
            iter(self._incidents("WHERE id = (SELECT incident FROM latest WHERE key = ?)", key)), None
        )

    def open(self, incident: Incident, key: str, *, after: str | None) -> bool:
        with self._database.transaction() as connection:
            found = connection.execute("SELECT incident FROM latest WHERE key = ?", (key,)).fetchone()
            if (found[0] if found else None) != after:
                return False
            connection.execute("INSERT OR REPLACE INTO latest VALUES (?, ?)", (key, incident.id))
            _put_incident(connection, incident, incident.opened)
        return True

    def save(
        self, incident: Incident, lease: Lease, *, due: datetime, notices: Sequence[Notice] = ()
    ) -> None:
        with self._database.transaction() as connection:
            values = (incident_lease(incident.id), lease.token, time.time())
            if not connection.execute(f"SELECT 1 FROM leases WHERE {_IS_HELD}", values).fetchone():
                raise LeaseLost(lease.name)
            _put_incident(connection, incident, due)
            for notice in notices:
                _put_notice(connection, notice)

    def hasten(self, incident_id: str, due: datetime) -> None:
        self._execute("UPDATE incidents SET due = min(due, ?) WHERE id = ?", due.timestamp(), incident_id)

    def due(self, estate: str, now: datetime, limit: int) -> list[str]:
        query = "SELECT id FROM incidents WHERE estate = ? AND due <= ? ORDER BY due LIMIT ?"
        return [row[0] for row in self._database.rows(query, estate, now.timestamp(), limit)]

    def due_at(self, incident_id: str) -> datetime | None:
        rows = self._database.rows("SELECT due FROM incidents WHERE id = ? AND due IS NOT NULL", incident_id)
        return datetime.fromtimestamp(rows[0][0], UTC) if rows else None

    def incident(self, incident_id: str) -> Incident | None:
        return next(iter(self._incidents("WHERE id = ?", incident_id)), None)

    def incidents(self, limit: int, before: str | None = None, search: Search = EVERYTHING) -> list[Incident]:
        clause, values = incidents_clause(search, before, limit)
        return self._incidents(clause, *values)

    def open_incidents(self) -> list[Incident]:
        return self._incidents("INDEXED BY due_incidents WHERE due IS NOT NULL ORDER BY opened")

    def spending(self, since: datetime) -> Spending:
        query = "SELECT total(tokens), total(usd) FROM incidents WHERE opened >= ?"
        ((tokens, usd),) = self._database.rows(query, since.timestamp())
        return Spending(tokens=int(tokens), usd=usd)

    def digests(self, since: datetime) -> list[IncidentSummary]:
        columns = ", ".join(IncidentSummary._fields)
        query = f"SELECT {columns} FROM incidents WHERE opened >= ? ORDER BY opened DESC, id DESC"
        return self._database.records(IncidentSummary, query, since.timestamp())

    def reserve_pull_request(self, incident: Incident, cause: str, now: datetime, caps: Caps) -> Cap | None:
        query = """SELECT cause, time, stage FROM offers LEFT JOIN incidents ON id = incident
            WHERE offers.estate = ? AND (time > ? OR due IS NOT NULL)"""
        with self._database.transaction() as connection:
            rows = connection.execute(query, (incident.estate, (now - DAY).timestamp()))
            earlier = (
                reservation_of(its_cause, datetime.fromtimestamp(seconds, now.tzinfo), stage, now)
                for its_cause, seconds, stage in rows
            )
            if not (cap := cap_reached(earlier, cause, now, caps)):
                values = (cause, incident.id, incident.estate, now.timestamp())
                connection.execute("INSERT OR IGNORE INTO offers VALUES (?, ?, ?, ?)", values)
        return cap

    def incidents_of_cause(self, cause: str) -> list[Incident]:
        return self._incidents("WHERE id IN (SELECT incident FROM offers WHERE cause = ?)", cause)

    def claim(self, name: str, term: timedelta) -> Lease | None:
        lease = Lease(name=name, token=secrets.token_hex(8))
        with self._database.transaction() as connection:
            connection.execute("DELETE FROM leases WHERE name = ? AND expires <= ?", (name, time.time()))
            values = (name, lease.token, time.time() + term.total_seconds())
            is_ours = connection.execute("INSERT OR IGNORE INTO leases VALUES (?, ?, ?)", values).rowcount
        return lease if is_ours else None

    def renew(self, lease: Lease, term: timedelta) -> None:
        with self._database.transaction() as connection:
            values = (time.time() + term.total_seconds(), lease.name, lease.token, time.time())
            if not connection.execute(f"UPDATE leases SET expires = ? WHERE {_IS_HELD}", values).rowcount:
                raise LeaseLost(lease.name)

    def release(self, lease: Lease) -> None:
        self._execute("DELETE FROM leases WHERE name = ? AND token = ?", lease.name, lease.token)

    def is_held(self, name: str) -> bool:
        return bool(
            self._database.rows("SELECT 1 FROM leases WHERE name = ? AND expires > ?", name, time.time())
        )

    def put_notice(self, notice: Notice) -> None:
        with self._database.transaction() as connection:
            _put_notice(connection, notice)

    def notice(self, notice_id: str) -> Notice | None:
        query = "SELECT record FROM notices WHERE id = ?"
        return next(iter(self._database.records(_NOTICE.validate_json, query, notice_id)), None)

    def due_notices(self, now: datetime, limit: int) -> list[Notice]:
        query = "SELECT record FROM notices WHERE due <= ? ORDER BY due LIMIT ?"
        return self._database.records(_NOTICE.validate_json, query, now.timestamp(), limit)

    def drop_notice(self, notice_id: str) -> None:
        self._execute("DELETE FROM notices WHERE id = ?", notice_id)

    def mark(self, name: str) -> str | None:
        return next(
            (row[0] for row in self._database.rows("SELECT text FROM marks WHERE name = ?", name)), None
        )

    def marks(self, prefix: str) -> dict[str, str]:
        query = "SELECT name, text FROM marks WHERE name >= ? AND name < ? ORDER BY name"
        return dict(self._database.rows(query, prefix, f"{prefix}\U0010ffff"))

    def set_mark(self, name: str, text: str | None) -> None:
        if text is None:
            self._execute("DELETE FROM marks WHERE name = ?", name)
        else:
            self._execute("INSERT OR REPLACE INTO marks VALUES (?, ?)", name, text)

    def tick(self) -> Tick:
        """The time since the machine started, which all its processes share."""
        try:
            boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        except OSError:  # only Linux has it. Elsewhere a restart makes the count fall short, which is safe
            boot = socket.gethostname()
        return Tick(boot, time.monotonic())

    def prune(self, before: datetime) -> int:
        old, cutoff = "SELECT id FROM incidents WHERE opened < ? AND due IS NULL", before.timestamp()
        self._execute("DELETE FROM leases WHERE expires <= ?", time.time())
        alerts = self._execute("DELETE FROM alerts WHERE time < ? AND disposition IS NOT NULL", cutoff)
        with self._database.transaction() as connection:
            for table in ("latest", "offers"):
                connection.execute(f"DELETE FROM {table} WHERE incident IN ({old})", (cutoff,))
            return (
                alerts + connection.execute(f"DELETE FROM incidents WHERE id IN ({old})", (cutoff,)).rowcount
            )

    def _execute(self, statement: str, *values: object) -> int:
        with self._database.transaction() as connection:
            return connection.execute(statement, values).rowcount

    def _alerts(self, clause: str, *values: object) -> list[ReceivedAlert]:
        query = f"SELECT record, disposition, incident FROM alerts {clause} LIMIT ?"
        return self._database.records(_received, query, *values)

    def _incidents(self, clause: str, *values: object) -> list[Incident]:
        return self._database.records(
            _INCIDENT.validate_json, f"SELECT record FROM incidents {clause}", *values
        )


def _add_labels(connection: sqlite3.Connection) -> None:
    """Version 2 keeps the labels that a search reads."""
    labellers: dict[str, Callable[[str], SearchLabels]] = {
        "incidents": lambda record: incident_labels(_INCIDENT.validate_json(record)),
        "alerts": lambda record: alert_labels(_ALERT.validate_json(record)),
    }
    for table, labels_of in labellers.items():
        for column in SearchLabels._fields:
            connection.execute(f"ALTER TABLE {table} ADD COLUMN {column} TEXT NOT NULL DEFAULT ''")
        for (row,) in connection.execute(f"SELECT rowid FROM {table}").fetchall():
            (record,) = connection.execute(f"SELECT record FROM {table} WHERE rowid = ?", (row,)).fetchone()
            with suppress(ValueError):  # a damaged record is reported when it is read
                values = (*labels_of(record), row)
                connection.execute(f"UPDATE {table} SET names = ?, words = ? WHERE rowid = ?", values)
    connection.execute(
        "CREATE INDEX incidents_by_labels ON incidents (opened, id, estate, outcome, stage, names, words)"
    )


def _json(alert: ReceivedAlert) -> str:
    return _ALERT.dump_json(alert).decode()


def _received(record: str, disposition: str | None, incident: str | None) -> ReceivedAlert:
    return replace(_ALERT.validate_json(record), disposition=disposition, incident=incident)


def _put_incident(connection: sqlite3.Connection, incident: Incident, due: datetime) -> None:
    values = (
        *(*summary_of(incident), incident.estate, incident.stage),
        None if incident.stage is Stage.CLOSED else due.timestamp(),
        _INCIDENT.dump_json(incident).decode(),
        *incident_labels(incident),
    )
    connection.execute(f"INSERT OR REPLACE INTO incidents VALUES ({', '.join('?' * len(values))})", values)


def _put_notice(connection: sqlite3.Connection, notice: Notice) -> None:
    values = (notice.id, notice.due.timestamp(), _NOTICE.dump_json(notice).decode())
    connection.execute("INSERT OR REPLACE INTO notices VALUES (?, ?, ?)", values)
