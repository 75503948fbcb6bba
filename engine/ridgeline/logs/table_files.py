"""The Parquet files of one table of the logs: adding one, listing them, and merging the small ones.

Files are named from their date. A merged file lists those that it replaces, so no row is lost or read twice, even if
the merge is killed. Readers share a lock on the table, which a merge needs for itself.
"""

import json
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from ridgeline.runtime.files import flush, locked_file

MANY = 32  # small files of today, which are then merged; those of an earlier day are merged if there are two
SMALL_BYTES = 2 << 20
MOST_AT_ONCE = 2000  # files in one merge, so that a long backlog does not hold up the writer who meets it
WRITING_SECONDS = 1  # in which a writer who lives finishes a file
_LOCK, _REPLACES = "merge.lock", b"replaces"


def add(folder: Path, table: pa.Table, day: str | None = None, kind: str = "rows") -> None:
    """Write rows as a new file of the table, which appears whole or not at all."""
    _write(folder / f"{day or _today()}-{uuid.uuid4().hex}-{kind}.partial", table)


@contextmanager
def listed(folder: Path) -> Iterator[tuple[list[Path], list[Path]]]:
    """The files to read, and those that are damaged. No merge removes one until the block ends."""
    with locked_file(folder / _LOCK, shared=True, wait=True, optional=True):
        yield _sort_out(sorted(folder.glob("*.parquet")))[:2]


def merge(folder: Path, schema: pa.Schema, rounds: float = 1) -> None:
    """If there are many files, merge up to so many lots of one day's small ones, unless someone is reading."""
    if len(list(folder.glob("*.parquet"))) < MANY:
        return
    with suppress(BlockingIOError, pa.ArrowException), locked_file(folder / _LOCK):
        for day, paths in groupby(sorted(folder.glob("*.parquet")), lambda path: path.name[:8]):
            of_day = list(paths)
            while rounds and _merge_day(folder, schema, day, of_day):
                rounds, of_day = rounds - 1, sorted(folder.glob(f"{day}*.parquet"))


def rewrite(folder: Path, edit: Callable[[pa.Table], pa.Table | None]) -> None:
    """Replace each file for which `edit` gives another table. Damaged and half-written files are removed."""
    with locked_file(folder / _LOCK, wait=True):
        if partial := list(folder.glob("*.partial")):
            time.sleep(WRITING_SECONDS)
        for path in partial:
            path.unlink(missing_ok=True)
        sound, damaged, replaced = _sort_out(sorted(folder.glob("*.parquet")))
        for path in (*damaged, *(folder / name for name in replaced)):
            path.unlink(missing_ok=True)
        for path in sound:
            if (edited := edit(pq.ParquetFile(path).read(use_threads=False))) is not None:
                _write(path.with_suffix(".partial"), edited)
        flush(folder)


def _write(partial: Path, table: pa.Table) -> None:
    pq.write_table(table, partial)
    flush(partial)
    partial.replace(partial.with_suffix(".parquet"))


def _today() -> str:
    return f"{datetime.now(UTC):%Y%m%d}"


def _merge_day(folder: Path, schema: pa.Schema, day: str, paths: list[Path]) -> bool:
    small = [path for path in paths if path.stat().st_size < SMALL_BYTES]
    if len(small) < (MANY if day == _today() else 2):
        return False
    merged = [path for path in paths if path.stem.endswith("merged") and path not in small[:MOST_AT_ONCE]]
    sound, _, replaced = _sort_out(small[:MOST_AT_ONCE] + merged)
    for name in replaced:
        (folder / name).unlink(missing_ok=True)
    if len(sound := [path for path in sound if path not in merged]) < 2:
        return False
    tables = [schema.empty_table(), *(_read(path, schema) for path in sound)]
    names = {_REPLACES: json.dumps([path.name for path in sound])}
    add(
        folder,
        pa.concat_tables(tables, promote_options="default").combine_chunks().replace_schema_metadata(names),
        day,
        "merged",
    )
    flush(folder)
    for path in sound:
        path.unlink(missing_ok=True)
    return True


def _read(path: Path, schema: pa.Schema) -> pa.Table:
    """A file's rows, in today's types. That of an earlier release may lack columns."""
    table = pq.ParquetFile(path).read(use_threads=False)
    return table.cast(pa.schema(map(schema.field, table.column_names)))


def _sort_out(paths: list[Path]) -> tuple[list[Path], list[Path], set[str]]:
    """Those to read, those that are damaged, and the names of those that a merged one replaces."""
    sound, damaged, replaced = [], [], set[str]()
    for path in paths:
        try:
            replaced.update(json.loads((pq.read_metadata(path).metadata or {}).get(_REPLACES, "[]")))
            sound.append(path)
        except pa.ArrowException, OSError:
            damaged.append(path)
    return [path for path in sound if path.name not in replaced], damaged, replaced
