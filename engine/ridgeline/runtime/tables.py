"""CSV files that a spreadsheet can open without changing or running any of their text."""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TextIO

GUARD = "'"  # It keeps a spreadsheet from running =1+1, or turning 007 into 7.
_SPREADSHEET_WOULD_CHANGE = re.compile(r"^(?=[\s=+@'-]|[\d.][\d\s.,:/%eE+-]*$)")


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Mapping[str, object]]) -> int:
    """Write a new file, and return the number of rows."""
    with path.open("x", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL).writerow(header)
        return write_rows(file, header, rows)


def write_rows(file: TextIO, header: Sequence[str], rows: Iterable[Mapping[str, object]]) -> int:
    writer, count = csv.writer(file, quoting=csv.QUOTE_ALL), 0
    for row in rows:
        writer.writerow(_cell(row[name]) for name in header)
        count += 1
    return count


def _cell(value: object) -> object:
    return value if isinstance(value, int | float) else _SPREADSHEET_WOULD_CHANGE.sub(GUARD, str(value))
