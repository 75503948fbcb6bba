"""The ledger's SQLite file."""

import secrets
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ridgeline.errors import GalleryError
from ridgeline.runtime.files import flush, locked_file

Database = sqlite3.Connection

BUSY_SECONDS = 120
PAGE = 200  # rows
_SCHEMA = """
CREATE TABLE head (key BLOB, entry INTEGER, seal TEXT, spool TEXT);
CREATE TABLE texts (text INTEGER PRIMARY KEY, mark BLOB, digest BLOB, content BLOB);
CREATE INDEX texts_by_mark ON texts (mark) WHERE mark IS NOT NULL;
CREATE TABLE audit (
    entry INTEGER PRIMARY KEY, at TEXT, actor TEXT, interface TEXT, action TEXT, detail TEXT, change TEXT,
    reason INTEGER, seal TEXT
);
CREATE INDEX audit_by_change ON audit (change) WHERE change IS NOT NULL;
CREATE TABLE mentions (entry INTEGER, place INTEGER, subject INTEGER, PRIMARY KEY (entry, place)) WITHOUT ROWID;
CREATE INDEX mentions_by_subject ON mentions (subject);
CREATE TABLE cases (
    number INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT, state TEXT, score REAL, evidence TEXT, stands INTEGER,
    finding INTEGER, opened_at TEXT, decided_at TEXT, decided_by TEXT, reason INTEGER
);
CREATE INDEX cases_by_state ON cases (state);
CREATE TABLE parties (number INTEGER, subject INTEGER, PRIMARY KEY (number, subject)) WITHOUT ROWID;
CREATE INDEX parties_by_subject ON parties (subject);
CREATE TABLE tokens (name TEXT PRIMARY KEY, digest BLOB UNIQUE, rights TEXT, created_at TEXT, revoked_at TEXT);
CREATE TABLE receipts (receipt TEXT PRIMARY KEY, content TEXT);
PRAGMA user_version = 1;
"""


class Ledger:
    """The folder is made by the first write. Each block has a connection of its own, and is one transaction."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.path, self.lock = folder, folder / "ledger.sqlite", folder / "ledger.lock"

    @contextmanager
    def reading(self) -> Iterator[Database]:
        """A writer cannot commit until the block ends, so keep it short."""
        with self._connected(self.path if self.path.exists() else None) as database:
            database.execute("BEGIN")
            if _is_made(database):
                yield database
                return
        with self._connected(None) as empty:
            _make(empty)
            yield empty

    def in_pages[Item](
        self, read: Callable[[Database, int, int], list[Item]], number: Callable[[Item], int], after: int
    ) -> Iterator[Item]:
        """All that `read` gives after a number, a page at a time, so that no writer waits for a slow reader."""
        while True:
            with self.reading() as database:
                page = read(database, after, PAGE)
            yield from page
            if len(page) < PAGE:
                return
            after = number(page[-1])

    @contextmanager
    def writing(self, wait: bool = True) -> Iterator[Database]:
        """What is written is on the disk when the block ends. Unless it is to `wait`, it may raise BlockingIOError."""
        self.folder.mkdir(mode=0o700, exist_ok=True)
        with locked_file(self.lock, wait=wait), self._connected(self.path) as database:
            database.executescript("PRAGMA secure_delete = ON; PRAGMA journal_mode = TRUNCATE")
            if not _is_made(database):
                flush(self.folder, self.folder.parent)
                _make(database)
            with database:
                database.execute("BEGIN IMMEDIATE")
                yield database

    def copy_to(self, path: Path) -> None:
        with locked_file(self.lock, wait=True), self.reading() as database, self._connected(path) as copy:
            database.backup(copy)

    @contextmanager
    def _connected(self, path: Path | None) -> Iterator[Database]:
        try:
            with closing(sqlite3.connect(path or ":memory:", timeout=BUSY_SECONDS, isolation_level=None)) as database:
                yield database
        except sqlite3.Error as error:
            raise GalleryError(f"{self.path} is damaged or cannot be used: {error}") from None


def _is_made(database: Database) -> bool:
    return bool(database.execute("PRAGMA user_version").fetchone()[0])


def _make(database: Database) -> None:
    database.executescript(f"BEGIN; {_SCHEMA} INSERT INTO head VALUES (x'{secrets.token_hex(32)}', 0, '', ''); COMMIT")
