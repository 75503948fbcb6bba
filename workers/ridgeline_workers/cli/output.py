"""Printing. Results go to standard output; progress and remarks go to standard error."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, is_dataclass
from typing import Any

from ridgeline_schemas.results import Rejection

REJECTIONS_SHOWN = 20


def json_line(result: Any) -> None:
    print(json.dumps(result, default=lambda value: asdict(value) if is_dataclass(value) else str(value)), flush=True)  # type: ignore[arg-type]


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


def percent(share: float | None) -> str:
    return "" if share is None else f"{100 * share:.2f}%"


def note_rejections(rejections: Sequence[Rejection], where_else: str = "") -> None:
    shown = rejections[:REJECTIONS_SHOWN] if where_else else rejections
    for each in shown:
        note(f"rejected {each.source}: {each.reason}")
    if len(shown) < len(rejections):
        note(f"and {len(rejections) - len(shown)} more; see {where_else}")


@contextmanager
def progress(total: int | None, name: str) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with each amount done."""
    from tqdm import tqdm

    interval = 0.2 if sys.stderr.isatty() else 10
    with tqdm(total=total, desc=name, unit="", delay=max(interval, 1), mininterval=interval, leave=False) as bar:
        yield bar.update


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
