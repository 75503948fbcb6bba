"""Finding out whether the audit has been tampered with."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from ridgeline.ledger import audit, texts
from ridgeline.ledger.database import Database, Ledger
from ridgeline_schemas.registry import Action, AuditCheck

ROWS_AT_ONCE = 2000  # Writers wait while these are read.
MOST_PROBLEMS = 20


def verify(ledger: Ledger, changes: Iterable[str] | None = None, earlier_seal: str | None = None) -> AuditCheck:
    """Check every seal and text. With `changes`, also that it has these commits of the gallery, and lacks no others.

    Whoever can write the file can seal it all anew. That shows against an `earlier_seal` that was kept elsewhere.
    """
    chain = _Chain(earlier_seal)
    chain.follow(ledger)
    problems = chain.problems + list(_altered_texts(ledger, chain))
    if earlier_seal and not chain.has_earlier_seal:
        problems.append("no entry has the given seal: the audit has been cut short or written anew since")
    if changes is not None:
        problems += [f"the gallery had changes before entry {each} that the audit lacks" for each in chain.gaps]
        with ledger.reading() as database:
            if not all(audit.has_change(database, each) for each in changes if each):
                problems.append("the audit lacks the gallery's latest changes")
    return AuditCheck(not problems, chain.last, chain.seal, tuple(problems[:MOST_PROBLEMS]))


class _Chain:
    """What is known from following the entries so far."""

    def __init__(self, earlier_seal: str | None) -> None:
        self.last, self.seal, self.wiped, self.gaps, self.problems = 0, "", 0, list[int](), list[str]()
        self._earlier_seal, self.has_earlier_seal = earlier_seal, False

    def follow(self, ledger: Ledger) -> None:
        """Go on to the end."""
        query = f"SELECT {audit.SEALED}, seal FROM audit WHERE entry > ? ORDER BY entry LIMIT {ROWS_AT_ONCE}"
        while True:
            with ledger.reading() as database:
                for *row, seal in (rows := database.execute(query, [self.last]).fetchall()):
                    self._take(database, tuple(row), seal)
                if len(rows) < ROWS_AT_ONCE:
                    if audit.head(database) != (self.last, self.seal):
                        self.problems.append(f"the entries after {self.last} are missing")
                    return

    def _take(self, database: Database, row: tuple[Any, ...], seal: str) -> None:
        entry, _, _, _, action, detail, *_ = row
        if entry != self.last + 1:
            self.problems.append(f"the entries between {self.last} and {entry} are missing")
        elif audit.seal_of(database, self.seal, row) != seal:
            self.problems.append(f"entry {entry} has been changed")
        elif action == Action.ERASE:
            self.wiped ^= int(json.loads(detail)["wiped"], 16)
        elif action == Action.GAP:
            self.gaps.append(entry)
        self.last, self.seal = entry, seal
        self.has_earlier_seal |= seal == self._earlier_seal


def _altered_texts(ledger: Ledger, chain: _Chain) -> Iterator[str]:
    query = (
        "SELECT text, mark, CAST(digest AS BLOB), CAST(content AS BLOB) FROM texts "
        f"WHERE text > ? ORDER BY text LIMIT {ROWS_AT_ONCE}"
    )
    last, wiped, more = 0, 0, True
    while more:
        with ledger.reading() as database:
            rows, marker = database.execute(query, [last]).fetchall(), texts.marker(database)
        more = len(rows) == ROWS_AT_ONCE
        for last, mark, digest, content in rows:
            if (text := texts.plain(content or b"")) is None:
                wiped ^= int.from_bytes(digest or b"")
            elif texts.digest_of(content) != digest or mark not in (None, marker(text)):
                yield f"text {last}, which is an id or a reason, has been changed"
    if wiped != (before := chain.wiped):
        chain.follow(ledger)
        if chain.wiped == before:
            yield "an id or a reason has been wiped, and no erasure accounts for it"
        else:  # There was an erasure meanwhile.
            yield from _altered_texts(ledger, chain)
