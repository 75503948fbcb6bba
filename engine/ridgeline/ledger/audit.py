"""The audit: a chain of entries, each sealed with a hash of itself and of the seal before it."""

import hashlib
import json
from datetime import UTC, datetime
from typing import Any

from ridgeline.ledger import texts
from ridgeline.ledger.database import Database
from ridgeline.ledger.entries import Entry
from ridgeline_schemas.registry import Action, AuditEntry

SEALED = "entry, at, actor, interface, action, detail, change, reason"


def append(database: Database, entry: Entry, change: str | None = None) -> None:
    """`change` is the id of the gallery's commit that the entry is for."""
    last, previous = head(database)
    subjects = texts.number_subjects(database, entry.subjects)
    reason = texts.store(database, entry.reason) if entry.reason else None
    actor, detail = entry.actor, json.dumps(entry.detail | ({"task": entry.actor.task} if entry.actor.task else {}))
    row = last + 1, moment(entry.at), actor.name, actor.interface, entry.action.value, detail, change, reason
    database.executemany("INSERT INTO mentions VALUES (?, ?, ?)", ((last + 1, *each) for each in enumerate(subjects)))
    seal = seal_of(database, previous, row)
    database.execute(f"INSERT INTO audit ({SEALED}, seal) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", (*row, seal))
    database.execute("UPDATE head SET entry = ?, seal = ?", (last + 1, seal))


def head(database: Database) -> tuple[int, str]:
    """The last entry's number and seal."""
    return database.execute("SELECT entry, seal FROM head").fetchone()


def seal_of(database: Database, previous: str, row: tuple[Any, ...]) -> str:
    """`row` has the SEALED columns."""
    named = "SELECT hex(digest), mark IS NULL FROM mentions JOIN texts ON text = subject WHERE entry = ? ORDER BY place"
    subjects = database.execute(named, row[:1]).fetchall()
    reason = database.execute("SELECT hex(digest) FROM texts WHERE text = ?", row[-1:]).fetchall()
    return hashlib.sha256(json.dumps([previous, row, subjects, reason], default=repr).encode()).hexdigest()


def has_change(database: Database, change: str) -> bool:
    return bool(database.execute("SELECT 1 FROM audit WHERE change = ?", [change]).fetchone())


def has_task(database: Database, task: str, after: int) -> bool:
    """Whether a change was committed for this task, after that entry."""
    query = "SELECT 1 FROM audit WHERE entry > ? AND change IS NOT NULL AND json_extract(detail, '$.task') = ?"
    return bool(database.execute(query, (after, task)).fetchone())


def read(
    database: Database, after: int, limit: int, subject: str | None = None, actor: str | None = None
) -> list[AuditEntry]:
    """So many entries after that one: all, or only those that name a subject or are an actor's."""
    number = None if subject is None else texts.find(database, [subject]).get(subject, 0)
    source = "audit" if subject is None else "(SELECT entry FROM mentions WHERE subject = :s) JOIN audit USING (entry)"
    rows = database.execute(
        f"SELECT entry, at, actor, interface, action, reason, detail, seal FROM {source} "
        "WHERE entry > :after AND (:actor IS NULL OR actor = :actor) ORDER BY entry LIMIT :limit",
        {"s": number, "after": after, "actor": actor, "limit": limit},
    )
    return [
        AuditEntry(
            entry,
            datetime.fromisoformat(at),
            name,
            interface,
            Action(action),
            tuple(texts.read(database, each) for each in mentioned(database, entry)),
            texts.read(database, reason),
            json.loads(detail),
            seal,
        )
        for entry, at, name, interface, action, reason, detail, seal in rows.fetchall()
    ]


def mentioned(database: Database, entry: int) -> list[int]:
    """The numbers of an entry's subjects."""
    return [row[0] for row in database.execute("SELECT subject FROM mentions WHERE entry = ? ORDER BY place", [entry])]


def moment(at: datetime) -> str:
    """A time as it is stored."""
    return at.astimezone(UTC).isoformat(timespec="milliseconds")
