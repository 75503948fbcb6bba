"""Printing. Results go to standard output; progress and remarks go to standard error."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pydantic_core import to_json

from ridgeline.runtime.parallel import batches
from ridgeline_schemas.results import Box, Inconsistency, Rejection

NOTES_SHOWN = 20
ERASED = "[erased]"
ROWS_A_TABLE = 10_000


def json_line(result: Any) -> None:
    print(to_json(result, ensure_ascii=True, bytes_mode="hex").decode(), flush=True)


def note(text: str) -> None:
    print(_inert(text), file=sys.stderr)


def table(header: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    """Print a table. Columns are as wide as their content, so that an id is never cut or folded."""
    cells = [list(header), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    if title:
        print(f"\n{title}")
    for row in cells:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
    sys.stdout.flush()


def record(fields: Mapping[str, object], as_json: bool) -> None:
    if as_json:
        json_line(fields)
    else:
        table([name.replace("_", " ") for name in fields], [list(fields.values())])


def records(rows: Iterable[Mapping[str, object]], as_json: bool, title: str | None = None) -> None:
    """Print rows as they come. Very many make several tables."""
    if as_json:
        for row in rows:
            json_line(row)
        return
    shown = 0
    for shown, some in enumerate(batches(rows, ROWS_A_TABLE), 1):
        table(list(some[0]), (list(row.values()) for row in some), title if shown == 1 else None)
    if not shown:
        note("no rows")


def percent(share: float | None) -> str:
    return "" if share is None else f"{100 * share:.2f}%"


def note_rejections(rejections: Sequence[Rejection], where_else: str = "") -> None:
    _note_some([f"rejected {each.source}: {each.reason}" for each in rejections], where_else)


def note_inconsistencies(found: Sequence[Inconsistency], where_else: str = "") -> None:
    _note_some([f"inconsistent {each.subject}: {each.reason}" for each in found], where_else)


def _note_some(lines: list[str], where_else: str) -> None:
    """Show the first few, if the rest can be seen elsewhere."""
    shown = lines[:NOTES_SHOWN] if where_else else lines
    for line in shown:
        note(line)
    if len(shown) < len(lines):
        note(f"and {len(lines) - len(shown)} more; see {where_else}")


def note_migration(migrating: bool) -> None:
    if migrating:
        note("a migration is unfinished, and migration/ holds copies of prints: `migrate` goes on, `--abandon` ends it")


def _cell(value: object) -> str:
    if isinstance(value, dict):
        value = ", ".join(f"{key}={each}" for key, each in value.items())
    elif isinstance(value, Box):
        value = ",".join(map(str, value))
    elif isinstance(value, tuple):
        value = ", ".join(ERASED if each is None else str(each) for each in value)
    return "" if value is None else _inert(f"{value:.6g}" if isinstance(value, float) else str(value))


def _inert(text: str) -> str:
    """Escape control characters, so that users' text cannot move the cursor or start a line of its own."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
