"""Text that can name a person: subjects' ids, and the reasons that people write.

Each is stored once, with a salt, and the other tables refer to it by number. The audit's seals cover only its digest.
So it can be wiped without breaking them, and the digest then says nothing of it.
"""

import hashlib
import hmac
import secrets
from collections.abc import Callable, Iterable

from ridgeline.ledger.database import Database

SALT_BYTES = MARK_BYTES = 16
WIPED_MARK = bytes(MARK_BYTES)


def marker(database: Database) -> Callable[[str], bytes]:
    """A function that hashes ids with the gallery's secret key. Without that key, a mark cannot be traced to its id."""
    [key] = database.execute("SELECT key FROM head").fetchone()
    return lambda subject: hmac.digest(key, subject.encode(), "sha256")[:MARK_BYTES]


def find(database: Database, subjects: Iterable[str]) -> dict[str, int]:
    """The numbers of those ids that the ledger has."""
    mark, query = marker(database), "SELECT text FROM texts WHERE mark = ?"
    return {each: row[0] for each in subjects if (row := database.execute(query, [mark(each)]).fetchone())}


def number_subjects(database: Database, subjects: Iterable[str]) -> list[int]:
    """The numbers of these ids, each once and in order. Those that are new are stored."""
    mark, known = marker(database), find(database, subjects := list(dict.fromkeys(subjects)))
    return [known.get(each) or store(database, each, mark(each)) for each in subjects]


def store(database: Database, text: str, mark: bytes | None = None) -> int:
    content = secrets.token_bytes(SALT_BYTES) + text.encode()
    query = "INSERT INTO texts (mark, digest, content) VALUES (?, ?, ?)"
    return database.execute(query, (mark, digest_of(content), content)).lastrowid or 0


def read(database: Database, number: int | None) -> str | None:
    """None if there is none, or it has been wiped."""
    row = database.execute("SELECT content FROM texts WHERE text = ?", [number]).fetchone()
    return plain(row[0]) if row else None


def plain(content: bytes) -> str | None:
    return content[SALT_BYTES:].decode(errors="replace") if any(content) else None


def digest_of(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()


def wipe(database: Database, numbers: Iterable[int]) -> int:
    """Overwrite these with zeros. Returns the XOR of their digests, by which the audit accounts for them.

    Rows are only ever appended, and keep their size. So SQLite never moves one, which could leave a copy behind.
    """
    wiped = 0
    for number in numbers:
        if read(database, number) is not None:
            zeros = "mark = iif(mark IS NULL, NULL, ?), content = zeroblob(length(content))"
            database.execute(f"UPDATE texts SET {zeros} WHERE text = ?", (WIPED_MARK, number))
            wiped ^= int.from_bytes(database.execute("SELECT digest FROM texts WHERE text = ?", [number]).fetchone()[0])
    return wiped
