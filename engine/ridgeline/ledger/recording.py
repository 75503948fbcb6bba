"""Getting entries into the ledger.

A search must not wait for the disk or for other searches. So the entry of one is only appended to a spool file, where
it survives a kill, and the next transaction seals all that are waiting.
"""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pydantic import TypeAdapter, ValidationError

from ridgeline.errors import GalleryError
from ridgeline.ledger import audit, cases
from ridgeline.ledger.database import Database, Ledger
from ridgeline.ledger.entries import Entry
from ridgeline.runtime.files import locked_file
from ridgeline_schemas.registry import Action

SPOOL, TAKEN, SPOOL_LOCK = "spool.jsonl", "taken-", "spool.lock"
FULL_BYTES = 50_000
_ENTRY = TypeAdapter(Entry)


def spool(ledger: Ledger, entry: Entry) -> None:
    """Record something that changes nothing."""
    ledger.folder.mkdir(mode=0o700, exist_ok=True)
    with locked_file(ledger.folder / SPOOL_LOCK, wait=True), (ledger.folder / SPOOL).open("ab") as file:
        file.write(b"\n" + _ENTRY.dump_json(entry))  # So a line that a power cut has torn spoils no other.
        size = file.tell()
    if size > FULL_BYTES:
        seal_waiting(ledger)


def seal_waiting(ledger: Ledger, wait: bool = False) -> None:
    """Seal the spooled entries. If another is writing, or the disk is read-only, they are left for later."""
    if (ledger.folder / SPOOL).exists() or any(ledger.folder.glob(f"{TAKEN}*")):
        with suppress(OSError, GalleryError), transaction(ledger, wait):
            pass


@contextmanager
def transaction(ledger: Ledger, wait: bool = True) -> Iterator[Database]:
    """Write to the ledger, after the entries that are waiting."""
    with ledger.writing(wait) as database:
        sealed = database.execute("SELECT spool FROM head").fetchone()[0].split()
        for name in sealed:
            (ledger.folder / name).unlink(missing_ok=True)
        taken = sorted(ledger.folder.glob(f"{TAKEN}*"), key=os.path.getmtime)  # by a writer who died
        with locked_file(ledger.folder / SPOOL_LOCK, wait=True), suppress(FileNotFoundError):
            taken.append((ledger.folder / SPOOL).rename(ledger.folder / f"{TAKEN}{uuid.uuid4().hex}"))
        for line in (line for path in taken for line in path.read_bytes().splitlines()):
            with suppress(ValidationError):
                audit.append(database, _ENTRY.validate_json(line))
        database.execute("UPDATE head SET spool = ?", [" ".join(path.name for path in taken)])
        yield database
    for path in taken:
        path.unlink(missing_ok=True)


def record(ledger: Ledger, entry: Entry, change: str | None = None, previous: str = "") -> list[int | None]:
    """Record an entry and its effects on the cases, whose numbers are returned as by `cases.apply`.

    That of a `change` is recorded only once. If the audit lacks the `previous` change, it says so.
    """
    with transaction(ledger) as database:
        if change and audit.has_change(database, change):
            return []
        if previous and not audit.has_change(database, previous):
            audit.append(database, Entry(entry.actor, Action.GAP, at=entry.at))
        audit.append(database, entry, change)
        return cases.apply(database, entry)
