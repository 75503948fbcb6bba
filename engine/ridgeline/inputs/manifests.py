"""CSV manifests."""

import csv
import io
import itertools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ridgeline.errors import RidgelineError, UnreadableError
from ridgeline.inputs import provenance
from ridgeline.inputs.captures import Capture
from ridgeline.inputs.labels import COLUMNS, Labeller
from ridgeline.prints.values import printable
from ridgeline.runtime.tables import GUARD

HEADER_WITHIN = 20  # lines, which leaves room for a title

Rows = Iterator[tuple[int, list[str]]]


def read_manifest(path: Path, labeller: Labeller) -> Iterator[Capture]:
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise RidgelineError(f"{path}, line {line}: the text is not UTF-8; save the manifest as 'CSV UTF-8'") from None
    line, header, rows = _find_header(path, text, labeller.name_of("path"))
    try:
        places = labeller.find_columns(header, COLUMNS)
    except RidgelineError as error:
        raise RidgelineError(f"{path}, line {line}: {error}") from None
    labeller.require_subject_column(str(path), header, places)
    for line, cells in rows:
        if not any(cell.strip() for cell in cells) or cells == header:
            continue
        row = {name: cells[i].strip() if i < len(cells) else "" for name, i in places.items()}
        if row.get(provenance.COLUMN):  # An export guards its text against spreadsheets.
            row = {name: cell.removeprefix(GUARD) for name, cell in row.items()}
        source = f"{printable(path)}, line {line} ({row['path']})"
        given = labeller.row(source, path.parent / row["path"].replace("\\", "/"), row)
        if any(cell.strip() for cell in cells[len(header) :]):
            fault = f"the row has {len(cells)} values, but the header has {len(header)}"
        else:
            fault = "" if row["path"] else "the path is empty"
        yield replace(given, fault=UnreadableError(fault)) if fault else given


def _find_header(path: Path, text: str, column: str) -> tuple[int, list[str], Rows]:
    """The header is the first row, under any of the usual delimiters, that has the column of paths."""
    for delimiter in ",;\t|":
        for line, cells in _rows(path, text, delimiter, strict=False):
            if column in (cell.strip().lower() for cell in cells):
                return line, cells, _rows(path, text, delimiter, after=line)
            if line >= HEADER_WITHIN:
                break
    raise RidgelineError(f"{path} has no '{column}' column in its header; --column path=NAME names another")


def _rows(path: Path, text: str, delimiter: str, strict: bool = True, after: int = 0) -> Rows:
    lines = itertools.islice(io.StringIO(text, newline=""), after, None)
    reader, start = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict), after + 1
    try:
        for cells in reader:
            yield after + reader.line_num, cells
            start = after + reader.line_num + 1
    except csv.Error as error:
        raise RidgelineError(f"{path}, line {start}: not valid CSV: {error}") from None
