"""CSV manifests."""

import csv
import io
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ridgeline.errors import RidgelineError
from ridgeline.inputs.prints import PrintInput, from_row, printable

COLUMNS = ("path", "subject", "finger", "dpi", "pattern", "impression")
HEADER_WITHIN = 20  # lines, which leaves room for a title


def read_manifest(path: Path, dpi: float | None) -> Iterator[PrintInput]:
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise RidgelineError(f"{path}, line {line}: the text is not UTF-8; save the manifest as 'CSV UTF-8'") from None
    try:
        header, rows = _find_header(path, text)
        for line, cells in rows:
            if not any(cell.strip() for cell in cells):
                continue
            row = {name: cells[i].strip() if i < len(cells) else "" for i, name in enumerate(header) if name in COLUMNS}
            source = f"{printable(path)}, line {line} ({row['path']})"
            given = from_row(source, path.parent / row["path"].replace("\\", "/"), row, dpi)
            if any(cell.strip() for cell in cells[len(header) :]):
                given = replace(given, fault=f"the row has {len(cells)} values, but the header has {len(header)}")
            yield given if row["path"] else replace(given, fault="the path is empty")
    except csv.Error as error:
        raise RidgelineError(f"{path} is not valid CSV: {error}") from None


def _find_header(path: Path, text: str) -> tuple[list[str], Iterator[tuple[int, list[str]]]]:
    """The header is the first row, under any of the usual delimiters, that has a `path` column."""
    for delimiter in ",;\t|":
        rows = _numbered_rows(text, delimiter)
        for line, cells in rows:
            header = [cell.strip().lower() for cell in cells]
            if "path" in header:
                if twice := [name for name in COLUMNS if header.count(name) > 1]:
                    raise RidgelineError(f"{path}, line {line}: the column '{twice[0]}' appears twice")
                return header, rows
            if line >= HEADER_WITHIN:
                break
    raise RidgelineError(f"{path} has no 'path' column in its header")


def _numbered_rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True)
    return ((reader.line_num, cells) for cells in reader)
