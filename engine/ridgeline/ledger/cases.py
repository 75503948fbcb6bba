"""Cases: opening, listing and deciding them, and keeping them true when subjects are merged or deleted."""

from collections.abc import Collection
from dataclasses import replace
from datetime import datetime

from ridgeline.errors import NotFoundError
from ridgeline.ledger import audit, texts
from ridgeline.ledger.database import Database
from ridgeline.ledger.entries import Entry, Opening
from ridgeline_schemas.registry import Action, Case, CaseKind, CaseState

LARGEST_NUMBER = 2**63 - 1  # that SQLite takes


def apply(database: Database, entry: Entry) -> list[int | None]:
    """Do what an entry means for the cases. For each that it opens: its number, or None if it has been decided."""
    if entry.decides:
        _close(database, *entry.decides, entry)
        if entry.action is not Action.DECIDE:
            detail = dict(zip(("case", "state"), entry.decides, strict=True))
            audit.append(database, replace(entry, action=Action.DECIDE, detail=detail))
    for subject in texts.find(database, entry.gone).values():
        _leave(database, subject, entry)
    return [_open(database, each, entry) for each in entry.opens]


def told_apart(database: Database, subject: str) -> set[str]:
    """The subjects who have been decided to be other people than this one."""
    number = texts.find(database, [subject]).get(subject, 0)
    decided = _standing(database, number, CaseKind.DUPLICATE)
    others = {each for case, state, _ in decided if state == CaseState.DIFFERENT for each in _parties(database, case)}
    return {texts.read(database, each) or "" for each in others - {number}}


def get(database: Database, number: int) -> Case:
    query = "SELECT score, state, kind, finding, opened_at, decided_at, decided_by, reason FROM cases WHERE number = ?"
    if not (row := 0 < number <= LARGEST_NUMBER and database.execute(query, [number]).fetchone()):
        raise NotFoundError(f"there is no case {number}")
    score, state, kind, finding, opened_at, decided_at, decided_by, reason = row
    return Case(
        number,
        tuple(sorted(texts.read(database, each) or "" for each in _parties(database, number))),
        score,
        CaseState(state),
        CaseKind(kind),
        texts.read(database, finding) or "",
        datetime.fromisoformat(opened_at),
        decided_at and datetime.fromisoformat(decided_at),
        decided_by,
        texts.read(database, reason),
    )


def read(database: Database, after: int, limit: int, state: CaseState | None, subject: str | None) -> list[Case]:
    """So many cases after that one: all, or only those in a state or of a subject."""
    number = None if subject is None else texts.find(database, [subject]).get(subject, 0)
    source = "cases" if subject is None else "(SELECT number FROM parties WHERE subject = :s) JOIN cases USING (number)"
    in_state = "AND state = :state" if state else ""
    rows = database.execute(
        f"SELECT number FROM {source} WHERE number > :after {in_state} ORDER BY number LIMIT :limit",
        {"s": number, "after": after, "state": state, "limit": limit},
    )
    return [get(database, each) for [each] in rows.fetchall()]


def remove(database: Database, subjects: Collection[int]) -> tuple[int, set[int]]:
    """Take the subjects with these numbers out of all cases, and drop those cases that are left without a question.

    Returns how many cases had them, and the numbers of those cases' texts that may speak of them.
    """
    numbers, found = {case for each in subjects for case in _cases_of(database, each)}, set[int]()
    database.executemany("DELETE FROM parties WHERE subject = ?", ([each] for each in subjects))
    for number in numbers:
        finding, reason = database.execute("SELECT finding, reason FROM cases WHERE number = ?", [number]).fetchone()
        found.add(reason)
        if len(_parties(database, number)) < 2:
            found.add(finding)
            database.execute("DELETE FROM parties WHERE number = ?", [number])
            database.execute("DELETE FROM cases WHERE number = ?", [number])
    return len(numbers), found - {None}


def _open(database: Database, opening: Opening, entry: Entry) -> int | None:
    subjects = texts.number_subjects(database, opening.subjects)
    for number, state, evidence in _standing(database, subjects[0], opening.kind):
        if _parties(database, number) == set(subjects) and (state == CaseState.OPEN or evidence == opening.evidence):
            return number if state == CaseState.OPEN else None
    row = opening.kind, opening.score, opening.evidence, texts.store(database, opening.finding), audit.moment(entry.at)
    columns = "kind, score, evidence, finding, opened_at, state, stands"
    number = database.execute(f"INSERT INTO cases ({columns}) VALUES (?, ?, ?, ?, ?, 'open', 1)", row).lastrowid or 0
    database.executemany("INSERT INTO parties VALUES (?, ?)", ((number, each) for each in subjects))
    detail = {"case": number, "kind": opening.kind}
    audit.append(database, Entry(entry.actor, Action.OPEN_CASE, opening.subjects, detail, at=entry.at))
    return number


def _close(database: Database, number: int, state: CaseState, entry: Entry) -> None:
    reason = texts.store(database, entry.reason) if entry.reason else None
    query = "UPDATE cases SET state = ?, decided_at = ?, decided_by = ?, reason = ? WHERE number = ?"
    database.execute(query, (state, audit.moment(entry.at), entry.actor.name, reason, number))


def _leave(database: Database, subject: int, entry: Entry) -> None:
    """Hand a subject's cases to their heir. A case that has no question left no longer stands, and lapses if open."""
    heir = set(texts.number_subjects(database, [entry.heir] if entry.heir else []))
    for kind in CaseKind:
        for number, state, _ in _standing(database, subject, kind):
            left = _parties(database, number) - {subject} | heir
            if len(left) < 1 + (kind is CaseKind.DUPLICATE) or (state == CaseState.OPEN and _has(database, kind, left)):
                if state == CaseState.OPEN and kind is CaseKind.DUPLICATE and left == heir:
                    _close(database, number, CaseState.SAME, entry)
                elif state == CaseState.OPEN:
                    _close(database, number, CaseState.LAPSED, replace(entry, reason=None))
                database.execute("UPDATE cases SET stands = 0 WHERE number = ?", [number])
            else:
                database.execute("DELETE FROM parties WHERE number = ?", [number])
                database.executemany("INSERT INTO parties VALUES (?, ?)", ((number, each) for each in left))


def _has(database: Database, kind: CaseKind, subjects: set[int]) -> bool:
    return any(_parties(database, number) == subjects for number, *_ in _standing(database, min(subjects), kind))


def _standing(database: Database, subject: int, kind: CaseKind) -> list[tuple[int, str, str]]:
    """The number, state and evidence of a subject's cases of one kind, but for those of an earlier holder of the id."""
    query = "SELECT number, state, evidence FROM parties JOIN cases USING (number) WHERE subject = ? AND kind = ?"
    return database.execute(f"{query} AND stands", (subject, kind)).fetchall()


def _cases_of(database: Database, subject: int) -> list[int]:
    return [row[0] for row in database.execute("SELECT number FROM parties WHERE subject = ?", [subject])]


def _parties(database: Database, number: int) -> set[int]:
    return {row[0] for row in database.execute("SELECT subject FROM parties WHERE number = ?", [number])}
