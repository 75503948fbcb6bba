"""Taking a person out of the ledger, and the receipts for that."""

import uuid
from collections.abc import Collection, Iterable
from datetime import UTC, datetime

from pydantic import TypeAdapter

from ridgeline.ledger import audit, cases, texts
from ridgeline.ledger.database import Database
from ridgeline.ledger.entries import Actor, Entry
from ridgeline_schemas.registry import Action, Receipt

RECEIPT = TypeAdapter(Receipt)


def merges(database: Database, subject: str) -> list[tuple[str | None, ...]]:
    """The merges that a subject has had a part in, oldest first. Each is the id that was kept, and the other."""
    query = "SELECT entry FROM mentions JOIN audit USING (entry) WHERE subject = ? AND action = ? ORDER BY entry"
    rows = database.execute(query, (texts.find(database, [subject]).get(subject), Action.MERGE)).fetchall()
    return [tuple(texts.read(database, each) for each in audit.mentioned(database, entry)) for [entry] in rows]


def key_name(database: Database) -> str:
    """Tells one gallery's secret key from another's. No subject has the empty id."""
    return texts.marker(database)("").hex()


def subjects_marked(database: Database, marks: Iterable[str]) -> set[str]:
    query = "SELECT content FROM texts WHERE mark = ?"
    rows = (row for mark in marks for row in database.execute(query, [bytes.fromhex(mark)]))
    return set(filter(None, (texts.plain(content) for [content] in rows)))


def wipe(
    database: Database, actor: Actor, ids: Collection[str], prints: int, log_rows: int, earlier: Receipt | None = None
) -> Receipt:
    """Wipe one person's ids, and all reasons that were given about them. `earlier` is an erasure that this repeats."""
    numbers = list(texts.find(database, ids).values())
    query = "SELECT entry, reason FROM mentions JOIN audit USING (entry) WHERE subject = ?"
    entries = dict(row for each in numbers for row in database.execute(query, [each]))
    in_cases, findings = cases.remove(database, numbers)
    wiped = texts.wipe(database, {*numbers, *findings, *filter(None, entries.values())})
    marks = earlier.marks if earlier else tuple(sorted(each.hex() for each in map(texts.marker(database), ids)))
    name, now = earlier.receipt if earlier else uuid.uuid4().hex, datetime.now(UTC).replace(microsecond=0)
    receipt = Receipt(name, now, actor.name, prints, in_cases, log_rows, len(entries), key_name(database), marks)
    database.execute("INSERT OR REPLACE INTO receipts VALUES (?, ?)", (name, RECEIPT.dump_json(receipt).decode()))
    audit.append(
        database, Entry(actor, Action.ERASE, detail={"receipt": name, "prints": prints, "wiped": f"{wiped:x}"})
    )
    return receipt


def receipts(database: Database) -> list[Receipt]:
    return [RECEIPT.validate_json(row[0]) for row in database.execute("SELECT content FROM receipts ORDER BY rowid")]
