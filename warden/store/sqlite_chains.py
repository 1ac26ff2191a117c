"""The ledger's chains in SQLite, in a file apart from the store's.

An append reads the last link and writes the next in one transaction, so two writers can't fork a chain.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

from warden.store.calls import LABELS, CallFilter
from warden.store.chains import ChainLink, Checkpoint, Head, Labels, labels_of
from warden.store.sqlite_file import Database

VERSION = 1
_PAGE = 1000
_CHECKPOINTS_IN_A_PAGE = 20
_SCHEMA = (
    """CREATE TABLE entries (
        id INTEGER PRIMARY KEY, incident TEXT NOT NULL, position INTEGER NOT NULL, kind TEXT NOT NULL,
        content TEXT NOT NULL, hash TEXT NOT NULL, turn TEXT, agent TEXT, tool TEXT, rule TEXT, estate TEXT,
        UNIQUE (incident, position))""",
    # It holds every label, so that a search reads no entry that it doesn't return.
    "CREATE INDEX calls ON entries (turn, kind, agent, tool, rule, estate) WHERE turn IS NOT NULL",
    "CREATE INDEX entries_by_kind ON entries (kind, id)",
    """CREATE TABLE heads (
        incident TEXT PRIMARY KEY, position INTEGER NOT NULL, hash TEXT NOT NULL, time TEXT NOT NULL,
        is_closed INTEGER NOT NULL, checkpoint INTEGER) WITHOUT ROWID""",
    "CREATE INDEX heads_by_checkpoint ON heads (checkpoint)",
    """CREATE TABLE checkpoints (
        number INTEGER PRIMARY KEY, content TEXT NOT NULL, hash TEXT NOT NULL, signature TEXT NOT NULL)""",
    "CREATE TABLE rules (hash TEXT PRIMARY KEY, content TEXT NOT NULL)",
)
_COLUMNS = "incident, position, kind, content, hash"
_HEAD = "incident, position, hash, time, is_closed"


class SqliteChains:
    def __init__(self, path: Path) -> None:
        self._database = Database(path, version=VERSION, schema=_SCHEMA)

    def append(self, incident: str, following: Callable[[ChainLink | None], tuple[ChainLink, Head]]) -> None:
        with self._database.transaction() as connection:
            query = f"SELECT {_COLUMNS} FROM entries WHERE incident = ? ORDER BY position DESC LIMIT 1"
            last = connection.execute(query, (incident,)).fetchone()
            link, head = following(ChainLink(*last) if last else None)
            row = vars(link) | labels_of(link)
            insert = f"INSERT INTO entries ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
            connection.execute(insert, tuple(row.values()))
            connection.execute(f"REPLACE INTO heads ({_HEAD}) VALUES (?, ?, ?, ?, ?)", _row(head))

    def of_incident(self, incident: str, start: int = 0) -> list[ChainLink]:
        return self._links("WHERE incident = ? AND position >= ? ORDER BY position", incident, start)

    def last(self, incident: str) -> ChainLink | None:
        return next(iter(self._links("WHERE incident = ? ORDER BY position DESC LIMIT 1", incident)), None)

    def newest(self, kinds: Collection[str], limit: int) -> list[ChainLink]:
        places = ", ".join("?" * len(kinds))
        return self._links(f"WHERE kind IN ({places}) ORDER BY id DESC LIMIT ?", *kinds, limit)

    def calls(self, matching: CallFilter, limit: int) -> list[ChainLink]:
        facets = "".join(f" AND {name} = ?" for name in matching.facets)
        clause = f"INDEXED BY calls WHERE turn >= ? AND turn < ?{facets} ORDER BY turn DESC LIMIT ?"
        return self._links(clause, matching.since, matching.before, *matching.facets.values(), limit)

    def heads(self, prefix: str) -> list[Head]:
        query = f"SELECT {_HEAD} FROM heads WHERE incident >= ? AND incident < ? ORDER BY incident"
        return self._database.records(Head, query, prefix, f"{prefix}\U0010ffff")

    def links(self) -> Iterator[ChainLink]:
        return (link for link, _ in self.labelled_links())

    def labelled_links(self) -> Iterator[tuple[ChainLink, Labels]]:
        query = (
            f"SELECT {_COLUMNS}, {', '.join(LABELS)} FROM entries WHERE (incident, position) > (?, ?) "
            "ORDER BY incident, position LIMIT ?"
        )
        after = ("", 0)
        while page := self._database.rows(query, *after, _PAGE):
            for row in page:
                labels = zip(LABELS, row[-len(LABELS) :], strict=True)
                yield (
                    ChainLink(*row[: -len(LABELS)]),
                    {name: value for name, value in labels if value is not None},
                )
            after = page[-1][:2]

    def keep_rules(self, digest: str, content: str) -> None:
        with self._database.transaction() as connection:
            connection.execute("INSERT OR IGNORE INTO rules VALUES (?, ?)", (digest, content))

    def rules(self, digest: str) -> str | None:
        return next(
            iter(self._database.records(str, "SELECT content FROM rules WHERE hash = ?", digest)), None
        )

    def unsigned_heads(self, limit: int) -> list[Head]:
        return self._database.records(
            Head, f"SELECT {_HEAD} FROM heads WHERE checkpoint IS NULL LIMIT ?", limit
        )

    def closed_heads(self) -> Iterator[tuple[Head, int]]:
        query = (
            f"SELECT checkpoint, {_HEAD} FROM heads WHERE is_closed AND (checkpoint, incident) > (?, ?) "
            "ORDER BY checkpoint, incident LIMIT ?"
        )
        after = (0, "")
        while page := self._database.rows(query, *after, _PAGE):
            yield from ((Head(*head), number) for number, *head in page)
            after = page[-1][:2]

    def add_checkpoint(self, checkpoint: Checkpoint, heads: Sequence[Head], removed: Sequence[Head]) -> bool:
        unmoved = "WHERE incident = ? AND hash = ?"
        with self._database.transaction() as connection:
            for head in removed:
                if not connection.execute(
                    f"SELECT 1 FROM heads {unmoved}", (head.incident, head.hash)
                ).fetchall():
                    return False
            insert = "INSERT OR IGNORE INTO checkpoints VALUES (?, ?, ?, ?)"
            if not connection.execute(insert, _row(checkpoint)).rowcount:
                return False
            signed = [(checkpoint.number, head.incident, head.hash) for head in heads]
            connection.executemany(f"UPDATE heads SET checkpoint = ? {unmoved}", signed)
            for table in ("entries", "heads"):
                connection.executemany(
                    f"DELETE FROM {table} WHERE incident = ?", [(h.incident,) for h in removed]
                )
        return True

    def checkpoint(self, number: int) -> Checkpoint | None:
        return next(iter(self._checkpoints("WHERE number = ?", number)), None)

    def last_checkpoint(self) -> Checkpoint | None:
        return next(iter(self._checkpoints("ORDER BY number DESC LIMIT 1")), None)

    def checkpoints(self, after: int = 0) -> Iterator[Checkpoint]:
        while page := self._checkpoints(
            "WHERE number > ? ORDER BY number LIMIT ?", after, _CHECKPOINTS_IN_A_PAGE
        ):
            yield from page
            after = page[-1].number

    def _checkpoints(self, clause: str, *values: object) -> list[Checkpoint]:
        query = f"SELECT number, content, hash, signature FROM checkpoints {clause}"
        return self._database.records(Checkpoint, query, *values)

    def _links(self, clause: str, *values: object) -> list[ChainLink]:
        return self._database.records(ChainLink, f"SELECT {_COLUMNS} FROM entries {clause}", *values)


def _row(record: ChainLink | Head | Checkpoint) -> tuple[object, ...]:
    return tuple(vars(record).values())
