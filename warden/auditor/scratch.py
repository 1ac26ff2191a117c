"""A temporary SQLite database for all that the audit must remember from earlier lines.

An export can be far larger than memory, so nothing that grows with it is kept in Python.
"""

import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

_TABLES = """
    PRAGMA temp_store = FILE;
    PRAGMA journal_mode = OFF;
    CREATE TABLE heads (incident, position, hash, time, checkpoint);
    CREATE INDEX places ON heads (incident, position);
    CREATE TABLE notes (topic, name, value, PRIMARY KEY (topic, name));
"""


@dataclass(frozen=True)
class Head:
    incident: str
    position: int
    hash: str
    time: datetime
    checkpoint: int


class Scratch:
    def __init__(self) -> None:
        self._database = sqlite3.connect("")  # private, and deleted on closing
        self._database.executescript(_TABLES)

    def close(self) -> None:
        self._database.close()

    def add_tables(self, script: str) -> None:
        self._database.executescript(script)

    def run(self, statement: str, *values: object) -> sqlite3.Cursor:
        return self._database.execute(statement, values)

    def note(self, topic: str, name: str, value: str = "") -> None:
        self._database.execute("REPLACE INTO notes VALUES (?, ?, ?)", (topic, name, value))

    def read(self, topic: str, name: str) -> str | None:
        query = "SELECT value FROM notes WHERE topic = ? AND name = ?"
        row = self._database.execute(query, (topic, name)).fetchone()
        return str(row[0]) if row else None

    def values(self, topic: str) -> Iterator[str]:
        rows = self._database.execute("SELECT value FROM notes WHERE topic = ? ORDER BY name", (topic,))
        return (str(value) for (value,) in rows)

    def take(self, topic: str, name: str) -> str | None:
        """For a note that may be used only once."""
        value = self.read(topic, name)
        self._database.execute("DELETE FROM notes WHERE topic = ? AND name = ?", (topic, name))
        return value

    def add_head(self, head: Head) -> None:
        row = (head.incident, head.position, head.hash, head.time.isoformat(), head.checkpoint)
        self._database.execute("INSERT INTO heads VALUES (?, ?, ?, ?, ?)", row)

    def drop_heads(self, incident: str) -> None:
        self._database.execute("DELETE FROM heads WHERE incident = ?", (incident,))

    def heads_at(self, incident: str, position: int) -> Iterator[Head]:
        return self._heads("WHERE incident = ? AND position = ?", incident, position)

    def last_head(self, incident: str) -> Head | None:
        return next(self._heads("WHERE incident = ? ORDER BY position DESC LIMIT 1", incident), None)

    def all_heads(self) -> Iterator[Head]:
        return self._heads("ORDER BY incident, position")

    def _heads(self, clause: str, *values: object) -> Iterator[Head]:
        rows = self._database.execute(f"SELECT * FROM heads {clause}", values)
        for incident, position, digest, time, checkpoint in rows:
            yield Head(incident, position, digest, datetime.fromisoformat(time), checkpoint)
