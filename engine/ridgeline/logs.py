"""Logs: each run appends Parquet files, and DuckDB reads them as tables.

A DuckDB database file would let only one process in at a time.
"""

import errno
import os
import time
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from threading import Lock
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ridgeline import offline
from ridgeline.errors import RidgelineError
from ridgeline.inputs.values import printable
from ridgeline_schemas.logs import TABLES
from ridgeline_schemas.results import Identification

Row = dict[str, Any]

STREAM_ROWS = 500


class RunLog:
    """A context manager. The run is listed when it ends, however it ends; what it appends can be read at once."""

    def __init__(
        self,
        folder: Path,
        command: str,
        sources: Iterable[Path],
        model: str,
        on_failure: Callable[[str], None] | None = None,
    ) -> None:
        """With `on_failure`, a write that fails is reported to it and does not stop the run."""
        started = datetime.now(UTC).replace(microsecond=0, tzinfo=None)
        self.run = f"{started:%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:4]}"
        self.folder = folder
        source = " ".join(map(printable, sources))
        self._description = {"started": started, "command": command, "source": source, "model": model}
        self._clock = time.perf_counter()
        self._on_failure = on_failure
        if not on_failure:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def append(self, table: str, rows: Iterable[Row], part: str | None = None) -> None:
        """Rows that are given the name of an earlier `part` take its place."""
        self._write(table, pa.Table.from_pylist([row | {"run": self.run} for row in rows], TABLES[table]), part)

    def append_columns(self, table: str, columns: Mapping[str, Any]) -> None:
        count = len(next(iter(columns.values())))
        self._write(table, pa.table({"run": pa.repeat(self.run, count), **columns}, TABLES[table]), None)

    def stream(self, table: str) -> "Stream":
        return Stream(self, table)

    def __enter__(self) -> "RunLog":
        return self

    def __exit__(self, *_: object) -> None:
        self.append("runs", [self._description | {"seconds": round(time.perf_counter() - self._clock, 3)}])

    def _write(self, name: str, table: pa.Table, part: str | None) -> None:
        if not len(table):
            return
        path = self.folder / name / f"{self.run}-{part or uuid.uuid4().hex[:8]}.partial"
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            pq.write_table(table, path)
            path.replace(path.with_suffix(".parquet"))
        except OSError as error:
            if not self._on_failure:
                raise
            self._on_failure(os.strerror(error.errno or errno.EIO))


class Stream:
    """Rows that come one by one. Each flush writes the latest file again, until it is full, so files stay few."""

    def __init__(self, log: RunLog, table: str) -> None:
        self._log, self._table, self._lock = log, table, Lock()
        self._rows: list[Row] = []
        self._part = self._written = 0

    def add(self, row: Row) -> None:
        with self._lock:
            self._rows.append(row)
        if len(self._rows) >= STREAM_ROWS:
            self.flush()

    def flush(self) -> None:
        with self._lock:
            if len(self._rows) > self._written:
                self._log.append(self._table, self._rows, f"{self._part:08d}")
                self._written = len(self._rows)
            if self._written >= STREAM_ROWS:
                self._rows, self._part, self._written = [], self._part + 1, 0

    close = flush


def search_row(found: Identification) -> Row:
    best = found.candidates[0] if found.candidates else None
    return {
        "searched_at": datetime.now(UTC).replace(tzinfo=None),
        "probe": found.probe,
        "status": found.status,
        "threshold": found.threshold,
        "best_subject": best and best.subject,
        "best_score": best and best.score,
        "share_searched": found.searched.share if found.prints else None,
        "codes_scanned": found.searched.codes if found.prints else None,
    } | {f"{stage}_ms": spent for stage, spent in found.milliseconds.items()}


class Logs:
    def __init__(self, folder: Path) -> None:
        import duckdb  # Only those who read logs wait for it.
        import pyarrow.dataset

        if not any((folder / name).is_dir() for name in TABLES):
            raise RidgelineError(f"{folder} holds no logs")
        self._errors = duckdb.Error
        self._database = duckdb.connect(config=offline.DUCKDB_CONFIG | {"enable_external_access": False})
        for name, schema in TABLES.items():
            files = [str(path) for path in sorted((folder / name).glob("*.parquet"))]
            self._database.register(name, pyarrow.dataset.dataset(files, schema, "parquet"))

    def query(self, sql: str, parameters: Mapping[str, Any] | Sequence[Any] = ()) -> list[Row]:
        try:
            result = self._database.sql(sql, params=parameters or None)
            return [] if result is None else result.to_arrow_table().to_pylist()
        except self._errors as error:
            raise RidgelineError(f"the query failed: {error}") from None
