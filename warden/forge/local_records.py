"""Stores the local forge's pull requests, comments and statuses.

They are kept in a SQLite file inside the git directory. Each pull request is also written out as a Markdown
page, which is what a person reads in place of a web page.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from warden.domain.errors import ForgeError
from warden.domain.pull_requests import Proposal
from warden.forge.call_lock import REQUEST_SECONDS
from warden.forge.statuses import Status

# Each entry takes the database from one format to the next.
_UPGRADES = (
    (
        "CREATE TABLE pulls (number INTEGER PRIMARY KEY, branch TEXT NOT NULL UNIQUE,"
        " base_branch TEXT NOT NULL, head TEXT NOT NULL, title TEXT NOT NULL, body TEXT NOT NULL)",
        "CREATE TABLE comments (id INTEGER PRIMARY KEY, number INTEGER NOT NULL, text TEXT NOT NULL)",
    ),
    (
        "ALTER TABLE pulls ADD is_draft INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE pulls ADD is_closed INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE pulls ADD reviewer TEXT",
        "ALTER TABLE pulls ADD merge_commit TEXT",
        "CREATE TABLE statuses (id INTEGER PRIMARY KEY, sha TEXT NOT NULL, context TEXT NOT NULL,"
        " state TEXT NOT NULL, description TEXT NOT NULL, url TEXT, creator TEXT)",
    ),
)
_VERSION = len(_UPGRADES)


@dataclass(frozen=True, kw_only=True)
class Record:
    number: int
    branch: str
    base_branch: str
    head: str  # as last seen
    title: str
    body: str
    is_draft: int
    is_closed: int
    reviewer: str | None
    merge_commit: str | None


class Records:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def page(self, number: int) -> Path:
        return self._folder / f"pull-{number}.md"

    def by_number(self, number: int) -> Record | None:
        with self._transaction() as database:
            row = database.execute("SELECT * FROM pulls WHERE number = ?", (number,)).fetchone()
        return Record(**row) if row else None

    def by_branch(self, branch: str) -> Record | None:
        with self._transaction() as database:
            row = database.execute("SELECT * FROM pulls WHERE branch = ?", (branch,)).fetchone()
        return Record(**row) if row else None

    def add(self, proposal: Proposal, head: str) -> Record:
        """Record the pull request, unless another process has just done so for this branch."""
        with self._transaction() as database:
            database.execute(
                "INSERT OR IGNORE INTO pulls (branch, base_branch, head, title, body, is_draft)"
                " VALUES (?, ?, ?, ?, ?, ?)",
                (
                    proposal.branch,
                    proposal.base_branch,
                    head,
                    proposal.title,
                    proposal.body,
                    proposal.is_draft,
                ),
            )
            row = database.execute("SELECT * FROM pulls WHERE branch = ?", (proposal.branch,)).fetchone()
            self._write_page(database, row["number"])
        return Record(**row)

    def change(self, number: int, **changes: Any) -> None:
        with self._transaction() as database:
            record = Record(**database.execute("SELECT * FROM pulls WHERE number = ?", (number,)).fetchone())
            database.execute(
                "UPDATE pulls SET head = :head, is_closed = :is_closed, reviewer = :reviewer,"
                " merge_commit = coalesce(merge_commit, :merge_commit) WHERE number = :number",
                asdict(replace(record, **changes)),
            )
            self._write_page(database, number)

    def add_status(
        self, commit: str, *, context: str, state: str, description: str, url: str | None, creator: str
    ) -> None:
        with self._transaction() as database:
            database.execute(
                "INSERT INTO statuses (sha, context, state, description, url, creator)"
                " VALUES (?, ?, ?, ?, ?, ?)",
                (commit, context, state, description, url, creator),
            )

    def statuses(self, commit: str) -> list[Status]:
        with self._transaction() as database:
            rows = database.execute(
                "SELECT id, context, state, description, url, creator FROM statuses WHERE sha = ?", (commit,)
            )
            return [Status(**row) for row in rows]

    def comments(self, number: int) -> list[str]:
        with self._transaction() as database:
            rows = database.execute("SELECT text FROM comments WHERE number = ?", (number,))
            return [row["text"] for row in rows]

    def comment(self, number: int, text: str) -> None:
        with self._transaction() as database:
            database.execute("INSERT INTO comments (number, text) VALUES (?, ?)", (number, text))
            self._write_page(database, number)

    def _write_page(self, database: sqlite3.Connection, number: int) -> None:
        pull = Record(**database.execute("SELECT * FROM pulls WHERE number = ?", (number,)).fetchone())
        comments = database.execute("SELECT text FROM comments WHERE number = ? ORDER BY id", (number,))
        facts = [
            f"Pull request {number}: `{pull.branch}` into `{pull.base_branch}`, commit `{pull.head[:12]}`."
        ]
        if pull.merge_commit or pull.is_closed:
            facts.append("**Merged.**" if pull.merge_commit else "**Closed.**")
        elif pull.is_draft:
            facts.append("**Draft.**")
        if pull.reviewer:
            facts.append(f"Review requested from `{pull.reviewer}`.")
        parts = [
            f"# {pull.title}",
            " ".join(facts),
            pull.body,
            *(f"---\n\n{comment['text']}" for comment in comments),
        ]
        draft = self.page(number).with_suffix(".draft")
        draft.write_text("\n\n".join(parts) + "\n", encoding="utf-8")
        draft.replace(self.page(number))

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        path = self._folder / "pulls.sqlite3"
        try:
            self._folder.mkdir(exist_ok=True)
            with closing(sqlite3.connect(path, timeout=REQUEST_SECONDS)) as database, database:
                database.row_factory = sqlite3.Row
                database.execute("BEGIN IMMEDIATE")
                version = database.execute("PRAGMA user_version").fetchone()[0]
                if not 0 <= version <= _VERSION:
                    raise ForgeError(f"{path} has format {version}, not {_VERSION}: upgrade Warden")
                for reached, statements in enumerate(_UPGRADES[version:], start=version + 1):
                    for statement in (*statements, f"PRAGMA user_version = {reached}"):
                        database.execute(statement)
                yield database
        except (OSError, sqlite3.Error) as error:
            raise ForgeError(f"Can't use {path} ({error}): make it writable, or restore it") from error
