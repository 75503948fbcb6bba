"""Printing. Results go to standard output; progress and remarks go to standard error."""

import csv
import io
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ridgeline_schemas.results import Rejection
from ridgeline_workers.serialising import to_json

REJECTIONS_SHOWN = 20
BAR_SECONDS, LINE_SECONDS = 0.2, 10
_SPREADSHEET_WOULD_CHANGE = re.compile(r"^(?=[\s=+@'-]|[\d.][\d\s.,:/%eE+-]*$)")


def json_line(result: Any) -> None:
    print(to_json(result), flush=True)


def note(text: str) -> None:
    print(_inert(text), file=sys.stderr)


def table(header: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    """Columns are as wide as their content, so that an id is never cut or folded."""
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


def records(rows: Sequence[Mapping[str, object]], as_json: bool, title: str | None = None) -> None:
    if as_json:
        for row in rows:
            json_line(row)
    elif rows:
        table(list(rows[0]), (list(row.values()) for row in rows), title)
    else:
        note("no rows")


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    """For a spreadsheet, which would run a cell like =1+1 and turn one like 007 into 7, but for an apostrophe."""
    with path.open("x", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL)
        writer.writerow(header)
        writer.writerows([_SPREADSHEET_WOULD_CHANGE.sub("'", str(row[name])) for name in header] for row in rows)


def percent(share: float | None) -> str:
    return "" if share is None else f"{100 * share:.2f}%"


def note_rejections(rejections: Sequence[Rejection], where_else: str = "") -> None:
    shown = rejections[:REJECTIONS_SHOWN] if where_else else rejections
    for each in shown:
        note(f"rejected {each.source}: {each.reason}")
    if len(shown) < len(rejections):
        note(f"and {len(rejections) - len(shown)} more; see {where_else}")


def note_migration(migrating: bool) -> None:
    if migrating:
        note("a migration is unfinished, and migration/ holds copies of prints: `migrate` goes on, `--abandon` ends it")


@contextmanager
def progress(total: int | None, name: str) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with each amount done. A terminal gets a bar, and a file a whole line now and then."""
    from tqdm import tqdm

    interval, stream = (BAR_SECONDS, sys.stderr) if sys.stderr.isatty() else (LINE_SECONDS, _Lines())
    timing = {"delay": max(interval, 1), "mininterval": interval}
    with tqdm(total=total, desc=name, unit="", leave=False, file=stream, **timing) as bar:
        yield bar.update


class _Lines(io.TextIOBase):
    """Turns each state of a bar, which is drawn over the last, into a line of standard error."""

    def write(self, text: str) -> int:
        if text.strip():
            note(text.strip())
        return len(text)


def track(items: Iterable[Any], total: int | None, name: str) -> Iterator[Any]:
    with progress(total, name) as advance:
        for item in items:
            yield item
            advance(1)


def _cell(value: object) -> str:
    return "" if value is None else _inert(f"{value:.6g}" if isinstance(value, float) else str(value))


def _inert(text: str) -> str:
    """Users' text cannot move the cursor or start a line of its own."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
